#include <cstring>

#include "../op_kernel/mistakes_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

constexpr size_t USER_WORKSPACE = 1024;

static ge::graphStatus Tile(gert::TilingContext* context)
{
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const gert::RuntimeAttrs* attributes = context->GetAttrs();
    MistakesTiling* tiling = context->GetTilingData<MistakesTiling>();
    std::strncpy(tiling->scene, attributes->GetAttrPointer<char>(0), sizeof(tiling->scene) - 1);
    tiling->isWrong = *attributes->GetAttrPointer<bool>(1);
    context->SetBlockDim(*attributes->GetAttrPointer<int64_t>(2));
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + USER_WORKSPACE;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class Mistakes : public OpDef {
public:
    explicit Mistakes(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Attr("scene").AttrType(REQUIRED).String();
        Attr("is_wrong").AttrType(OPTIONAL).Bool(false);
        Attr("blocks").AttrType(OPTIONAL).Int(1);
        SetInferShape(::InferShape);
        AICore().SetTiling(Tile).AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(Mistakes);

} // namespace ops
