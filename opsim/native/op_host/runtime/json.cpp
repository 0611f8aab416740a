#include "opsim/json.h"

namespace opsim {
JsonWriter& JsonWriter::Value(const std::string& spelling) noexcept
{
    text_ += needs_comma_ ? "," : "";
    text_ += spelling;
    needs_comma_ = true;
    return *this;
}

JsonWriter& JsonWriter::Open(char bracket) noexcept
{
    Value(std::string(1, bracket));
    needs_comma_ = false;
    return *this;
}

JsonWriter& JsonWriter::Close(char bracket) noexcept
{
    text_ += bracket;
    needs_comma_ = true;
    return *this;
}

JsonWriter& JsonWriter::Key(const char* name) noexcept
{
    Text(name);
    text_ += ':';
    needs_comma_ = false;
    return *this;
}

JsonWriter& JsonWriter::Null() noexcept { return Value("null"); }
JsonWriter& JsonWriter::Bool(bool value) noexcept { return Value(value ? "true" : "false"); }
JsonWriter& JsonWriter::Integer(int64_t value) noexcept { return Value(std::to_string(value)); }
JsonWriter& JsonWriter::Unsigned(uint64_t value) noexcept { return Value(std::to_string(value)); }
const char* JsonWriter::Result() const noexcept { return text_.c_str(); }

JsonWriter& JsonWriter::Real(double value) noexcept
{
    char spelling[32];
    snprintf(spelling, sizeof(spelling), "%.17e", value);
    return __builtin_isfinite(value) ? Value(spelling) : Text(spelling);
}

JsonWriter& JsonWriter::Text(const std::string& value) noexcept
{
    std::string quoted = "\"";
    const char* plain = value.c_str();
    for (const char* letter = plain; *letter != '\0'; ++letter) {
        if (*letter == '"' || *letter == '\\' || static_cast<unsigned char>(*letter) < ' ') {
            char escape[8];
            snprintf(escape, sizeof(escape), "\\u%04x", *letter);
            quoted.append(plain, letter - plain).append(escape);
            plain = letter + 1;
        }
    }
    quoted += plain;
    return Value(quoted += '"');
}

JsonWriter& JsonWriter::Text(const Place& place) noexcept
{
    std::string text = place.file;
    if (place.line != 0) {
        text += ':';
        text += std::to_string(place.line);
    }
    return Text(text);
}

JsonWriter& JsonWriter::Integers(const Axes& values) noexcept
{
    Open('[');
    for (size_t axis = 0; axis < values.GetDimNum() && axis < Axes::kMaxDimNum; ++axis) {
        Integer(values[axis]);
    }
    return Close(']');
}
}  // namespace opsim
