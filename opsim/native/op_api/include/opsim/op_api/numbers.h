// The floats that C++ lacks, and conversion between all element types on the host.
#pragma once

#include <complex>
#include <type_traits>

#include "opsim/base.h"

namespace opsim {
// One element of any type, held exactly.
struct Number {
    ge::DataType dtype;
    long double real = 0;
    double imaginary = 0;
};

// A type that holds no numbers loads as 0, and nothing is stored in it.
bool HoldsNumbers(ge::DataType dtype) noexcept;
Number Load(const void* element, ge::DataType dtype) noexcept;
void Store(const Number& number, ge::DataType dtype, void* element) noexcept;
bool Overflows(const Number& number, ge::DataType target) noexcept;
double Largest(ge::DataType dtype) noexcept;

template <ge::DataType Type, typename Bits>
struct NarrowFloat {
    struct FromBits {};
    static constexpr FromBits from_bits() noexcept { return {}; }
    static constexpr ge::DataType kType = Type;

    union {
        Bits value;
        Bits val;
    };

    constexpr NarrowFloat() noexcept : value(0) {}
    constexpr NarrowFloat(Bits bits, FromBits) noexcept : value(bits) {}

    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    NarrowFloat(const T& number) noexcept
    {
        if constexpr (Type == ge::DT_FLOAT16 && std::is_same_v<T, uint16_t>) {
            value = number;  // CANN takes these for the bits, but only in a constructor.
        } else {
            *this = number;
        }
    }

    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    NarrowFloat& operator=(const T& number) noexcept
    {
        Store({ge::DT_DOUBLE, static_cast<double>(number)}, Type, &value);
        return *this;
    }

    operator float() const noexcept { return toFloat(); }
    float toFloat() const noexcept { return Load(&value, Type).real; }
    double toDouble() const noexcept { return toFloat(); }
    int32_t toInt32() const noexcept { return std::nearbyint(toFloat()); }

    NarrowFloat& operator+=(NarrowFloat other) noexcept { return *this = toDouble() + other.toDouble(); }
    NarrowFloat& operator-=(NarrowFloat other) noexcept { return *this = toDouble() - other.toDouble(); }
    NarrowFloat& operator*=(NarrowFloat other) noexcept { return *this = toDouble() * other.toDouble(); }
    NarrowFloat& operator/=(NarrowFloat other) noexcept { return *this = toDouble() / other.toDouble(); }
};

// Two numbers of one narrow type give a result of that type. Any other pair is computed as floats.
#define OPSIM_NARROW_OPERATOR(sign)                                                                     \
    template <ge::DataType Type, typename Bits>                                                         \
    NarrowFloat<Type, Bits> operator sign(NarrowFloat<Type, Bits> left, NarrowFloat<Type, Bits> right) \
        noexcept                                                                                        \
    {                                                                                                   \
        return left.toDouble() sign right.toDouble();                                                   \
    }
OPSIM_NARROW_OPERATOR(+)
OPSIM_NARROW_OPERATOR(-)
OPSIM_NARROW_OPERATOR(*)
OPSIM_NARROW_OPERATOR(/)

template <typename T>
constexpr ge::DataType TypeOf() noexcept
{
    if constexpr (std::is_same_v<T, bool>) {
        return ge::DT_BOOL;
    } else if constexpr (std::is_enum_v<T>) {
        return TypeOf<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T>) {
        constexpr ge::DataType kSigned[] = {ge::DT_INT8, ge::DT_INT16, ge::DT_INT32, ge::DT_INT64};
        constexpr ge::DataType kUnsigned[] = {ge::DT_UINT8, ge::DT_UINT16, ge::DT_UINT32, ge::DT_UINT64};
        return (std::is_signed_v<T> ? kSigned : kUnsigned)[__builtin_ctz(sizeof(T))];
    } else if constexpr (std::is_same_v<T, float>) {
        return ge::DT_FLOAT;
    } else if constexpr (std::is_same_v<T, double>) {
        return ge::DT_DOUBLE;
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
        return ge::DT_COMPLEX64;
    } else if constexpr (std::is_same_v<T, std::complex<double>>) {
        return ge::DT_COMPLEX128;
    } else {
        return T::kType;
    }
}

// A constant, so that no code for it appears among the lines of the user's file.
template <typename T>
constexpr ge::DataType kTypeOf = TypeOf<std::remove_cv_t<T>>();
}  // namespace opsim

namespace op {
using fp16_t = opsim::NarrowFloat<ge::DT_FLOAT16, uint16_t>;
using bfloat16 = opsim::NarrowFloat<ge::DT_BF16, uint16_t>;
using Float8E5M2 = opsim::NarrowFloat<ge::DT_FLOAT8_E5M2, uint8_t>;
using Float8E4M3FN = opsim::NarrowFloat<ge::DT_FLOAT8_E4M3FN, uint8_t>;
using Float8E8M0 = opsim::NarrowFloat<ge::DT_FLOAT8_E8M0, uint8_t>;
using Float4E2M1 = opsim::NarrowFloat<ge::DT_FLOAT4_E2M1, uint8_t>;
using Float4E1M2 = opsim::NarrowFloat<ge::DT_FLOAT4_E1M2, uint8_t>;
using HiFloat8 = opsim::NarrowFloat<ge::DT_HIFLOAT8, uint8_t>;
using complex64 = std::complex<float>;
using complex128 = std::complex<double>;
}  // namespace op

template <ge::DataType Type, typename Bits>
struct std::numeric_limits<opsim::NarrowFloat<Type, Bits>> {
    using Float = opsim::NarrowFloat<Type, Bits>;
    static constexpr bool is_specialized = true;
    static constexpr bool is_signed = true;
    static constexpr bool is_integer = false;
    static Float max() noexcept { return opsim::Largest(Type); }
    static Float lowest() noexcept { return -opsim::Largest(Type); }
    static Float infinity() noexcept { return __builtin_inff(); }
    static Float quiet_NaN() noexcept { return __builtin_nanf(""); }
};
