#include "scaled_diff.h"

#include "opdev/make_op_executor.h"
#include "opdev/op_def.h"
#include "opdev/op_dfx.h"
#include "opdev/op_log.h"
#include "opdev/shape_utils.h"

using namespace op;

namespace l0op {

OP_TYPE_REGISTER(ScaledDiff);

const aclTensor* ScaledDiff(const aclTensor* x1, const aclTensor* x2, float scale, aclOpExecutor* executor)
{
    L0_DFX(ScaledDiff, x1, x2, scale);
    aclTensor* y = executor->AllocTensor(x1->GetViewShape(), x1->GetDataType());
    CHECK_RET(y != nullptr, nullptr);
    aclnnStatus status = ADD_TO_LAUNCHER_LIST_AICORE(ScaledDiff, OP_INPUT(x1, x2), OP_OUTPUT(y), OP_ATTR(scale));
    CHECK_RET(status == ACLNN_SUCCESS, nullptr);
    return y;
}

} // namespace l0op
