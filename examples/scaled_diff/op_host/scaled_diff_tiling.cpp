#include <algorithm>

#include "../op_kernel/scaled_diff_tiling_data.h"
#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int64_t ALIGNMENT = 64; // This many elements are whole 32-byte blocks in either dtype.
constexpr int64_t LEAST_PER_CORE = 4096;
constexpr int64_t BYTES_PER_ELEMENT = 24; // Three double-buffered queues of float32 need the most room.

static int64_t DivideUp(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static ge::graphStatus TileScaledDiff(gert::TilingContext* context)
{
    auto* tiling = context->GetTilingData<ScaledDiffTilingData>();
    const float* scale = context->GetAttrs()->GetAttrPointer<float>(0);
    OP_CHECK_NULL_WITH_CONTEXT(context, tiling);
    OP_CHECK_NULL_WITH_CONTEXT(context, scale);

    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    int64_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    int64_t evenShare = DivideUp(total, platform.GetCoreNumAiv());

    tiling->total = total;
    tiling->perCore = DivideUp(std::max(evenShare, LEAST_PER_CORE), ALIGNMENT) * ALIGNMENT;
    tiling->perTile = static_cast<int64_t>(ubBytes) / BYTES_PER_ELEMENT / ALIGNMENT * ALIGNMENT;
    tiling->scale = *scale;
    context->SetBlockDim(std::max<int64_t>(DivideUp(total, tiling->perCore), 1));
    context->SetTilingKey(context->GetInputDesc(0)->GetDataType() == ge::DT_FLOAT ? 1 : 2);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

struct ScaledDiffCompileInfo {};

static ge::graphStatus ParseScaledDiff(gert::TilingParseContext*)
{
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScaledDiff).Tiling(TileScaledDiff).TilingParse<ScaledDiffCompileInfo>(ParseScaledDiff);

} // namespace optiling
