#include "opsim/op_def.h"

#include "opsim/json.h"

namespace opsim {
namespace {
struct PendingDefinition {
    const char* op_type;
    Describer describe;
    Place place;
};

struct SeparateConfig {
    const char* op_type;
    const char* soc;
    ops::OpAICoreConfig (*make)();
};

std::vector<PendingDefinition>& PendingDefinitions()
{
    static std::vector<PendingDefinition> all;
    return all;
}

std::vector<SeparateConfig>& SeparateConfigs()
{
    static std::vector<SeparateConfig> all;
    return all;
}

Properties g_definitions;

std::string Quoted(const char* text) { return JsonWriter().Text(text == nullptr ? "" : text).Result(); }

template <typename Code>
std::string CodeList(const std::vector<Code>& codes)
{
    JsonWriter json;
    json.Open('[');
    for (const Code code : codes) {
        json.Integer(code);
    }
    return json.Close(']').Result();
}

template <typename Item>
Item& FindOrAdd(std::list<Item>& items, const char* name)
{
    for (Item& item : items) {
        if (item.opsim_name == name) {
            return item;
        }
    }
    return items.emplace_back(name);
}

template <typename Item>
void WriteItems(JsonWriter& json, const char* key, const std::list<Item>& items)
{
    json.Key(key).Open('[');
    for (const Item& item : items) {
        json.Open('{').Key("name").Text(item.opsim_name);
        item.opsim_properties.WriteMembers(json);
        json.Close('}');
    }
    json.Close(']');
}
}  // namespace

void Properties::Set(const char* key, const std::string& json) noexcept { values_[key] = json; }
void Properties::SetText(const char* key, const char* text) noexcept { Set(key, Quoted(text)); }

void Properties::WriteMembers(JsonWriter& json) const noexcept
{
    for (const auto& [key, value] : values_) {
        json.Key(key.c_str()).Value(value);
    }
}

bool AddDefinition(const char* opType, Describer describe, Place place) noexcept
{
    PendingDefinitions().push_back({opType, describe, place});
    return true;
}

bool AddConfig(const char* opType, const char* soc, ops::OpAICoreConfig (*make)()) noexcept
{
    SeparateConfigs().push_back({opType, soc, make});
    return true;
}

void BuildDefinitions() noexcept
{
    for (const PendingDefinition& pending : std::exchange(PendingDefinitions(), {})) {
        JsonWriter json;
        json.Open('{').Key("place").Text(pending.place);
        try {
            pending.describe(pending.op_type, json);
        } catch (const std::exception& error) {
            json.Key("exception").Text(error.what());
        }
        g_definitions.Set(pending.op_type, json.Close('}').Result());
    }
}

OPSIM_EXPORT const char* opsim_definitions()
{
    BuildDefinitions();
    static JsonWriter json;
    json = JsonWriter();
    g_definitions.WriteMembers(json.Open('{'));
    return json.Close('}').Result();
}
}  // namespace opsim

namespace ops {
using opsim::CodeList;
using opsim::JsonWriter;
using opsim::Quoted;

OpParamDef::OpParamDef(const char* name) noexcept : opsim_name(name) {}

OpParamDef& OpParamDef::Set(const char* key, const std::string& json) noexcept
{
    opsim_properties.Set(key, json);
    return *this;
}

OpParamDef& OpParamDef::ParamType(Option presence) noexcept
{
    const bool is_optional = presence == OPTIONAL || presence == VIRTUAL;
    return Set("presence", Quoted(presence == DYNAMIC ? "dynamic" : is_optional ? "optional" : "required"));
}

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& dtypes) noexcept
{
    return Set("dtypes", CodeList(dtypes)).Set("are_dtypes_free", "false");
}

OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& dtypes) noexcept
{
    return Set("dtypes", CodeList(dtypes)).Set("are_dtypes_free", "true");
}

OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& formats) noexcept
{
    return Set("formats", CodeList(formats)).Set("are_formats_free", "false");
}

OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& formats) noexcept
{
    return Set("formats", CodeList(formats)).Set("are_formats_free", "true");
}

OpParamDef& OpParamDef::ValueDepend(Option need, DependScope) noexcept
{
    return need == REQUIRED || need == OPTIONAL ? Set("passed_as", Quoted("values")) : *this;
}

OpParamDef& OpParamDef::AutoContiguous() noexcept { return Set("is_made_contiguous", "true"); }
OpParamDef& OpParamDef::IgnoreContiguous() noexcept { return Set("takes_views", "true"); }
OpParamDef& OpParamDef::OutputShapeDependOnCompute() noexcept { return Set("is_sized_by_values", "true"); }
OpParamDef& OpParamDef::Scalar() noexcept { return Set("passed_as", Quoted("scalar")); }
OpParamDef& OpParamDef::ScalarList() noexcept { return Set("passed_as", Quoted("scalar list")); }
OpParamDef& OpParamDef::To(ge::DataType dtype) noexcept { return Set("scalar_dtype", std::to_string(dtype)); }
OpParamDef& OpParamDef::To(const char* operand) noexcept { return Set("scalar_dtype", Quoted(operand)); }
OpParamDef& OpParamDef::Version(uint32_t version) noexcept { return Set("version", std::to_string(version)); }

OpParamDef& OpParamDef::Follow(const char* operand, FollowType what) noexcept
{
    const std::pair<FollowType, const char*> keys[] = {
        {FollowType::DTYPE, "dtype_follows"},
        {FollowType::FORMAT, "format_follows"},
        {FollowType::SHAPE, "shape_follows"},
    };
    for (const auto& [part, key] : keys) {
        if (what == part || what == FollowType::ALL) {
            Set(key, Quoted(operand));
        }
    }
    return *this;
}

OpParamDef& OpParamDef::InitValue(uint64_t value) noexcept
{
    return InitValue(ScalarVar(ScalarType::UINT64, value));
}

OpParamDef& OpParamDef::InitValue(const ScalarVar& value) noexcept
{
    return InitValue(std::vector<ScalarVar>(1, value));
}

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& valueByDtype) noexcept
{
    JsonWriter json;
    json.Open('[');
    for (const ScalarVar& each : valueByDtype) {
        json.Real(each.value);
    }
    return Set("initial_values", json.Close(']').Result());
}

OpAttrDef::OpAttrDef(const char* name) noexcept : opsim_name(name)
{
    AttrType(REQUIRED).Int();
}

OpAttrDef& OpAttrDef::AttrType(Option presence) noexcept
{
    opsim_properties.Set("is_required", presence == OPTIONAL ? "false" : "true");
    return *this;
}

OpAttrDef& OpAttrDef::Version(uint32_t version) noexcept
{
    opsim_properties.Set("version", std::to_string(version));
    return *this;
}

OpAttrDef& OpAttrDef::Holds(const Value& value) noexcept
{
    opsim_properties.SetText("kind", value.kind);
    opsim_properties.Set("default", value.json);
    return *this;
}

OpOperands::OpOperands() noexcept = default;
OpOperands::OpOperands(const OpOperands& other) noexcept = default;
OpOperands& OpOperands::operator=(const OpOperands& other) noexcept = default;
OpOperands::~OpOperands() = default;
OpParamDef& OpOperands::Input(const char* name) noexcept { return opsim::FindOrAdd(inputs_, name); }
OpParamDef& OpOperands::Output(const char* name) noexcept { return opsim::FindOrAdd(outputs_, name); }

void OpOperands::WriteOperands(JsonWriter& json) const noexcept
{
    opsim::WriteItems(json, "inputs", inputs_);
    opsim::WriteItems(json, "outputs", outputs_);
}

OpAICoreConfig::OpAICoreConfig(const char*) noexcept {}

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) noexcept
{
    opsim_settings.SetText(key, value);
    return *this;
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function,
                                    opsim::Place place) noexcept
{
    gert::OpImplRegisterV2(op_type_.c_str()).Tiling(function, 2048, place);
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) noexcept { return AddConfig(soc, OpAICoreConfig()); }

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config) noexcept
{
    configs_.emplace_back(soc, config);
    return *this;
}

OpAICoreDef& OpAICoreDef::LaunchWithZeroEleOutputTensors(bool launches) noexcept
{
    launches_when_empty_ = launches;
    return *this;
}

OpDef::OpDef(const char* opType) noexcept { core_.op_type_ = opType; }
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) noexcept { return opsim::FindOrAdd(attributes_, name); }

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function, opsim::Place place) noexcept
{
    gert::OpImplRegisterV2(core_.op_type_.c_str()).InferShape(function, place);
    return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function,
                               opsim::Place place) noexcept
{
    gert::OpImplRegisterV2(core_.op_type_.c_str()).InferDataType(function, place);
    return *this;
}

void OpDef::WriteDefinition(JsonWriter& json) noexcept
{
    for (const opsim::SeparateConfig& separate : opsim::SeparateConfigs()) {
        if (core_.op_type_ == separate.op_type) {
            core_.AddConfig(separate.soc, separate.make());
        }
    }
    WriteOperands(json);
    opsim::WriteItems(json, "attributes", attributes_);
    json.Key("launches_when_empty").Bool(core_.launches_when_empty_);
    json.Key("configs").Open('{');
    for (const auto& [soc, config] : core_.configs_) {
        config.WriteOperands(json.Key(soc.c_str()).Open('{'));
        config.opsim_settings.WriteMembers(json.Key("settings").Open('{'));
        json.Close('}').Close('}');
    }
    json.Close('}');
}
}  // namespace ops
