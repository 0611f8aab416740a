#include "opsim/op_api.h"
#include "opsim/op_api/bridge.h"

using ge::AscendString;
using op::DataType;
using op::Format;
using op::Shape;

op::Object::Object() noexcept = default;
op::Object::~Object() = default;

void* aclStorage::GetAddr() const noexcept { return address; }

aclTensor::aclTensor(const Shape& shape, DataType dtype, Format format) noexcept
    : dtype_(dtype), storage_shape_(shape), original_shape_(shape)
{
    static int64_t lastId = 0;
    storage_ = new aclStorage{__atomic_add_fetch(&lastId, 1, __ATOMIC_RELAXED)};
    format_ = storage_format_ = original_format_ = format;
    SetViewShape(shape);
}

aclTensor::aclTensor(const aclTensor& other, const Shape& shape, int64_t offset) noexcept
    : storage_(other.storage_), dtype_(other.dtype_), offset_(offset), storage_shape_(shape),
      original_shape_(shape), format_(other.format_), storage_format_(other.storage_format_),
      original_format_(other.original_format_)
{
    ++storage_->users;
    SetViewShape(shape);
}

aclTensor::~aclTensor()
{
    if (--storage_->users == 0) {
        free(storage_->host_memory);
        delete storage_;
    }
}

const Shape& aclTensor::GetViewShape() const noexcept { return shape_; }
const Shape& aclTensor::GetStorageShape() const noexcept { return storage_shape_; }
const Shape& aclTensor::GetOriginalShape() const noexcept { return original_shape_; }
const op::Strides& aclTensor::GetViewStrides() const noexcept { return strides_; }
int64_t aclTensor::GetViewOffset() const noexcept { return offset_; }
int64_t aclTensor::GetStorageOffset() const noexcept { return storage_->offset; }
Format aclTensor::GetViewFormat() const noexcept { return format_; }
Format aclTensor::GetStorageFormat() const noexcept { return storage_format_; }
Format aclTensor::GetOriginalFormat() const noexcept { return original_format_; }
DataType aclTensor::GetDataType() const noexcept { return dtype_; }
int64_t aclTensor::Size() const noexcept { return storage_shape_.GetShapeSize(); }
int64_t aclTensor::Numel() const noexcept { return shape_.GetShapeSize(); }
bool aclTensor::IsFromWorkspace() const noexcept { return storage_->is_from_workspace; }
void* aclTensor::GetStorageAddr() const noexcept { return storage_->address; }
const aclStorage* aclTensor::GetStorage() const noexcept { return storage_; }
aclStorage* aclTensor::GetTensor() const noexcept { return storage_; }

op::TensorPlacement aclTensor::GetPlacement() const noexcept
{
    return storage_->host_memory != nullptr ? gert::kOnHost : gert::kOnDeviceHbm;
}

uint64_t aclTensor::GetWorkspaceOffset() const noexcept
{
    opsim::ReportGap("tell op_api code where a temporary lies in the workspace");
    return 0;
}

bool aclTensor::IsEmpty() const noexcept
{
    for (size_t axis = 0; axis < shape_.GetDimNum(); ++axis) {
        if (shape_[axis] == 0) {
            return true;
        }
    }
    return false;
}

void* aclTensor::GetData() const noexcept
{
    const uintptr_t start = reinterpret_cast<uintptr_t>(storage_->address);
    return reinterpret_cast<void*>(start + op::CalcShapeBytes(offset_ + storage_->offset, dtype_, true));
}

AscendString aclTensor::ToString() const noexcept
{
    char text[1024];
    snprintf(text, sizeof(text), "aclTensor(%s %s, strides %s, offset %" PRId64 ", stored as %s %s)",
             op::ToString(dtype_).GetString(), op::ToString(shape_).GetString(),
             op::ToString(strides_).GetString(), offset_, op::ToString(storage_format_).GetString(),
             op::ToString(storage_shape_).GetString());
    return text;
}

void aclTensor::SetStorageShape(const Shape& shape) const noexcept { storage_shape_ = shape; }
void aclTensor::SetOriginalShape(const Shape& shape) const noexcept { original_shape_ = shape; }
void aclTensor::SetViewStrides(const op::Strides& strides) noexcept { strides_ = strides; }
void aclTensor::SetViewOffset(int64_t offset) const noexcept { offset_ = offset; }
void aclTensor::SetViewFormat(Format format) noexcept { format_ = format; }
void aclTensor::SetStorageFormat(Format format) noexcept { storage_format_ = format; }
void aclTensor::SetOriginalFormat(Format format) noexcept { original_format_ = format; }
void aclTensor::SetDataType(DataType dtype) noexcept { dtype_ = dtype; }

void aclTensor::SetViewShape(const Shape& shape) noexcept
{
    shape_ = shape;
    op::ToContiguousStrides(shape_, strides_);
}

void aclTensor::SetStorageOffset(int64_t offset) noexcept
{
    storage_->offset = offset;
    opsim::AnnounceMove(*this);
}

void aclTensor::SetFromWorkspace(bool isFromWorkspace) const noexcept
{
    storage_->is_from_workspace = isFromWorkspace;
    opsim::AnnounceMove(*this);
}

void aclTensor::SetStorageAddr(void* address) const noexcept
{
    storage_->address = address;
    opsim::AnnounceMove(*this);
}

bool aclTensor::Write(int64_t first, const void* values, DataType from, uint64_t count, DataType to) noexcept
{
    if (GetPlacement() != gert::kOnHost) {
        return false;
    }
    const char* source = static_cast<const char*>(values);
    char* target = static_cast<char*>(storage_->host_memory);
    const size_t sourceSize = op::TypeSize(from);
    const size_t targetSize = op::TypeSize(to);
    if (op::IsComplexType(to) || !opsim::HoldsNumbers(to) || targetSize > op::kDataTypeSizeBitOffset) {
        OP_LOGE(ACLNN_ERR_PARAM_INVALID, "An array cannot become a %s tensor.", op::ToString(to).GetString());
        return false;
    }
    for (uint64_t index = 0; index < count; ++index) {
        opsim::Store(opsim::Load(source + index * sourceSize, from), to, target + (first + index) * targetSize);
    }
    return true;
}

#define OPSIM_DEFINE_SETTER(Name, Type)                                                         \
    void aclTensor::Set##Name##Data(const Type* values, uint64_t count, DataType dtype) noexcept \
    {                                                                                           \
        Write(0, values, opsim::kTypeOf<Type>, count, dtype);                                   \
    }
OPSIM_DEFINE_SETTER(Bool, bool)
OPSIM_DEFINE_SETTER(Int, int64_t)
OPSIM_DEFINE_SETTER(Float, float)
OPSIM_DEFINE_SETTER(Fp16, op::fp16_t)
OPSIM_DEFINE_SETTER(Bf16, op::bfloat16)

aclScalar::aclScalar(const void* data, DataType dtype) noexcept : dtype_(dtype)
{
    memcpy(bytes_, data, opsim::HoldsNumbers(dtype) ? op::CalcShapeBytes(1, dtype) : 1);
}

const void* aclScalar::GetData() const noexcept { return bytes_; }
uint64_t aclScalar::Size() const noexcept { return op::TypeSize(dtype_); }
DataType aclScalar::GetDataType() const noexcept { return dtype_; }
opsim::Number aclScalar::ToNumber() const noexcept { return opsim::Load(bytes_, dtype_); }

AscendString aclScalar::ToString() const noexcept
{
    const opsim::Number number = ToNumber();
    char text[128];
    const char* format = op::IsComplexType(dtype_) ? "aclScalar(%s %.19Lg%+gj)" : "aclScalar(%s %.19Lg)";
    snprintf(text, sizeof(text), format, op::ToString(dtype_).GetString(), number.real, number.imaginary);
    return text;
}

#define OPSIM_DEFINE_CONVERSION(Name, Type)                      \
    Type aclScalar::To##Name() const noexcept                    \
    {                                                            \
        Type result{};                                           \
        opsim::Store(ToNumber(), opsim::kTypeOf<Type>, &result); \
        return result;                                           \
    }
OPSIM_SCALAR_CONVERSIONS(OPSIM_DEFINE_CONVERSION)

template <typename T>
aclArray<T>::aclArray(const T* values, uint64_t count) noexcept
{
    if (values != nullptr && count != 0) {
        values_ = new T[count];
        size_ = count;
        memcpy(values_, values, count * sizeof(T));
    }
}

template <typename T>
aclArray<T>::~aclArray() { delete[] values_; }
template <typename T>
T& aclArray<T>::operator[](uint64_t index) noexcept { return values_[index]; }
template <typename T>
const T& aclArray<T>::operator[](uint64_t index) const noexcept { return values_[index]; }
template <typename T>
uint64_t aclArray<T>::Size() const noexcept { return size_; }
template <typename T>
const T* aclArray<T>::GetData() const noexcept { return values_; }

template <typename T>
AscendString aclArray<T>::ToString() const noexcept
{
    std::string text = "[";
    for (uint64_t index = 0; index < size_; ++index) {
        text += index == 0 ? "" : ", ";
        if constexpr (std::is_pointer_v<T>) {
            text += values_[index] == nullptr ? "nullptr" : values_[index]->ToString().GetString();
        } else {
            text += std::to_string(values_[index]);
        }
    }
    return (text += "]").c_str();
}

namespace opsim {
template <typename Entry>
List<Entry>::List(const Entry* const* entries, uint64_t count) noexcept
    : aclArray<Entry*>(const_cast<Entry* const*>(entries), count)
{
}

template <typename Entry>
Entry*& List<Entry>::operator[](uint64_t index) noexcept { return aclArray<Entry*>::operator[](index); }
template <typename Entry>
const Entry* List<Entry>::operator[](uint64_t index) const noexcept { return GetData()[index]; }
template <typename Entry>
const Entry* const* List<Entry>::GetData() const noexcept { return aclArray<Entry*>::GetData(); }
}  // namespace opsim

template class aclArray<int64_t>;
template class aclArray<float>;
template class aclArray<bool>;
template class aclArray<aclTensor*>;
template class aclArray<aclScalar*>;
template struct opsim::List<aclTensor>;
template struct opsim::List<aclScalar>;

AscendString ToString(aclDataType dtype) noexcept { return op::ToString(op::ToOpDataType(dtype)); }
