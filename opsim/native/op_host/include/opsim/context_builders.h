// The builders with which a checkout's own unit tests make contexts. Only a standalone test program uses them.
#pragma once

#include "opsim/call.h"
#include "opsim/op_host.h"

namespace gert {
template <typename Context>
class ContextHolder {
public:
    ContextHolder() = default;

    explicit ContextHolder(const opsim::Call& call) : held_(new Held{call, {}})
    {
        held_->context.opsim_call = &held_->call;
    }

    Context* GetContext() { return held_ == nullptr ? nullptr : &held_->context; }

private:
    struct Held {
        opsim::Call call;
        Context context;
    };
    std::shared_ptr<Held> held_;
};
}  // namespace gert

namespace opsim {
class CallBuilder {
protected:
    void SetGroups(const std::vector<uint32_t>& inputCounts, const std::vector<uint32_t>& outputCounts);
    void AddAttribute(bool value);
    void AddAttribute(int64_t value);
    void AddAttribute(float value);
    void AddAttribute(const ge::AscendString& value);
    void AddAttribute(const std::vector<bool>& values);
    void AddAttribute(const std::vector<int64_t>& values);
    void AddAttribute(const std::vector<float>& values);
    void AddAttribute(const std::vector<ge::AscendString>& values);
    void AddAttribute(const std::vector<std::vector<int64_t>>& lists);
    static void SetTensors(Operands& operands, const std::vector<gert::Tensor*>& tensors);
    static void Describe(Operands& operands, size_t index, ge::DataType dtype, ge::Format origin, ge::Format storage);

    Call call_;
};
}  // namespace opsim

namespace gert {
// Each kind of builder has the calls of all kinds.
template <typename Builder, typename Context>
class OpContextBuilderBase : protected opsim::CallBuilder {
public:
    virtual ~OpContextBuilderBase() = default;

    Builder& OpType(const ge::AscendString& type) { return Set(call_.node.type, type.GetString()); }
    Builder& OpName(const ge::AscendString& name) { return Set(call_.node.name, name.GetString()); }
    Builder& CompileInfo(const void* info) { return Set(call_.compile_info, const_cast<void*>(info)); }
    Builder& CompiledInfo(const void* info) { return CompileInfo(info); }
    Builder& CompiledJson(const char* json) { return Set(call_.compiled_json, json); }
    Builder& Deterministic(int32_t isOn) { return Set(call_.deterministic, isOn); }
    Builder& DeterministicLevel(int32_t level) { return Set(call_.deterministic_level, level); }

    Builder& PlatformInfo(const void* platform)
    {
        return Set(call_.platform, static_cast<fe::PlatFormInfos*>(const_cast<void*>(platform)));
    }

    Builder& TilingData(const gert::TilingData* data) { return Set(call_.data, const_cast<gert::TilingData*>(data)); }

    Builder& Workspace(const ContinuousVector* sizes)
    {
        return Set(call_.workspaces, const_cast<ContinuousVector*>(sizes));
    }

    Builder& IONum(size_t inputs, size_t outputs)
    {
        if (call_.node.inputs.groups.empty() && call_.node.outputs.groups.empty()) {
            SetGroups(std::vector<uint32_t>(inputs, 1), std::vector<uint32_t>(outputs, 1));
        }
        return Self();
    }

    Builder& IOInstanceNum(const std::vector<uint32_t>& inputCounts, const std::vector<uint32_t>& outputCounts)
    {
        SetGroups(inputCounts, outputCounts);
        return Self();
    }

    template <typename Value>
    Builder& AppendAttr(const Value& value)
    {
        AddAttribute(value);
        return Self();
    }

    Builder& InputTensors(const std::vector<Tensor*>& tensors)
    {
        SetTensors(call_.node.inputs, tensors);
        return Self();
    }

    Builder& OutputTensors(const std::vector<Tensor*>& tensors)
    {
        SetTensors(call_.node.outputs, tensors);
        return Self();
    }

    Builder& InputTensorDesc(size_t index, ge::DataType dtype, ge::Format origin, ge::Format storage,
                             const ExpandDimsType& = {})
    {
        Describe(call_.node.inputs, index, dtype, origin, storage);
        return Self();
    }

    Builder& OutputTensorDesc(size_t index, ge::DataType dtype, ge::Format origin, ge::Format storage,
                              const ExpandDimsType& = {})
    {
        Describe(call_.node.outputs, index, dtype, origin, storage);
        return Self();
    }

    Builder& OutputTensorDesc(size_t index, ge::Format origin, ge::Format storage, const ExpandDimsType& = {})
    {
        return OutputTensorDesc(index, ge::DT_UNDEFINED, origin, storage);
    }

    ContextHolder<Context> Build() { return ContextHolder<Context>(call_); }

private:
    Builder& Self() { return static_cast<Builder&>(*this); }

    template <typename Field, typename Value>
    Builder& Set(Field& field, const Value& value)
    {
        field = value;
        return Self();
    }
};

struct OpTilingContextBuilder : OpContextBuilderBase<OpTilingContextBuilder, TilingContext> {};
struct OpTilingParseContextBuilder : OpContextBuilderBase<OpTilingParseContextBuilder, TilingParseContext> {};
struct OpInferShapeContextBuilder : OpContextBuilderBase<OpInferShapeContextBuilder, InferShapeContext> {};
struct OpInferDataTypeContextBuilder : OpContextBuilderBase<OpInferDataTypeContextBuilder, InferDataTypeContext> {};
}  // namespace gert
