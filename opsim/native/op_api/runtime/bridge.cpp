// Both directions between Python and op_api code. messages.py has the other end of the JSON.
#include "opsim/op_api/bridge.h"

#include "opsim/json.h"

using opsim::JsonWriter;

// The inside of one JSON list for each role.
struct op::OpArgContext {
    JsonWriter& For(opsim::Role role) noexcept { return lists[static_cast<int>(role)]; }

    JsonWriter lists[static_cast<int>(opsim::Role::kUnused) + 1];
};

void op::DestroyOpArgContext(OpArgContext* arguments) noexcept { delete arguments; }
void op::internal::AicpuTaskSpace::SetRef(size_t, bool) noexcept {}

namespace opsim {
namespace {
thread_local const char* currentApi = "";
thread_local Place phasePlace;

constexpr uint32_t kMostOpTypes = 4096;
const char* opTypes[kMostOpTypes];
std::mutex opTypesLock;

uintptr_t Word(const void* pointer) noexcept { return reinterpret_cast<uintptr_t>(pointer); }

JsonWriter& Describe(JsonWriter& json, const aclTensor& tensor) noexcept
{
    const aclStorage& storage = *tensor.GetStorage();
    json.Open('[').Unsigned(Word(&tensor)).Integers(tensor.GetViewShape()).Integer(tensor.GetDataType());
    json.Open('[');
    for (const int64_t stride : tensor.GetViewStrides()) {
        json.Integer(stride);
    }
    json.Close(']').Integer(tensor.GetViewOffset()).Integer(op::GetPrimaryFormat(tensor.GetStorageFormat()));
    json.Integers(tensor.GetStorageShape()).Bool(tensor.shows_strides);
    json.Integer(storage.id).Unsigned(Word(storage.address)).Integer(storage.offset);
    json.Bool(storage.is_from_workspace).Unsigned(Word(storage.host_memory)).Integer(storage.host_size);
    return json.Close(']');
}

void WriteNumber(JsonWriter& json, const Number& number) noexcept
{
    if (number.dtype == ge::DT_BOOL) {
        json.Bool(number.real != 0);
    } else if (op::IsIntegralType(number.dtype)) {
        number.real < 0 ? json.Integer(number.real) : json.Unsigned(number.real);
    } else {
        json.Open('{').Key("real").Real(number.real).Close('}');
    }
}

template <typename T>
void AppendArray(op::OpArgContext* arguments, Role role, const aclArray<T>* array) noexcept
{
    if (array == nullptr) {
        return Append(arguments, role, nullptr);
    }
    JsonWriter& json = arguments->For(role).Open('[');
    for (uint64_t index = 0; index < array->Size(); ++index) {
        WriteNumber(json, Load(&(*array)[index], kTypeOf<T>));
    }
    json.Close(']');
}

aclnnStatus Send(Request request, uint32_t opType, op::CoreType core, op::OpArgContext* arguments,
                 Place place) noexcept
{
    JsonWriter head;
    head.Open('[').Text(opTypes[opType % kMostOpTypes]).Bool(core == op::AI_CPU).Text(place);
    std::string details = head.Result();
    for (int role = 0; role < static_cast<int>(Role::kUnused); ++role) {
        details.append(",[").append(arguments->lists[role].Result()).append("]");
    }
    delete arguments;
    return AskPython(request, details.append("]").c_str());
}
}  // namespace

void AnnounceMove(const aclTensor& tensor) noexcept
{
    if (tensor.GetStorage()->was_launched) {
        JsonWriter json;
        AskPython(Request::kMove, Describe(json, tensor).Result());
    }
}

void ReportGap(const char* format, ...) noexcept
{
    va_list arguments;
    va_start(arguments, format);
    AskPython(Request::kGap, JsonWriter().Text(FormatText(format, arguments)).Result());
    va_end(arguments);
}

void EnterPhase(const char* api, Place place) noexcept
{
    // An entry point may call another.
    if (phasePlace.line == 0 || !HasPython()) {
        currentApi = api;
        phasePlace = place;
    }
}

const char* CurrentApi() noexcept { return currentApi; }
int StatusOf(int64_t status) noexcept { return status; }
int StatusOf(const std::string&) noexcept { return ACLNN_ERR_INNER; }

aclTensor* NewCallersTensor(const int64_t* lengths, uint64_t rank, aclDataType dtype, const int64_t* strides,
                            int64_t offset, aclFormat format, const int64_t* storageLengths,
                            uint64_t storageRank, void* address) noexcept
{
    op::Shape shape;
    op::ToShape(lengths, rank, shape);
    aclTensor* tensor = new aclTensor(shape, op::ToOpDataType(dtype), op::ToOpFormat(format));
    if (strides != nullptr) {
        tensor->SetViewStrides({strides, strides + rank});
    }
    op::ToShape(storageLengths, storageRank, shape);
    tensor->SetStorageShape(shape);
    tensor->SetOriginalShape(shape);
    tensor->SetViewOffset(offset);
    tensor->SetStorageAddr(address);
    return tensor;
}

Group<const aclTensor*> PackShapesOutput(const ShapesOutput& shapes) noexcept
{
    return Pack(Role::kShapesOutput, shapes.tensor);
}

AttributeNames::AttributeNames() noexcept = default;

AttributeNames::AttributeNames(std::initializer_list<const char*> given) noexcept
{
    for (size_t index = 0; index < given.size() && index < kMost; ++index) {
        names[index] = given.begin()[index];
    }
}

AttributeNames::AttributeNames(const op::FVector<std::string>& given) noexcept
{
    for (size_t index = 0; index < given.size() && index < kMost; ++index) {
        names[index] = given[index].c_str();
    }
}

void AppendGroup(op::OpArgContext* arguments, const AttributeNames& given) noexcept
{
    for (size_t index = 0; index < given.kMost && given.names[index] != nullptr; ++index) {
        Append(arguments, Role::kAttributeName, given.names[index]);
    }
}

op::OpArgContext* NewArguments() noexcept { return new op::OpArgContext(); }
void Append(op::OpArgContext* arguments, Role role, std::nullptr_t) noexcept { arguments->For(role).Null(); }

void Append(op::OpArgContext* arguments, Role role, const aclTensor* tensor) noexcept
{
    if (tensor == nullptr) {
        return Append(arguments, role, nullptr);
    }
    tensor->GetTensor()->was_launched = true;
    Describe(arguments->For(role), *tensor);
}

void Append(op::OpArgContext* arguments, Role role, const aclTensorList* tensors) noexcept
{
    if (tensors == nullptr) {
        return Append(arguments, role, nullptr);
    }
    arguments->For(role).Open('{').Key("tensors").Open('[');
    for (uint64_t index = 0; index < tensors->Size(); ++index) {
        Append(arguments, role, (*tensors)[index]);
    }
    arguments->For(role).Close(']').Close('}');
}

void Append(op::OpArgContext* arguments, Role role, const aclScalar* scalar) noexcept
{
    scalar == nullptr ? Append(arguments, role, nullptr) : WriteNumber(arguments->For(role), scalar->ToNumber());
}

void Append(op::OpArgContext* arguments, Role role, const aclIntArray* array) noexcept
{
    AppendArray(arguments, role, array);
}

void Append(op::OpArgContext* arguments, Role role, const aclFloatArray* array) noexcept
{
    AppendArray(arguments, role, array);
}

void Append(op::OpArgContext* arguments, Role role, const aclBoolArray* array) noexcept
{
    AppendArray(arguments, role, array);
}

void Append(op::OpArgContext* arguments, Role role, const char* text) noexcept
{
    text == nullptr ? arguments->For(role).Null() : arguments->For(role).Text(text);
}

void Append(op::OpArgContext* arguments, Role role, const std::string& text) noexcept
{
    arguments->For(role).Text(text);
}

void Append(op::OpArgContext* arguments, Role role, const std::string* text) noexcept
{
    Append(arguments, role, text == nullptr ? nullptr : text->c_str());
}

void AppendNumber(op::OpArgContext* arguments, Role role, const void* number, ge::DataType dtype) noexcept
{
    WriteNumber(arguments->For(role), Load(number, dtype));
}

aclnnStatus Launch(uint32_t opType, op::CoreType core, aclOpExecutor* executor, op::OpArgContext* arguments,
                   Place place) noexcept
{
    if (executor == nullptr || arguments == nullptr) {
        delete arguments;
        return ACLNN_ERR_PARAM_NULLPTR;
    }
    return Send(Request::kLaunch, opType, core, arguments, place);
}

aclnnStatus InferShapes(uint32_t opType, op::OpArgContext* arguments, Place place) noexcept
{
    return Send(Request::kInferShapes, opType, op::AI_CORE, arguments, place);
}
}  // namespace opsim

uint32_t op::GenOpTypeId(const char* opType) noexcept
{
    const std::lock_guard<std::mutex> guard(opsim::opTypesLock);
    for (uint32_t id = 0; id < opsim::kMostOpTypes; ++id) {
        const char*& known = opsim::opTypes[id];
        known = known == nullptr ? strdup(opType) : known;
        if (strcmp(known, opType) == 0) {
            return id;
        }
    }
    abort();
}

aclnnStatus CreatAiCoreKernelLauncher(const char*, uint32_t opType, aclOpExecutor* executor,
                                      op::OpArgContext* arguments, opsim::Place place) noexcept
{
    return opsim::Launch(opType, op::AI_CORE, executor, arguments, place);
}

void CreatDSAKernelLauncher(const char*, uint32_t opType, DSA_TASK_TYPE, aclOpExecutor* executor,
                            op::OpArgContext* arguments, opsim::Place place) noexcept
{
    opsim::Launch(opType, op::AI_CORE, executor, arguments, place);
}

// It returns the place of the phase that ran last, and forgets it.
OPSIM_EXPORT const char* opsim_api_take_place(int64_t* line)
{
    const opsim::Place place = opsim::phasePlace;
    opsim::phasePlace = {};
    *line = place.line;
    return place.file;
}
