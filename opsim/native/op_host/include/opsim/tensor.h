// The tensors, lists and attributes that a context hands to users' code.
#pragma once

#include <memory>

#include "opsim/base.h"

namespace gert {
using TensorAddress = void*;

// Only the graph engine expands dimensions, so here this is never more than a constructor's argument.
struct ExpandDimsType {};

class StorageFormat {
public:
    StorageFormat() = default;
    StorageFormat(ge::Format origin, ge::Format storage, const ExpandDimsType&) noexcept
        : origin_(origin), storage_(storage)
    {
    }
    ge::Format GetOriginFormat() const noexcept { return origin_; }
    ge::Format GetStorageFormat() const noexcept { return storage_; }
    void SetOriginFormat(ge::Format format) noexcept { origin_ = format; }
    void SetStorageFormat(ge::Format format) noexcept { storage_ = format; }
    bool operator==(const StorageFormat& other) const noexcept;
    bool operator!=(const StorageFormat& other) const noexcept { return !(*this == other); }

private:
    ge::Format origin_ = ge::FORMAT_ND;
    ge::Format storage_ = ge::FORMAT_ND;
};

class CompileTimeTensorDesc {
public:
    ge::DataType GetDataType() const noexcept { return dtype_; }
    const StorageFormat& GetFormat() const noexcept { return format_; }
    ge::Format GetOriginFormat() const noexcept { return format_.GetOriginFormat(); }
    ge::Format GetStorageFormat() const noexcept { return format_.GetStorageFormat(); }
    bool IsExist() const noexcept { return true; }
    StorageFormat& MutableFormat() noexcept { return format_; }
    void SetDataType(ge::DataType dtype) noexcept { dtype_ = dtype; }
    void SetOriginFormat(ge::Format format) noexcept { format_.SetOriginFormat(format); }
    void SetStorageFormat(ge::Format format) noexcept { format_.SetStorageFormat(format); }

private:
    ge::DataType dtype_ = ge::DT_UNDEFINED;
    StorageFormat format_;
};

// The address is null unless the host holds the values.
class Tensor {
public:
    Tensor() = default;
    Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType dtype) noexcept;
    Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement,
           ge::DataType dtype, TensorAddress address) noexcept;

    const StorageShape& GetShape() const noexcept { return shape_; }
    StorageShape& GetShape() noexcept { return shape_; }
    const Shape& GetOriginShape() const noexcept { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const noexcept { return shape_.GetStorageShape(); }
    Shape& MutableOriginShape() noexcept { return shape_.MutableOriginShape(); }
    Shape& MutableStorageShape() noexcept { return shape_.MutableStorageShape(); }
    int64_t GetShapeSize() const noexcept { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const noexcept { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }

    const CompileTimeTensorDesc& Description() const noexcept { return description_; }
    ge::DataType GetDataType() const noexcept { return description_.GetDataType(); }
    const StorageFormat& GetFormat() const noexcept { return description_.GetFormat(); }
    ge::Format GetOriginFormat() const noexcept { return description_.GetOriginFormat(); }
    ge::Format GetStorageFormat() const noexcept { return description_.GetStorageFormat(); }
    StorageFormat& MutableFormat() noexcept { return description_.MutableFormat(); }
    void SetDataType(ge::DataType dtype) noexcept { description_.SetDataType(dtype); }
    void SetOriginFormat(ge::Format format) noexcept { description_.SetOriginFormat(format); }
    void SetStorageFormat(ge::Format format) noexcept { description_.SetStorageFormat(format); }

    TensorPlacement GetPlacement() const noexcept { return placement_; }
    void SetPlacement(TensorPlacement placement) noexcept { placement_ = placement; }
    const void* GetAddr() const noexcept { return address_; }
    void* GetAddr() noexcept { return address_; }

    template <typename T>
    const T* GetData() const noexcept
    {
        return static_cast<const T*>(address_);
    }

    template <typename T>
    T* GetData() noexcept
    {
        return static_cast<T*>(address_);
    }

private:
    StorageShape shape_;
    CompileTimeTensorDesc description_;
    TensorPlacement placement_ = kOnDeviceHbm;
    TensorAddress address_ = nullptr;
};

struct TensorV2 : Tensor {
    using Tensor::Tensor;
    TensorV2(const Tensor& dense) noexcept : Tensor(dense) {}
    const Stride& GetStride() const noexcept { return stride; }
    int64_t GetOffset() const noexcept { return offset; }

    bool is_view = false;
    Stride stride;
    int64_t offset = 0;
};

// The elements follow the two counts in memory.
class ContinuousVector {
public:
    template <typename T>
    static std::unique_ptr<uint8_t[]> Create(size_t capacity, size_t& totalSize)
    {
        totalSize = sizeof(ContinuousVector) + capacity * sizeof(T);
        std::unique_ptr<uint8_t[]> memory(new uint8_t[totalSize]());
        reinterpret_cast<ContinuousVector*>(memory.get())->Init(capacity);
        return memory;
    }

    template <typename T>
    static std::unique_ptr<uint8_t[]> Create(size_t capacity)
    {
        size_t totalSize = 0;
        return Create<T>(capacity, totalSize);
    }

    void Init(size_t capacity) noexcept;
    size_t GetCapacity() const noexcept { return capacity_; }
    size_t GetSize() const noexcept { return size_; }
    ge::graphStatus SetSize(size_t size) noexcept;
    const void* GetData() const noexcept { return this + 1; }
    void* MutableData() noexcept { return this + 1; }

private:
    size_t capacity_;
    size_t size_;
};

template <typename T>
struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const noexcept { return static_cast<const T*>(ContinuousVector::GetData()); }
    T* MutableData() noexcept { return static_cast<T*>(ContinuousVector::MutableData()); }
};

// Its elements are the distances in bytes from its own start to each inner vector.
class ContinuousVectorVector {
public:
    size_t GetSize() const noexcept { return offsets_.GetSize(); }
    const ContinuousVector* Get(size_t index) const noexcept;

private:
    TypedContinuousVector<size_t> offsets_;
};

// As in CANN, an attribute is only bytes, and nothing checks the type that it is read as.
class RuntimeAttrs {
public:
    template <typename T>
    const T* GetAttrPointer(size_t index) const noexcept
    {
        return static_cast<const T*>(Bytes(index));
    }

    size_t GetAttrNum() const noexcept;
    const bool* GetBool(size_t index) const noexcept;
    const int64_t* GetInt(size_t index) const noexcept;
    const float* GetFloat(size_t index) const noexcept;
    const char* GetStr(size_t index) const noexcept;
    const Tensor* GetTensor(size_t index) const noexcept;
    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const noexcept;
    const TypedContinuousVector<float>* GetListFloat(size_t index) const noexcept;
    const ContinuousVectorVector* GetListListInt(size_t index) const noexcept;
    const ContinuousVectorVector* GetListListFloat(size_t index) const noexcept;

    // An attribute of no bytes is absent.
    void Append(const void* bytes, size_t size) noexcept;

private:
    const void* Bytes(size_t index) const noexcept;

    std::vector<std::vector<uint64_t>> values_;
};

template <typename T>
class Range {
public:
    Range() = default;
    Range(T* least, T* most) noexcept : least_(least), most_(most) {}
    explicit Range(T* only) noexcept : least_(only), most_(only) {}
    const T* GetMin() const noexcept { return least_; }
    const T* GetMax() const noexcept { return most_; }
    T* GetMin() noexcept { return least_; }
    T* GetMax() noexcept { return most_; }
    void SetMin(T* least) noexcept { least_ = least; }
    void SetMax(T* most) noexcept { most_ = most; }
    bool operator==(const Range& other) const { return *least_ == *other.least_ && *most_ == *other.most_; }

private:
    T* least_ = nullptr;
    T* most_ = nullptr;
};
using TensorRange = Range<Tensor>;
}  // namespace gert
