// Stands in for opbase's shape functions of reductions.
#pragma once

#include "opsim/log.h"
#include "opsim/op_host.h"
#include "opsim/utilities/shapes.h"

namespace opsim {
template <typename Axis>
ge::graphStatus ReduceShape(gert::Shape input, const Axis* axes, int32_t count, bool keepsAxes,
                            gert::Shape* output) noexcept
{
    const int64_t rank = input.GetDimNum();
    if (Ops::Base::IsUnknownRank(input) || (rank == 0 && !keepsAxes)) {
        *output = input;
        return ge::GRAPH_SUCCESS;
    }
    std::set<int64_t> reduced;
    for (int32_t index = 0; index < count; ++index) {
        const int64_t axis = axes[index];
        if (!Ops::Base::CheckAxisBounds(std::max<int64_t>(rank, 1), axis)) {
            OPSIM_HOST_ERROR("reduce", "A shape of rank %" PRId64 " has no axis %" PRId64 ".", rank, axis);
            return ge::GRAPH_FAILED;
        }
        reduced.insert(axis < 0 ? axis + rank : axis);
    }
    output->SetScalar();
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (reduced.count(axis) == 0) {
            output->AppendDim(input.GetDim(axis));
        } else if (keepsAxes) {
            output->AppendDim(1);
        }
    }
    return ge::GRAPH_SUCCESS;
}
}  // namespace opsim

namespace Ops::Base {
template <typename Axis>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* input, const Axis* axes, int32_t count,
                                       gert::Shape* output) noexcept
{
    return opsim::ReduceShape(*input, axes, count, true, output);
}

template <typename Axis>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* input, const Axis* axes, int32_t count,
                                          gert::Shape* output) noexcept
{
    return opsim::ReduceShape(*input, axes, count, false, output);
}

template <typename Axis>
ge::graphStatus ReduceDims(const gert::Shape* input, const gert::Tensor* axes, int32_t count, bool keepsAxes,
                           gert::Shape* output) noexcept
{
    return opsim::ReduceShape(*input, axes->GetData<Axis>(), count, keepsAxes, output);
}

// The axes are the second input, and the first attribute says whether they are kept. No axes reduce nothing.
inline ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context)
{
    const gert::Shape* input = context->GetInputShape(0);
    const gert::Tensor* axes = context->GetInputTensor(1);
    const bool* keeps_axes = context->GetAttrs()->GetBool(0);
    gert::Shape* output = context->GetOutputShape(0);
    if (input == nullptr || axes == nullptr || keeps_axes == nullptr || output == nullptr) {
        OPSIM_HOST_ERROR(context, "A reduction needs an input, its axes, keep_dims and an output.");
        return ge::GRAPH_FAILED;
    }
    const int64_t count = axes->GetShapeSize();
    if (count > 0 && axes->GetDataType() == ge::DT_INT32) {
        return ReduceDims<int32_t>(input, axes, count, *keeps_axes, output);
    }
    if (count == 0 || (count > 0 && axes->GetDataType() == ge::DT_INT64)) {
        return ReduceDims<int64_t>(input, axes, count, *keeps_axes, output);
    }
    OPSIM_HOST_ERROR(context, "The axes must be int32 or int64, and of a known number.");
    return ge::GRAPH_FAILED;
}
}  // namespace Ops::Base
