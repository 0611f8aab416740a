// Writes JSON for Python to decode. Commas are placed for the caller.
#pragma once

#include "opsim/base.h"

namespace opsim {
class JsonWriter {
public:
    JsonWriter& Open(char bracket) noexcept;
    JsonWriter& Close(char bracket) noexcept;
    JsonWriter& Key(const char* name) noexcept;
    JsonWriter& Null() noexcept;
    JsonWriter& Bool(bool value) noexcept;
    JsonWriter& Integer(int64_t value) noexcept;
    JsonWriter& Unsigned(uint64_t value) noexcept;
    // JSON has no infinity or NaN, so those become the strings that Python's float() reads.
    JsonWriter& Real(double value) noexcept;
    JsonWriter& Text(const std::string& value) noexcept;
    JsonWriter& Text(const Place& place) noexcept;  // as in file.cpp:12
    JsonWriter& Integers(const Axes& values) noexcept;
    JsonWriter& Value(const std::string& spelling) noexcept;  // for what is JSON already
    const char* Result() const noexcept;

private:
    std::string text_;
    bool needs_comma_ = false;
};
}  // namespace opsim
