// Stands in for opbase's arithmetic. A divisor of 0 gives what it gives there, and never a crash.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace opsim {
template <typename T>
using IfInteger = std::enable_if_t<std::is_integral_v<T>, T>;
}

namespace Ops::Base {
template <typename T>
opsim::IfInteger<T> FloorDiv(T amount, T unit) noexcept
{
    return unit == 0 ? amount : amount / unit;
}

template <typename T>
opsim::IfInteger<T> CeilDiv(T amount, T unit) noexcept
{
    if (unit == 0) {
        return amount;
    }
    const bool was_rounded_down = amount % unit != 0 && (amount < 0) == (unit < 0);
    return amount / unit + (was_rounded_down ? 1 : 0);
}

template <typename T>
opsim::IfInteger<T> FloorAlign(T amount, T unit) noexcept
{
    return FloorDiv(amount, unit) * unit;
}

template <typename T>
opsim::IfInteger<T> CeilAlign(T amount, T unit) noexcept
{
    T aligned = 0;
    return __builtin_mul_overflow(CeilDiv(amount, unit), unit, &aligned) ? std::numeric_limits<T>::max() : aligned;
}

template <typename T>
std::enable_if_t<std::is_floating_point_v<T>, bool> IsFloatEqual(T left, T right) noexcept
{
    if (std::isunordered(left, right)) {
        return false;
    }
    // In opbase an infinity equals every number of its sign.
    const bool has_infinity = std::isinf(left) || std::isinf(right);
    return has_infinity ? std::signbit(left) == std::signbit(right)
                        : std::abs(left - right) <= std::numeric_limits<T>::epsilon();
}

// The largest power of two that is no greater, and at least 1.
inline uint64_t LastPow2(uint64_t number) noexcept { return uint64_t{1} << (63 - __builtin_clzll(number | 1)); }

struct SplitResult {
    int32_t splitCount = 0;
    int64_t splitFactor = 0;
    int64_t splitTailFactor = 0;
};
}  // namespace Ops::Base

namespace opsim {
inline Ops::Base::SplitResult SplitInto(int64_t length, int64_t piece) noexcept
{
    const int64_t count = Ops::Base::CeilDiv(length, piece);
    return {static_cast<int32_t>(count), piece, length - (count - 1) * piece};
}
}  // namespace opsim

namespace Ops::Base {
inline bool SplitIntoEqualByParts(int64_t length, int32_t parts, SplitResult& split) noexcept
{
    if (length <= 0 || parts <= 0) {
        return false;
    }
    split = opsim::SplitInto(length, CeilDiv<int64_t>(length, parts));
    return true;
}

inline bool SplitIntoEqualByFactor(int64_t length, int32_t piece, SplitResult& split) noexcept
{
    if (length <= 0 || piece <= 0) {
        return false;
    }
    split = opsim::SplitInto(length, piece);
    // A single piece is all tail.
    if (split.splitCount == 1) {
        split.splitFactor = 0;
    }
    return true;
}
}  // namespace Ops::Base
