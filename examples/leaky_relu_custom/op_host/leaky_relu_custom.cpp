#include <algorithm>

#include "leaky_relu_custom_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int64_t LEAST_PER_CORE = 4096;

static int64_t DivideUp(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    int64_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    int64_t evenShare = std::max<int64_t>(DivideUp(total, platform.GetCoreNumAiv()), 1);
    int64_t perCore = DivideUp(evenShare, LEAST_PER_CORE) * LEAST_PER_CORE;

    LeakyReluCustomTilingData tiling;
    tiling.set_total(total);
    tiling.set_perCore(perCore);
    tiling.set_negativeSlope(*context->GetAttrs()->GetAttrPointer<float>(0));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(std::max<int64_t>(DivideUp(total, perCore), 1));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

} // namespace optiling

namespace ge {

static graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return GRAPH_SUCCESS;
}

} // namespace ge

namespace ops {

class LeakyReluCustom : public OpDef {
public:
    explicit LeakyReluCustom(const char* name) : OpDef(name)
    {
        Input("x")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND})
            .AutoContiguous();
        Output("y")
            .ParamType(REQUIRED)
            .DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
            .Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("negative_slope").AttrType(OPTIONAL).Float(0.01f);
        SetInferShape(ge::InferShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(LeakyReluCustom);

} // namespace ops
