#include "opsim/base.h"

#include <strings.h>

#include "opsim/base_tables.h"

using LogCallback = void (*)(const opsim::LogSite* site, const char* name, const char* text);

// Python sets these three.
extern "C" {
__attribute__((visibility("default"))) LogCallback opsim_log_callback = nullptr;
__attribute__((visibility("default"))) int opsim_log_level = opsim::kLogError;
__attribute__((visibility("default"))) int opsim_soc_index = opsim::kDefaultSocIndex;
}

namespace ge {
const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM};
const std::vector<int64_t> UNKNOWN_RANK = {UNKNOWN_DIM_NUM};

int GetSizeByDataType(DataType dtype) noexcept
{
    for (const auto& row : opsim::kDataTypes) {
        if (row.code == dtype && row.bits > 0) {
            return row.bits < 8 ? kDataTypeSizeBitOffset + row.bits : row.bits / 8;
        }
    }
    return -1;
}

int64_t GetSizeInBytes(int64_t elementCount, DataType dtype) noexcept
{
    const int size = GetSizeByDataType(dtype);
    const bool is_in_bits = size > kDataTypeSizeBitOffset;
    int64_t total = 0;
    if (elementCount < 0 || size < 0 || MulOverflow(elementCount, size % kDataTypeSizeBitOffset, total)) {
        return -1;
    }
    return is_in_bits ? total / 8 + (total % 8 != 0) : total;
}

int32_t GetPrimaryFormat(int32_t format) noexcept { return format & 0xff; }
int32_t GetSubFormat(int32_t format) noexcept { return (format >> 8) & 0xffff; }
int32_t GetC0Format(int32_t format) noexcept { return (format >> 24) & 0xf; }
bool HasSubFormat(int32_t format) noexcept { return GetSubFormat(format) != 0; }
bool HasC0Format(int32_t format) noexcept { return GetC0Format(format) != 0; }
int64_t GetC0Value(int32_t format) noexcept { return HasC0Format(format) ? 1 << (GetC0Format(format) - 1) : -1; }
int32_t GetFormatFromSub(int32_t primary, int32_t sub) noexcept { return (primary & 0xff) | (sub & 0xffff) << 8; }
int32_t GetFormatFromC0(int32_t format, int32_t c0) noexcept { return (format & 0xffffff) | (c0 & 0xf) << 24; }

int32_t GetFormatFromSubAndC0(int32_t primary, int32_t sub, int32_t c0) noexcept
{
    return GetFormatFromC0(GetFormatFromSub(primary, sub), c0);
}

const char* GetFormatName(Format format) noexcept
{
    for (const auto& row : opsim::kFormats) {
        if (row.code == GetPrimaryFormat(format)) {
            return row.name;
        }
    }
    return "RESERVED";
}

AscendString::AscendString() noexcept = default;
AscendString::AscendString(const char* text) noexcept : text_(text == nullptr ? "" : text) {}
AscendString::AscendString(const char* text, size_t length) noexcept : text_(text, length) {}
const char* AscendString::GetString() const noexcept { return text_.c_str(); }
size_t AscendString::GetLength() const noexcept { return text_.size(); }
size_t AscendString::Find(const AscendString& part) const noexcept { return text_.find(part.text_); }
size_t AscendString::Hash() const noexcept { return std::hash<std::string>()(text_); }
bool AscendString::operator==(const AscendString& other) const noexcept { return text_ == other.text_; }
bool AscendString::operator!=(const AscendString& other) const noexcept { return text_ != other.text_; }
bool AscendString::operator<(const AscendString& other) const noexcept { return text_ < other.text_; }
bool AscendString::operator>(const AscendString& other) const noexcept { return text_ > other.text_; }

std::string TypeUtils::DataTypeToSerialString(DataType dtype) noexcept
{
    for (const auto& row : opsim::kDataTypes) {
        if (row.code == dtype) {
            return row.name;
        }
    }
    return "UNDEFINED";
}

std::string TypeUtils::FormatToSerialString(Format format) noexcept { return GetFormatName(format); }
AscendString TypeUtils::FormatToAscendString(Format format) noexcept { return GetFormatName(format); }

AscendString TypeUtils::DataTypeToAscendString(DataType dtype) noexcept
{
    return DataTypeToSerialString(dtype).c_str();
}

DataType TypeUtils::SerialStringToDataType(const std::string& name) noexcept
{
    for (const auto& row : opsim::kDataTypes) {
        if (name == row.name) {
            return row.code;
        }
    }
    return DT_UNDEFINED;
}

Format TypeUtils::SerialStringToFormat(const std::string& name) noexcept
{
    for (const auto& row : opsim::kFormats) {
        if (name == row.name) {
            return row.code;
        }
    }
    return FORMAT_RESERVED;
}

Format TypeUtils::DataFormatToFormat(const std::string& name) noexcept { return SerialStringToFormat(name); }

bool TypeUtils::GetDataTypeLength(DataType dtype, uint32_t& length) noexcept
{
    const int size = GetSizeByDataType(dtype);
    if (size < 0) {
        return false;
    }
    length = size;
    return true;
}
}  // namespace ge

namespace opsim {
Axes::Axes() noexcept = default;

Axes::Axes(const std::initializer_list<int64_t>& values) noexcept
{
    if (values.size() <= kMaxDimNum) {
        for (const int64_t value : values) {
            Append(value);
        }
    }
}

size_t Axes::GetDimNum() const noexcept { return rank_; }
void Axes::SetDimNum(size_t rank) noexcept { rank_ = rank; }
const int64_t& Axes::operator[](size_t axis) const noexcept { return values_[axis]; }
int64_t& Axes::operator[](size_t axis) noexcept { return values_[axis]; }
int64_t Axes::At(size_t axis) const noexcept { return axis < kMaxDimNum ? values_[axis] : kInvalidDimValue; }

void Axes::Put(size_t axis, int64_t value) noexcept
{
    if (axis < kMaxDimNum) {
        values_[axis] = value;
        // As in CANN, the rank grows only to the axis, which therefore stays outside it.
        rank_ = rank_ < axis ? axis : rank_;
    }
}

void Axes::Append(int64_t value) noexcept
{
    if (rank_ < kMaxDimNum) {
        values_[rank_++] = value;
    }
}

bool Axes::Equals(const Axes& other) const noexcept
{
    const size_t compared = rank_ < kMaxDimNum ? rank_ : kMaxDimNum;
    return rank_ == other.rank_ && memcmp(values_, other.values_, compared * sizeof(int64_t)) == 0;
}

Place Place::OfCaller(const char* file, int line) noexcept { return {file, line}; }

bool IsLogWanted(int level) noexcept { return level >= kLogError || level >= opsim_log_level; }

std::string FormatText(const char* format, va_list arguments) noexcept
{
    char text[1024];  // CANN cuts a message at this length too.
    vsnprintf(text, sizeof(text), format, arguments);
    return text;
}

void Log(const LogSite& site, const char* name, const char* format, ...) noexcept
{
    if (!IsLogWanted(site.level)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    const std::string text = FormatText(format, arguments);
    va_end(arguments);
    name = name == nullptr ? "nil" : name;
    if (opsim_log_callback != nullptr) {
        opsim_log_callback(&site, name, text.c_str());
    } else {
        fprintf(stderr, "[%s:%d][%s] OpName:[%s] %s\n", site.file, site.line, site.function, name, text.c_str());
    }
}

std::string ShapeText(const gert::Shape& shape) noexcept
{
    std::string text = "[";
    for (size_t axis = 0; axis < shape.GetDimNum() && axis < Axes::kMaxDimNum; ++axis) {
        text += axis == 0 ? "" : ", ";
        text += std::to_string(shape[axis]);
    }
    return text += "]";
}

const Soc& CurrentSoc() noexcept { return kSocs[opsim_soc_index]; }

bool SelectSoc(const char* name) noexcept
{
    for (const Soc& soc : kSocs) {
        for (const char* known : {soc.name, soc.full_name, soc.short_name}) {
            if (strcasecmp(name, known) == 0) {
                opsim_soc_index = &soc - kSocs;
                return true;
            }
        }
    }
    return false;
}
}  // namespace opsim

namespace gert {
Shape::Shape() noexcept = default;
Shape::Shape(const std::initializer_list<int64_t>& lengths) noexcept : Axes(lengths) {}
int64_t Shape::GetDim(size_t axis) const noexcept { return At(axis); }
void Shape::SetDim(size_t axis, int64_t length) noexcept { Put(axis, length); }
bool Shape::IsScalar() const noexcept { return GetDimNum() == 0; }
void Shape::SetScalar() noexcept { SetDimNum(0); }
bool Shape::operator==(const Shape& other) const noexcept { return Equals(other); }
bool Shape::operator!=(const Shape& other) const noexcept { return !Equals(other); }

Shape& Shape::AppendDim(int64_t length) noexcept
{
    Append(length);
    return *this;
}

int64_t Shape::GetShapeSize() const noexcept
{
    int64_t size = 1;
    for (size_t axis = 0; axis < GetDimNum(); ++axis) {
        if (axis == kMaxDimNum || ge::MulOverflow(size, At(axis), size)) {
            return kInvalidDimValue;
        }
    }
    return size;
}

Stride::Stride() noexcept = default;
Stride::Stride(const std::initializer_list<int64_t>& steps) noexcept : Axes(steps) {}
int64_t Stride::GetStride(size_t axis) const noexcept { return At(axis); }
void Stride::SetStride(size_t axis, int64_t step) noexcept { Put(axis, step); }
bool Stride::operator==(const Stride& other) const noexcept { return Equals(other); }
bool Stride::operator!=(const Stride& other) const noexcept { return !Equals(other); }

Stride& Stride::AppendStride(int64_t step) noexcept
{
    Append(step);
    return *this;
}

StorageShape::StorageShape() noexcept = default;

StorageShape::StorageShape(const std::initializer_list<int64_t>& origin,
                           const std::initializer_list<int64_t>& storage) noexcept
    : origin_(origin), storage_(storage)
{
}

const Shape& StorageShape::GetShape() const noexcept { return origin_; }
const Shape& StorageShape::GetOriginShape() const noexcept { return origin_; }
const Shape& StorageShape::GetStorageShape() const noexcept { return storage_; }
Shape& StorageShape::MutableShape() noexcept { return origin_; }
Shape& StorageShape::MutableOriginShape() noexcept { return origin_; }
Shape& StorageShape::MutableStorageShape() noexcept { return storage_; }
bool StorageShape::operator!=(const StorageShape& other) const noexcept { return !(*this == other); }

bool StorageShape::operator==(const StorageShape& other) const noexcept
{
    return origin_ == other.origin_ && storage_ == other.storage_;
}
}  // namespace gert
