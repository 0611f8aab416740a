#include "log/log.h"
#include "register/op_impl_registry.h"

namespace ops {

static ge::graphStatus InferScaledDiffShape(gert::InferShapeContext* context)
{
    const gert::Shape* x1 = context->GetInputShape(0);
    const gert::Shape* x2 = context->GetInputShape(1);
    gert::Shape* y = context->GetOutputShape(0);
    OP_CHECK_NULL_WITH_CONTEXT(context, x1);
    OP_CHECK_NULL_WITH_CONTEXT(context, x2);
    OP_CHECK_NULL_WITH_CONTEXT(context, y);
    OP_CHECK_IF(*x1 != *x2, OP_LOGE(context, "x1 and x2 must have one shape."), return ge::GRAPH_FAILED);
    *y = *x1;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE(ScaledDiff).InferShape(InferScaledDiffShape);

} // namespace ops
