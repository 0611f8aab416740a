// IMPL_OP and its kin: the functions that users register for an op type.
#pragma once

#include "opsim/contexts.h"

#define OPSIM_PASTE_NOW(left, right) left##right
#define OPSIM_PASTE(left, right) OPSIM_PASTE_NOW(left, right)
#define VAR_UNUSED __attribute__((unused))

// A builder's call that matters only to the graph engine or to the kernel compiler.
#define OPSIM_IGNORED(Builder, name)                \
    template <typename... Arguments>                \
    Builder& name(const Arguments&...) noexcept     \
    {                                               \
        return *this;                               \
    }

using UINT32 = uint32_t;
struct rtExceptionInfo;
typedef struct rtExceptionInfo aclrtExceptionInfo;

namespace opsim {
struct Implementation;

// An attribute's kind, as Python names it, and its default value as JSON.
struct AttributeValue {
    const char* kind = "int";
    std::string json = "null";

    static AttributeValue Of(bool value) noexcept;
    static AttributeValue Of(int64_t value) noexcept;
    static AttributeValue Of(float value) noexcept;
    static AttributeValue Of(const char* value) noexcept;
    static AttributeValue Of(const std::vector<bool>& values) noexcept;
    static AttributeValue Of(const std::vector<int64_t>& values) noexcept;
    static AttributeValue Of(const std::vector<float>& values) noexcept;
    static AttributeValue Of(const std::vector<std::vector<int64_t>>& values) noexcept;
};
}  // namespace opsim

namespace gert {
enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    using InferShapeKernelFunc = UINT32 (*)(InferShapeContext*);
    using InferShapeRangeKernelFunc = UINT32 (*)(InferShapeRangeContext*);
    using InferDataTypeKernelFunc = UINT32 (*)(InferDataTypeContext*);
    using TilingKernelFunc = UINT32 (*)(TilingContext*);
    using TilingParseFunc = UINT32 (*)(TilingParseContext*);
    using KernelFunc = UINT32 (*)(KernelContext*);
    using GenSimplifiedKeyKernelFunc = UINT32 (*)(TilingContext*, char*);
    using CompileInfoCreatorFunc = void* (*)();
    using CompileInfoDeleterFunc = void (*)(void*);
    using Indexes = std::initializer_list<int32_t>;

    explicit OpImplRegisterV2(const char* opType) noexcept;
    OpImplRegisterV2& InferShape(InferShapeKernelFunc function, OPSIM_CALLER) noexcept;
    OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc function) noexcept;
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function, OPSIM_CALLER) noexcept;
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput(OPSIM_CALLER) noexcept;
    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t maxDataSize = 2048, OPSIM_CALLER) noexcept;
    OpImplRegisterV2& GenSimplifiedKey(GenSimplifiedKeyKernelFunc function) noexcept;

    template <typename Info>
    OpImplRegisterV2& TilingParse(KernelFunc function, OPSIM_CALLER) noexcept
    {
        const auto create = []() -> void* { return new Info(); };
        const auto destroy = [](void* info) { delete static_cast<Info*>(info); };
        return SetParser(function, create, destroy, place);
    }

    template <typename Info>
    OpImplRegisterV2& TilingParse(TilingParseFunc function, OPSIM_CALLER) noexcept
    {
        return TilingParse<Info>(reinterpret_cast<KernelFunc>(function), place);
    }

    OpImplRegisterV2& PrivateAttr(const char* name) noexcept { return AddPrivate(name, {}); }
    OpImplRegisterV2& PrivateAttr(const char* name, bool value) noexcept;
    OpImplRegisterV2& PrivateAttr(const char* name, int64_t value) noexcept;
    OpImplRegisterV2& PrivateAttr(const char* name, float value) noexcept;
    OpImplRegisterV2& PrivateAttr(const char* name, const char* value) noexcept;
    OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<int64_t>& values) noexcept;
    OpImplRegisterV2& PrivateAttr(const char* name, const std::vector<float>& values) noexcept;

    // These name the inputs whose values the functions read.
    OpImplRegisterV2& InputsDataDependency(Indexes operands) noexcept;
    OpImplRegisterV2& TilingInputsDataDependency(Indexes operands,
                                                 std::initializer_list<TilingPlacement> = {}) noexcept;

    OpImplRegisterV2& HostInputs(Indexes) noexcept { return *this; }
    OpImplRegisterV2& NullableOutputs(Indexes) noexcept { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(Indexes) noexcept { return *this; }
    OPSIM_IGNORED(OpImplRegisterV2, InferFormat)
    OPSIM_IGNORED(OpImplRegisterV2, OpExecuteFunc)
    OPSIM_IGNORED(OpImplRegisterV2, Op2StageExecuteFuncs)
    OPSIM_IGNORED(OpImplRegisterV2, CalcOpParam)
    OPSIM_IGNORED(OpImplRegisterV2, GenerateTask)
    OPSIM_IGNORED(OpImplRegisterV2, CheckSupport)
    OPSIM_IGNORED(OpImplRegisterV2, OpSelectFormat)
    OPSIM_IGNORED(OpImplRegisterV2, ExceptionDumpParseFunc)

private:
    OpImplRegisterV2& SetParser(KernelFunc function, CompileInfoCreatorFunc create,
                                CompileInfoDeleterFunc destroy, opsim::Place place) noexcept;
    OpImplRegisterV2& AddPrivate(const char* name, const opsim::AttributeValue& value) noexcept;

    opsim::Implementation* entry_;
};

struct OpImplKernelRegistry : private OpImplRegisterV2 {
    using OpImplRegisterV2::CompileInfoCreatorFunc;
    using OpImplRegisterV2::CompileInfoDeleterFunc;
    using OpImplRegisterV2::InferDataTypeKernelFunc;
    using OpImplRegisterV2::InferShapeKernelFunc;
    using OpImplRegisterV2::KernelFunc;
    using OpImplRegisterV2::TilingKernelFunc;

    struct OpImplFunctions {
        InferShapeKernelFunc infer_shape = nullptr;
        InferShapeRangeKernelFunc infer_shape_range = nullptr;
        InferDataTypeKernelFunc infer_datatype = nullptr;
        TilingKernelFunc tiling = nullptr;
        KernelFunc tiling_parse = nullptr;
        GenSimplifiedKeyKernelFunc gen_simplifiedkey = nullptr;
        CompileInfoCreatorFunc compile_info_creator = nullptr;
        CompileInfoDeleterFunc compile_info_deleter = nullptr;
        size_t max_tiling_data_size = 0;
        uint64_t inputs_dependency = 0;  // a bit for each operand
        uint64_t tiling_dependency = 0;
    };
    using OpImplFunctionsV2 = OpImplFunctions;
};

// CANN has several registries, by version and by package. Here they all show the one of this library.
struct OpImplRegistry {
    static OpImplRegistry& GetInstance() noexcept;
    const OpImplKernelRegistry::OpImplFunctions* GetOpImpl(const char* opType) const noexcept;
};

enum class OppImplVersionTag { kOpp, kOppKernel, kVersionEnd = 20 };

struct OppSoDesc {
    OppSoDesc(const std::vector<ge::AscendString>& paths, const ge::AscendString&) : so_paths(paths) {}
    std::vector<ge::AscendString> so_paths;
};

struct OpImplSpaceRegistryV2 : OpImplRegistry {
    // Only a standalone test program has this.
    ge::graphStatus AddSoToRegistry(const OppSoDesc& description);
};
using OpImplSpaceRegistryV2Ptr = std::shared_ptr<OpImplSpaceRegistryV2>;

struct DefaultOpImplSpaceRegistryV2 {
    static DefaultOpImplSpaceRegistryV2& GetInstance() noexcept;

    OpImplSpaceRegistryV2Ptr GetSpaceRegistry(OppImplVersionTag = OppImplVersionTag::kOpp) const
    {
        return std::make_shared<OpImplSpaceRegistryV2>();
    }

    ge::graphStatus SetSpaceRegistry(const OpImplSpaceRegistryV2Ptr&, OppImplVersionTag = {}) noexcept
    {
        return ge::GRAPH_SUCCESS;
    }
};
}  // namespace gert

namespace opsim {
struct Implementation : gert::OpImplKernelRegistry::OpImplFunctions {
    std::string op_type;
    Place tiling_place;
    Place parser_place;
    Place shape_place;
    Place dtype_place;
    std::vector<std::pair<const char*, AttributeValue>> private_attributes;
};
}  // namespace opsim

#define IMPL_OP(opType) \
    static ::gert::OpImplRegisterV2 VAR_UNUSED OPSIM_PASTE(opsim_op_, __COUNTER__) = ::gert::OpImplRegisterV2(#opType)
#define IMPL_OP_INFERSHAPE(opType) \
    ::gert::OpImplRegisterV2 VAR_UNUSED op_impl_register_infershape_##opType = ::gert::OpImplRegisterV2(#opType)
#define IMPL_OP_OPTILING(opType) \
    ::gert::OpImplRegisterV2 VAR_UNUSED op_impl_register_optiling_##opType = ::gert::OpImplRegisterV2(#opType)
#define IMPL_OP_DEFAULT() IMPL_OP(DefaultImpl)

// A tiling that also runs on the AI CPU is registered a second time, for the device's own library.
namespace optiling {
struct DeviceOpImplRegister {
    explicit DeviceOpImplRegister(const char*) noexcept {}
    OPSIM_IGNORED(DeviceOpImplRegister, Tiling)
};
}  // namespace optiling
#define DEVICE_IMPL_OP_OPTILING(opType) \
    static auto VAR_UNUSED opsim_device_tiling_##opType = ::optiling::DeviceOpImplRegister(#opType)
