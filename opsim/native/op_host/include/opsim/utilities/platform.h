// Stands in for opbase's short cuts to the platform's facts.
#pragma once

#include "opsim/log.h"
#include "opsim/op_host.h"

// A fact of the context's platform, or 0 if it has none.
#define OPSIM_PLATFORM_FACT(name, fact)                                                 \
    template <typename Context>                                                         \
    uint32_t name(const Context* context) noexcept                                      \
    {                                                                                   \
        if (context == nullptr || context->GetPlatformInfo() == nullptr) {              \
            OPSIM_HOST_ERROR(#name, "There is no context, or it has no platform.");     \
            return 0;                                                                   \
        }                                                                               \
        const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());   \
        return fact;                                                                    \
    }

// A fact of the register-based chips, which opbase gives for every chip.
#define OPSIM_FIXED_FACT(name, fact)            \
    template <typename Context>                 \
    uint32_t name(const Context*) noexcept      \
    {                                           \
        return fact;                            \
    }

namespace opsim {
inline uint64_t UbBytesOf(const platform_ascendc::PlatformAscendC& platform) noexcept
{
    uint64_t bytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}
}  // namespace opsim

namespace Ops::Base {
OPSIM_PLATFORM_FACT(GetAivCoreNum, platform.GetCoreNumAiv())
OPSIM_PLATFORM_FACT(GetAicCoreNum, platform.GetCoreNumAic())
OPSIM_PLATFORM_FACT(GetUbSize, opsim::UbBytesOf(platform))
OPSIM_PLATFORM_FACT(GetWorkspaceSize, platform.GetLibApiWorkSpaceSize())
OPSIM_FIXED_FACT(GetUbBlockSize, 32)
OPSIM_FIXED_FACT(GetVRegSize, 256)
OPSIM_FIXED_FACT(GetCacheLineSize, 256)
OPSIM_FIXED_FACT(GetSectorCacheLineSize, 128)
OPSIM_FIXED_FACT(GetNddmaDcacheSize, 8 * 1024)
OPSIM_FIXED_FACT(GetSimtMaxThreadNum, 2048)
OPSIM_FIXED_FACT(GetSimtMaxDCacheSize, 128 * 1024)
}  // namespace Ops::Base
