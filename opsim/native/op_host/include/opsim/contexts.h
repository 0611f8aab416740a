// The contexts of tiling and inference functions. An accessor gives null for an operand that is not there.
//
// A plain index counts the tensors that are present. An `operand` counts the OpDef's inputs or outputs.
#pragma once

#include "opsim/tensor.h"

// This parameter lets a finding name the line that made the call.
#define OPSIM_CALLER ::opsim::Place place = ::opsim::Place::OfCaller()

// From GetInputShape(index), for one, this makes GetRequiredInputShape and its optional and dynamic forms.
#define OPSIM_BY_OPERAND(Result, verb, noun)                                                        \
    Result verb##Dynamic##noun(size_t operand, size_t member) const                                 \
    {                                                                                               \
        return verb##noun(InputIndex(operand, member));                                             \
    }                                                                                               \
    Result verb##Required##noun(size_t operand) const { return verb##Dynamic##noun(operand, 0); }   \
    Result verb##Optional##noun(size_t operand) const { return verb##Dynamic##noun(operand, 0); }

namespace fe {
class PlatFormInfos;
}

namespace opsim {
struct Call;

// Stops the running function, and reports that opsim lacks the named part of CANN.
[[noreturn]] void Unsupported(const char* name);
}  // namespace opsim

namespace gert {
class AnchorInstanceInfo {
public:
    AnchorInstanceInfo(size_t start, size_t count) noexcept : start_(start), count_(count) {}
    size_t GetInstanceStart() const noexcept { return start_; }
    size_t GetInstanceNum() const noexcept { return count_; }

private:
    size_t start_;
    size_t count_;
};
}  // namespace gert

namespace opsim {
// All the inputs of a node, or all its outputs.
struct Operands {
    std::vector<gert::AnchorInstanceInfo> groups;
    std::vector<gert::TensorV2> tensors;

    void AddGroup(size_t count) noexcept;
    const gert::AnchorInstanceInfo* Group(size_t operand) const noexcept;
    const gert::TensorV2* At(size_t index) const noexcept;
    size_t IndexOf(size_t operand, size_t member) const noexcept;  // beyond all tensors if there is none
};
}  // namespace opsim

namespace gert {
struct ComputeNodeInfo {
    const char* GetNodeType() const noexcept { return type.c_str(); }
    const char* GetNodeName() const noexcept { return name.c_str(); }
    size_t GetIrInputsNum() const noexcept;
    size_t GetIrOutputsNum() const noexcept;
    size_t GetInputsNum() const noexcept;
    size_t GetOutputsNum() const noexcept;
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t operand) const noexcept;
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t operand) const noexcept;
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const noexcept;
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const noexcept;
    const RuntimeAttrs* GetAttrs() const noexcept { return &attributes; }

    std::string type;
    std::string name;
    opsim::Operands inputs;
    opsim::Operands outputs;
    RuntimeAttrs attributes;
};

class TilingData {
public:
    static std::unique_ptr<uint8_t[]> CreateCap(size_t capacity);
    void Init(size_t capacity, void* data) noexcept;
    size_t GetCapacity() const noexcept { return capacity_; }
    size_t GetDataSize() const noexcept { return size_; }
    void SetDataSize(size_t size, OPSIM_CALLER) noexcept;
    void* GetData() noexcept { return data_; }
    const void* GetData() const noexcept { return data_; }
    // These two give null if the data would outgrow the capacity.
    void* Resize(size_t size, opsim::Place place) noexcept;
    void* Expand(size_t size, OPSIM_CALLER) noexcept;

    template <typename T>
    ge::graphStatus Append(const T& value, OPSIM_CALLER) noexcept
    {
        return AppendBytes(&value, sizeof(T), place);
    }

    template <typename T>
    ge::graphStatus Append(const T* values, size_t count, OPSIM_CALLER) noexcept
    {
        return AppendBytes(values, sizeof(T) * count, place);
    }

    template <typename T>
    TilingData& operator<<(const T& value) noexcept
    {
        Append(value, opsim::Place());
        return *this;
    }

private:
    ge::graphStatus AppendBytes(const void* bytes, size_t size, opsim::Place place) noexcept;

    size_t capacity_;
    size_t size_;
    void* data_;
};

struct Dim3 {
    Dim3(uint32_t alongX, uint32_t alongY = 1, uint32_t alongZ = 1) noexcept : x(alongX), y(alongY), z(alongZ) {}
    uint32_t x;
    uint32_t y;
    uint32_t z;
};

// Users' code casts between the kinds of context, so none of them adds a member.
class KernelContext {
public:
    opsim::Call* opsim_call;
};

class ExtendedKernelContext : public KernelContext {
public:
    const ComputeNodeInfo* GetComputeNodeInfo() const noexcept;
    const char* GetNodeType() const noexcept;
    const char* GetNodeName() const noexcept;
    const char* GetKernelType() const noexcept { return GetNodeType(); }
    const char* GetKernelName() const noexcept { return GetNodeName(); }
    const RuntimeAttrs* GetAttrs() const noexcept;
    size_t GetComputeNodeInputNum() const noexcept;
    size_t GetComputeNodeOutputNum() const noexcept;
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t operand) const noexcept;
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t operand) const noexcept;
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const noexcept;
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const noexcept;
    OPSIM_BY_OPERAND(const CompileTimeTensorDesc*, Get, InputDesc)

protected:
    size_t InputIndex(size_t operand, size_t member) const noexcept;
};

class TilingParseContext : public ExtendedKernelContext {
public:
    const char* GetCompiledJson() const noexcept;
    fe::PlatFormInfos* GetPlatformInfo() const noexcept;

    template <typename T>
    T* GetCompiledInfo() noexcept
    {
        return static_cast<T*>(CompileInfo());
    }

private:
    void* CompileInfo() const noexcept;
};

class TilingContext : public ExtendedKernelContext {
public:
    const StorageShape* GetInputShape(size_t index) const noexcept;
    const StorageShape* GetOutputShape(size_t index) const noexcept;
    const Tensor* GetInputTensor(size_t index) const noexcept;
    OPSIM_BY_OPERAND(const StorageShape*, Get, InputShape)
    OPSIM_BY_OPERAND(const Tensor*, Get, InputTensor)

    // A tensor that is no view has null for its stride and -1 for its offset.
    bool InputIsView(size_t index) const noexcept;
    bool OutputIsView(size_t index) const noexcept;
    const Stride* GetInputStride(size_t index) const noexcept;
    const Stride* GetOutputStride(size_t index) const noexcept;
    int64_t GetInputOffset(size_t index) const noexcept;
    int64_t GetOutputOffset(size_t index) const noexcept;
    OPSIM_BY_OPERAND(bool, , InputIsView)
    OPSIM_BY_OPERAND(const Stride*, Get, InputStride)
    OPSIM_BY_OPERAND(int64_t, Get, InputOffset)

    fe::PlatFormInfos* GetPlatformInfo() const noexcept;
    int32_t GetDeterministic() const noexcept;
    int32_t GetDeterministicLevel() const noexcept;
    const void* GetCompileInfo() const noexcept;

    template <typename T>
    const T* GetCompileInfo() const noexcept
    {
        return static_cast<const T*>(GetCompileInfo());
    }

    TilingData* GetRawTilingData() noexcept;

    template <typename T>
    T* GetTilingData(OPSIM_CALLER) noexcept
    {
        return static_cast<T*>(GetRawTilingData()->Resize(sizeof(T), place));
    }

    size_t* GetWorkspaceSizes(size_t count, OPSIM_CALLER) noexcept;
    size_t GetWorkspaceNum() const noexcept;
    ge::graphStatus SetTilingKey(uint64_t key, OPSIM_CALLER) noexcept;
    uint64_t GetTilingKey() const noexcept;
    ge::graphStatus SetBlockDim(uint32_t count, OPSIM_CALLER) noexcept;
    ge::graphStatus SetSimdNumBlocks(uint32_t count, OPSIM_CALLER) noexcept { return SetBlockDim(count, place); }
    uint32_t GetBlockDim() const noexcept;
    uint32_t GetSimdNumBlocks() const noexcept { return GetBlockDim(); }
    ge::graphStatus SetAicpuBlockDim(uint32_t count) noexcept;
    ge::graphStatus SetAicpuNumBlocks(uint32_t count) noexcept { return SetAicpuBlockDim(count); }
    uint32_t GetAicpuBlockDim() const noexcept;
    uint32_t GetAicpuNumBlocks() const noexcept { return GetAicpuBlockDim(); }
    ge::graphStatus SetLocalMemorySize(uint32_t size) noexcept;
    ge::graphStatus SetDynUBufSize(uint32_t size) noexcept { return SetLocalMemorySize(size); }
    uint32_t GetLocalMemorySize() const noexcept;
    uint32_t GetDynUBufSize() const noexcept { return GetLocalMemorySize(); }
    ge::graphStatus SetScheduleMode(uint32_t mode) noexcept;
    uint32_t GetScheduleMode() const noexcept;
    ge::graphStatus SetTilingCond(int32_t condition) noexcept;
    int32_t GetTilingCond() const noexcept;
    ge::graphStatus SetNeedAtomic(bool isNeeded) noexcept;
    bool NeedAtomic() const noexcept;
    ge::graphStatus SetSimtBlockDim(const Dim3& extent) noexcept;
    const Dim3* GetSimtBlockDim() const noexcept;
    ge::graphStatus SetSimtGridDim(const Dim3& extent) noexcept;
    const Dim3* GetSimtGridDim() const noexcept;
};

class InferShapeContext : public ExtendedKernelContext {
public:
    const Shape* GetInputShape(size_t index) const noexcept;
    const Tensor* GetInputTensor(size_t index) const noexcept;
    OPSIM_BY_OPERAND(const Shape*, Get, InputShape)
    OPSIM_BY_OPERAND(const Tensor*, Get, InputTensor)
    Shape* GetOutputShape(size_t index) noexcept;
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t index) const noexcept;
    OPSIM_BY_OPERAND(ge::DataType, Get, InputDataType)
    ge::DataType GetOutputDataType(size_t index) const noexcept;
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) noexcept;
};

// Only the graph engine infers ranges. Such functions compile, and are never called.
class InferShapeRangeContext : public ExtendedKernelContext {
public:
    const Range<Shape>* GetInputShapeRange(size_t) const { opsim::Unsupported("GetInputShapeRange"); }
    const TensorRange* GetInputTensorRange(size_t) const { opsim::Unsupported("GetInputTensorRange"); }
    OPSIM_BY_OPERAND(const Range<Shape>*, Get, InputShapeRange)
    OPSIM_BY_OPERAND(const TensorRange*, Get, InputTensorRange)
    Range<Shape>* GetOutputShapeRange(size_t) { opsim::Unsupported("GetOutputShapeRange"); }
};

class InferFormatContext;
class OpExecuteContext;
class OpExecutePrepareContext;
class OpExecuteLaunchContext;
class ExeResGenerationContext;
class OpCheckContext;
}  // namespace gert
