#include "../op_host/faults.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/make_op_executor.h"
#include "opdev/op_def.h"
#include "opdev/op_dfx.h"
#include "opdev/op_log.h"

namespace l0op {

OP_TYPE_REGISTER(Neg);
OP_TYPE_REGISTER(Unheard);

const aclTensor* Neg(const aclTensor* x, int64_t fault, aclOpExecutor* executor)
{
    aclTensor* y = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
    if (fault == UNKNOWN_KERNEL) {
        ADD_TO_LAUNCHER_LIST_AICORE(Unheard, OP_INPUT(x), OP_OUTPUT(y));
        return y;
    }
    aclnnStatus status = ADD_TO_LAUNCHER_LIST_AICORE(Neg, OP_INPUT(x), OP_OUTPUT(y)); // at NO_ROW
    return status == ACLNN_SUCCESS || fault == STATUS_DROPPED ? y : nullptr;
}

} // namespace l0op

extern "C" aclnnStatus aclnnNegGetWorkspaceSize(const aclTensor* self, aclTensor* out, uint64_t* workspaceSize,
                                                aclOpExecutor** executor)
{
    auto owner = CREATE_EXECUTOR();
    int64_t fault = self->GetViewShape().GetDim(0);
    const aclTensor* x = fault == NOT_MADE_CONTIGUOUS ? self : l0op::Contiguous(self, owner.get());
    const aclTensor* y = l0op::Neg(x, fault, owner.get());
    CHECK_RET(y != nullptr, ACLNN_ERR_INNER_NULLPTR);
    CHECK_RET(l0op::ViewCopy(y, out, owner.get()) != nullptr, ACLNN_ERR_INNER_NULLPTR);
    *workspaceSize = owner->GetWorkspaceSize();
    owner.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

extern "C" aclnnStatus aclnnNeg(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream)
{
    return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}
