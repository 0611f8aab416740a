#include "opsim/op_api/bridge.h"

namespace op {
namespace {
struct Family {
    SocVersion version;
    const char* name;
    NpuArch arch;
};
constexpr Family kFamilies[] = OPSIM_SOC_FAMILIES;

// What a unit test chose. Otherwise the simulator's SoC holds.
const Family* chosenFamily = nullptr;
NpuArch chosenArch = NpuArch::DAV_RESV;
uint32_t chosenCubeCores = 0;
int64_t systemOptions[ACL_OPT_STRONG_CONSISTENCY + 1];

const Family& FamilyOf(SocVersion version) noexcept
{
    const Family* family = kFamilies;
    while (family->version != version && family->version != SocVersion::RESERVED_VERSION) {
        ++family;
    }
    return *family;
}

const Family& CurrentFamily() noexcept
{
    if (chosenFamily == nullptr && !opsim::HasPython()) {
        SetPlatformSocVersion(SocVersion::ASCEND910B);  // The vendor's unit tests expect to start on it.
    }
    if (chosenFamily != nullptr) {
        return *chosenFamily;
    }
    const Family* family = kFamilies;
    while (strcmp(family->name, opsim::CurrentSoc().short_name) != 0) {
        ++family;
    }
    return *family;
}
}  // namespace

SocVersion PlatformInfo::GetSocVersion() const noexcept { return CurrentFamily().version; }
uint32_t PlatformInfo::GetVectorCoreNum() const noexcept { return opsim::CurrentSoc().vector_cores; }
int64_t PlatformInfo::GetBlockSize() const noexcept { return 32; }
int32_t PlatformInfo::GetDeviceId() const noexcept { return 0; }
bool PlatformInfo::Valid() const noexcept { return true; }
fe::PlatFormInfos* PlatformInfo::GetPlatformInfos() const noexcept { return opsim::CurrentPlatform(); }

NpuArch PlatformInfo::GetCurNpuArch() const noexcept
{
    return chosenArch != NpuArch::DAV_RESV ? chosenArch : CurrentFamily().arch;
}

uint32_t PlatformInfo::GetCubeCoreNum() const noexcept
{
    return chosenCubeCores != 0 ? chosenCubeCores : opsim::CurrentSoc().cube_cores;
}

const std::string& PlatformInfo::GetSocLongVersion() const noexcept
{
    thread_local std::string name;
    return name = opsim::CurrentSoc().full_name;
}

const PlatformInfo& GetCurrentPlatformInfo() noexcept
{
    static const PlatformInfo platform;
    return platform;
}

ge::AscendString ToString(SocVersion version) noexcept { return FamilyOf(version).name; }
void SetCubeCoreNum(uint32_t count) noexcept { chosenCubeCores = count; }

void SetPlatformSocVersion(SocVersion version) noexcept
{
    chosenFamily = &FamilyOf(version);
    chosenArch = NpuArch::DAV_RESV;
    opsim::SelectSoc(chosenFamily->name);
}

void SetPlatformNpuArch(NpuArch arch) noexcept
{
    for (const Family& family : kFamilies) {
        if (family.arch == arch && arch != NpuArch::DAV_RESV) {
            SetPlatformSocVersion(family.version);
            break;
        }
    }
    chosenArch = arch;
}

SocVersionManager::SocVersionManager(SocVersion version) noexcept : before_(CurrentFamily().version)
{
    SetPlatformSocVersion(version);
}

SocVersionManager::~SocVersionManager() { SetPlatformSocVersion(before_); }

NpuArchManager::NpuArchManager(NpuArch arch) noexcept : restorer_(CurrentFamily().version)
{
    SetPlatformNpuArch(arch);
}
}  // namespace op

aclError aclrtGetSysParamOpt(aclSysParamOpt option, int64_t* value)
{
    if (option > ACL_OPT_STRONG_CONSISTENCY || value == nullptr) {
        return ACL_ERROR_INVALID_PARAM;
    }
    *value = op::systemOptions[option];
    return ACL_SUCCESS;
}

aclError aclrtSetSysParamOpt(aclSysParamOpt option, int64_t value)
{
    if (option > ACL_OPT_STRONG_CONSISTENCY) {
        return ACL_ERROR_INVALID_PARAM;
    }
    op::systemOptions[option] = value;
    return ACL_SUCCESS;
}

aclError aclrtCtxGetSysParamOpt(aclSysParamOpt option, int64_t* value) { return aclrtGetSysParamOpt(option, value); }
aclError aclrtCtxSetSysParamOpt(aclSysParamOpt option, int64_t value) { return aclrtSetSysParamOpt(option, value); }

rtError_t rtCtxGetSysParamOpt(rtSysParamOpt option, int64_t* value)
{
    return aclrtGetSysParamOpt(static_cast<aclSysParamOpt>(option), value);
}

rtError_t rtGetSocSpec(const char* section, const char* key, char* value, uint32_t capacity)
{
    const std::string fact = opsim::CurrentPlatform()->Text(section, key);
    if (fact.empty() || fact.size() >= capacity) {
        return ACL_ERROR_RT_PARAM_INVALID;
    }
    strcpy(value, fact.c_str());
    return RT_ERROR_NONE;
}

// Every package is at 9.1.0, the release that these headers follow.
aclError aclsysGetVersionNum(char*, int32_t* version)
{
    *version = 90100000;
    return ACL_SUCCESS;
}
