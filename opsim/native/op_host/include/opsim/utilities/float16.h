// Stands in for opbase's fp16_t. Arithmetic goes through float.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace Ops::Base {
struct tagFp16 {
    tagFp16() noexcept = default;
    // As in opbase, this one type gives the bits, and any other gives the value.
    tagFp16(const uint16_t& bits) noexcept : val(bits) {}

    template <typename Number>
    tagFp16(const Number& number) noexcept
    {
        const auto exact = static_cast<double>(number);
        // What is out of range, a NaN too, becomes the largest number.
        const double size = std::fmin(std::fabs(exact), 65504);
        const int exponent = std::max(std::ilogb(size), -14);
        const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
        val = (std::signbit(exact) ? 0x8000 : 0) | (((exponent + 14) << 10) + steps);
    }

    operator float() const noexcept
    {
        const int exponent = (val >> 10) & 0x1f;
        const int steps = (val & 0x3ff) + (exponent == 0 ? 0 : 0x400);
        return std::ldexp(static_cast<float>((val & 0x8000) == 0 ? steps : -steps), std::max(exponent, 1) - 25);
    }

    float toFloat() const noexcept { return *this; }
    double toDouble() const noexcept { return toFloat(); }

    uint16_t val = 0;
};
using fp16_t = tagFp16;
}  // namespace Ops::Base
