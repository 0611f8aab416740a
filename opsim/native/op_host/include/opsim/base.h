// What op_api and op_host code share: element types, formats, shapes, logging and the current SoC.
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "opsim/enumerations.h"
#include "opsim/securec.h"

#define OPSIM_EXPORT extern "C" __attribute__((visibility("default")))
#define GE_FUNC_HOST_VISIBILITY
#define GE_FUNC_DEV_VISIBILITY
#define FMK_FUNC_HOST_VISIBILITY
#define FMK_FUNC_DEV_VISIBILITY
#define ATTRIBUTED_DEPRECATED(replacement)

namespace ge {
using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = 50331644;
constexpr graphStatus GRAPH_NULL_PTR = 50331538;
constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE;
extern const std::vector<int64_t> UNKNOWN_RANK;

// The size of a type of less than a byte is this offset plus its bits.
constexpr int32_t kDataTypeSizeBitOffset = 1000;
constexpr uint32_t kBitNumOfOneByte = 8;

// Both give -1 for a type that has no size.
int GetSizeByDataType(DataType dtype) noexcept;
int64_t GetSizeInBytes(int64_t elementCount, DataType dtype) noexcept;

// A format's code holds its primary format in 8 bits, then a sub-format in 16, then the code of its C0 in 4.
int32_t GetPrimaryFormat(int32_t format) noexcept;
int32_t GetSubFormat(int32_t format) noexcept;
int32_t GetC0Format(int32_t format) noexcept;
int64_t GetC0Value(int32_t format) noexcept;
bool HasSubFormat(int32_t format) noexcept;
bool HasC0Format(int32_t format) noexcept;
int32_t GetFormatFromSub(int32_t primary, int32_t sub) noexcept;
int32_t GetFormatFromC0(int32_t format, int32_t c0) noexcept;
int32_t GetFormatFromSubAndC0(int32_t primary, int32_t sub, int32_t c0) noexcept;
const char* GetFormatName(Format format) noexcept;

class AscendString {
public:
    AscendString() noexcept;
    AscendString(const char* text) noexcept;
    AscendString(const char* text, size_t length) noexcept;
    const char* GetString() const noexcept;
    size_t GetLength() const noexcept;
    size_t Find(const AscendString& part) const noexcept;
    size_t Hash() const noexcept;
    bool operator==(const AscendString& other) const noexcept;
    bool operator!=(const AscendString& other) const noexcept;
    bool operator<(const AscendString& other) const noexcept;
    bool operator>(const AscendString& other) const noexcept;

private:
    std::string text_;
};

class TypeUtils {
public:
    static std::string DataTypeToSerialString(DataType dtype) noexcept;  // as in DT_BFLOAT16
    static std::string FormatToSerialString(Format format) noexcept;     // as in FRACTAL_NZ
    static AscendString DataTypeToAscendString(DataType dtype) noexcept;
    static AscendString FormatToAscendString(Format format) noexcept;
    static DataType SerialStringToDataType(const std::string& name) noexcept;
    static Format SerialStringToFormat(const std::string& name) noexcept;
    static Format DataFormatToFormat(const std::string& name) noexcept;
    static bool GetDataTypeLength(DataType dtype, uint32_t& length) noexcept;
};

template <typename Left, typename Right, typename Result>
bool AddOverflow(Left left, Right right, Result& sum) noexcept
{
    return __builtin_add_overflow(left, right, &sum);
}

template <typename Left, typename Right, typename Result>
bool MulOverflow(Left left, Right right, Result& product) noexcept
{
    return __builtin_mul_overflow(left, right, &product);
}
}  // namespace ge

template <>
struct std::hash<ge::AscendString> {
    size_t operator()(const ge::AscendString& text) const noexcept { return text.Hash(); }
};

namespace opsim {
// One number for each axis. Python reads and writes this as 26 64-bit words, of which the first is the rank.
class Axes {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Axes() noexcept;
    Axes(const std::initializer_list<int64_t>& values) noexcept;
    size_t GetDimNum() const noexcept;
    void SetDimNum(size_t rank) noexcept;
    const int64_t& operator[](size_t axis) const noexcept;
    int64_t& operator[](size_t axis) noexcept;

protected:
    int64_t At(size_t axis) const noexcept;
    void Put(size_t axis, int64_t value) noexcept;
    void Append(int64_t value) noexcept;
    bool Equals(const Axes& other) const noexcept;

private:
    size_t rank_ = 0;
    int64_t values_[kMaxDimNum] = {};
};
}  // namespace opsim

namespace gert {
struct Shape : opsim::Axes {
    Shape() noexcept;
    Shape(const std::initializer_list<int64_t>& lengths) noexcept;
    int64_t GetDim(size_t axis) const noexcept;
    void SetDim(size_t axis, int64_t length) noexcept;
    Shape& AppendDim(int64_t length) noexcept;
    int64_t GetShapeSize() const noexcept;  // kInvalidDimValue if the product overflows
    bool IsScalar() const noexcept;
    void SetScalar() noexcept;
    bool operator==(const Shape& other) const noexcept;
    bool operator!=(const Shape& other) const noexcept;
};

struct Stride : opsim::Axes {
    static constexpr int64_t kInvalidStrideValue = kInvalidDimValue;

    Stride() noexcept;
    Stride(const std::initializer_list<int64_t>& steps) noexcept;
    int64_t GetStride(size_t axis) const noexcept;
    void SetStride(size_t axis, int64_t step) noexcept;
    Stride& AppendStride(int64_t step) noexcept;
    bool operator==(const Stride& other) const noexcept;
    bool operator!=(const Stride& other) const noexcept;
};

struct StorageShape {
    StorageShape() noexcept;
    StorageShape(const std::initializer_list<int64_t>& origin,
                 const std::initializer_list<int64_t>& storage) noexcept;
    const Shape& GetShape() const noexcept;  // the origin shape
    const Shape& GetOriginShape() const noexcept;
    const Shape& GetStorageShape() const noexcept;
    Shape& MutableShape() noexcept;
    Shape& MutableOriginShape() noexcept;
    Shape& MutableStorageShape() noexcept;
    bool operator==(const StorageShape& other) const noexcept;
    bool operator!=(const StorageShape& other) const noexcept;

private:
    Shape origin_;
    Shape storage_;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };
}  // namespace gert

namespace opsim {
// As the default of a parameter, `Place::OfCaller()` is the line of the call.
struct Place {
    const char* file = "";
    int64_t line = 0;

    static Place OfCaller(const char* file = __builtin_FILE(), int line = __builtin_LINE()) noexcept;
};

enum LogLevel { kLogDebug, kLogInfo, kLogWarning, kLogError };

struct LogSite {
    int level;
    const char* file;
    int line;
    const char* function;
    int status;  // the aclnnStatus of an error in op_api, and otherwise 0
    const char* code = "";  // as in EZ0019, if the message is one of CANN's numbered ones
};
#define OPSIM_LOG_SITE(level, status) (::opsim::LogSite{level, __FILE__, __LINE__, __FUNCTION__, status})

// Errors are always wanted, since they explain a failed status.
bool IsLogWanted(int level) noexcept;
// The line goes to Python, or to stderr in a program that has none. The format is printf's.
void Log(const LogSite& site, const char* name, const char* format, ...) noexcept;
std::string FormatText(const char* format, va_list arguments) noexcept;
std::string ShapeText(const gert::Shape& shape) noexcept;  // as in [2, 3]

struct Soc {
    const char* name;        // ascend910b
    const char* full_name;   // Ascend910B1
    const char* short_name;  // Ascend910B
    NpuArch arch;
    uint32_t cube_cores;
    uint32_t vector_cores;
    uint64_t ub_bytes;
};
const Soc& CurrentSoc() noexcept;
// This takes any of the three names, in any letter case. It returns false for one that it does not know.
bool SelectSoc(const char* name) noexcept;
}  // namespace opsim
