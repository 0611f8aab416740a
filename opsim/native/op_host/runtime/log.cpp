#include "opsim/log.h"

#include <sys/syscall.h>
#include <unistd.h>

int32_t CheckLogLevel(int32_t, int32_t level) { return opsim::IsLogWanted(level) ? 1 : 0; }

void DlogRecord(int32_t, int32_t level, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const std::string text = opsim::FormatText(format, arguments);
    va_end(arguments);
    // By convention the text starts with its file and line, in brackets.
    char file[1024] = "";
    int line = 0;
    int start = 0;
    sscanf(text.c_str(), "[%1023[^:]:%d]%n", file, &line, &start);
    const opsim::LogSite site{level < DLOG_ERROR ? level : DLOG_ERROR, start == 0 ? "" : file, line, "", 0};
    opsim::Log(site, "", "%s", text.c_str() + start);
}

namespace opsim {
LogText::LogText(std::string_view text) noexcept
{
    snprintf(buffer_, sizeof(buffer_), "%.*s", static_cast<int>(text.size()), text.data());
}

void LogMessage(const LogSite& site, const char* pattern, std::initializer_list<LogText> parts) noexcept
{
    std::string text;
    for (; *pattern != '\0'; ++pattern) {
        if (*pattern == '{') {
            const size_t index = pattern[1] - '0';
            text += index < parts.size() ? parts.begin()[index].Get() : "";
            pattern += 2;
        } else {
            text += *pattern;
        }
    }
    Log(site, parts.begin()->Get(), "%s", text.c_str());
}
}  // namespace opsim

namespace Ops::Base {
std::string ToString(ge::DataType dtype) noexcept { return ge::TypeUtils::DataTypeToSerialString(dtype); }
std::string ToString(ge::Format format) noexcept { return ge::TypeUtils::FormatToSerialString(format); }
std::string ToString(const gert::Shape& shape) noexcept { return opsim::ShapeText(shape); }
uint64_t GetTid() noexcept { return syscall(SYS_gettid); }

std::string ToString(const std::vector<const gert::Shape*>& shapes) noexcept
{
    std::string text = "[";
    for (const gert::Shape* shape : shapes) {
        text += text.size() == 1 ? "" : ", ";
        text += ToString(*shape);
    }
    return text += "]";
}
}  // namespace Ops::Base
