// Stands in for opbase's bfloat16. Arithmetic goes through float.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace Ops::Base {
struct bfloat16 {
    struct from_bits_t {};
    static constexpr from_bits_t from_bits() noexcept { return {}; }

    constexpr bfloat16() noexcept = default;
    constexpr bfloat16(uint16_t bits, from_bits_t) noexcept : value(bits) {}

    template <typename Number>
    bfloat16(const Number& number) noexcept
    {
        const auto single = static_cast<float>(number);
        uint32_t bits = 0;
        memcpy(&bits, &single, sizeof(bits));
        const uint32_t kept = bits >> 16;
        const uint32_t dropped = bits & 0xffff;
        const bool rounds_up = dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1);
        value = std::isnan(single) ? 0x7fc0 : kept + (rounds_up ? 1 : 0);
    }

    static bfloat16 round_to_bfloat16(float number) noexcept { return number; }

    operator float() const noexcept
    {
        const uint32_t bits = uint32_t{value} << 16;
        float single = 0;
        memcpy(&single, &bits, sizeof(single));
        return single;
    }

    uint16_t value = 0;
};
}  // namespace Ops::Base
