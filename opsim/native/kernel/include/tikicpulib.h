// The interface of the vendor's CPU debugger, for programs that test a kernel without the runtime.
#pragma once

#include <unistd.h>

#include <cstring>

#include "kernel_operator.h"
#include "opsim/kernel/launching.h"

#define ICPU_SET_TILING_KEY(key) (::opsim_kernel::launchedKey = (key))
#define ICPU_RUN_KF(kernel, blocks, ...) \
    ::opsim_kernel::Launcher(kernel, #kernel, ::opsim_kernel::Site::Here(), blocks)(__VA_ARGS__)

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace AscendC {

using ::KernelMode;

inline void SetKernelMode(KernelMode) {}

inline void* GmAlloc(size_t size)
{
    void* memory = std::calloc(size + 1, 1);
    const int64_t words[] = {reinterpret_cast<int64_t>(memory), static_cast<int64_t>(size)};
    opsim_extension("GmAlloc", words, 2);
    return memory;
}

inline void GmFree(void* memory)
{
    const int64_t words[] = {reinterpret_cast<int64_t>(memory)};
    opsim_extension("GmFree", words, 1);
    std::free(memory);
}

}  // namespace AscendC
