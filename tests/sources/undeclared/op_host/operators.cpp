// Small operators that have only an OpDef and host code. Most have one planted fault.
#include <cstring>

#include "log/log.h"
#include "register/op_def_registry.h"

namespace {

using Tiling = ge::graphStatus (*)(gert::TilingContext*);
using Inference = ge::graphStatus (*)(gert::InferShapeContext*);

ge::graphStatus OneBlock(gert::TilingContext* context)
{
    *context->GetTilingData<int64_t>() = 0;
    context->SetBlockDim(1);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

int64_t SizeOfInput(gert::TilingContext* context)
{
    return context->GetInputShape(0)->GetStorageShape().GetShapeSize();
}

ge::graphStatus ReadsAbsentBias(gert::TilingContext* context)
{
    context->SetTilingKey(context->GetOptionalInputShape(1)->GetStorageShape().GetDimNum());
    return OneBlock(context);
}

ge::graphStatus NarrowsSize(gert::TilingContext* context)
{
    int32_t total = SizeOfInput(context);
    OP_CHECK_IF(total == 0, OP_LOGE(context, "The size is 0."), return ge::GRAPH_FAILED);
    OneBlock(context);
    context->SetBlockDim(total > 0 ? 1 : 0);
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus DividesByRowLength(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    OP_CHECK_IF(shape.GetDimNum() != 2, OP_LOGE(context, "x must be a matrix."), return ge::GRAPH_FAILED);
    if (shape.GetDim(1) == 0) {
        // Division by zero traps on x86-64 alone.
        __builtin_trap();
    }
    context->SetTilingKey(shape.GetShapeSize() / shape.GetDim(1));
    return OneBlock(context);
}

ge::graphStatus TakesWholeBlocks(gert::TilingContext* context)
{
    OP_CHECK_IF(SizeOfInput(context) % 8 != 0, OP_LOGE(context, "Whole blocks only."), return ge::GRAPH_FAILED);
    return OneBlock(context);
}

// It takes the call only if every value has come as the generated API must hand it over.
ge::graphStatus ChecksWhatItGets(gert::TilingContext* context)
{
    const gert::Tensor* weight = context->GetRequiredInputTensor(2);
    const gert::Tensor* sizes = context->GetRequiredInputTensor(3);
    const gert::RuntimeAttrs* attributes = context->GetAttrs();
    bool isRight = context->GetDynamicInputShape(1, 1) != nullptr && weight->GetDataType() == ge::DT_FLOAT &&
                   *weight->GetData<float>() == 3.0f && sizes->GetData<int64_t>()[1] == 7 &&
                   *attributes->GetFloat(0) == 0.25f && std::strcmp(attributes->GetStr(1), "mean") == 0;
    OP_CHECK_IF(!isRight, OP_LOGE(context, "A value is wrong."), return ge::GRAPH_FAILED);
    return OneBlock(context);
}

ge::graphStatus LikeInput(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus OneForEachRow(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = gert::Shape({context->GetInputShape(0)->GetDim(0)});
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus CrashesAtRankThree(gert::InferShapeContext* context)
{
    size_t input = context->GetInputShape(0)->GetDimNum() == 3 ? 5 : 0;
    *context->GetOutputShape(0) = *context->GetInputShape(input);
    return ge::GRAPH_SUCCESS;
}

} // namespace

namespace ops {

class Simple : public OpDef {
public:
    Simple(const char* name, Tiling tiling, Inference inference) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        SetInferShape(inference);
        AICore().SetTiling(tiling).AddConfig("ascend910_93");
    }
};

#define SIMPLE(name, tiling, inference) \
    struct name : Simple { \
        explicit name(const char* type) : Simple(type, tiling, inference) {} \
    }

SIMPLE(Narrowing, NarrowsSize, LikeInput);
OP_ADD(Narrowing);
SIMPLE(RowSum, DividesByRowLength, OneForEachRow);
OP_ADD(RowSum);
SIMPLE(Transposing, OneBlock, LikeInput);
OP_ADD(Transposing);
SIMPLE(Fragile, OneBlock, CrashesAtRankThree);
OP_ADD(Fragile);
SIMPLE(Aligned, TakesWholeBlocks, LikeInput);
OP_ADD(Aligned);
SIMPLE(Silu, OneBlock, LikeInput);
OP_ADD(Silu);

struct Biased : Simple {
    explicit Biased(const char* name) : Simple(name, ReadsAbsentBias, LikeInput)
    {
        Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Attr("scale").AttrType(OPTIONAL).Float(2.0f);
    }
};
OP_ADD(Biased);

struct EveryKind : OpDef {
    explicit EveryKind(const char* name) : OpDef(name)
    {
        const std::vector<ge::DataType> floats = {ge::DT_FLOAT};
        const std::vector<ge::Format> plain = {ge::FORMAT_ND};
        Input("running_sum").ParamType(REQUIRED).DataType(floats).Format(plain).AutoContiguous();
        Input("terms").ParamType(DYNAMIC).DataType(floats).Format(plain);
        Input("weight").ParamType(REQUIRED).DataType(floats).Format(plain).Scalar().To(ge::DT_FLOAT);
        Input("sizes").ParamType(REQUIRED).DataType({ge::DT_INT64}).Format(plain).ValueDepend(REQUIRED);
        Output("total").ParamType(REQUIRED).DataType(floats).Format(plain);
        Output("running_sum").ParamType(REQUIRED).DataType(floats).Format(plain);
        Attr("decay_rate").AttrType(REQUIRED).Float();
        Attr("reduction").AttrType(OPTIONAL).String("mean");
        AICore().SetTiling(ChecksWhatItGets).AddConfig("ascend910_93");
    }
};
OP_ADD(EveryKind);

} // namespace ops
