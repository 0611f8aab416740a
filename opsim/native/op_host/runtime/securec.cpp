#include "opsim/securec.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace {
// A call that fails after it has cleared its target adds this to its error number.
constexpr errno_t kTargetCleared = 128;

errno_t CheckTarget(const void* target, size_t capacity)
{
    if (capacity == 0 || capacity > SECUREC_MEM_MAX_LEN) {
        return ERANGE;
    }
    return target == nullptr ? EINVAL : EOK;
}

errno_t CopyText(char* target, size_t capacity, bool appends, const char* source, size_t count)
{
    if (const errno_t error = CheckTarget(target, capacity)) {
        return error;
    }
    const size_t start = appends ? strnlen(target, capacity) : 0;
    const size_t length = source == nullptr ? 0 : strnlen(source, count);
    if (source == nullptr || start + length >= capacity) {
        target[0] = '\0';
        return (source == nullptr ? EINVAL : ERANGE) + kTargetCleared;
    }
    memmove(target + start, source, length);
    target[start + length] = '\0';
    return EOK;
}
}  // namespace

errno_t memmove_s(void* target, size_t capacity, const void* source, size_t count) noexcept
{
    if (const errno_t error = CheckTarget(target, capacity)) {
        return error;
    }
    if (source == nullptr || count > capacity) {
        memset(target, 0, capacity);
        return (source == nullptr ? EINVAL : ERANGE) + kTargetCleared;
    }
    memmove(target, source, count);
    return EOK;
}

errno_t memcpy_s(void* target, size_t capacity, const void* source, size_t count) noexcept
{
    return memmove_s(target, capacity, source, count);
}

errno_t memset_s(void* target, size_t capacity, int value, size_t count) noexcept
{
    if (const errno_t error = CheckTarget(target, capacity)) {
        return error;
    }
    memset(target, value, count < capacity ? count : capacity);
    return count > capacity ? ERANGE + kTargetCleared : EOK;
}

errno_t strcpy_s(char* target, size_t capacity, const char* source) noexcept
{
    return CopyText(target, capacity, false, source, capacity);
}

errno_t strncpy_s(char* target, size_t capacity, const char* source, size_t count) noexcept
{
    return CopyText(target, capacity, false, source, count);
}

errno_t strcat_s(char* target, size_t capacity, const char* source) noexcept
{
    return CopyText(target, capacity, true, source, capacity);
}

errno_t strncat_s(char* target, size_t capacity, const char* source, size_t count) noexcept
{
    return CopyText(target, capacity, true, source, count);
}

int vsnprintf_s(char* target, size_t capacity, size_t count, const char* format, va_list arguments) noexcept
{
    if (CheckTarget(target, capacity) != EOK || format == nullptr) {
        return -1;
    }
    const size_t room = count < capacity ? count + 1 : capacity;
    const int length = vsnprintf(target, room, format, arguments);
    return static_cast<size_t>(length) < room ? length : -1;
}

int vsprintf_s(char* target, size_t capacity, const char* format, va_list arguments) noexcept
{
    return vsnprintf_s(target, capacity, capacity, format, arguments);
}

int snprintf_s(char* target, size_t capacity, size_t count, const char* format, ...) noexcept
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf_s(target, capacity, count, format, arguments);
    va_end(arguments);
    return length;
}

int sprintf_s(char* target, size_t capacity, const char* format, ...) noexcept
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsprintf_s(target, capacity, format, arguments);
    va_end(arguments);
    return length;
}
