#include "opsim/registry.h"

#include "opsim/json.h"
#include "opsim/op_def.h"

namespace opsim {
namespace {
std::vector<Implementation*>& Implementations()
{
    static auto* all = new std::vector<Implementation*>();
    return *all;
}

Implementation* FindImplementation(const char* opType)
{
    for (Implementation* entry : Implementations()) {
        if (entry->op_type == opType) {
            return entry;
        }
    }
    return nullptr;
}

void Write(JsonWriter& json, bool value) { json.Bool(value); }
void Write(JsonWriter& json, int64_t value) { json.Integer(value); }
void Write(JsonWriter& json, float value) { json.Real(value); }
void Write(JsonWriter& json, const char* value) { json.Text(value == nullptr ? "" : value); }

template <typename T>
void Write(JsonWriter& json, const std::vector<T>& values)
{
    json.Open('[');
    for (const T& value : values) {
        Write(json, value);
    }
    json.Close(']');
}

template <typename T>
AttributeValue Spelled(const char* kind, const T& value)
{
    JsonWriter json;
    Write(json, value);
    return {kind, json.Result()};
}

uint64_t BitsOf(std::initializer_list<int32_t> operands)
{
    uint64_t bits = 0;
    for (const uint32_t operand : operands) {
        bits |= operand < 64 ? uint64_t{1} << operand : 0;
    }
    return bits;
}

UINT32 InferDataTypeOfFirstInput(gert::InferDataTypeContext* context)
{
    for (size_t index = 0; index < context->GetComputeNodeOutputNum(); ++index) {
        context->SetOutputDataType(index, context->GetInputDataType(0));
    }
    return ge::GRAPH_SUCCESS;
}
}  // namespace

AttributeValue AttributeValue::Of(bool value) noexcept { return Spelled("bool", value); }
AttributeValue AttributeValue::Of(int64_t value) noexcept { return Spelled("int", value); }
AttributeValue AttributeValue::Of(float value) noexcept { return Spelled("float", value); }
AttributeValue AttributeValue::Of(const char* value) noexcept { return Spelled("string", value); }
AttributeValue AttributeValue::Of(const std::vector<bool>& values) noexcept { return Spelled("bools", values); }
AttributeValue AttributeValue::Of(const std::vector<int64_t>& values) noexcept { return Spelled("ints", values); }
AttributeValue AttributeValue::Of(const std::vector<float>& values) noexcept { return Spelled("floats", values); }

AttributeValue AttributeValue::Of(const std::vector<std::vector<int64_t>>& values) noexcept
{
    return Spelled("int lists", values);
}

// The address of each entry stands for it in Python's later calls.
OPSIM_EXPORT const char* opsim_implementations()
{
    static JsonWriter json;
    json = JsonWriter();
    json.Open('{');
    for (const Implementation* entry : Implementations()) {
        json.Key(entry->op_type.c_str()).Open('{');
        json.Key("address").Unsigned(reinterpret_cast<uintptr_t>(entry));
        json.Key("tiling_place").Text(entry->tiling_place);
        json.Key("shape_place").Text(entry->shape_place);
        json.Key("dtype_place").Text(entry->dtype_place);
        json.Key("shape_reads").Unsigned(entry->inputs_dependency);
        json.Key("tiling_reads").Unsigned(entry->inputs_dependency | entry->tiling_dependency);
        json.Key("private_attributes").Open('[');
        for (const auto& [name, value] : entry->private_attributes) {
            json.Open('{').Key("name").Text(name).Key("kind").Text(value.kind);
            json.Key("default").Value(value.json).Close('}');
        }
        json.Close(']').Close('}');
    }
    return json.Close('}').Result();
}
}  // namespace opsim

namespace gert {
using opsim::AttributeValue;
using opsim::Place;

OpImplRegisterV2::OpImplRegisterV2(const char* opType) noexcept : entry_(opsim::FindImplementation(opType))
{
    if (entry_ == nullptr) {
        entry_ = new opsim::Implementation();
        entry_->op_type = opType;
        opsim::Implementations().push_back(entry_);
    }
}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function, Place place) noexcept
{
    if (function != nullptr) {
        entry_->infer_shape = function;
        entry_->shape_place = place;
    }
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferShapeRange(InferShapeRangeKernelFunc function) noexcept
{
    entry_->infer_shape_range = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function, Place place) noexcept
{
    if (function != nullptr) {
        entry_->infer_datatype = function;
        entry_->dtype_place = place;
    }
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput(Place place) noexcept
{
    return InferDataType(opsim::InferDataTypeOfFirstInput, place);
}

OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc function, size_t maxDataSize, Place place) noexcept
{
    if (function != nullptr) {
        entry_->tiling = function;
        entry_->max_tiling_data_size = maxDataSize;
        entry_->tiling_place = place;
    }
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::GenSimplifiedKey(GenSimplifiedKeyKernelFunc function) noexcept
{
    entry_->gen_simplifiedkey = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::SetParser(KernelFunc function, CompileInfoCreatorFunc create,
                                              CompileInfoDeleterFunc destroy, Place place) noexcept
{
    entry_->tiling_parse = function;
    entry_->compile_info_creator = create;
    entry_->compile_info_deleter = destroy;
    entry_->parser_place = place;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::AddPrivate(const char* name, const AttributeValue& value) noexcept
{
    entry_->private_attributes.emplace_back(name, value);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, bool value) noexcept
{
    return AddPrivate(name, AttributeValue::Of(value));
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, int64_t value) noexcept
{
    return AddPrivate(name, AttributeValue::Of(value));
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, float value) noexcept
{
    return AddPrivate(name, AttributeValue::Of(value));
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, const char* value) noexcept
{
    return AddPrivate(name, AttributeValue::Of(value));
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, const std::vector<int64_t>& values) noexcept
{
    return AddPrivate(name, AttributeValue::Of(values));
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, const std::vector<float>& values) noexcept
{
    return AddPrivate(name, AttributeValue::Of(values));
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(Indexes operands) noexcept
{
    entry_->inputs_dependency |= opsim::BitsOf(operands);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::TilingInputsDataDependency(Indexes operands,
                                                               std::initializer_list<TilingPlacement>) noexcept
{
    entry_->tiling_dependency |= opsim::BitsOf(operands);
    return *this;
}

OpImplRegistry& OpImplRegistry::GetInstance() noexcept
{
    static OpImplRegistry registry;
    return registry;
}

const OpImplKernelRegistry::OpImplFunctions* OpImplRegistry::GetOpImpl(const char* opType) const noexcept
{
    opsim::BuildDefinitions();
    return opsim::FindImplementation(opType);
}

DefaultOpImplSpaceRegistryV2& DefaultOpImplSpaceRegistryV2::GetInstance() noexcept
{
    static DefaultOpImplSpaceRegistryV2 registries;
    return registries;
}
}  // namespace gert
