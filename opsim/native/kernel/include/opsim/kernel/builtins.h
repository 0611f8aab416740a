// What the device's compiler and its scalar library give a kernel without an instruction of the vector unit.
#pragma once

#include "opsim/kernel/queues.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define block_idx (::opsim_kernel::core->index)
#define block_num (::opsim_kernel::core->count)

// A function decides, so that an assertion adds no branch to the kernel's coverage.
#define ASSERT(...) ::opsim_kernel::Assert(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__);
#define ASCENDC_ASSERT(condition, ...) ::opsim_kernel::Assert(static_cast<bool>(condition), #condition);
#define ASCENDC_DEBUG_ASSERT(condition, ...) ASCENDC_ASSERT(condition)
#define ascendc_assert(condition, ...) ASCENDC_ASSERT(condition)
#define assert(condition, ...) ASCENDC_ASSERT(condition)
#define KERNEL_LOG(...)

namespace opsim_kernel {

inline void Assert(bool holds, const char* text, OPSIM_SITE)
{
    if (!holds && core == nullptr) {
        __builtin_abort();  // This is the host's half of a program that also holds kernels.
    }
    if (!holds) {
        detail::FailAssertion(text, site);
    }
}

// Python formats each value by its own type, as the device does.
struct Printed {
    int64_t isFloat;
    int64_t bits;
};

template <typename T>
Printed ToPrinted(T value)
{
    if constexpr (std::is_floating_point<T>::value || std::is_same<T, half>::value ||
                  std::is_same<T, bfloat16_t>::value) {
        return {true, BitsOf(static_cast<double>(value))};
    } else {
        return {false, (int64_t)value};
    }
}

template <typename... Values>
int printf(const char* format, Values... values)
{
    if (core == nullptr) {
        return __builtin_printf(format, values...);
    }
    const Printed printed[] = {ToPrinted(values)..., {}};
    detail::Print(format, reinterpret_cast<int64_t>(printed), sizeof...(values));
    return 0;
}

template <typename... Values>
void PRINTF(const char* format, Values... values)
{
    opsim_kernel::printf(format, values...);
}

}  // namespace opsim_kernel

using opsim_kernel::PRINTF;
using opsim_kernel::printf;

// These are templates, so that they yield to <cmath> and to an entry of the same name.
template <typename T, typename = std::enable_if_t<std::is_floating_point<T>::value>>
T sqrt(T value)
{
    return __builtin_sqrtf(value);
}

template <typename T, typename = std::enable_if_t<std::is_integral<T>::value>, typename = void>
int64_t sqrt(const T& value, ...)
{
    return __builtin_sqrt(value < 0 ? -value : value);
}

template <typename T, typename = std::enable_if_t<std::is_arithmetic<T>::value>>
constexpr T abs(T value, ...)
{
    return value < 0 ? -value : value;
}

template <typename T, typename U>
constexpr std::common_type_t<T, U> min(T left, U right, ...)
{
    return right < left ? right : left;
}

template <typename T, typename U>
constexpr std::common_type_t<T, U> max(T left, U right, ...)
{
    return left < right ? right : left;
}

inline int64_t get_block_idx() { return opsim_kernel::core->index; }
inline int64_t get_block_num() { return opsim_kernel::core->count; }
inline int64_t get_subblockid() { return 0; }
inline int64_t get_subblockdim() { return 1; }

namespace AscendC {

using opsim_kernel::PRINTF;
using opsim_kernel::printf;

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

inline int64_t GetBlockIdx() { return opsim_kernel::core->index; }
inline int64_t GetBlockNum() { return opsim_kernel::core->count; }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
inline int64_t GetTaskRation() { return 1; }
inline int64_t GetTaskRatio() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
inline void InitSocState() {}
inline void Barrier() {}  // It only keeps the compiler from moving code.
inline void ICachePreLoad(int64_t) {}

template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T)
{}

inline uint8_t* GetSysWorkSpacePtr() { return opsim_kernel::core->workspace - RESERVED_WORKSPACE; }

// The entry's pointer is already past the part that the system reserves, so a kernel may use either.
inline uint8_t* GetUserWorkspace(uint8_t* workspace)
{
    return workspace == GetSysWorkSpacePtr() ? opsim_kernel::core->workspace : workspace;
}

inline void SetSysWorkspace(uint8_t*) {}
inline void SetSysWorkspaceForce(uint8_t*) {}
inline void SetSysWorkSpacePtr(uint8_t*) {}

template <typename T>
void OOMCheckAddrRange(T*, uint64_t)
{}

template <typename T>
constexpr float ToFloat(const T& value)
{
    return value;
}

constexpr float Cast(const bfloat16_t& value) { return value; }
constexpr bfloat16_t ToBfloat16(float value) { return value; }

template <typename T, typename Result = uint64_t>
Result GetScalarBitcodeValue(T value)
{
    return opsim_kernel::FromBits<Result>(opsim_kernel::BitsOf(value));
}

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value, OPSIM_SITE)
{
    return opsim_kernel::FromBits<To>(opsim_kernel::detail::CastScalar<From, To>(value, mode, site)[0]);
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value)
{
    return __builtin_popcountll(bit == 1 ? value : ~value);
}

inline int64_t ScalarCountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }

template <int bit>
int64_t ScalarGetSFFValue(uint64_t value)
{
    return __builtin_ffsll(bit == 1 ? value : ~value) - 1;
}

template <typename T = int64_t>
T GetAccVal(OPSIM_SITE)
{
    return opsim_kernel::FromBits<T>(opsim_kernel::detail::ReadAccumulator(site)[0]);
}

constexpr uint32_t DivCeil(uint32_t amount, uint32_t unit) { return (amount + unit - 1) / unit; }
constexpr uint32_t AlignUp(uint32_t amount, uint32_t unit) { return DivCeil(amount, unit) * unit; }
constexpr uint32_t ConstCeil(uint32_t amount, uint32_t unit) { return DivCeil(amount, unit); }
constexpr uint32_t Ceil(uint32_t amount, uint32_t unit) { return DivCeil(amount, unit); }

constexpr int32_t CeilDivision(int32_t amount, int32_t unit)
{
    return unit == 0 ? 0 : (amount + unit - 1) / unit;
}

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};

template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};

template <typename T, typename... Choices>
constexpr bool SupportType()
{
    return (std::is_same<T, Choices>::value || ...);
}

template <typename T>
using PrimT = T;

namespace Std {

using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::integral_constant;
using std::is_base_of;
using std::is_base_of_v;
using std::is_convertible;
using std::is_integral;
using std::is_integral_v;
using std::is_same;
using std::is_same_v;
using std::remove_cv_t;
using std::remove_reference_t;
using std::true_type;

template <typename T, typename U>
constexpr T min(const T left, const U right)
{
    return right < left ? right : left;
}

template <typename T, typename U>
constexpr T max(const T left, const U right)
{
    return left < right ? right : left;
}

}  // namespace Std

struct AscendCUtils {
    template <typename T, bool isSetMask = true>
    static void SetMask(uint64_t high, uint64_t low, OPSIM_SITE)
    {
        if (isSetMask) {
            SetVectorMask<T>(high, low, site);
        }
    }

    template <typename T, bool isSetMask = true>
    static void SetMask(int32_t length, OPSIM_SITE)
    {
        if (isSetMask) {
            SetVectorMask<T>(length, site);
        }
    }

    static void ResetMask(OPSIM_SITE) { AscendC::ResetMask(site); }
    static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static constexpr int32_t GetC0Count(int32_t elementBytes) { return ONE_BLK_SIZE / elementBytes; }
};

}  // namespace AscendC

using AscendC::GetSysWorkSpacePtr;

constexpr int32_t g_coreType = AscendC::AIV;
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
