// The checks that most first phases open with. Each logs what is wrong, and then runs `leave`.
#pragma once

#include "opsim/op_api.h"

const int32_t NCHW_N_DIM = 0, NCHW_C_DIM = 1, NHWC_N_DIM = 0, NHWC_C_DIM = 3;

#define OPSIM_EXPECT(condition, leave, ...) \
    OP_CHECK(condition, OP_LOGE(ACLNN_ERR_PARAM_INVALID, __VA_ARGS__), leave)
#define OPSIM_TEXT(value) ::op::ToString(value).GetString()
#define OPSIM_SHAPE(tensor) (tensor)->GetViewShape()
#define OPSIM_DTYPE(tensor) (tensor)->GetDataType()
#define OPSIM_EXPECT_OF_SHAPES(condition, leave, first, second, demand)                                  \
    OPSIM_EXPECT(condition, leave, "%s has the shape %s and %s has %s, but they must " demand ".", #first, \
                 OPSIM_TEXT(OPSIM_SHAPE(first)), #second, OPSIM_TEXT(OPSIM_SHAPE(second)))
#define OPSIM_EXPECT_RANK(tensor, relation, rank, words, leave)                           \
    OPSIM_EXPECT(OPSIM_SHAPE(tensor).GetDimNum() relation static_cast<size_t>(rank), leave, \
                 "%s has the shape %s, but must have " words "%zu dimensions.", #tensor,  \
                 OPSIM_TEXT(OPSIM_SHAPE(tensor)), static_cast<size_t>(rank))

#define OP_CHECK_NULL(pointer, leave)   \
    if (IsNullptr(pointer, #pointer)) { \
        leave;                          \
    }
#define OP_CHECK_COMM_INPUT(workspaceSize, executor)                                            \
    OP_CHECK(::op::CheckPhase1Params(executor, workspaceSize) == ACLNN_SUCCESS, , return ACLNN_ERR_PARAM_NULLPTR)

#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, allowed, leave)                                              \
    OPSIM_EXPECT(::op::CheckType(OPSIM_DTYPE(tensor), allowed), leave, "%s is %s, but must be one of %s.", \
                 #tensor, OPSIM_TEXT(OPSIM_DTYPE(tensor)), OPSIM_TEXT(allowed))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, dtype, leave)                                   \
    OPSIM_EXPECT(OPSIM_DTYPE(tensor) == (dtype), leave, "%s is %s, but must be %s.", #tensor, \
                 OPSIM_TEXT(OPSIM_DTYPE(tensor)), OPSIM_TEXT(dtype))
#define OP_CHECK_DTYPE_NOT_SAME(first, second, leave)                                                       \
    OPSIM_EXPECT(OPSIM_DTYPE(first) == OPSIM_DTYPE(second), leave, "%s is %s and %s is %s, but they must match.", \
                 #first, OPSIM_TEXT(OPSIM_DTYPE(first)), #second, OPSIM_TEXT(OPSIM_DTYPE(second)))
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leave) \
    OPSIM_EXPECT(::op::CanCast(from, to), leave, "A %s result cannot become %s.", OPSIM_TEXT(from), OPSIM_TEXT(to))

#define OP_CHECK_BROADCAST(first, second, leave)                                                             \
    OPSIM_EXPECT_OF_SHAPES(::op::CheckBroadcastShape(OPSIM_SHAPE(first), OPSIM_SHAPE(second)), leave, first, \
                           second, "broadcast")
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(first, second, result, leave)                                      \
    OPSIM_EXPECT_OF_SHAPES(::op::BroadcastInferShape(OPSIM_SHAPE(first), OPSIM_SHAPE(second), result), leave, \
                           first, second, "broadcast")
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leave)                                                  \
    OPSIM_EXPECT(::op::CheckBroadcastShape(OPSIM_SHAPE(tensor), shape), leave,                               \
                 "%s has the shape %s, but must broadcast with %s.", #tensor, OPSIM_TEXT(OPSIM_SHAPE(tensor)), \
                 OPSIM_TEXT(shape))
#define OP_CHECK_SHAPE_NOT_EQUAL(first, second, leave) \
    OPSIM_EXPECT_OF_SHAPES(OPSIM_SHAPE(first) == OPSIM_SHAPE(second), leave, first, second, "match")
#define OP_CHECK_SHAPE_AND_SCALAR_EQUAL(first, second, leave) \
    OPSIM_EXPECT_OF_SHAPES(::opsim::HaveOneShape(first, second), leave, first, second, "match")
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leave)                             \
    OPSIM_EXPECT(OPSIM_SHAPE(tensor) == (shape), leave, "%s has the shape %s, but must have %s.", #tensor, \
                 OPSIM_TEXT(OPSIM_SHAPE(tensor)), OPSIM_TEXT(shape))

#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leave) OPSIM_EXPECT_RANK(tensor, ==, rank, "", leave)
#define OP_CHECK_MAX_DIM(tensor, rank, leave) OPSIM_EXPECT_RANK(tensor, <=, rank, "at most ", leave)
#define OP_CHECK_MIN_DIM(tensor, rank, leave) OPSIM_EXPECT_RANK(tensor, >=, rank, "at least ", leave)
#define OP_CHECK_TENSORLIST_SIZE_EQUAL(first, second, leave)                                           \
    OPSIM_EXPECT((first)->Size() == (second)->Size(), leave, "%s has %" PRIu64 " tensors, but %s has %" PRIu64 ".", \
                 #first, (first)->Size(), #second, (second)->Size())

// Unlike the others, these two are given the condition of failure.
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(hasFailed, leave, ...) \
    OP_CHECK(!(hasFailed), OP_LOGE(ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID, __VA_ARGS__), leave)
#define OP_CHECK_INFERSHAPE(hasFailed, leave, ...) \
    OP_CHECK(!(hasFailed), OP_LOGE(ACLNN_ERR_INNER_INFERSHAPE_ERROR, __VA_ARGS__), leave)

inline bool CheckDims(const aclTensor* tensor) noexcept
{
    for (const int64_t length : op::ToShapeVector(tensor->GetViewShape())) {
        OPSIM_EXPECT(length <= INT32_MAX, return false, "No axis may be longer than %d.", INT32_MAX);
    }
    return true;
}

inline bool CheckReduceOutShape(const aclTensor* result, const aclTensor* out) noexcept
{
    OP_CHECK_SHAPE_AND_SCALAR_EQUAL(result, out, return false);
    return true;
}

inline bool CheckNCDimValid(const aclTensor* self, const aclTensor* out) noexcept
{
    const op::Format format = self->GetStorageFormat();
    OPSIM_EXPECT(format == ge::FORMAT_NCHW || format == ge::FORMAT_NHWC, return false,
                 "self is %s, but must be NCHW or NHWC.", OPSIM_TEXT(format));
    for (const int32_t axis : {NCHW_N_DIM, format == ge::FORMAT_NCHW ? NCHW_C_DIM : NHWC_C_DIM}) {
        OPSIM_EXPECT_OF_SHAPES(OPSIM_SHAPE(self).GetDim(axis) == OPSIM_SHAPE(out).GetDim(axis), return false,
                               self, out, "agree in N and C");
    }
    return true;
}
