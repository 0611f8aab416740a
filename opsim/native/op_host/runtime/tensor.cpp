#include "opsim/tensor.h"

namespace gert {
bool StorageFormat::operator==(const StorageFormat& other) const noexcept
{
    return origin_ == other.origin_ && storage_ == other.storage_;
}

Tensor::Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType dtype) noexcept
    : Tensor(shape, format, kOnDeviceHbm, dtype, nullptr)
{
}

Tensor::Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement,
               ge::DataType dtype, TensorAddress address) noexcept
    : shape_(shape), placement_(placement), address_(address)
{
    MutableFormat() = format;
    SetDataType(dtype);
}

void ContinuousVector::Init(size_t capacity) noexcept
{
    capacity_ = capacity;
    size_ = 0;
}

ge::graphStatus ContinuousVector::SetSize(size_t size) noexcept
{
    if (size > capacity_) {
        return ge::GRAPH_FAILED;
    }
    size_ = size;
    return ge::GRAPH_SUCCESS;
}

const ContinuousVector* ContinuousVectorVector::Get(size_t index) const noexcept
{
    if (index >= GetSize()) {
        return nullptr;
    }
    const char* start = reinterpret_cast<const char*>(this);
    return reinterpret_cast<const ContinuousVector*>(start + offsets_.GetData()[index]);
}

void RuntimeAttrs::Append(const void* bytes, size_t size) noexcept
{
    values_.emplace_back((size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    if (size != 0) {
        memcpy(values_.back().data(), bytes, size);
    }
}

const void* RuntimeAttrs::Bytes(size_t index) const noexcept
{
    return index < values_.size() && !values_[index].empty() ? values_[index].data() : nullptr;
}

size_t RuntimeAttrs::GetAttrNum() const noexcept { return values_.size(); }
const bool* RuntimeAttrs::GetBool(size_t index) const noexcept { return GetAttrPointer<bool>(index); }
const int64_t* RuntimeAttrs::GetInt(size_t index) const noexcept { return GetAttrPointer<int64_t>(index); }
const float* RuntimeAttrs::GetFloat(size_t index) const noexcept { return GetAttrPointer<float>(index); }
const char* RuntimeAttrs::GetStr(size_t index) const noexcept { return GetAttrPointer<char>(index); }
const Tensor* RuntimeAttrs::GetTensor(size_t index) const noexcept { return GetAttrPointer<Tensor>(index); }

const TypedContinuousVector<int64_t>* RuntimeAttrs::GetListInt(size_t index) const noexcept
{
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
}

const TypedContinuousVector<float>* RuntimeAttrs::GetListFloat(size_t index) const noexcept
{
    return GetAttrPointer<TypedContinuousVector<float>>(index);
}

const ContinuousVectorVector* RuntimeAttrs::GetListListInt(size_t index) const noexcept
{
    return GetAttrPointer<ContinuousVectorVector>(index);
}

const ContinuousVectorVector* RuntimeAttrs::GetListListFloat(size_t index) const noexcept
{
    return GetAttrPointer<ContinuousVectorVector>(index);
}
}  // namespace gert
