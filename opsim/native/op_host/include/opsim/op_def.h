// An OpDef only collects what it is told. Python works out the rows of dtypes and formats.
#pragma once

#include <list>

#include "opsim/graph.h"
#include "opsim/op_host.h"

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);
using PARAM_GENERALIZE_FUNC = ge::graphStatus (*)(const ge::Operator&, const ge::AscendString&,
                                                  ge::AscendString&);

struct OpCheckFuncHelper {
    OpCheckFuncHelper(const ge::AscendString&, const ge::AscendString&, OP_CHECK_FUNC) noexcept {}
    OpCheckFuncHelper(const ge::AscendString&, PARAM_GENERALIZE_FUNC) noexcept {}
};
}  // namespace optiling
#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"
#define FUNC_GET_OP_SUPPORT_INFO "get_op_support_info"
#define FUNC_GET_SPECIFIC_INFO "get_op_specific_info"

namespace opsim {
class JsonWriter;

// The members of a JSON object, each already spelled. A later value replaces an earlier one.
class Properties {
public:
    void Set(const char* key, const std::string& json) noexcept;
    void SetText(const char* key, const char* text) noexcept;
    void WriteMembers(JsonWriter& json) const noexcept;

private:
    std::map<std::string, std::string> values_;
};

// Runs the constructors of the OpDefs, once. That also registers the functions that they name.
void BuildDefinitions() noexcept;
}  // namespace opsim

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FormatCheckOption { DEFAULT, STRICT, MAX };
enum class DependScope { ALL, TILING, INVALID_SCOPE };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE, INVALID_TYPE };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };
enum class HcclServerType { AICPU, AICORE, CCU, MAX };

struct ScalarVar {
    template <typename Number>
    ScalarVar(ScalarType, Number number) noexcept : value(static_cast<double>(number))
    {
    }
    double value;
};

class OpParamDef {
public:
    explicit OpParamDef(const char* name) noexcept;
    OpParamDef& ParamType(Option presence) noexcept;
    OpParamDef& DataType(const std::vector<ge::DataType>& dtypes) noexcept;
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& dtypes) noexcept;
    OpParamDef& Format(const std::vector<ge::Format>& formats) noexcept;
    OpParamDef& FormatList(const std::vector<ge::Format>& formats) noexcept;
    OpParamDef& ValueDepend(Option need, DependScope scope = DependScope::ALL) noexcept;
    OpParamDef& AutoContiguous() noexcept;
    OpParamDef& IgnoreContiguous() noexcept;
    OpParamDef& Scalar() noexcept;
    OpParamDef& ScalarList() noexcept;
    OpParamDef& To(ge::DataType dtype) noexcept;
    OpParamDef& To(const char* operand) noexcept;
    OpParamDef& Follow(const char* operand, FollowType what = FollowType::ALL) noexcept;
    OpParamDef& Version(uint32_t version) noexcept;
    OpParamDef& InitValue(uint64_t value) noexcept;
    OpParamDef& InitValue(const ScalarVar& value) noexcept;
    OpParamDef& InitValue(const std::vector<ScalarVar>& valueByDtype) noexcept;
    OpParamDef& OutputShapeDependOnCompute() noexcept;
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) noexcept { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) noexcept { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) noexcept { return *this; }
    OPSIM_IGNORED(OpParamDef, Comment)

    std::string opsim_name;
    opsim::Properties opsim_properties;

private:
    OpParamDef& Set(const char* key, const std::string& json) noexcept;
};

class OpAttrDef {
public:
    explicit OpAttrDef(const char* name) noexcept;
    OpAttrDef& AttrType(Option presence) noexcept;
    OpAttrDef& Bool() noexcept { return Holds({"bool"}); }
    OpAttrDef& Int() noexcept { return Holds({"int"}); }
    OpAttrDef& Float() noexcept { return Holds({"float"}); }
    OpAttrDef& String() noexcept { return Holds({"string"}); }
    OpAttrDef& ListBool() noexcept { return Holds({"bools"}); }
    OpAttrDef& ListInt() noexcept { return Holds({"ints"}); }
    OpAttrDef& ListFloat() noexcept { return Holds({"floats"}); }
    OpAttrDef& ListListInt() noexcept { return Holds({"int lists"}); }
    OpAttrDef& Bool(bool value) noexcept { return Holds(Value::Of(value)); }
    OpAttrDef& Int(int64_t value) noexcept { return Holds(Value::Of(value)); }
    OpAttrDef& Float(float value) noexcept { return Holds(Value::Of(value)); }
    OpAttrDef& String(const char* value) noexcept { return Holds(Value::Of(value)); }
    OpAttrDef& ListBool(std::vector<bool> values) noexcept { return Holds(Value::Of(values)); }
    OpAttrDef& ListInt(std::vector<int64_t> values) noexcept { return Holds(Value::Of(values)); }
    OpAttrDef& ListFloat(std::vector<float> values) noexcept { return Holds(Value::Of(values)); }
    OpAttrDef& ListListInt(std::vector<std::vector<int64_t>> values) noexcept { return Holds(Value::Of(values)); }
    OpAttrDef& Version(uint32_t version) noexcept;
    OPSIM_IGNORED(OpAttrDef, Comment)

    std::string opsim_name;
    opsim::Properties opsim_properties;

private:
    using Value = opsim::AttributeValue;
    OpAttrDef& Holds(const Value& value) noexcept;
};

// An OpDef has operands, and so has each SoC's configuration, which overrides them.
class OpOperands {
public:
    OpOperands() noexcept;
    OpOperands(const OpOperands& other) noexcept;
    OpOperands& operator=(const OpOperands& other) noexcept;
    ~OpOperands();
    OpParamDef& Input(const char* name) noexcept;
    OpParamDef& Output(const char* name) noexcept;
    void WriteOperands(opsim::JsonWriter& json) const noexcept;

private:
    std::list<OpParamDef> inputs_;
    std::list<OpParamDef> outputs_;
};

class OpAICoreConfig : public OpOperands {
public:
    OpAICoreConfig(const char* soc = nullptr) noexcept;
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) noexcept;
    OPSIM_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    OPSIM_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    OPSIM_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    OPSIM_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    OPSIM_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    OPSIM_IGNORED(OpAICoreConfig, PrecisionReduceFlag)

    opsim::Properties opsim_settings;
};

// A function that only the graph engine calls is not kept.
#define OPSIM_GRAPH_FUNCTION(Function, name)                    \
    OpAICoreDef& Set##name(Function) noexcept { return *this; } \
    Function Get##name() const noexcept { return nullptr; }

class OpAICoreDef {
public:
    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function, OPSIM_CALLER) noexcept;
    OpAICoreDef& AddConfig(const char* soc) noexcept;
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config) noexcept;
    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launches) noexcept;
    OPSIM_GRAPH_FUNCTION(optiling::OP_CHECK_FUNC, CheckSupport)
    OPSIM_GRAPH_FUNCTION(optiling::OP_CHECK_FUNC, OpSelectFormat)
    OPSIM_GRAPH_FUNCTION(optiling::OP_CHECK_FUNC, OpSupportInfo)
    OPSIM_GRAPH_FUNCTION(optiling::OP_CHECK_FUNC, OpSpecInfo)
    OPSIM_GRAPH_FUNCTION(optiling::PARAM_GENERALIZE_FUNC, ParamGeneralize)

private:
    friend class OpDef;
    std::string op_type_;
    std::list<std::pair<std::string, OpAICoreConfig>> configs_;
    bool launches_when_empty_ = false;
};

struct OpAICPUDef {
    OPSIM_IGNORED(OpAICPUDef, Engine)
    OPSIM_IGNORED(OpAICPUDef, FlagPartial)
    OPSIM_IGNORED(OpAICPUDef, FlagAsync)
    OPSIM_IGNORED(OpAICPUDef, ComputeCost)
    OPSIM_IGNORED(OpAICPUDef, OpKernelLib)
    OPSIM_IGNORED(OpAICPUDef, KernelSo)
    OPSIM_IGNORED(OpAICPUDef, FunctionName)
    OPSIM_IGNORED(OpAICPUDef, UserDefined)
    OPSIM_IGNORED(OpAICPUDef, ExtendCfgInfo)
};
using OpHostCPUDef = OpAICPUDef;

struct OpMC2Def {
    OpMC2Def& HcclGroup(const char*) noexcept { return *this; }
    OpMC2Def& HcclGroup(const std::vector<const char*>&) noexcept { return *this; }
    OPSIM_IGNORED(OpMC2Def, HcclServerType)
};

class OpDef : public OpOperands {
public:
    explicit OpDef(const char* opType) noexcept;
    ~OpDef();
    OpAttrDef& Attr(const char* name) noexcept;
    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function, OPSIM_CALLER) noexcept;
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function, OPSIM_CALLER) noexcept;
    OpAICoreDef& AICore() noexcept { return core_; }
    OpAICPUDef& AICPU() noexcept { return cpu_; }
    OpHostCPUDef& HostCPU() noexcept { return cpu_; }
    OpMC2Def& MC2() noexcept { return collectives_; }
    OPSIM_IGNORED(OpDef, SetInferShapeRange)
    OPSIM_IGNORED(OpDef, Comment)
    OPSIM_IGNORED(OpDef, FormatMatchMode)
    OPSIM_IGNORED(OpDef, EnableFallBack)

    void WriteDefinition(opsim::JsonWriter& json) noexcept;

private:
    std::list<OpAttrDef> attributes_;
    OpAICoreDef core_;
    OpAICPUDef cpu_;
    OpMC2Def collectives_;
};
}  // namespace ops

namespace opsim {
using Describer = void (*)(const char* opType, JsonWriter& json);
bool AddDefinition(const char* opType, Describer describe, Place place) noexcept;
bool AddConfig(const char* opType, const char* soc, ops::OpAICoreConfig (*make)()) noexcept;

template <typename Definition>
void Describe(const char* opType, JsonWriter& json)
{
    Definition definition(opType);
    definition.WriteDefinition(json);
}
}  // namespace opsim

#define OP_ADD(opType, ...)                           \
    static const bool VAR_UNUSED opsim_def_##opType = \
        ::opsim::AddDefinition(#opType, ::opsim::Describe<opType>, {__FILE__, __LINE__})
#define REGISTER_OP_AICORE_CONFIG(opType, soc, ...) \
    static const bool VAR_UNUSED opsim_config_##opType##soc = ::opsim::AddConfig(#opType, #soc, __VA_ARGS__)
