// Stands in for opbase's shape functions of elementwise and broadcasting operators.
#pragma once

#include "opsim/log.h"
#include "opsim/op_host.h"

namespace opsim {
// Counts from the last axis, and gives 1 beyond the first.
inline int64_t LengthFromEnd(const gert::Shape& shape, size_t distance) noexcept
{
    return distance <= shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - distance) : 1;
}
}  // namespace opsim

namespace Ops::Base {
inline bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result) noexcept
{
    const gert::Shape unknown_rank{ge::UNKNOWN_DIM_NUM};
    if (*left == unknown_rank || *right == unknown_rank) {
        *result = unknown_rank;
        return true;
    }
    gert::Shape common;
    for (size_t distance = std::max(left->GetDimNum(), right->GetDimNum()); distance > 0; --distance) {
        const int64_t first = opsim::LengthFromEnd(*left, distance);
        const int64_t second = opsim::LengthFromEnd(*right, distance);
        if (second == 1 || second == first) {
            common.AppendDim(first);
        } else if (first == 1 || first == ge::UNKNOWN_DIM) {
            common.AppendDim(second);
        } else if (second == ge::UNKNOWN_DIM) {
            common.AppendDim(first);
        } else {
            OPSIM_HOST_ERROR("BroadcastShape", "The shapes %s and %s do not broadcast.", ToString(*left).c_str(),
                             ToString(*right).c_str());
            return false;
        }
    }
    *result = common;
    return true;
}

inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) noexcept
{
    gert::Shape common;
    for (const gert::Shape* shape : shapes) {
        if (shape == nullptr || !BroadcastShape(&common, shape, &common)) {
            return false;
        }
    }
    *result = common;
    return !shapes.empty();
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputCount)
{
    std::vector<const gert::Shape*> shapes;
    while (shapes.size() < inputCount) {
        shapes.push_back(context->GetInputShape(shapes.size()));
    }
    gert::Shape* output = context->GetOutputShape(0);
    return output != nullptr && BroadcastShape(shapes, output) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 2);
}

inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context)
{
    return InferShape4Broadcast(context, 1);
}
}  // namespace Ops::Base
