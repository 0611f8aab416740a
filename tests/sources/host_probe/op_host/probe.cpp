// An operator that copies x, and whose tiling answers a question about what it sees by failing with that text.
#include <stdexcept>

#include "log/log.h"
#include "op_host/infershape_broadcast_util.h"
#include "op_host/infershape_elewise_util.h"
#include "op_host/infershape_reduce_util.h"
#include "probe_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"
#include "util/bfloat16.h"
#include "util/const_util.h"
#include "util/fp16.h"
#include "util/math_util.h"
#include "util/platform_util.h"

using namespace Ops::Base;

namespace optiling {
struct ProbeInfo {
    uint32_t cores = 0;
    uint32_t ubBytes = 0;
};

static ge::graphStatus Parse(gert::TilingParseContext* context)
{
    ProbeInfo* info = context->GetCompiledInfo<ProbeInfo>();
    info->cores += GetAivCoreNum(context);
    info->ubBytes = GetUbSize(context);
    return ge::GRAPH_SUCCESS;
}

template <typename... Parts>
static std::string Words(const Parts&... parts)
{
    std::ostringstream text;
    ((text << parts << ' '), ...);
    return text.str();
}

static std::string ShapeOf(const gert::StorageShape* shape)
{
    return shape == nullptr ? "null" : ToString(shape->GetStorageShape());
}

static std::string Operands(gert::TilingContext* context)
{
    gert::Shape axes;
    GetValueToShape<int64_t>(context->GetRequiredInputTensor(3), axes);
    return Words(context->GetComputeNodeInputNum(), ShapeOf(context->GetOptionalInputShape(1)),
                 ShapeOf(context->GetInputShape(1)), ShapeOf(context->GetDynamicInputShape(2, 1)),
                 ShapeOf(context->GetDynamicInputShape(2, 2)), ShapeOf(context->GetOutputShape(1)),
                 ToString(context->GetDynamicInputDesc(2, 0)->GetDataType()), ToString(axes));
}

static std::string Attributes(const gert::RuntimeAttrs* attrs)
{
    const auto* steps = attrs->GetListInt(4);
    return Words(attrs->GetAttrNum(), *attrs->GetFloat(1), *attrs->GetBool(2), *attrs->GetInt(3),
                 steps->GetSize(), steps->GetData()[steps->GetSize() - 1], attrs->GetStr(5),
                 attrs->GetInt(6) == nullptr);
}

static std::string Platform(gert::TilingContext* context)
{
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const ProbeInfo* info = context->GetCompileInfo<ProbeInfo>();
    return Words(info->cores, info->ubBytes, platform.GetCoreNumAic(), platform.GetLibApiWorkSpaceSize());
}

static std::string Bytes(gert::TilingData* data)
{
    std::string text;
    for (size_t index = 0; index < data->GetDataSize(); ++index) {
        text += std::to_string(static_cast<uint8_t*>(data->GetData())[index]);
    }
    return text;
}

static std::string Utilities()
{
    const gert::Shape left{2, 1, 5};
    const gert::Shape right{3, 1};
    const int32_t axes[] = {-1, 0};
    gert::Shape both;
    gert::Shape reduced;
    BroadcastShape(&left, &right, &both);
    ReduceDimsWithKeepDims(&both, axes, 2, &reduced);
    return Words(CeilDiv(7, 2), CeilDiv(-7, 2), CeilDiv(7, 0), CeilAlign(33, 32), CeilAlign(INT32_MAX, 2),
                 FloorAlign(33, 0), ToString(both), ToString(reduced), fp16_t(0.1f).val, float(fp16_t(2049)),
                 float(fp16_t(1e-7f)), float(bfloat16(257)));
}

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const std::string question = context->GetAttrs()->GetStr(0);
    gert::TilingData* raw = context->GetRawTilingData();
    ProbeData data;
    uint16_t pair[] = {2, 3};
    data.set_first(1);
    data.set_pair(pair);
    data.inner.set_small(4);
    data.set_last(5);
    data.SaveToBuffer(raw->GetData(), question == "small-buffer" ? 8 : raw->GetCapacity());
    raw->SetDataSize(data.GetDataSize());
    context->SetBlockDim(1);
    const int tile = question == "unselected" ? 32 : question == "undeclared" ? 7 : 5;
    context->SetTilingKey(GET_TPL_TILING_KEY(false, tile, ge::DT_FLOAT));
    OP_LOGD(context, "Asked %s.", question.c_str());

    if (question == "exception") {
        throw std::out_of_range("no such tile");
    }
    if (question == "library") {
        context->SetBlockDim(1 / AscendC::GetSoftMaxMinTmpSize(ge::Shape({8, 8}), 4, false));
    }
    OP_CHECK_IF(question == "numbered", OP_LOGE_FOR_INVALID_DTYPE("Probe", "x", ToString(ge::DT_BF16), "FLOAT"),
                return ge::GRAPH_FAILED);
    const std::map<std::string, std::function<std::string()>> answers = {
        {"operands", [&] { return Operands(context); }},
        {"attributes", [&] { return Attributes(context->GetAttrs()); }},
        {"platform", [&] { return Platform(context); }},
        {"data", [&] { return Words(Bytes(raw)); }},
        {"key", [&] { return Words(GET_TPL_TILING_KEY(true, WIDE_TILE, ge::DT_INT32)); }},
        {"utilities", Utilities},
    };
    if (answers.count(question) != 0) {
        OP_LOGE(context, "< %s>", answers.at(question)().c_str());
        return ge::GRAPH_FAILED;
    }
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Probe).Tiling(Tile).TilingParse<ProbeInfo>(Parse);
}  // namespace optiling

namespace ops {
class Probe : public OpDef {
public:
    explicit Probe(const char* name) : OpDef(name)
    {
        Input("x").DataTypeList({ge::DT_FLOAT, ge::DT_INT32});
        Input("bias").ParamType(OPTIONAL).Follow("x");
        Input("parts").ParamType(DYNAMIC).DataTypeList({ge::DT_FLOAT16, ge::DT_BF16});
        Input("axes").DataTypeList({ge::DT_INT64}).ValueDepend(REQUIRED);
        Output("y").Follow("x");
        Attr("question").String();
        Attr("scale").AttrType(OPTIONAL).Float(0.5f);
        Attr("flag").AttrType(OPTIONAL).Bool(true);
        Attr("count").AttrType(OPTIONAL).Int(3);
        Attr("steps").AttrType(OPTIONAL).ListInt({7, 8, 9});
        Attr("mode").AttrType(OPTIONAL).String("plain");
        SetInferShape(InferShape4Elewise);
        OpAICoreConfig onlyFloats;
        onlyFloats.Input("x").DataTypeList({ge::DT_FLOAT});
        AICore().AddConfig("ascend910b").AddConfig("ascend950", onlyFloats);
    }
};

OP_ADD(Probe);
}  // namespace ops
