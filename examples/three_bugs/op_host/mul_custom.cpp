#include <algorithm>

#include "../op_kernel/mul_custom_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

constexpr int64_t PER_TILE = 2048;

static int64_t DivideUp(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (context->GetInputShape(1)->GetStorageShape() != shape) {
        return ge::GRAPH_FAILED;
    }
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    MulCustomTiling* tiling = context->GetTilingData<MulCustomTiling>();
    int64_t tiles = std::max<int64_t>(DivideUp(shape.GetShapeSize(), PER_TILE), 1);
    int64_t tilesPerCore = DivideUp(tiles, platform.GetCoreNumAiv());
    tiling->total = shape.GetShapeSize();
    tiling->perCore = tilesPerCore * PER_TILE;
    tiling->perTile = PER_TILE;
    context->SetBlockDim(DivideUp(tiles, tilesPerCore));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class MulCustom : public OpDef {
public:
    explicit MulCustom(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_BF16}).Format({ge::FORMAT_ND}).AutoContiguous();
        Input("y").ParamType(REQUIRED).DataType({ge::DT_BF16}).Format({ge::FORMAT_ND}).AutoContiguous();
        Output("z").ParamType(REQUIRED).DataType({ge::DT_BF16}).Format({ge::FORMAT_ND});
        SetInferShape(::InferShape);
        AICore().SetTiling(Tile).AddConfig("ascend910b").AddConfig("ascend910_93");
    }
};

OP_ADD(MulCustom);

} // namespace ops
