#include "faults.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/op_impl_registry.h"

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    const gert::Shape* x = context->GetInputShape(0);
    gert::Shape* y = context->GetOutputShape(0);
    if (x->GetDim(0) == INFERENCE_FAILS) {
        OP_LOGE(context, "This shape is unlucky."); // at INFERENCE_FAILS
        return ge::GRAPH_FAILED;
    }
    *y = *x;
    if (x->GetDim(0) == SHAPE_WRONG) {
        y->AppendDim(2);
    }
    return ge::GRAPH_SUCCESS;
}

// This function sees no shape, so float16 stands for its fault.
static ge::graphStatus InferDtype(gert::InferDataTypeContext* context)
{
    return context->SetOutputDataType(0, ge::DT_FLOAT);
}

IMPL_OP_INFERSHAPE(Neg).InferShape(InferShape).InferDataType(InferDtype); // at SHAPE_WRONG DTYPE_WRONG

class Neg : public OpDef {
public:
    explicit Neg(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> dtypes = {ge::DT_FLOAT, ge::DT_FLOAT16};
        const std::vector<ge::Format> formats = {ge::FORMAT_ND, ge::FORMAT_ND};
        Input("x").ParamType(REQUIRED).DataType(dtypes).Format(formats);
        Output("y").ParamType(REQUIRED).DataType(dtypes).Format(formats);
        AICore().AddConfig("ascend910b");
    }
};

OP_ADD(Neg);

} // namespace ops
