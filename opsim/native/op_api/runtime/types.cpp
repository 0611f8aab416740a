// Element types: the facts of Python's tables, and conversion of single numbers.
#include "opsim/op_api.h"
#include "opsim/op_api/type_tables.h"

using op::DataType;

namespace opsim {
namespace {
const TypeFacts& FactsOf(DataType dtype) noexcept
{
    return kTypeFacts[dtype >= 0 && dtype < ge::DT_MAX ? dtype : ge::DT_UNDEFINED];
}

template <typename T>
T Read(const void* element) noexcept
{
    T value;
    memcpy(&value, element, sizeof(T));
    return value;
}

template <typename T>
void Write(T value, void* element) noexcept
{
    memcpy(element, &value, sizeof(T));
}

// float16 and bfloat16 are IEEE formats of 16 bits that differ in the width of their fraction.
struct Half {
    int fraction_bits;
    int bias;

    double Decode(uint16_t bits) const noexcept
    {
        const int exponent = (bits & 0x7FFF) >> fraction_bits;
        const int fraction = bits & ((1 << fraction_bits) - 1);
        double size = ldexp(fraction, 1 - bias - fraction_bits);
        if (exponent == 2 * bias + 1) {
            size = fraction == 0 ? INFINITY : NAN;
        } else if (exponent != 0) {
            size = ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
        }
        return bits & 0x8000 ? -size : size;
    }

    uint16_t Encode(double value) const noexcept
    {
        const int sign = std::signbit(value) ? 0x8000 : 0;
        const int infinity = (2 * bias + 1) << fraction_bits;
        const double size = fabs(value);
        if (std::isnan(value)) {
            return infinity | 1 << (fraction_bits - 1);
        }
        if (size >= ldexp(1, bias + 1)) {
            return sign | infinity;
        }
        const int exponent = size < ldexp(1, 1 - bias) ? 1 - bias : ilogb(size);
        // The leading bit adds 1 to the exponent's field, and so does a fraction that rounds up to 2.
        const int significand = nearbyint(ldexp(size, fraction_bits - exponent));
        return sign | (((exponent + bias - 1) << fraction_bits) + significand);
    }
};
constexpr Half kFloat16{10, 15};
constexpr Half kBfloat16{7, 127};

// The steps are in rising order. Each has the least number that rounds to its code.
uint8_t EncodeSmall(const SmallFloat& format, double value) noexcept
{
    if (std::isnan(value)) {
        return format.nan_code;
    }
    const Step* step = format.steps;
    while (step + 1 < format.steps + format.step_count && step[1].least <= value) {
        ++step;
    }
    return step->code;
}

// An integer wraps. A float outside the target's range gives what the processor does, as it does in CANN.
template <typename T>
__attribute__((no_sanitize("float-cast-overflow"))) T ToInteger(const Number& number) noexcept
{
    if (!op::IsIntegralType(number.dtype, true)) {
        return static_cast<T>(static_cast<double>(number.real));
    }
    if (number.real < 0) {
        return static_cast<T>(static_cast<int64_t>(number.real));
    }
    return static_cast<T>(static_cast<uint64_t>(number.real));
}

bool IsOutside(double value, DataType source, const TypeFacts& target) noexcept
{
    if (!std::isfinite(value)) {
        return target.kind != Kind::kFloat && target.kind != Kind::kComplex;
    }
    // CANN compares in the precision of the source.
    if (source == ge::DT_DOUBLE || source == ge::DT_COMPLEX128) {
        return value < target.lowest || value > target.largest;
    }
    return value < static_cast<float>(target.lowest) || value > static_cast<float>(target.largest);
}
}  // namespace

#define OPSIM_INTEGERS(X)                                                                     \
    X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t) X(UINT8, uint8_t) \
    X(UINT16, uint16_t) X(UINT32, uint32_t) X(UINT64, uint64_t)

bool HoldsNumbers(DataType dtype) noexcept { return FactsOf(dtype).holds_numbers; }
double Largest(DataType dtype) noexcept { return FactsOf(dtype).largest; }

Number Load(const void* element, DataType dtype) noexcept
{
    const char* bytes = static_cast<const char*>(element);
    switch (dtype) {
#define OPSIM_LOAD(NAME, Type) case ge::DT_##NAME: return {dtype, static_cast<long double>(Read<Type>(bytes))};
        OPSIM_INTEGERS(OPSIM_LOAD)
        OPSIM_LOAD(BOOL, int8_t)
        OPSIM_LOAD(FLOAT, float)
        OPSIM_LOAD(DOUBLE, double)
        case ge::DT_FLOAT16: return {dtype, kFloat16.Decode(Read<uint16_t>(bytes))};
        case ge::DT_BF16: return {dtype, kBfloat16.Decode(Read<uint16_t>(bytes))};
        case ge::DT_COMPLEX64: return {dtype, Read<float>(bytes), Read<float>(bytes + sizeof(float))};
        case ge::DT_COMPLEX128: return {dtype, Read<double>(bytes), Read<double>(bytes + sizeof(double))};
        default: break;
    }
    const SmallFloat* small = FactsOf(dtype).small_float;
    return {dtype, small == nullptr ? 0 : small->values[Read<uint8_t>(bytes) % small->code_count]};
}

void Store(const Number& given, DataType dtype, void* element) noexcept
{
    // CANN turns a complex number into 0, and does not take its real part.
    const bool isLost = op::IsComplexType(given.dtype) && !op::IsComplexType(dtype);
    const Number number = isLost ? Number{ge::DT_DOUBLE} : given;
    // It also takes a float for false if it is smaller than the type's epsilon.
    const double leastTrue = number.dtype == ge::DT_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
    switch (dtype) {
#define OPSIM_STORE(NAME, Type) case ge::DT_##NAME: return Write(ToInteger<Type>(number), element);
        OPSIM_INTEGERS(OPSIM_STORE)
        case ge::DT_BOOL: return Write<bool>(fabsl(number.real) >= leastTrue, element);
        case ge::DT_FLOAT: return Write<float>(number.real, element);
        case ge::DT_DOUBLE: return Write<double>(number.real, element);
        case ge::DT_FLOAT16: return Write(kFloat16.Encode(number.real), element);
        case ge::DT_BF16: return Write(kBfloat16.Encode(static_cast<float>(number.real)), element);
        case ge::DT_COMPLEX64: return Write(op::complex64(number.real, number.imaginary), element);
        case ge::DT_COMPLEX128: return Write(op::complex128(number.real, number.imaginary), element);
        default: break;
    }
    if (const SmallFloat* small = FactsOf(dtype).small_float) {
        Write(EncodeSmall(*small, number.real), element);
    }
}

bool Overflows(const Number& number, DataType dtype) noexcept
{
    const TypeFacts& source = FactsOf(number.dtype);
    const TypeFacts& target = FactsOf(dtype);
    const double value = number.real;
    if (!source.holds_numbers || source.small_float != nullptr) {
        return true;
    }
    if (source.kind == Kind::kBool) {
        return false;
    }
    if (source.kind == Kind::kInt) {
        // A negative integer may wrap into an unsigned type.
        return value > target.largest || value < (target.lowest == 0 ? -target.largest : target.lowest);
    }
    const double epsilon = number.dtype == ge::DT_COMPLEX128 ? DBL_EPSILON : FLT_EPSILON;
    if (target.kind != Kind::kComplex && fabs(number.imaginary) >= epsilon) {
        return true;
    }
    return IsOutside(value, number.dtype, target) || IsOutside(number.imaginary, number.dtype, target);
}
}  // namespace opsim

namespace op {
using opsim::FactsOf;
using opsim::Kind;

bool CheckType(DataType dtype, const std::initializer_list<DataType>& allowed) noexcept
{
    for (const DataType each : allowed) {
        if (each == dtype) {
            return true;
        }
    }
    return false;
}

bool IsComplexType(DataType dtype) noexcept { return FactsOf(dtype).kind == Kind::kComplex; }
bool IsFloatingType(DataType dtype) noexcept { return FactsOf(dtype).kind == Kind::kFloat; }
bool IsIntegralType(DataType dtype) noexcept { return FactsOf(dtype).kind == Kind::kInt; }
bool IsRealNumberType(DataType dtype) noexcept { return IsFloatingType(dtype) || IsIntegralType(dtype); }

bool IsIntegralType(DataType dtype, bool countsBool) noexcept
{
    return IsIntegralType(dtype) || (countsBool && dtype == ge::DT_BOOL);
}

bool IsNumberType(DataType dtype) noexcept
{
    using namespace ge;
    return IsRealNumberType(dtype) ||
           CheckType(dtype, {DT_COMPLEX64, DT_COMPLEX128, DT_QINT8, DT_QUINT8, DT_QINT32});
}

bool IsBasicType(DataType dtype) noexcept
{
    const bool isSmallFloat = IsFloatingType(dtype) && CalcShapeBytes(1, dtype) == 1;
    return (IsNumberType(dtype) && !isSmallFloat) || dtype == ge::DT_QINT16 || dtype == ge::DT_QUINT16;
}

bool CanCast(DataType from, DataType to) noexcept
{
    return FactsOf(from).casts_to[&FactsOf(to) - opsim::kTypeFacts] == '1';
}

DataType PromoteType(DataType first, DataType second) noexcept
{
    return static_cast<DataType>(FactsOf(first).promoted_with[&FactsOf(second) - opsim::kTypeFacts]);
}

size_t TypeSize(DataType dtype) noexcept
{
    const int size = ge::GetSizeByDataType(dtype);
    return size > 0 ? size : sizeof(complex128);
}

int64_t CalcShapeBytes(int64_t count, DataType dtype, bool roundsDown) noexcept
{
    const size_t size = TypeSize(dtype);
    int64_t total = 0;
    ge::MulOverflow(count, size % kDataTypeSizeBitOffset, total);
    if (size < kDataTypeSizeBitOffset) {
        return total;
    }
    return roundsDown || total % 8 == 0 ? total >> 3 : (total >> 3) + 1;
}

DataType ToDataType(const std::string& name) noexcept { return ge::TypeUtils::SerialStringToDataType(name); }

aclDataType ToAclDataType(DataType dtype) noexcept
{
    return static_cast<aclDataType>(FactsOf(dtype).acl_code);
}

ge::AscendString ToString(DataType dtype) noexcept { return ge::TypeUtils::DataTypeToAscendString(dtype); }
ge::AscendString ToString(const std::string& text) noexcept { return text.c_str(); }

ge::AscendString ToString(const std::initializer_list<DataType>& dtypes) noexcept
{
    std::string text = "[";
    for (const DataType dtype : dtypes) {
        text += ToString(dtype).GetString();
        text += ",";
    }
    return (text += "]").c_str();
}
}  // namespace op
