#include "opsim/json.h"
#include "opsim/op_api/bridge.h"

using op::DataType;
using op::Format;
using op::Shape;
using opsim::AskPython;
using opsim::JsonWriter;
using opsim::Request;

aclOpExecutor::aclOpExecutor() noexcept = default;

aclOpExecutor::~aclOpExecutor()
{
    for (op::Object* object : objects_) {
        delete object;
    }
}

aclTensor* aclOpExecutor::AllocTensor(const Shape& storageShape, const Shape& originalShape, DataType dtype,
                                      Format storageFormat, Format originalFormat) noexcept
{
    aclTensor* tensor = Own(new aclTensor(originalShape, dtype, originalFormat));
    tensor->SetStorageShape(storageShape);
    tensor->SetStorageFormat(storageFormat);
    tensor->SetFromWorkspace(true);
    return tensor;
}

aclTensor* aclOpExecutor::AllocTensor(const Shape& shape, DataType dtype, Format format) noexcept
{
    return AllocTensor(shape, shape, dtype, format, format);
}

aclTensor* aclOpExecutor::AllocTensor(DataType dtype, Format storageFormat, Format originalFormat) noexcept
{
    return AllocTensor({}, {}, dtype, storageFormat, originalFormat);
}

aclTensor* aclOpExecutor::AllocHostTensor(const Shape& storageShape, const Shape& originalShape, DataType dtype,
                                          Format storageFormat, Format originalFormat) noexcept
{
    aclTensor* tensor = AllocTensor(storageShape, originalShape, dtype, storageFormat, originalFormat);
    aclStorage* storage = tensor->GetTensor();
    storage->is_from_workspace = false;
    storage->host_size = op::CalcShapeBytes(tensor->Size(), dtype);
    // Code that fills a host tensor as large as its input would take minutes on the cases of 2^32 elements.
    constexpr int64_t kMostHostBytes = 1 << 28;
    if (storage->host_size > kMostHostBytes) {
        opsim::ReportGap("give host code a tensor of more than 256 MiB");
    } else if (tensor->Size() >= 0 && storage->host_size >= 0) {
        storage->address = storage->host_memory = calloc(storage->host_size == 0 ? 1 : storage->host_size, 1);
    }
    OP_CHECK(storage->host_memory != nullptr,
             OP_LOGE(ACLNN_ERR_INNER, "The host has no memory for %s.", tensor->ToString().GetString()),
             return nullptr);
    return tensor;
}

aclTensor* aclOpExecutor::AllocHostTensor(const Shape& shape, DataType dtype, Format format) noexcept
{
    return AllocHostTensor(shape, shape, dtype, format, format);
}

aclTensor* aclOpExecutor::Converted(const void* values, DataType from, uint64_t count, DataType to) noexcept
{
    aclTensor* tensor = AllocHostTensor(Shape{static_cast<int64_t>(count)}, to);
    return tensor != nullptr && tensor->Write(0, values, from, count, to) ? tensor : nullptr;
}

const aclTensor* aclOpExecutor::ConvertToTensor(const aclScalar* scalar, DataType dtype) noexcept
{
    OPSIM_REQUIRE(opsim::HoldsNumbers(dtype), nullptr, "A scalar cannot become a %s tensor.",
                  op::ToString(dtype).GetString());
    aclTensor* tensor = AllocHostTensor(Shape(), dtype);
    opsim::Store(scalar->ToNumber(), dtype, tensor->GetStorageAddr());
    return tensor;
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const Shape& shape, int64_t offset) noexcept
{
    return Own(new aclTensor(*tensor, shape, offset));
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const Shape& shape, const Shape& storageShape,
                                     const op::Strides& strides, int64_t offset) noexcept
{
    const int64_t stored = storageShape.GetShapeSize();
    OP_CHECK(offset >= 0 && offset <= stored,
             OP_LOGE(ACLNN_ERR_INNER, "The offset %" PRId64 " lies outside the storage %s.", offset,
                     op::ToString(storageShape).GetString()),
             return nullptr);
    aclTensor* view = CreateView(tensor, shape, offset);
    view->SetStorageShape({stored - offset});
    view->SetViewStrides(strides);
    view->shows_strides = true;
    return view;
}

aclIntArray* aclOpExecutor::AllocIntArray(const int64_t* values, uint64_t count) noexcept
{
    return Own(new aclIntArray(values, count));
}

aclFloatArray* aclOpExecutor::AllocFloatArray(const float* values, uint64_t count) noexcept
{
    return Own(new aclFloatArray(values, count));
}

aclBoolArray* aclOpExecutor::AllocBoolArray(const bool* values, uint64_t count) noexcept
{
    return Own(new aclBoolArray(values, count));
}

aclTensorList* aclOpExecutor::AllocTensorList(const aclTensor* const* tensors, uint64_t count) noexcept
{
    return Own(new aclTensorList(tensors, count));
}

aclScalarList* aclOpExecutor::AllocScalarList(const aclScalar* const* scalars, uint64_t count) noexcept
{
    return Own(new aclScalarList(scalars, count));
}

aclScalar* aclOpExecutor::AllocScalar(const void* data, DataType dtype) noexcept
{
    OPSIM_REQUIRE(opsim::HoldsNumbers(dtype), nullptr, "No scalar is a %s.", op::ToString(dtype).GetString());
    return Own(new aclScalar(data, dtype));
}

aclScalar* aclOpExecutor::AllocScalar(op::fp16_t value) noexcept { return AllocScalar(value.toFloat()); }

uint64_t aclOpExecutor::GetWorkspaceSize(opsim::Place place) const noexcept
{
    return AskPython(Request::kWorkspaceSize, JsonWriter().Text(place).Result());
}

uint64_t aclOpExecutor::GetLinearWorkspaceSize(opsim::Place place) const noexcept
{
    return GetWorkspaceSize(place);
}

void aclOpExecutor::AbandonCache(bool forbidsRepeats) noexcept
{
    if (forbidsRepeats) {
        AskPython(Request::kForbidRepeats);
    }
}

void aclOpExecutor::AddTensorRelation(const aclTensor*, const aclTensor*) noexcept {}
void aclOpExecutor::SetWorkspaceOffsets(const op::FVector<uint64_t>&) noexcept {}

UniqueExecutor::UniqueExecutor(const char*) noexcept : executor_(new aclOpExecutor()) {}
UniqueExecutor::~UniqueExecutor() { delete executor_; }
aclOpExecutor* UniqueExecutor::get() const noexcept { return executor_; }
aclOpExecutor* UniqueExecutor::operator->() const noexcept { return executor_; }

void UniqueExecutor::ReleaseTo(aclOpExecutor** executor) noexcept
{
    if (executor != nullptr) {
        *executor = executor_;
        executor_ = nullptr;
    }
}

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream) noexcept
{
    CHECK_COND(executor != nullptr, ACLNN_ERR_PARAM_NULLPTR, "executor must not be null.");
    JsonWriter details;
    details.Open('[').Unsigned(reinterpret_cast<uintptr_t>(workspace)).Unsigned(workspaceSize);
    details.Unsigned(reinterpret_cast<uintptr_t>(executor)).Unsigned(reinterpret_cast<uintptr_t>(stream));
    return AskPython(Request::kRun, details.Close(']').Result());
}

namespace op {
aclnnStatus CheckPhase1Params(aclOpExecutor** executor, uint64_t* workspaceSize) noexcept
{
    CHECK_COND(workspaceSize != nullptr, ACLNN_ERR_PARAM_NULLPTR, "workspaceSize must not be null.");
    CHECK_COND(executor != nullptr, ACLNN_ERR_PARAM_NULLPTR, "executor must not be null.");
    return ACLNN_SUCCESS;
}

const aclTensor* CopyToNpu(const aclTensor* source, aclOpExecutor* executor) noexcept
{
    OP_CHECK(source->GetPlacement() == gert::kOnHost,
             OP_LOGE(ACLNN_ERR_INNER, "CopyToNpu needs a tensor on the host."), return nullptr);
    executor->AbandonCache(true);
    const aclTensor* copy =
        executor->AllocTensor(source->GetStorageShape(), source->GetOriginalShape(), source->GetDataType(),
                              source->GetStorageFormat(), source->GetOriginalFormat());
    return opsim::LaunchInto(copy, "ViewCopy", executor, OP_INPUT(source));
}

const aclTensor* CopyToNpuSync(const aclTensor* source, aclOpExecutor* executor) noexcept
{
    opsim::ReportGap("keep device memory for CopyToNpuSync from call to call");
    return CopyToNpu(source, executor);
}

aclnnStatus CopyNpuToNpu(const aclTensor* source, const aclTensor* target, aclOpExecutor* executor) noexcept
{
    CHECK_COND(source->GetPlacement() != gert::kOnHost && target->GetPlacement() != gert::kOnHost,
               ACLNN_ERR_INNER, "CopyNpuToNpu needs two tensors on the device.");
    // It copies the bytes of the source's storage shape, whatever the two views are.
    const Shape all{source->Size()};
    CHECK_COND(op::CalcShapeBytes(all[0], source->GetDataType()) <=
                   op::CalcShapeBytes(target->Size(), target->GetDataType()),
               ACLNN_ERR_INNER, "%s does not fit into %s.", source->ToString().GetString(),
               target->ToString().GetString());
    executor->AbandonCache(true);
    const int64_t offset = target->GetViewOffset() * TypeSize(target->GetDataType());
    aclTensor* to = executor->CreateView(target, all, offset / TypeSize(source->GetDataType()));
    to->SetDataType(source->GetDataType());
    const aclTensor* from = executor->CreateView(source, all, source->GetViewOffset());
    return opsim::LaunchInto(to, "ViewCopy", executor, OP_INPUT(from)) ? ACLNN_SUCCESS : ACLNN_ERR_INNER;
}
}  // namespace op
