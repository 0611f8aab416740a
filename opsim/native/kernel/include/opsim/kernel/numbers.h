// The element types that C++ lacks.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "opsim/kernel/exchange.h"

namespace opsim_kernel {

#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define OPSIM_HAS_BIT_CAST
#endif
#endif

#ifdef OPSIM_HAS_BIT_CAST
template <typename To, typename From>
OPSIM_INLINE constexpr To BitCast(From value)
{
    return __builtin_bit_cast(To, value);
}
#else
template <typename To, typename From>
OPSIM_INLINE constexpr To BitCast(From value)
{
    To result{};
    __builtin_memcpy(&result, &value, sizeof(result));
    return result;
}
#endif

// Rounds once, to nearest with ties to even, to a 16-bit float that has so many bits of fraction.
constexpr uint16_t Narrowed(double value, int fractionBits)
{
    const uint64_t bits = BitCast<uint64_t>(value);
    const uint16_t sign = (bits >> 63) << 15;
    const uint16_t infinity = 0x7FFF >> fractionBits << fractionBits;
    if (value != value) {
        return sign | infinity | 1 << (fractionBits - 1);
    }
    const int bias = infinity >> (fractionBits + 1);
    const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + bias;
    const int dropped = 52 - fractionBits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) {
        return sign;
    }
    const uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
    const uint64_t isOdd = significand >> dropped & 1;
    const uint64_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + isOdd) >> dropped;
    // The leading bit of the significand adds the last 1 to the exponent.
    const uint64_t magnitude = rounded + (exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1) << fractionBits);
    return sign | (magnitude < infinity ? magnitude : infinity);
}

constexpr float HalfToFloat(uint16_t bits)
{
    const uint32_t sign = static_cast<uint32_t>(bits >> 15) << 31;
    const uint32_t magnitude = static_cast<uint32_t>(bits & 0x7FFF) << 13;
    if ((bits & 0x7C00) == 0x7C00) {
        return BitCast<float>(sign | magnitude | 0x7F800000);
    }
    return BitCast<float>(sign | magnitude) * 0x1p112f;
}

template <int kFractionBits>
struct ShortFloat {
    uint16_t bits;

    ShortFloat() = default;

    template <typename T, typename = std::enable_if_t<std::is_convertible<T, double>::value>>
    OPSIM_INLINE constexpr ShortFloat(const T& value) : bits(Narrowed(static_cast<double>(value), kFractionBits))
    {}

    OPSIM_INLINE constexpr operator float() const
    {
        return kFractionBits == 10 ? HalfToFloat(bits) : BitCast<float>(static_cast<uint32_t>(bits) << 16);
    }

    constexpr ShortFloat operator-() const { return -float(*this); }
    constexpr ShortFloat& operator+=(float other) { return *this = float(*this) + other; }
    constexpr ShortFloat& operator-=(float other) { return *this = float(*this) - other; }
    constexpr ShortFloat& operator*=(float other) { return *this = float(*this) * other; }
    constexpr ShortFloat& operator/=(float other) { return *this = float(*this) / other; }
};

template <typename Part>
struct Complex {
    Part real;
    Part imag;
};

// A type that kernels only name and move.
template <int kCode>
struct Opaque {
    uint8_t bits;

    Opaque() = default;
    constexpr Opaque(int value) : bits(value) {}
    constexpr operator int() const { return bits; }
};

}  // namespace opsim_kernel

// Compilers differ in which of these they have, so ours stand in for all.
#define __bf16 bfloat16_t
#define __fp16 half
using half = opsim_kernel::ShortFloat<10>;
using bfloat16_t = opsim_kernel::ShortFloat<7>;
using float16_t = half;
using float32_t = float;
using int4b_t = opsim_kernel::Opaque<29>;
using uint1b_t = opsim_kernel::Opaque<30>;
using hifloat8_t = opsim_kernel::Opaque<34>;
using fp8_e5m2_t = opsim_kernel::Opaque<35>;
using fp8_e4m3fn_t = opsim_kernel::Opaque<36>;
using fp8_e8m0_t = opsim_kernel::Opaque<37>;
using fp4x2_e2m1_t = opsim_kernel::Opaque<40>;
using fp4x2_e1m2_t = opsim_kernel::Opaque<41>;
using uint = unsigned int;

namespace AscendC {
using ::bfloat16_t;
using ::half;
using ::int4b_t;
}  // namespace AscendC
