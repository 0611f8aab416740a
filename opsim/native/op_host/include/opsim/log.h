// The logging and checking macros of op_host code. Each makes as few branches as it can, for users' coverage.
#pragma once

#include <sstream>

#include "opsim/base.h"
#include "opsim/log_messages.h"

#define OPBASE_API
#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
constexpr int32_t OP_MODULE_ID = 63;

// Some checkouts bring macros of their own, which end in these calls of CANN's log library.
extern "C" {
int32_t CheckLogLevel(int32_t module, int32_t level);
void DlogRecord(int32_t module, int32_t level, const char* format, ...);
}

namespace opsim {
// A name or a value in a message. It lives no longer than the expression that it is made in.
class LogText {
public:
    LogText(const char* text) noexcept : text_(text == nullptr ? "nil" : text) {}
    LogText(const std::string& text) noexcept : text_(text.c_str()) {}
    LogText(std::string_view text) noexcept;

    template <typename Number, typename = std::enable_if_t<std::is_integral_v<Number>>>
    LogText(Number number) noexcept
    {
        snprintf(buffer_, sizeof(buffer_), "%lld", static_cast<long long>(number));
    }

    template <typename Context, typename = decltype(std::declval<const Context&>()->GetNodeName())>
    LogText(const Context& context) noexcept
    {
        const LogText type(context == nullptr ? nullptr : context->GetNodeType());
        const LogText name(context == nullptr ? nullptr : context->GetNodeName());
        snprintf(buffer_, sizeof(buffer_), "%.120s:%.120s", type.Get(), name.Get());
    }

    const char* Get() const noexcept { return text_ == nullptr ? buffer_ : text_; }

private:
    const char* text_ = nullptr;
    char buffer_[256];
};

// In the pattern, {0} stands for the first part, which is the operator's name, and so on.
void LogMessage(const LogSite& site, const char* pattern, std::initializer_list<LogText> parts) noexcept;
}  // namespace opsim

namespace Ops::Base {
std::string ToString(ge::DataType dtype) noexcept;
std::string ToString(ge::Format format) noexcept;
std::string ToString(const gert::Shape& shape) noexcept;
std::string ToString(const std::vector<const gert::Shape*>& shapes) noexcept;
uint64_t GetTid() noexcept;

template <typename Source>
std::string GetOpInfo(const Source& source)
{
    return opsim::LogText(source).Get();
}

inline const char* GetSafeStr(const char* text) noexcept { return text; }
inline const char* GetSafeStr(const std::string& text) noexcept { return text.c_str(); }
}  // namespace Ops::Base

#define OPSIM_HOST_ERROR(name, ...)                                                                        \
    do {                                                                                                   \
        ::opsim::Log(OPSIM_LOG_SITE(::opsim::kLogError, 0), ::opsim::LogText(name).Get(), "" __VA_ARGS__); \
    } while (0)

// As in CANN, the arguments of a line that nobody wants are not evaluated.
#define OPSIM_HOST_LOG(level, name, ...)                                                                   \
    do {                                                                                                   \
        if (::opsim::IsLogWanted(level)) {                                                                 \
            ::opsim::Log(OPSIM_LOG_SITE(level, 0), ::opsim::LogText(name).Get(), "" __VA_ARGS__);          \
        }                                                                                                  \
    } while (0)

#define OPSIM_LOG_MESSAGE(code, pattern, ...)                                                              \
    do {                                                                                                   \
        ::opsim::LogMessage({::opsim::kLogError, __FILE__, __LINE__, __FUNCTION__, 0, code}, pattern,      \
                            {__VA_ARGS__});                                                                \
    } while (0)

#define OP_LOGE_LIBOPAPI_REPORT(name, ...) OPSIM_HOST_ERROR(name, __VA_ARGS__)

// These add to the message that a failed call leaves. The line that is logged beside them has the same text.
#ifndef REPORT_INNER_ERR_MSG
#define REPORT_INNER_ERR_MSG(...) static_cast<void>(0)
#define REPORT_INNER_ERROR(...) static_cast<void>(0)
#define REPORT_CALL_ERROR(...) static_cast<void>(0)
#define REPORT_PREDEFINED_ERR_MSG(...) static_cast<void>(0)
#endif

// In op_api code these names belong to that layer's own header.
#if !defined(OPSIM_OP_API) && !defined(OP_LOG_LIBOPAPI_ONLY)
#define OP_LOGD(name, ...) OPSIM_HOST_LOG(::opsim::kLogDebug, name, __VA_ARGS__)
#define OP_LOGI(name, ...) OPSIM_HOST_LOG(::opsim::kLogInfo, name, __VA_ARGS__)
#define OP_LOGW(name, ...) OPSIM_HOST_LOG(::opsim::kLogWarning, name, __VA_ARGS__)
#define OP_LOGE(name, ...) OPSIM_HOST_ERROR(name, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(name, ...) OPSIM_HOST_ERROR(name, __VA_ARGS__)
#define D_OP_LOGD(name, ...) OPSIM_HOST_LOG(::opsim::kLogDebug, name, __VA_ARGS__)
#define D_OP_LOGI(name, ...) OPSIM_HOST_LOG(::opsim::kLogInfo, name, __VA_ARGS__)
#define D_OP_LOGW(name, ...) OPSIM_HOST_LOG(::opsim::kLogWarning, name, __VA_ARGS__)
#define D_OP_LOGE(name, ...) OPSIM_HOST_ERROR(name, __VA_ARGS__)
#define OpLogSub(module, level, name, ...) OPSIM_HOST_LOG(level, name, __VA_ARGS__)
#define OpLogErrSub(module, level, name, ...) OPSIM_HOST_LOG(level, name, __VA_ARGS__)
#endif

#ifndef unlikely
#define unlikely(condition) (condition)
#define likely(condition) (condition)
#endif

#ifndef OP_CHECK_IF
#define OP_CHECK_IF(condition, report, leave) \
    do {                                      \
        if (condition) {                      \
            report;                           \
            leave;                            \
        }                                     \
    } while (0)
#endif

#ifndef OP_CHECK_NULL_WITH_CONTEXT
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                                        \
    do {                                                                                    \
        if ((pointer) == nullptr) {                                                         \
            OPSIM_HOST_ERROR(::opsim::NodeNameOf(context), "%s is nullptr!", #pointer);     \
            return ::ge::GRAPH_FAILED;                                                      \
        }                                                                                   \
    } while (0)
#endif

namespace opsim {
template <typename Context>
const char* NodeNameOf(const Context& context) noexcept
{
    return context == nullptr ? nullptr : context->GetNodeName();
}
}  // namespace opsim
