#include "aclnn_scaled_diff.h"

#include "aclnn_kernels/common/op_error_check.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/make_op_executor.h"
#include "opdev/op_dfx.h"
#include "opdev/op_log.h"
#include "scaled_diff.h"

namespace {

constexpr size_t MAX_RANK = 8;
const std::initializer_list<op::DataType> DTYPES = {op::DataType::DT_FLOAT, op::DataType::DT_FLOAT16};

aclnnStatus CheckArguments(const aclTensor* self, const aclTensor* other, const aclTensor* out)
{
    OP_CHECK_NULL(self, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_NULL(other, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_NULL(out, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_DTYPE_NOT_SUPPORT(self, DTYPES, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_DTYPE_NOT_MATCH(other, self->GetDataType(), return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_DTYPE_NOT_MATCH(out, self->GetDataType(), return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_MAX_DIM(self, MAX_RANK, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_SHAPE_NOT_EQUAL(self, other, return ACLNN_ERR_PARAM_INVALID);
    OP_CHECK_SHAPE_NOT_EQUAL(self, out, return ACLNN_ERR_PARAM_INVALID);
    return ACLNN_SUCCESS;
}

aclnnStatus Queue(const aclTensor* self, const aclTensor* other, float scale, aclTensor* out,
                  aclOpExecutor* executor)
{
    const aclTensor* x1 = l0op::Contiguous(self, executor);
    const aclTensor* x2 = l0op::Contiguous(other, executor);
    CHECK_RET(x1 != nullptr && x2 != nullptr, ACLNN_ERR_INNER_NULLPTR);
    const aclTensor* result = l0op::ScaledDiff(x1, x2, scale, executor);
    CHECK_RET(result != nullptr, ACLNN_ERR_INNER_NULLPTR);
    CHECK_RET(l0op::ViewCopy(result, out, executor) != nullptr, ACLNN_ERR_INNER_NULLPTR);
    return ACLNN_SUCCESS;
}

} // namespace

aclnnStatus aclnnScaledDiffGetWorkspaceSize(const aclTensor* self, const aclTensor* other, float scale,
                                            aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor)
{
    OP_CHECK_COMM_INPUT(workspaceSize, executor);
    L2_DFX_PHASE_1(aclnnScaledDiff, DFX_IN(self, other, scale), DFX_OUT(out));
    auto uniqueExecutor = CREATE_EXECUTOR();
    CHECK_RET(uniqueExecutor.get() != nullptr, ACLNN_ERR_INNER_CREATE_EXECUTOR);

    aclnnStatus status = CheckArguments(self, other, out);
    CHECK_RET(status == ACLNN_SUCCESS, status);
    if (!self->IsEmpty()) {
        status = Queue(self, other, scale, out, uniqueExecutor.get());
        CHECK_RET(status == ACLNN_SUCCESS, status);
    }
    *workspaceSize = uniqueExecutor->GetWorkspaceSize();
    uniqueExecutor.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnScaledDiff(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream)
{
    L2_DFX_PHASE_2(aclnnScaledDiff);
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}
