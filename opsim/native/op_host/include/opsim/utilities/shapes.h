// Stands in for opbase's helpers for shapes that a graph does not know yet.
#pragma once

#include "opsim/base.h"

namespace Ops::Base {
// A scalar has the one axis 0.
template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) noexcept
{
    const auto count = static_cast<int64_t>(rank);
    const auto index = static_cast<int64_t>(axis);
    return index == 0 || (-count <= index && index < count);
}

inline void SetUnknownRank(gert::Shape& shape) noexcept { shape = {ge::UNKNOWN_DIM_NUM}; }
inline bool IsUnknownRank(const gert::Shape& shape) noexcept { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }

inline void SetUnknownShape(int64_t rank, gert::Shape& shape) noexcept
{
    if (rank >= 0) {
        shape.SetScalar();
    }
    for (int64_t axis = 0; axis < rank; ++axis) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

inline bool IsUnknownShape(const gert::Shape& shape) noexcept
{
    bool is_unknown = false;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        is_unknown |= shape.GetDim(axis) == ge::UNKNOWN_DIM;
    }
    return is_unknown;
}
}  // namespace Ops::Base
