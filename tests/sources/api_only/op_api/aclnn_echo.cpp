// Entry points that refuse every call, and say what they were given.
#include "opdev/make_op_executor.h"
#include "opdev/op_log.h"

using namespace op;

// It has more reals and more words than any processor passes in registers.
extern "C" aclnnStatus aclnnEchoGetWorkspaceSize(
    const aclTensor* self, float a, const aclTensorList* tensors, double b, const aclScalarList* scalars, double c,
    const aclIntArray* ints, float d, const aclFloatArray* floats, double e, const aclBoolArray* flags, double f,
    char* text, double g, aclDataType dtype, double h, bool flag, float i, int8_t small, double j, int plain,
    int64_t large, uint64_t huge, const aclTensor* absentOptional, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor)
{
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "%s | %" PRIu64 " %s | %g | %s %s %s | %s %s | %d %d %d %ld %lu | %p",
            self->ToString().GetString(), tensors->Size(), op::ToString((*tensors)[1]->GetViewShape()).GetString(),
            (*scalars)[1]->ToDouble(), ints->ToString().GetString(), floats->ToString().GetString(),
            flags->ToString().GetString(), text, ::ToString(dtype).GetString(), flag, small, plain, large, huge,
            absentOptional);
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "reals %g %g %g %g %g %g %g %g %g %g", a, b, c, d, e, f, g, h, i, j);
    CHECK_RET(out == nullptr, ACLNN_ERR_PARAM_INVALID);
    return ACLNN_ERR_PARAM_NULLPTR;
}

extern "C" aclnnStatus aclnnEcho(void*, uint64_t, aclOpExecutor*, aclrtStream) { return ACLNN_SUCCESS; }

extern "C" aclnnStatus aclnnConvertGetWorkspaceSize(const aclTensor* self, const aclScalar* value, aclTensor* out,
                                                    uint64_t* workspaceSize, aclOpExecutor** executor)
{
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, "<%a %a %a %a %a %a> overflows <%d %d %d>", value->ToFp16().toDouble(),
            value->ToBf16().toDouble(), value->ToFloat8E4M3FN().toDouble(), value->ToFloat8E5M2().toDouble(),
            value->ToHiFloat8().toDouble(), value->ToFloat4E2M1().toDouble(), value->CheckOverflows<fp16_t>(),
            value->CheckOverflows<int8_t>(), value->CheckOverflows<uint8_t>());
    return ACLNN_ERR_PARAM_INVALID;
}

extern "C" aclnnStatus aclnnConvert(void*, uint64_t, aclOpExecutor*, aclrtStream) { return ACLNN_SUCCESS; }
