// The public calls on objects, as op_api code and its unit tests make them. Here a handle is the C++ object
// itself. A program that calls the simulator gets the same names from libopsim.so, and never links this.
#include "opsim/json.h"
#include "opsim/op_api/bridge.h"

namespace {
aclnnStatus Give(const op::ShapeVector& values, int64_t** copy, uint64_t* count)
{
    *copy = new int64_t[values.size()];
    *count = values.size();
    memcpy(*copy, values.data(), values.size() * sizeof(int64_t));
    return OK;
}

template <typename Sequence>
aclnnStatus GiveSize(const Sequence* sequence, uint64_t* size)
{
    CHECK_COND(sequence != nullptr && size != nullptr, ACLNN_ERR_PARAM_NULLPTR, "An argument is null.");
    *size = sequence->Size();
    return OK;
}

aclnnStatus Destroy(const op::Object* object)
{
    delete object;
    return OK;
}

template <typename List>
aclnnStatus DestroyWithEntries(const List* list)
{
    for (uint64_t index = 0; list != nullptr && index < list->Size(); ++index) {
        delete (*list)[index];
    }
    return Destroy(list);
}
}  // namespace

#define OPSIM_NEEDS(pointers) CHECK_COND(pointers, ACLNN_ERR_PARAM_NULLPTR, "An argument of %s is null.", __func__)

aclTensor* aclCreateTensor(const int64_t* lengths, uint64_t rank, aclDataType dtype, const int64_t* strides,
                           int64_t offset, aclFormat format, const int64_t* storageLengths, uint64_t storageRank,
                           void* address)
{
    if ((lengths == nullptr && rank != 0) || (storageLengths == nullptr && storageRank != 0)) {
        return nullptr;
    }
    return opsim::NewCallersTensor(lengths, rank, dtype, strides, offset, format, storageLengths, storageRank,
                                   address);
}

aclScalar* aclCreateScalar(void* value, aclDataType dtype)
{
    const op::DataType type = op::ToOpDataType(dtype);
    return value != nullptr && opsim::HoldsNumbers(type) ? new aclScalar(value, type) : nullptr;
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) { return new aclIntArray(values, count); }
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t count) { return new aclFloatArray(values, count); }
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t count) { return new aclBoolArray(values, count); }

aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count)
{
    return new aclTensorList(tensors, count);
}

aclScalarList* aclCreateScalarList(const aclScalar* const* scalars, uint64_t count)
{
    return new aclScalarList(scalars, count);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return Destroy(tensor); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return Destroy(scalar); }
aclnnStatus aclDestroyIntArray(const aclIntArray* array) { return Destroy(array); }
aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) { return Destroy(array); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) { return Destroy(array); }
aclnnStatus aclDestroyTensorList(const aclTensorList* list) { return DestroyWithEntries(list); }
aclnnStatus aclDestroyScalarList(const aclScalarList* list) { return DestroyWithEntries(list); }
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) { return Destroy(executor); }

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) { return GiveSize(array, size); }
aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, uint64_t* size) { return GiveSize(array, size); }
aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, uint64_t* size) { return GiveSize(array, size); }
aclnnStatus aclGetTensorListSize(const aclTensorList* list, uint64_t* size) { return GiveSize(list, size); }
aclnnStatus aclGetScalarListSize(const aclScalarList* list, uint64_t* size) { return GiveSize(list, size); }

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** values, uint64_t* count)
{
    OPSIM_NEEDS(tensor && values && count);
    return Give(op::ToShapeVector(tensor->GetViewShape()), values, count);
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** values, uint64_t* count)
{
    OPSIM_NEEDS(tensor && values && count);
    return Give(op::ToShapeVector(tensor->GetStorageShape()), values, count);
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** values, uint64_t* count)
{
    OPSIM_NEEDS(tensor && values && count);
    return Give(tensor->GetViewStrides(), values, count);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset)
{
    OPSIM_NEEDS(tensor && offset);
    *offset = tensor->GetViewOffset();
    return OK;
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format)
{
    OPSIM_NEEDS(tensor && format);
    *format = op::ToAclFormat(tensor->GetViewFormat());
    return OK;
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dtype)
{
    OPSIM_NEEDS(tensor && dtype);
    *dtype = op::ToAclDataType(tensor->GetDataType());
    return OK;
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** address)
{
    OPSIM_NEEDS(tensor && address);
    *address = tensor->GetStorageAddr();
    return OK;
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* address)
{
    OPSIM_NEEDS(tensor);
    tensor->SetStorageAddr(address);
    return OK;
}

size_t aclDataTypeSize(aclDataType dtype)
{
    const int size = ge::GetSizeByDataType(op::ToOpDataType(dtype));
    return size < 0 || size > ge::kDataTypeSizeBitOffset ? 0 : size;
}

float aclFloat16ToFloat(aclFloat16 bits) { return op::fp16_t(bits); }
aclFloat16 aclFloatToFloat16(float value) { return op::fp16_t(value).val; }
const char* aclrtGetSocName() { return opsim::CurrentSoc().full_name; }

aclError aclrtMemcpy(void* target, size_t room, const void* source, size_t count, aclrtMemcpyKind)
{
    opsim::JsonWriter details;
    details.Open('[').Unsigned(reinterpret_cast<uintptr_t>(target)).Unsigned(reinterpret_cast<uintptr_t>(source));
    details.Unsigned(count).Close(']');
    return count > room ? ACL_ERROR_INVALID_PARAM : opsim::AskPython(opsim::Request::kCopy, details.Result());
}
