#include "register/op_def_registry.h"

namespace ops {

class ScaledDiff : public OpDef {
public:
    explicit ScaledDiff(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> dtypes = {ge::DT_FLOAT, ge::DT_FLOAT16};
        const std::vector<ge::Format> formats = {ge::FORMAT_ND, ge::FORMAT_ND};
        Input("x1").ParamType(REQUIRED).DataType(dtypes).Format(formats);
        Input("x2").ParamType(REQUIRED).DataType(dtypes).Format(formats);
        Output("y").ParamType(REQUIRED).DataType(dtypes).Format(formats);
        Attr("scale").AttrType(OPTIONAL).Float(1.0f);
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(ScaledDiff);

} // namespace ops
