// What the runtime's own files share, chiefly the way to Python. Users' code never includes this.
#pragma once

#include "opsim/op_api.h"

namespace opsim {
// The details are JSON. In a unit test, which has no Python, standalone/answers.cpp answers.
int64_t AskPython(Request request, const char* details = "null") noexcept;
bool HasPython() noexcept;
// It tells Python where a storage lies now, if a launch has used it already.
void AnnounceMove(const aclTensor& tensor) noexcept;
// It makes the call unsupported. The text completes "opsim cannot ...".
void ReportGap(const char* format, ...) noexcept;

// As aclCreateTensor. Null strides are dense ones.
aclTensor* NewCallersTensor(const int64_t* lengths, uint64_t rank, aclDataType dtype, const int64_t* strides,
                            int64_t offset, aclFormat format, const int64_t* storageLengths,
                            uint64_t storageRank, void* address) noexcept;

// It returns null if the shapes do not broadcast.
aclTensor* AllocBroadcast(std::initializer_list<const aclTensor*> tensors, op::DataType dtype,
                          aclOpExecutor* executor) noexcept;

// It returns the output, or null if that is null or the launch fails.
template <typename... Groups>
const aclTensor* LaunchInto(const aclTensor* output, const char* opType, aclOpExecutor* executor,
                            const Groups&... groups) noexcept
{
    if (output == nullptr) {
        return nullptr;
    }
    // No line of the user's makes this launch, so it has no place.
    op::OpArgContext* arguments = op::GetOpArgContext(OP_OUTPUT(output), groups...);
    const aclnnStatus status = Launch(op::GenOpTypeId(opType), op::AI_CORE, executor, arguments, Place());
    return status == ACLNN_SUCCESS ? output : nullptr;
}
}  // namespace opsim

#define OPSIM_REQUIRE(condition, otherwise, ...) \
    OP_CHECK(condition, OP_LOGE(ACLNN_ERR_PARAM_INVALID, __VA_ARGS__), return otherwise)

// An operator's own folder may define the same function, and then that one is used.
#define OPSIM_BUILT_IN __attribute__((weak))
