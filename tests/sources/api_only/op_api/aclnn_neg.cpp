// Many ways to negate a matrix, right and wrong. The number of rows chooses one.
#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "aclnn_kernels/pad.h"
#include "aclnn_kernels/reshape.h"
#include "aclnn_kernels/slice.h"
#include "aclnn_kernels/transpose.h"
#include "level0/broadcast_to.h"
#include "level0/concat.h"
#include "level0/fill.h"
#include "level0/mul.h"
#include "level0/reduce_sum_op.h"
#include "level0/squeeze.h"
#include "level0/unsqueeze.h"
#include "opdev/aicpu/aicpu_task.h"
#include "opdev/framework_op.h"
#include "opdev/make_op_executor.h"

using namespace op;

enum Way {
    PLAIN = 2,
    TRANSPOSED,
    IN_HALVES,
    RESHAPED,
    TIMES_A_CONSTANT,
    TIMES_A_FILL,
    PADDED,
    THROUGH_DOUBLE,
    IN_PLACE_ON_A_TEMPORARY,
    INFERRED_ON_THE_AICPU,
    THROUGH_A_STRIDED_VIEW,
    MOVED_ONTO_THE_OUTPUT,
    THROWS,
    SIZE_UNSET,
    SIZE_TOO_EARLY,
    NOT_RELEASED,
    NEVER_RUN,
    ON_NO_STREAM,
    COPIES_ANOTHER_SHAPE,
    RESHAPES_TO_ANOTHER_SIZE,
    SLICES_PAST_THE_END,
    CASTS_TO_FOUR_BITS,
    RESHAPES_THE_OUTPUT,
};

namespace {
OP_TYPE_REGISTER(Neg);
int64_t way;

const aclIntArray* Ints(FVector<int64_t> values, aclOpExecutor* executor)
{
    return executor->AllocIntArray(values.data(), values.size());
}

const aclTensor* NegInto(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor)
{
    L0_DFX(NegInto, x, y);
    CHECK_RET(ADD_TO_LAUNCHER_LIST_AICORE(Neg, op::AI_CORE, OP_INPUT(x), OP_OUTPUT(y)) == OK, nullptr);
    return y;
}

const aclTensor* Neg(const aclTensor* x, aclOpExecutor* executor)
{
    return NegInto(x, executor->AllocTensor(x->GetViewShape(), x->GetDataType()), executor);
}

const aclTensor* Negated(const aclTensor* x, aclOpExecutor* executor)
{
    const Shape shape = x->GetViewShape();
    const DataType dtype = x->GetDataType();
    const aclIntArray* lengths = Ints({shape[0], shape[1]}, executor);
    const aclIntArray* swap = Ints({-1, 0}, executor);
    const aclTensor* minusOne = executor->ConvertToTensor(executor->AllocScalar(-1), dtype);
    switch (way) {
        case TRANSPOSED:
            return l0op::Transpose(Neg(l0op::Transpose(x, swap, executor), executor), swap, executor);
        case IN_HALVES: {
            const aclTensor* halves[] = {
                Neg(l0op::Slice(x, Ints({0, 0}, executor), Ints({-1, 2}, executor), executor), executor),
                Neg(l0op::Slice(x, Ints({0, 2}, executor), Ints({-1, -1}, executor), executor), executor)};
            return l0op::ConcatD(executor->AllocTensorList(halves, 2), -1, executor);
        }
        case RESHAPED: {
            const aclTensor* flat = l0op::Reshape(x, Ints({-1}, executor), executor);
            const aclTensor* cube = Neg(l0op::UnsqueezeNd(flat, Ints({0, -1}, executor), executor), executor);
            const aclTensor* row = l0op::SqueezeNd(cube, 2, executor);
            return l0op::Reshape(l0op::ReduceSumOp(row, Ints({0}, executor), false, executor), shape, executor);
        }
        case TIMES_A_CONSTANT:
            return l0op::Mul(x, l0op::BroadcastTo(CopyToNpu(minusOne, executor), lengths, executor), executor);
        case TIMES_A_FILL: {
            const aclTensor* lengthsTensor = executor->ConvertToTensor(lengths, DataType::DT_INT64);
            return l0op::Mul(x, l0op::Fill(lengthsTensor, minusOne, lengths, executor), executor);
        }
        case PADDED: {
            const aclTensor* amounts = executor->ConvertToTensor(Ints({1, 0, 2, 3}, executor), DataType::DT_INT32);
            const aclTensor* padded = Neg(l0op::Pad(x, amounts, executor), executor);
            return l0op::Slice(padded, Ints({1, 2}, executor), lengths, executor);
        }
        case THROUGH_DOUBLE:
        case SIZE_UNSET:
        case SIZE_TOO_EARLY:
            return l0op::Cast(Neg(l0op::Cast(x, DataType::DT_DOUBLE, executor), executor), dtype, executor);
        case IN_PLACE_ON_A_TEMPORARY: {
            const aclTensor* y = Neg(Neg(x, executor), executor);
            const aclTensor* firstRow = executor->CreateView(y, {shape[1]}, 0);
            const aclTensor* otherRows = executor->CreateView(y, {shape[0] - 1, shape[1]}, shape[1]);
            NegInto(firstRow, firstRow, executor);
            NegInto(otherRows, otherRows, executor);
            return y;
        }
        case INFERRED_ON_THE_AICPU: {
            aclTensor* y = executor->AllocTensor(dtype, Format::FORMAT_ND, Format::FORMAT_ND);
            static internal::AicpuTaskSpace space("Neg");
            CHECK_RET(INFER_SHAPE(Neg, OP_INPUT(x), OP_OUTPUT(y), OP_EMPTY_ARG) == OK, nullptr);
            ADD_TO_LAUNCHER_LIST_AICPU(Neg, OP_ATTR_NAMES({"T"}), OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(dtype));
            return y;
        }
        case THROUGH_A_STRIDED_VIEW: {
            const aclTensor* y = Neg(l0op::Transpose(x, swap, executor), executor);
            return executor->CreateView(y, shape, y->GetStorageShape(), {1, shape[0]}, 0);
        }
        case COPIES_ANOTHER_SHAPE:
            return l0op::Transpose(x, swap, executor);
        case RESHAPES_TO_ANOTHER_SIZE:
            return l0op::Reshape(x, Ints({-1, 11}, executor), executor);
        case SLICES_PAST_THE_END:
            return l0op::Slice(x, Ints({1, 0}, executor), lengths, executor);
        case CASTS_TO_FOUR_BITS:
            return l0op::Cast(x, DataType::DT_INT4, executor);
        default:
            return Neg(x, executor);
    }
}
}  // namespace

extern "C" aclnnStatus aclnnNegGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspaceSize,
                                                aclOpExecutor** executor)
{
    L2_DFX_PHASE_1(aclnnNeg, DFX_IN(self), DFX_OUT(out));  // the first phase
    OP_CHECK_NULL(self, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_WRONG_DIMENSION(self, 2, return ACLNN_ERR_PARAM_INVALID);
    auto owner = CREATE_EXECUTOR();
    const uint64_t earlySize = owner->GetWorkspaceSize();  // too early
    way = self->GetViewShape()[0];
    if (way == THROWS) {
        throw std::length_error("too many rows");
    }
    const aclTensor* y = Negated(l0op::Contiguous(self, owner.get()), owner.get());
    CHECK_RET(y != nullptr, ACLNN_ERR_INNER_NULLPTR);
    if (way == MOVED_ONTO_THE_OUTPUT && IsContiguous(out)) {
        y->SetFromWorkspace(false);
        y->SetStorageAddr(out->GetStorageAddr());
        const_cast<aclTensor*>(y)->SetStorageOffset(out->GetViewOffset());
    } else {
        CHECK_RET(l0op::ViewCopy(y, out, owner.get()) != nullptr, ACLNN_ERR_INNER_NULLPTR);
    }
    if (way == RESHAPES_THE_OUTPUT) {
        out->SetViewShape({out->Numel()});
    }
    if (way != SIZE_UNSET) {
        *workspaceSize = way == SIZE_TOO_EARLY ? earlySize : owner->GetWorkspaceSize();
    }
    if (way != NOT_RELEASED) {
        owner.ReleaseTo(executor);
    }
    return ACLNN_SUCCESS;
}

extern "C" aclnnStatus aclnnNeg(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream)
{
    L2_DFX_PHASE_2(aclnnNeg);  // the second phase
    if (way == NEVER_RUN) {
        return ACLNN_SUCCESS;
    }
    return CommonOpExecutorRun(workspace, workspaceSize, executor, way == ON_NO_STREAM ? nullptr : stream);
}
