// aclTensor, aclScalar, and the arrays and lists.
#pragma once

#include "aclnn/aclnn_base.h"
#include "opsim/op_api/numbers.h"
#include "opsim/op_api/vector.h"

namespace op {
constexpr uint64_t MAX_DIM_NUM = gert::Shape::kMaxDimNum;
using Strides = FVector<int64_t, MAX_DIM_NUM>;
using ShapeVector = Strides;
using Shape = gert::Shape;
using StorageShape = gert::StorageShape;
using TensorPlacement = gert::TensorPlacement;
using DataType = ge::DataType;
using Format = ge::Format;

class Object {
public:
    Object() noexcept;
    Object(const Object&) = delete;
    virtual ~Object();
};
}  // namespace op

// The memory that a tensor and its views share.
struct aclStorage {
    void* GetAddr() const noexcept;

    int64_t id;  // No other storage has had it.
    void* address = nullptr;
    int64_t offset = 0;           // in elements
    void* host_memory = nullptr;  // owned, if the storage is on the host
    int64_t host_size = 0;        // in bytes
    bool is_from_workspace = false;
    bool was_launched = false;
    int users = 1;
};

struct aclTensor : op::Object {
    aclTensor(const op::Shape& shape, op::DataType dtype, op::Format format) noexcept;
    // A dense view of the other's storage.
    aclTensor(const aclTensor& other, const op::Shape& shape, int64_t offset) noexcept;
    ~aclTensor() override;

    const op::Shape& GetViewShape() const noexcept;
    const op::Shape& GetStorageShape() const noexcept;
    const op::Shape& GetOriginalShape() const noexcept;
    const op::Strides& GetViewStrides() const noexcept;
    int64_t GetViewOffset() const noexcept;
    int64_t GetStorageOffset() const noexcept;
    op::Format GetViewFormat() const noexcept;
    op::Format GetStorageFormat() const noexcept;
    op::Format GetOriginalFormat() const noexcept;
    op::DataType GetDataType() const noexcept;
    op::TensorPlacement GetPlacement() const noexcept;
    int64_t Size() const noexcept;   // of the storage shape
    int64_t Numel() const noexcept;  // of the view shape
    bool IsEmpty() const noexcept;
    bool IsFromWorkspace() const noexcept;
    uint64_t GetWorkspaceOffset() const noexcept;
    void* GetData() const noexcept;
    void* GetStorageAddr() const noexcept;
    const aclStorage* GetStorage() const noexcept;
    ge::AscendString ToString() const noexcept;

    // CANN keeps a second description of a tensor, of which op_api code reads only the address.
    aclStorage* GetTensor() const noexcept;

    void SetViewShape(const op::Shape& shape) noexcept;  // It also makes the strides dense.
    void SetStorageShape(const op::Shape& shape) const noexcept;
    void SetOriginalShape(const op::Shape& shape) const noexcept;
    void SetViewStrides(const op::Strides& strides) noexcept;
    void SetViewOffset(int64_t offset) const noexcept;
    void SetStorageOffset(int64_t offset) noexcept;
    void SetViewFormat(op::Format format) noexcept;
    void SetStorageFormat(op::Format format) noexcept;
    void SetOriginalFormat(op::Format format) noexcept;
    void SetDataType(op::DataType dtype) noexcept;
    void SetFromWorkspace(bool isFromWorkspace) const noexcept;
    void SetStorageAddr(void* address) const noexcept;

    // These convert numbers into a tensor on the host, and leave any other tensor as it is.
    template <typename T>
    void SetData(int64_t index, const T value, op::DataType dtype) noexcept
    {
        Write(index, &value, opsim::kTypeOf<T>, 1, dtype);
    }

    template <typename T>
    void SetData(const T* values, uint64_t count, op::DataType dtype) noexcept
    {
        Write(0, values, opsim::kTypeOf<T>, count, dtype);
    }

    void SetBoolData(const bool* values, uint64_t count, op::DataType dtype) noexcept;
    void SetIntData(const int64_t* values, uint64_t count, op::DataType dtype) noexcept;
    void SetFloatData(const float* values, uint64_t count, op::DataType dtype) noexcept;
    void SetFp16Data(const op::fp16_t* values, uint64_t count, op::DataType dtype) noexcept;
    void SetBf16Data(const op::bfloat16* values, uint64_t count, op::DataType dtype) noexcept;
    bool Write(int64_t first, const void* values, op::DataType from, uint64_t count, op::DataType to) noexcept;

    bool shows_strides = false;  // A kernel sees the strides only of a view that was made with them.

private:
    aclStorage* storage_;
    op::DataType dtype_;
    op::Shape shape_;
    op::Strides strides_;
    mutable int64_t offset_ = 0;
    mutable op::Shape storage_shape_;
    mutable op::Shape original_shape_;
    op::Format format_;
    op::Format storage_format_;
    op::Format original_format_;
};

struct aclScalar : op::Object {
    aclScalar(const void* data, op::DataType dtype) noexcept;

    const void* GetData() const noexcept;
    uint64_t Size() const noexcept;
    op::DataType GetDataType() const noexcept;
    ge::AscendString ToString() const noexcept;
    opsim::Number ToNumber() const noexcept;

#define OPSIM_SCALAR_CONVERSIONS(X)                                                                         \
    X(Bool, bool) X(Float, float) X(Double, double) X(Fp16, op::fp16_t) X(Bf16, op::bfloat16)               \
    X(Int8, int8_t) X(Int16, int16_t) X(Int32, int32_t) X(Int64, int64_t)                                   \
    X(Uint8, uint8_t) X(Uint16, uint16_t) X(Uint32, uint32_t) X(Uint64, uint64_t)                           \
    X(Complex64, op::complex64) X(Complex128, op::complex128) X(HiFloat8, op::HiFloat8)                     \
    X(Float8E5M2, op::Float8E5M2) X(Float8E4M3FN, op::Float8E4M3FN) X(Float8E8M0, op::Float8E8M0)           \
    X(Float4E2M1, op::Float4E2M1) X(Float4E1M2, op::Float4E1M2)
#define OPSIM_DECLARE_CONVERSION(Name, Type) Type To##Name() const noexcept;
    OPSIM_SCALAR_CONVERSIONS(OPSIM_DECLARE_CONVERSION)

    template <typename T>
    bool CheckOverflows() const noexcept
    {
        return opsim::Overflows(ToNumber(), opsim::kTypeOf<T>);
    }

private:
    op::DataType dtype_;
    alignas(16) unsigned char bytes_[16] = {};
};

template <typename T>
class aclArray : public op::Object {
public:
    aclArray(const T* values, uint64_t count) noexcept;
    ~aclArray() override;
    T& operator[](uint64_t index) noexcept;
    const T& operator[](uint64_t index) const noexcept;
    uint64_t Size() const noexcept;
    const T* GetData() const noexcept;
    ge::AscendString ToString() const noexcept;

private:
    T* values_ = nullptr;
    uint64_t size_ = 0;
};

struct aclIntArray : aclArray<int64_t> {
    using aclArray::aclArray;
};

struct aclFloatArray : aclArray<float> {
    using aclArray::aclArray;
};

struct aclBoolArray : aclArray<bool> {
    using aclArray::aclArray;
};

namespace opsim {
// A list does not own its entries.
template <typename Entry>
struct List : aclArray<Entry*> {
    List(const Entry* const* entries, uint64_t count) noexcept;
    Entry*& operator[](uint64_t index) noexcept;
    const Entry* operator[](uint64_t index) const noexcept;
    const Entry* const* GetData() const noexcept;
};
}  // namespace opsim

struct aclTensorList : opsim::List<aclTensor> {
    using List::List;
};

struct aclScalarList : opsim::List<aclScalar> {
    using List::List;
};

ge::AscendString ToString(aclDataType dtype) noexcept;

template <typename T>
auto ToString(const T& object) noexcept -> decltype(object.ToString())
{
    return object.ToString();
}

template <typename T>
auto ToString(const T* object) noexcept -> decltype(object->ToString())
{
    return object == nullptr ? "nullptr" : object->ToString();
}
