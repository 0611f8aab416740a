// The log and check macros of op_api.
#pragma once

#include "opsim/base.h"
#include "opsim/op_api/constants.h"

namespace opsim {
const char* CurrentApi() noexcept;

// Some files that share code with a tiling give OP_LOGE a name where its status belongs.
int StatusOf(int64_t status) noexcept;
int StatusOf(const std::string& name) noexcept;
}  // namespace opsim

#define OPSIM_API_LOG(level, status, ...) \
    ::opsim::Log(OPSIM_LOG_SITE(::opsim::level, status), ::opsim::CurrentApi(), __VA_ARGS__)
#define OP_LOGD(...) OPSIM_API_LOG(kLogDebug, 0, __VA_ARGS__)
#define OP_LOGI(...) OPSIM_API_LOG(kLogInfo, 0, __VA_ARGS__)
#define OP_LOGW(...) OPSIM_API_LOG(kLogWarning, 0, __VA_ARGS__)
#define OP_EVENT OP_LOGI
#define OP_LOGE(status, ...) OPSIM_API_LOG(kLogError, ::opsim::StatusOf(status), __VA_ARGS__)
// A negative status keeps the line out of aclGetRecentErrMsg.
#define OP_LOGE_WITHOUT_REPORT(status, ...) OPSIM_API_LOG(kLogError, -::opsim::StatusOf(status), __VA_ARGS__)

#define likely(condition) (condition)
#define unlikely(condition) (condition)

#define OP_CHECK(condition, log, leave) \
    do {                                \
        if (!(condition)) {             \
            log;                        \
            leave;                      \
        }                               \
    } while (false)
#define OP_CHECK_NO_RETURN(condition, log) OP_CHECK(condition, log, )
#define CHECK_COND(condition, status, ...) OP_CHECK(condition, OP_LOGE(status, __VA_ARGS__), return status)
#define CHECK_RET(condition, result) \
    OP_CHECK(condition, OP_LOGE_WITHOUT_REPORT(ACLNN_ERR_INNER, "%s does not hold.", #condition), return result)
#define OP_CHECK_NOTNULL(pointer) \
    CHECK_COND((pointer) != nullptr, ACLNN_ERR_INNER_NULLPTR, "%s is null.", #pointer)
#define CHECK_RET_CODE(call, ...)                                              \
    do {                                                                       \
        const aclnnStatus opsim_status = (call);                               \
        CHECK_COND(opsim_status == ACLNN_SUCCESS, opsim_status, __VA_ARGS__); \
    } while (false)

// The toolkit's OP_CHECK_NULL takes any pointer. The copy of its header in ops-nn takes only some.
inline bool IsNullptr(const void* pointer, const char* name) noexcept
{
    OP_CHECK(pointer != nullptr, OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "%s must not be null.", name), return true);
    return false;
}
