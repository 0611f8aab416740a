// aclOpExecutor, which owns what a first phase makes, and the macros that open each phase.
#pragma once

#include "opsim/op_api/objects.h"

struct aclOpExecutor : op::Object {
    aclOpExecutor() noexcept;
    ~aclOpExecutor() override;

    aclTensor* AllocTensor(const op::Shape& shape, op::DataType dtype,
                           op::Format format = ge::FORMAT_ND) noexcept;
    aclTensor* AllocTensor(const op::Shape& storageShape, const op::Shape& originalShape, op::DataType dtype,
                           op::Format storageFormat, op::Format originalFormat) noexcept;
    aclTensor* AllocTensor(op::DataType dtype, op::Format storageFormat, op::Format originalFormat) noexcept;
    aclTensor* AllocHostTensor(const op::Shape& shape, op::DataType dtype,
                               op::Format format = ge::FORMAT_ND) noexcept;
    aclTensor* AllocHostTensor(const op::Shape& storageShape, const op::Shape& originalShape, op::DataType dtype,
                               op::Format storageFormat, op::Format originalFormat) noexcept;

    template <typename T>
    aclTensor* AllocHostTensor(const T* values, uint64_t count, op::DataType dtype) noexcept
    {
        return Converted(values, opsim::kTypeOf<T>, count, dtype);
    }

    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t offset) noexcept;
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, const op::Shape& storageShape,
                          const op::Strides& strides, int64_t offset) noexcept;

    aclIntArray* AllocIntArray(const int64_t* values, uint64_t count) noexcept;
    aclFloatArray* AllocFloatArray(const float* values, uint64_t count) noexcept;
    aclBoolArray* AllocBoolArray(const bool* values, uint64_t count) noexcept;
    aclTensorList* AllocTensorList(const aclTensor* const* tensors, uint64_t count) noexcept;
    aclScalarList* AllocScalarList(const aclScalar* const* scalars, uint64_t count) noexcept;
    aclScalar* AllocScalar(const void* data, op::DataType dtype) noexcept;
    aclScalar* AllocScalar(op::fp16_t value) noexcept;  // As in CANN, this makes a float32.

    template <typename T>
    aclScalar* AllocScalar(T value) noexcept
    {
        return AllocScalar(&value, opsim::kTypeOf<T>);
    }

    const aclTensor* ConvertToTensor(const aclScalar* scalar, op::DataType dtype) noexcept;

    template <typename T>
    const aclTensor* ConvertToTensor(const aclArray<T>* array, op::DataType dtype) noexcept
    {
        return AllocHostTensor(array->GetData(), array->Size(), dtype);
    }

    template <typename T>
    const aclTensor* ConvertToTensor(const T* values, uint64_t count, op::DataType dtype) noexcept
    {
        return AllocHostTensor(values, count, dtype);
    }

    uint64_t GetWorkspaceSize(opsim::Place place = opsim::Place::OfCaller()) const noexcept;
    uint64_t GetLinearWorkspaceSize(opsim::Place place = opsim::Place::OfCaller()) const noexcept;
    void AbandonCache(bool forbidsRepeats = false) noexcept;

    // These two steer CANN's cache of executors and its own layout of the workspace.
    void AddTensorRelation(const aclTensor* output, const aclTensor* temporary) noexcept;
    void SetWorkspaceOffsets(const op::FVector<uint64_t>& offsets) noexcept;

    template <typename T>
    T* Own(T* object) noexcept
    {
        objects_.push_back(object);
        return object;
    }

private:
    aclTensor* Converted(const void* values, op::DataType from, uint64_t count, op::DataType to) noexcept;

    op::FVector<op::Object*, 32> objects_;
};

class UniqueExecutor {
public:
    explicit UniqueExecutor(const char* function) noexcept;
    UniqueExecutor(const UniqueExecutor&) = delete;
    ~UniqueExecutor();
    aclOpExecutor* get() const noexcept;
    aclOpExecutor* operator->() const noexcept;
    void ReleaseTo(aclOpExecutor** executor) noexcept;

private:
    aclOpExecutor* executor_;
};

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                aclrtStream stream) noexcept;

namespace op {
aclnnStatus CheckPhase1Params(aclOpExecutor** executor, uint64_t* workspaceSize) noexcept;
const aclTensor* CopyToNpu(const aclTensor* source, aclOpExecutor* executor) noexcept;
const aclTensor* CopyToNpuSync(const aclTensor* source, aclOpExecutor* executor) noexcept;
aclnnStatus CopyNpuToNpu(const aclTensor* source, const aclTensor* target, aclOpExecutor* executor) noexcept;
}  // namespace op

namespace opsim {
// It remembers the line, for findings about the phase as a whole.
void EnterPhase(const char* api, Place place = Place::OfCaller()) noexcept;

template <typename... Values>
void Mention(const Values&...) noexcept
{
}
}  // namespace opsim

#define CREATE_EXECUTOR() UniqueExecutor(__func__)

// CANN logs and caches by these lists. Here they are only compiled.
#define DFX_IN(...) ::opsim::Mention(__VA_ARGS__)
#define DFX_OUT(...) ::opsim::Mention(__VA_ARGS__)
#define L0_DFX(name, ...) ::opsim::Mention(__VA_ARGS__);
#define L2_DFX_PHASE_2(api) ::opsim::EnterPhase(#api);
#define L2_DFX_PHASE_1_WITHOUT_CACHE(api, inputs, outputs) ::opsim::EnterPhase(#api), inputs, outputs
#define L2_DFX_PHASE_1(api, inputs, outputs)                                 \
    ::opsim::EnterPhase(#api), inputs, outputs;                              \
    if (::op::CheckPhase1Params(executor, workspaceSize) != ACLNN_SUCCESS) { \
        return ACLNN_ERR_PARAM_NULLPTR;                                      \
    }
