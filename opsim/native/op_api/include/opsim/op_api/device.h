// What op_api code asks about the chip and the runtime.
#pragma once

#include "acl/acl_rt.h"
#include "opsim/op_api/constants.h"
#include "opsim/platform.h"

#define ACL_FUNC_VISIBILITY __attribute__((visibility("default")))
#define ACL_DEPRECATED_MESSAGE(message)

namespace op {
class PlatformInfo {
public:
    SocVersion GetSocVersion() const noexcept;
    const std::string& GetSocLongVersion() const noexcept;
    NpuArch GetCurNpuArch() const noexcept;
    uint32_t GetCubeCoreNum() const noexcept;
    uint32_t GetVectorCoreNum() const noexcept;
    int64_t GetBlockSize() const noexcept;
    int32_t GetDeviceId() const noexcept;
    bool Valid() const noexcept;
    fe::PlatFormInfos* GetPlatformInfos() const noexcept;
};

const PlatformInfo& GetCurrentPlatformInfo() noexcept;
ge::AscendString ToString(SocVersion version) noexcept;

// Unit tests choose the chip with these, and may name one that is not simulated.
void SetPlatformSocVersion(SocVersion version) noexcept;
void SetPlatformNpuArch(NpuArch arch) noexcept;
void SetCubeCoreNum(uint32_t count) noexcept;

class SocVersionManager {
public:
    explicit SocVersionManager(SocVersion version) noexcept;
    ~SocVersionManager();

private:
    SocVersion before_;
};

class NpuArchManager {
public:
    explicit NpuArchManager(NpuArch arch) noexcept;

private:
    SocVersionManager restorer_;
};
}  // namespace op

enum aclSysParamOpt { ACL_OPT_DETERMINISTIC, ACL_OPT_ENABLE_DEBUG_KERNEL, ACL_OPT_STRONG_CONSISTENCY };
enum rtSysParamOpt { SYS_OPT_DETERMINISTIC, SYS_OPT_ENABLE_DEBUG_KERNEL, SYS_OPT_STRONG_CONSISTENCY };
using rtError_t = int32_t;
constexpr rtError_t RT_ERROR_NONE = 0;
constexpr aclError ACL_RT_SUCCESS = 0;

extern "C" {
aclError aclrtGetSysParamOpt(aclSysParamOpt option, int64_t* value);
aclError aclrtSetSysParamOpt(aclSysParamOpt option, int64_t value);
aclError aclrtCtxGetSysParamOpt(aclSysParamOpt option, int64_t* value);
aclError aclrtCtxSetSysParamOpt(aclSysParamOpt option, int64_t value);
rtError_t rtCtxGetSysParamOpt(rtSysParamOpt option, int64_t* value);
rtError_t rtGetSocSpec(const char* section, const char* key, char* value, uint32_t capacity);
}
