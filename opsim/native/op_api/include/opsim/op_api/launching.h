// The macros that launch a kernel or infer its shapes, and the packing of their arguments.
#pragma once

#include "opsim/op_api/objects.h"

namespace ge {
enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE };
}

namespace op {
enum CoreType { AI_CORE, AI_CPU, DVPP, NO_CALC };
enum class OpExecMode : uint32_t { OP_EXEC_MODE_DEFAULT, OP_EXEC_MODE_HF32, OP_EXEC_MODE_RESERVED = ~0U };

enum class OpImplMode : uint32_t {
    IMPL_MODE_DEFAULT = 1 << 0,
    IMPL_MODE_HIGH_PERFORMANCE = 1 << 1,
    IMPL_MODE_HIGH_PRECISION = 1 << 2,
    IMPL_MODE_SUPER_PERFORMANCE = 1 << 3,
    IMPL_MODE_SUPPORT_OUT_OF_BOUND_INDEX = 1 << 4,
    IMPL_MODE_ENABLE_FLOAT32_EXECUTION = 1 << 5,
    IMPL_MODE_ENABLE_HI_FLOAT32_EXECUTION = 1 << 6,
    IMPL_MODE_KEEP_FP16 = 1 << 7,
    IMPL_MODE_RESERVED = ~0U,
};

uint32_t GenOpTypeId(const char* opType) noexcept;
struct OpArgContext;

namespace internal {
// It tells CANN how to find an AI CPU kernel. Here the op type is enough.
struct AicpuTaskSpace {
    template <typename... Details>
    constexpr AicpuTaskSpace(const Details&...) noexcept
    {
    }

    void SetRef(size_t index, bool isInput = true) noexcept;
};
}  // namespace internal
}  // namespace op

namespace opsim {
enum class Role { kInput, kOutput, kAttribute, kAttributeName, kShapesOutput, kUnused };

// A group points at its values, which last until the statement ends. It needs no destructor, and so adds no
// branches to the user's line.
template <typename... Values>
struct Group {
    Role role;
    std::tuple<const Values&...> values;
};

template <typename... Values>
Group<Values...> Pack(Role role, const Values&... values) noexcept
{
    return {role, {values...}};
}

struct ShapesOutput {
    const aclTensor* tensor;
    uint64_t output;
};
Group<const aclTensor*> PackShapesOutput(const ShapesOutput& shapes) noexcept;

struct AttributeNames {
    AttributeNames() noexcept;
    AttributeNames(std::initializer_list<const char*> names) noexcept;
    AttributeNames(const op::FVector<std::string>& names) noexcept;

    static constexpr size_t kMost = 32;
    const char* names[kMost] = {};
};

op::OpArgContext* NewArguments() noexcept;
void Append(op::OpArgContext* arguments, Role role, std::nullptr_t) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclTensor* tensor) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclTensorList* tensors) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclScalar* scalar) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclIntArray* array) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclFloatArray* array) noexcept;
void Append(op::OpArgContext* arguments, Role role, const aclBoolArray* array) noexcept;
void Append(op::OpArgContext* arguments, Role role, const char* text) noexcept;
void Append(op::OpArgContext* arguments, Role role, const std::string& text) noexcept;
void Append(op::OpArgContext* arguments, Role role, const std::string* text) noexcept;
void AppendNumber(op::OpArgContext* arguments, Role role, const void* number, ge::DataType dtype) noexcept;

template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
void Append(op::OpArgContext* arguments, Role role, T number) noexcept
{
    AppendNumber(arguments, role, &number, kTypeOf<T>);
}

template <ge::DataType Type, typename Bits>
void Append(op::OpArgContext* arguments, Role role, NarrowFloat<Type, Bits> number) noexcept
{
    AppendNumber(arguments, role, &number, Type);
}

template <typename... Values, size_t... Indexes>
void AppendEach(op::OpArgContext* arguments, const Group<Values...>& group,
                std::index_sequence<Indexes...>) noexcept
{
    (Append(arguments, group.role, std::get<Indexes>(group.values)), ...);
}

template <typename... Values>
void AppendGroup(op::OpArgContext* arguments, const Group<Values...>& group) noexcept
{
    AppendEach(arguments, group, std::index_sequence_for<Values...>());
}

void AppendGroup(op::OpArgContext* arguments, const AttributeNames& names) noexcept;

// As in CANN, anything else among the groups, such as op::AI_CORE, is passed over.
template <typename Other>
void AppendGroup(op::OpArgContext*, const Other&) noexcept
{
}

// Each of these frees the arguments.
aclnnStatus Launch(uint32_t opType, op::CoreType core, aclOpExecutor* executor, op::OpArgContext* arguments,
                   Place place = Place::OfCaller()) noexcept;
aclnnStatus InferShapes(uint32_t opType, op::OpArgContext* arguments, Place place = Place::OfCaller()) noexcept;
}  // namespace opsim

namespace op {
template <typename... Groups>
OpArgContext* GetOpArgContext(const Groups&... groups) noexcept
{
    OpArgContext* arguments = opsim::NewArguments();
    (opsim::AppendGroup(arguments, groups), ...);
    return arguments;
}

void DestroyOpArgContext(OpArgContext* arguments) noexcept;
}  // namespace op

enum DSA_TASK_TYPE {
    DSARandomNormalTaskType,
    DSARandomTruncatedNormalTaskType,
    DSARandomUniformTaskType,
    DSAGenBitMaskTaskType,
};

aclnnStatus CreatAiCoreKernelLauncher(const char* name, uint32_t opType, aclOpExecutor* executor,
                                      op::OpArgContext* arguments,
                                      opsim::Place place = opsim::Place::OfCaller()) noexcept;
void CreatDSAKernelLauncher(const char* name, uint32_t opType, DSA_TASK_TYPE task, aclOpExecutor* executor,
                            op::OpArgContext* arguments, opsim::Place place = opsim::Place::OfCaller()) noexcept;

#define OP_TYPE_REGISTER(type) \
    inline uint32_t type##OpTypeId() noexcept { return ::op::GenOpTypeId(#type); }

#define OP_INPUT(...) ::opsim::Pack(::opsim::Role::kInput, ##__VA_ARGS__)
#define OP_OUTPUT(...) ::opsim::Pack(::opsim::Role::kOutput, ##__VA_ARGS__)
#define OP_ATTR(...) ::opsim::Pack(::opsim::Role::kAttribute, ##__VA_ARGS__)
#define OP_OUTSHAPE(...) ::opsim::PackShapesOutput(::opsim::ShapesOutput(__VA_ARGS__))
#define OP_ATTR_NAMES ::opsim::AttributeNames
// These choose among a kernel's binaries, or place its workspace.
#define OP_MODE(...) ::opsim::Pack(::opsim::Role::kUnused, ##__VA_ARGS__)
#define OP_OPTION OP_MODE
#define OP_WORKSPACE OP_MODE
#define OP_EMPTY_ARG OP_MODE()

#define INFER_SHAPE(type, ...) ::opsim::InferShapes(type##OpTypeId(), ::op::GetOpArgContext(__VA_ARGS__))
#define ADD_TO_LAUNCHER_LIST_AICORE(type, ...) \
    ::opsim::Launch(type##OpTypeId(), ::op::AI_CORE, executor, ::op::GetOpArgContext(__VA_ARGS__))
#define ADD_TO_LAUNCHER_LIST_DSA ADD_TO_LAUNCHER_LIST_AICORE
#define ADD_TO_LAUNCHER_LIST_AICPU(type, ...) \
    ::opsim::Launch(type##OpTypeId(), ::op::AI_CPU, executor, ::op::GetOpArgContext(__VA_ARGS__))
