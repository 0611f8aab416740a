// How a kernel's calls reach Python. Every argument is packed into 64-bit words.
#pragma once

#include <cstddef>
#include <cstdint>

// Helpers are inlined even without optimization, since a kernel may call them for every element.
#define OPSIM_INLINE inline __attribute__((always_inline))

namespace opsim_kernel {

// As a default argument, this takes the caller's file and line.
struct Site {
    const char* file;
    int line;

    OPSIM_INLINE static constexpr Site Here(const char* file = __builtin_FILE(), int line = __builtin_LINE())
    {
        return {file, line};
    }
};

// The state of the core that is running.
struct Core {
    int64_t index;
    int64_t count;
    uint8_t* ub;
    int64_t ubBytes;
    uint8_t* workspace;
    uint64_t tilingKey;
    void* pipe;
    uint8_t takenEvents[64];  // for each HardEvent, a bit for each id that AllocEventID gave out
};

extern Core* core;

// A lease tells which buffer a LocalTensor came from, and from which AllocTensor.
constexpr int64_t kNoBuffer = 0;
constexpr int64_t kPlainAddress = 1;

// Runs one form of an instruction, and returns the words of its results. It never returns if Python stops
// the kernel.
const int64_t* Call(int form, Site site, const int64_t* words, int count);

enum class Use { kRead, kWrite, kReference };

// These check and log an access to one element, and return its address. An origin is where a tensor begins.
void* TouchLocal(Site site, int64_t origin, int64_t lease, int64_t index, int dtype, int size, Use use);
void* TouchGlobal(Site site, int64_t base, int64_t origin, int64_t index, int dtype, int size, Use use);

template <typename T>
struct Identity {
    using Type = T;
};

// A parameter of this type converts its argument, and leaves the deduction of T to the tensors.
template <typename T>
using Exactly = typename Identity<T>::Type;

template <typename T>
OPSIM_INLINE int64_t BitsOf(const T& value)
{
    int64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T) < sizeof(bits) ? sizeof(T) : sizeof(bits));
    return bits;
}

template <typename T>
OPSIM_INLINE T FromBits(int64_t bits)
{
    T value;
    __builtin_memcpy(&value, &bits, sizeof(T) < sizeof(bits) ? sizeof(T) : sizeof(bits));
    return value;
}

// A field of a parameter struct. It reads as a T, and remembers the value that was too wide for one.
template <typename T>
struct Field {
    int64_t given;

    OPSIM_INLINE constexpr operator T() const { return static_cast<T>(given); }

    OPSIM_INLINE constexpr Field& operator=(int64_t value)
    {
        given = value;
        return *this;
    }

    constexpr Field& operator+=(int64_t value) { return *this = T(*this) + value; }
    constexpr Field& operator-=(int64_t value) { return *this = T(*this) - value; }
    constexpr Field& operator*=(int64_t value) { return *this = T(*this) * value; }
    constexpr Field& operator/=(int64_t value) { return *this = T(*this) / value; }
    constexpr Field& operator++() { return *this += 1; }
    constexpr Field& operator--() { return *this -= 1; }

    constexpr T operator++(int)
    {
        T before = *this;
        ++*this;
        return before;
    }

    constexpr T operator--(int)
    {
        T before = *this;
        --*this;
        return before;
    }
};

// An argument of the entry, which may take it as a pointer to any type.
struct Argument {
    uint8_t* address;

    template <typename T>
    operator T*() const
    {
        return reinterpret_cast<T*>(address);
    }
};

}  // namespace opsim_kernel

#define OPSIM_SITE ::opsim_kernel::Site site = ::opsim_kernel::Site::Here()
