// How a program launches its own kernels. The simulator has the same binary loaded, and runs them there.
#pragma once

#include <cstdlib>
#include <type_traits>
#include <utility>

#include "opsim/kernel/exchange.h"

extern "C" int64_t opsim_extension(const char* name, const int64_t* words, size_t count);
extern "C" void* opsim_kernel_exchange();

namespace opsim_kernel {

// The words of a launch are read by programs/kernel_launches.py, which has the same numbers.
enum Passing { kValue, kPointer, kFunction };

inline uint64_t launchedKey = 0;

// A function lies at the same distance from this one wherever the binary is loaded.
template <typename Function>
int64_t DistanceOf(Function* function)
{
    return reinterpret_cast<int64_t>(function) - reinterpret_cast<int64_t>(&opsim_kernel_exchange);
}

template <typename T>
void Pack(const T& value, int64_t*& words)
{
    if constexpr (std::is_function<std::remove_pointer_t<T>>::value) {
        *words++ = kFunction;
        *words++ = DistanceOf(value);
    } else if constexpr (std::is_pointer<T>::value) {
        *words++ = kPointer;
        *words++ = reinterpret_cast<int64_t>(value);
    } else {
        *words++ = kValue;
        *words++ = reinterpret_cast<int64_t>(&value);
    }
    *words++ = sizeof(T);
}

template <typename T>
T Unpacked(Argument argument)
{
    if constexpr (std::is_pointer<T>::value) {
        return reinterpret_cast<T>(argument.address);
    } else {
        return *reinterpret_cast<T*>(argument.address);
    }
}

// A pointer that is passed to the kernel converts to any other, as the device's compiler allows.
template <typename T>
auto AsGiven(Argument argument)
{
    if constexpr (std::is_same<T, void*>::value) {
        return argument;
    } else {
        return Unpacked<T>(argument);
    }
}

template <typename Kernel, typename... Parameters, size_t... kIndexes>
void EnterWith(const Argument* arguments, std::index_sequence<kIndexes...>)
{
    Unpacked<Kernel>(arguments[0])(AsGiven<Parameters>(arguments[kIndexes + 1])...);
}

template <typename Kernel, typename... Parameters>
void Enter(const Argument* arguments)
{
    EnterWith<Kernel, Parameters...>(arguments, std::index_sequence_for<Parameters...>());
}

template <typename Kernel>
class Launcher {
public:
    static_assert(std::is_pointer<Kernel>::value || std::is_empty<Kernel>::value,
                  "opsim cannot launch a lambda that captures; pass what it needs as arguments");

    template <typename Second = std::nullptr_t>
    Launcher(Kernel kernel, const char* name, Site site, int64_t blocks, Second = {}, void* stream = nullptr)
        : kernel(kernel), name(name), site(site), blocks(blocks), stream(stream)
    {}

    template <typename... Parameters>
    void operator()(Parameters... given) const
    {
        static_assert(sizeof...(Parameters) <= 39, "opsim cannot launch a kernel with over 39 arguments");
        int64_t words[7 + 3 * (1 + sizeof...(Parameters))] = {
            reinterpret_cast<int64_t>(name),   reinterpret_cast<int64_t>(site.file),
            site.line,                         blocks,
            reinterpret_cast<int64_t>(stream), static_cast<int64_t>(launchedKey),
            DistanceOf(&Enter<Kernel, Parameters...>)};
        int64_t* next = words + 7;
        Pack(kernel, next);
        (Pack(given, next), ...);
        opsim_extension("launch", words, next - words);
    }

private:
    Kernel kernel;
    const char* name;
    Site site;
    int64_t blocks;
    void* stream;
};

}  // namespace opsim_kernel

extern "C" __attribute__((weak)) void opsim_kernel_entry(const opsim_kernel::Argument* arguments)
{
    reinterpret_cast<void (*)(const opsim_kernel::Argument*)>(arguments[0].address)(arguments + 1);
}
