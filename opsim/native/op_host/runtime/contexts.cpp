#include <stdexcept>

#include "opsim/call.h"

namespace opsim {
Call* g_current_call = nullptr;

void Unsupported(const char* name)
{
    if (g_current_call != nullptr) {
        g_current_call->unsupported = name;
    }
    // Going on with a made-up answer would end in a crash that looks like the user's.
    throw std::runtime_error(std::string("opsim does not have ") + name);
}

void NoteDataSize(size_t size, size_t capacity, Place place) noexcept
{
    // The line of an overflow is kept, whatever follows it.
    if (g_current_call != nullptr && g_current_call->overflow == 0) {
        g_current_call->data_place = place;
        g_current_call->overflow = size > capacity ? size - capacity : 0;
    }
}

void Operands::AddGroup(size_t count) noexcept
{
    const size_t start = groups.empty() ? 0 : groups.back().GetInstanceStart() + groups.back().GetInstanceNum();
    groups.emplace_back(start, count);
}

const gert::AnchorInstanceInfo* Operands::Group(size_t operand) const noexcept
{
    return operand < groups.size() ? &groups[operand] : nullptr;
}

const gert::TensorV2* Operands::At(size_t index) const noexcept
{
    return index < tensors.size() ? &tensors[index] : nullptr;
}

size_t Operands::IndexOf(size_t operand, size_t member) const noexcept
{
    const gert::AnchorInstanceInfo* group = Group(operand);
    return group != nullptr && member < group->GetInstanceNum() ? group->GetInstanceStart() + member : SIZE_MAX;
}
}  // namespace opsim

namespace gert {
namespace {
const CompileTimeTensorDesc* DescriptionOf(const Tensor* tensor)
{
    return tensor == nullptr ? nullptr : &tensor->Description();
}

const StorageShape* ShapesOf(const Tensor* tensor) { return tensor == nullptr ? nullptr : &tensor->GetShape(); }
ge::DataType DataTypeOf(const Tensor* tensor) { return tensor == nullptr ? ge::DT_UNDEFINED : tensor->GetDataType(); }
bool IsView(const TensorV2* tensor) { return tensor != nullptr && tensor->is_view; }
const Stride* StrideOf(const TensorV2* tensor) { return IsView(tensor) ? &tensor->stride : nullptr; }
int64_t OffsetOf(const TensorV2* tensor) { return IsView(tensor) ? tensor->offset : -1; }

template <typename T>
ge::graphStatus Store(T& field, const T& value)
{
    field = value;
    return ge::GRAPH_SUCCESS;
}
}  // namespace

size_t ComputeNodeInfo::GetIrInputsNum() const noexcept { return inputs.groups.size(); }
size_t ComputeNodeInfo::GetIrOutputsNum() const noexcept { return outputs.groups.size(); }
size_t ComputeNodeInfo::GetInputsNum() const noexcept { return inputs.tensors.size(); }
size_t ComputeNodeInfo::GetOutputsNum() const noexcept { return outputs.tensors.size(); }

const AnchorInstanceInfo* ComputeNodeInfo::GetInputInstanceInfo(size_t operand) const noexcept
{
    return inputs.Group(operand);
}

const AnchorInstanceInfo* ComputeNodeInfo::GetOutputInstanceInfo(size_t operand) const noexcept
{
    return outputs.Group(operand);
}

const CompileTimeTensorDesc* ComputeNodeInfo::GetInputTdInfo(size_t index) const noexcept
{
    return DescriptionOf(inputs.At(index));
}

const CompileTimeTensorDesc* ComputeNodeInfo::GetOutputTdInfo(size_t index) const noexcept
{
    return DescriptionOf(outputs.At(index));
}

std::unique_ptr<uint8_t[]> TilingData::CreateCap(size_t capacity)
{
    std::unique_ptr<uint8_t[]> memory(new uint8_t[sizeof(TilingData) + capacity]());
    reinterpret_cast<TilingData*>(memory.get())->Init(capacity, memory.get() + sizeof(TilingData));
    return memory;
}

void TilingData::Init(size_t capacity, void* data) noexcept
{
    capacity_ = capacity;
    size_ = 0;
    data_ = data;
}

void TilingData::SetDataSize(size_t size, opsim::Place place) noexcept
{
    opsim::NoteDataSize(size, capacity_, place);
    size_ = size;
}

void* TilingData::Resize(size_t size, opsim::Place place) noexcept
{
    opsim::NoteDataSize(size, capacity_, place);
    if (size > capacity_) {
        return nullptr;
    }
    size_ = size;
    return data_;
}

void* TilingData::Expand(size_t size, opsim::Place place) noexcept
{
    const size_t start = size_;
    const size_t end = size > SIZE_MAX - start ? SIZE_MAX : start + size;
    return Resize(end, place) == nullptr ? nullptr : static_cast<uint8_t*>(data_) + start;
}

ge::graphStatus TilingData::AppendBytes(const void* bytes, size_t size, opsim::Place place) noexcept
{
    void* target = Expand(size, place);
    if (target == nullptr) {
        return ge::GRAPH_FAILED;
    }
    memcpy(target, bytes, size);
    return ge::GRAPH_SUCCESS;
}

const ComputeNodeInfo* ExtendedKernelContext::GetComputeNodeInfo() const noexcept { return &opsim_call->node; }
const char* ExtendedKernelContext::GetNodeType() const noexcept { return opsim_call->node.GetNodeType(); }
const char* ExtendedKernelContext::GetNodeName() const noexcept { return opsim_call->node.GetNodeName(); }
const RuntimeAttrs* ExtendedKernelContext::GetAttrs() const noexcept { return opsim_call->node.GetAttrs(); }

size_t ExtendedKernelContext::GetComputeNodeInputNum() const noexcept
{
    return opsim_call->node.GetInputsNum();
}

size_t ExtendedKernelContext::GetComputeNodeOutputNum() const noexcept
{
    return opsim_call->node.GetOutputsNum();
}

const AnchorInstanceInfo* ExtendedKernelContext::GetIrInputInstanceInfo(size_t operand) const noexcept
{
    return opsim_call->node.GetInputInstanceInfo(operand);
}

const AnchorInstanceInfo* ExtendedKernelContext::GetIrOutputInstanceInfo(size_t operand) const noexcept
{
    return opsim_call->node.GetOutputInstanceInfo(operand);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetInputDesc(size_t index) const noexcept
{
    return opsim_call->node.GetInputTdInfo(index);
}

const CompileTimeTensorDesc* ExtendedKernelContext::GetOutputDesc(size_t index) const noexcept
{
    return opsim_call->node.GetOutputTdInfo(index);
}

size_t ExtendedKernelContext::InputIndex(size_t operand, size_t member) const noexcept
{
    return opsim_call->node.inputs.IndexOf(operand, member);
}

const char* TilingParseContext::GetCompiledJson() const noexcept { return opsim_call->compiled_json; }
fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const noexcept { return opsim_call->platform; }
void* TilingParseContext::CompileInfo() const noexcept { return opsim_call->compile_info; }

const StorageShape* TilingContext::GetInputShape(size_t index) const noexcept
{
    return ShapesOf(opsim_call->node.inputs.At(index));
}

const StorageShape* TilingContext::GetOutputShape(size_t index) const noexcept
{
    return ShapesOf(opsim_call->node.outputs.At(index));
}

// As in CANN, the outputs come after the inputs here.
const Tensor* TilingContext::GetInputTensor(size_t index) const noexcept
{
    const ComputeNodeInfo& node = opsim_call->node;
    return index < node.GetInputsNum() ? node.inputs.At(index) : node.outputs.At(index - node.GetInputsNum());
}

bool TilingContext::InputIsView(size_t index) const noexcept { return GetInputStride(index) != nullptr; }
bool TilingContext::OutputIsView(size_t index) const noexcept { return GetOutputStride(index) != nullptr; }

const Stride* TilingContext::GetInputStride(size_t index) const noexcept
{
    return StrideOf(opsim_call->node.inputs.At(index));
}

const Stride* TilingContext::GetOutputStride(size_t index) const noexcept
{
    return StrideOf(opsim_call->node.outputs.At(index));
}

int64_t TilingContext::GetInputOffset(size_t index) const noexcept
{
    return OffsetOf(opsim_call->node.inputs.At(index));
}

int64_t TilingContext::GetOutputOffset(size_t index) const noexcept
{
    return OffsetOf(opsim_call->node.outputs.At(index));
}

fe::PlatFormInfos* TilingContext::GetPlatformInfo() const noexcept { return opsim_call->platform; }
int32_t TilingContext::GetDeterministic() const noexcept { return opsim_call->deterministic; }
int32_t TilingContext::GetDeterministicLevel() const noexcept { return opsim_call->deterministic_level; }
const void* TilingContext::GetCompileInfo() const noexcept { return opsim_call->compile_info; }
TilingData* TilingContext::GetRawTilingData() noexcept { return opsim_call->data; }

size_t* TilingContext::GetWorkspaceSizes(size_t count, opsim::Place place) noexcept
{
    opsim_call->workspaces_place = place;
    ContinuousVector* sizes = opsim_call->workspaces;
    if (sizes == nullptr || sizes->SetSize(count) != ge::GRAPH_SUCCESS) {
        return nullptr;
    }
    return static_cast<size_t*>(sizes->MutableData());
}

size_t TilingContext::GetWorkspaceNum() const noexcept
{
    return opsim_call->workspaces == nullptr ? 0 : opsim_call->workspaces->GetSize();
}

ge::graphStatus TilingContext::SetTilingKey(uint64_t key, opsim::Place place) noexcept
{
    opsim_call->key_place = place;
    return Store(opsim_call->key, key);
}

ge::graphStatus TilingContext::SetBlockDim(uint32_t count, opsim::Place place) noexcept
{
    opsim_call->block_count_place = place;
    return Store(opsim_call->block_count, count);
}

ge::graphStatus TilingContext::SetAicpuBlockDim(uint32_t count) noexcept
{
    return Store(opsim_call->aicpu_block_count, count);
}

ge::graphStatus TilingContext::SetLocalMemorySize(uint32_t size) noexcept
{
    return Store(opsim_call->local_memory_size, size);
}

ge::graphStatus TilingContext::SetScheduleMode(uint32_t mode) noexcept
{
    return Store(opsim_call->schedule_mode, mode);
}

ge::graphStatus TilingContext::SetTilingCond(int32_t condition) noexcept
{
    return Store(opsim_call->condition, condition);
}

ge::graphStatus TilingContext::SetNeedAtomic(bool isNeeded) noexcept
{
    return Store(opsim_call->needs_atomic, isNeeded);
}

ge::graphStatus TilingContext::SetSimtBlockDim(const Dim3& extent) noexcept
{
    return Store(opsim_call->simt_block, extent);
}

ge::graphStatus TilingContext::SetSimtGridDim(const Dim3& extent) noexcept
{
    return Store(opsim_call->simt_grid, extent);
}

uint64_t TilingContext::GetTilingKey() const noexcept { return opsim_call->key; }
uint32_t TilingContext::GetBlockDim() const noexcept { return opsim_call->block_count; }
uint32_t TilingContext::GetAicpuBlockDim() const noexcept { return opsim_call->aicpu_block_count; }
uint32_t TilingContext::GetLocalMemorySize() const noexcept { return opsim_call->local_memory_size; }
uint32_t TilingContext::GetScheduleMode() const noexcept { return opsim_call->schedule_mode; }
int32_t TilingContext::GetTilingCond() const noexcept { return opsim_call->condition; }
bool TilingContext::NeedAtomic() const noexcept { return opsim_call->needs_atomic; }
const Dim3* TilingContext::GetSimtBlockDim() const noexcept { return &opsim_call->simt_block; }
const Dim3* TilingContext::GetSimtGridDim() const noexcept { return &opsim_call->simt_grid; }

const Tensor* InferShapeContext::GetInputTensor(size_t index) const noexcept
{
    return opsim_call->node.inputs.At(index);
}

const Shape* InferShapeContext::GetInputShape(size_t index) const noexcept
{
    const Tensor* tensor = GetInputTensor(index);
    return tensor == nullptr ? nullptr : &tensor->GetOriginShape();
}

Shape* InferShapeContext::GetOutputShape(size_t index) noexcept
{
    std::vector<TensorV2>& outputs = opsim_call->node.outputs.tensors;
    return index < outputs.size() ? &outputs[index].MutableOriginShape() : nullptr;
}

ge::DataType InferDataTypeContext::GetInputDataType(size_t index) const noexcept
{
    return DataTypeOf(opsim_call->node.inputs.At(index));
}

ge::DataType InferDataTypeContext::GetOutputDataType(size_t index) const noexcept
{
    return DataTypeOf(opsim_call->node.outputs.At(index));
}

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t index, ge::DataType dtype) noexcept
{
    std::vector<TensorV2>& outputs = opsim_call->node.outputs.tensors;
    if (index >= outputs.size()) {
        return ge::GRAPH_FAILED;
    }
    outputs[index].SetDataType(dtype);
    opsim_call->inferred_dtypes.resize(outputs.size(), ge::DT_UNDEFINED);
    return Store(opsim_call->inferred_dtypes[index], dtype);
}
}  // namespace gert
