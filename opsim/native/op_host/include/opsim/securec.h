// The bounds-checked C functions that CANN's headers bring with them.
#pragma once

#include <cstdarg>
#include <cstddef>

using errno_t = int;
#define EOK 0
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL
#define SECUREC_STRING_MAX_LEN 0x7fffffffUL

errno_t memcpy_s(void* target, size_t capacity, const void* source, size_t count) noexcept;
errno_t memmove_s(void* target, size_t capacity, const void* source, size_t count) noexcept;
errno_t memset_s(void* target, size_t capacity, int value, size_t count) noexcept;
errno_t strcpy_s(char* target, size_t capacity, const char* source) noexcept;
errno_t strncpy_s(char* target, size_t capacity, const char* source, size_t count) noexcept;
errno_t strcat_s(char* target, size_t capacity, const char* source) noexcept;
errno_t strncat_s(char* target, size_t capacity, const char* source, size_t count) noexcept;
// These return the length of the text, or -1 if it was cut short.
int sprintf_s(char* target, size_t capacity, const char* format, ...) noexcept;
int snprintf_s(char* target, size_t capacity, size_t count, const char* format, ...) noexcept;
int vsprintf_s(char* target, size_t capacity, const char* format, va_list arguments) noexcept;
int vsnprintf_s(char* target, size_t capacity, size_t count, const char* format, va_list arguments) noexcept;
