// Stands in for opbase's small helpers for tilings.
#pragma once

#include "opsim/op_host.h"

namespace opsim {
inline bool IsRegisterBased(fe::PlatFormInfos* platform) noexcept
{
    const NpuArch arch = platform_ascendc::PlatformAscendC(platform).GetCurNpuArch();
    return arch == NpuArch::DAV_3510 || arch == NpuArch::DAV_5102;
}
}  // namespace opsim

namespace Ops::Base {
inline bool IsRegbaseSocVersion(const gert::TilingContext* context) noexcept
{
    return opsim::IsRegisterBased(context->GetPlatformInfo());
}

inline bool IsRegbaseSocVersion(const gert::TilingParseContext* context) noexcept
{
    return opsim::IsRegisterBased(context->GetPlatformInfo());
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) noexcept
{
    static const gert::Shape one_element{1};
    return shape.IsScalar() ? one_element : shape;
}
}  // namespace Ops::Base
