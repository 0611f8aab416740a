#include "opsim/platform.h"

#include "opsim/call.h"
#include "opsim/platform_tables.h"

namespace opsim {
namespace {
constexpr uint32_t kMebibyte = 1024 * 1024;

bool HasSeparateVectorCores(const fe::PlatFormInfos& platform)
{
    return platform.Text("SoCInfo", "core_type_list") == "CubeCore,VectorCore";
}

uint32_t CoreCount(const fe::PlatFormInfos& platform, const char* keyIfSeparate)
{
    return platform.Number("SoCInfo", HasSeparateVectorCores(platform) ? keyIfSeparate : "ai_core_cnt");
}

fe::PlatFormInfos& PlatformOfCall()
{
    const bool is_given = g_current_call != nullptr && g_current_call->platform != nullptr;
    return is_given ? *g_current_call->platform : *CurrentPlatform();
}
}  // namespace

fe::PlatFormInfos* CurrentPlatform(uint32_t vectorCores) noexcept
{
    struct Made {
        const Soc* soc;
        uint32_t vector_cores;
        fe::PlatFormInfos platform;
    };
    static std::list<Made> made;
    const Soc& soc = CurrentSoc();
    for (Made& each : made) {
        if (each.soc == &soc && each.vector_cores == vectorCores) {
            return &each.platform;
        }
    }
    made.push_back({&soc, vectorCores, {}});
    fe::PlatFormInfos& platform = made.back().platform;
    for (const PlatformFact& fact : kPlatformFacts) {
        if (strcmp(fact.soc, soc.name) == 0) {
            platform.Set(fact.label, fact.key, fact.value);
        }
    }
    if (vectorCores != 0) {
        const uint32_t ai_cores = HasSeparateVectorCores(platform) ? (vectorCores + 1) / 2 : vectorCores;
        platform.Set("SoCInfo", "vector_core_cnt", std::to_string(vectorCores));
        platform.Set("SoCInfo", "cube_core_cnt", std::to_string(ai_cores));
        platform.Set("SoCInfo", "ai_core_cnt", std::to_string(ai_cores));
    }
    // CANN counts the kind of core that the kernel's binary is for. Here every kernel is a vector kernel.
    platform.SetCoreNum(CoreCount(platform, "vector_core_cnt"));
    return &platform;
}
}  // namespace opsim

namespace fe {
bool PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key,
                                   std::string& value) const noexcept
{
    const auto section = sections_.find(label);
    if (section == sections_.end()) {
        return false;
    }
    const auto fact = section->second.find(key);
    if (fact == section->second.end()) {
        return false;
    }
    value = fact->second;
    return true;
}

bool PlatFormInfos::GetPlatformRes(const std::string& label, Section& section) const noexcept
{
    const auto found = sections_.find(label);
    if (found == sections_.end()) {
        return false;
    }
    section = found->second;
    return true;
}

void PlatFormInfos::SetPlatformRes(const std::string& label, const Section& section) noexcept
{
    sections_[label] = section;
}

void PlatFormInfos::SetPlatformResWithLock(const std::string& label, const Section& section) noexcept
{
    SetPlatformRes(label, section);
}

void PlatFormInfos::Set(const std::string& label, const std::string& key, const std::string& value) noexcept
{
    sections_[label][key] = value;
}

std::string PlatFormInfos::Text(const char* label, const char* key) const noexcept
{
    std::string value;
    GetPlatformRes(label, key, value);
    return value;
}

uint64_t PlatFormInfos::Number(const char* label, const char* key) const noexcept
{
    return strtoull(Text(label, key).c_str(), nullptr, 10);
}

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& coreType) const noexcept
{
    return Number("SoCInfo", coreType == "VectorCore" || coreType == "AIV" ? "vector_core_cnt" : "ai_core_cnt");
}

void PlatFormInfos::SetCoreNumByCoreType(const std::string& coreType) noexcept
{
    core_count_ = GetCoreNumByType(coreType);
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& memory, uint64_t& size) const noexcept
{
    const char* keys[] = {"l0_a_size", "l0_b_size", "l0_c_size", "l1_size", "l2_size", "ub_size", "memory_size"};
    const bool is_shared = memory == LocalMemType::L2 || memory == LocalMemType::HBM;
    const char* label = is_shared ? "SoCInfo" : "AICoreSpec";
    size = memory < LocalMemType::RESERVED ? Number(label, keys[static_cast<int>(memory)]) : 0;
}

void PlatFormInfos::GetLocalMemBw(const LocalMemType& memory, uint64_t& bandwidth) const noexcept
{
    const char* key = memory == LocalMemType::L2 ? "l2_rate" : memory == LocalMemType::HBM ? "ddr_rate" : "";
    bandwidth = Number("AICoreMemoryRates", key);
}

PlatformInfoManager& PlatformInfoManager::Instance() noexcept
{
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform,
                                                               OptionalInfo& options) noexcept
{
    if (platform_info_map_.count(chosen_) != 0) {
        platform = platform_info_map_[chosen_];
        options.soc_version = chosen_;
        return 0;
    }
    const PlatFormInfos& facts = opsim::PlatformOfCall();
    options.soc_version = facts.Text("version", "SoC_version");
    platform.str_info.short_soc_version = facts.Text("version", "Short_SoC_version");
    platform.soc_info.ai_core_cnt = facts.GetCoreNumByType("AICore");
    platform.soc_info.vector_core_cnt = facts.GetCoreNumByType("VectorCore");
    facts.GetLocalMemSize(LocalMemType::L2, platform.soc_info.l2_size);
    facts.GetLocalMemSize(LocalMemType::UB, platform.ai_core_spec.ub_size);
    facts.GetLocalMemSize(LocalMemType::L1, platform.ai_core_spec.l1_size);
    facts.GetLocalMemSize(LocalMemType::L0_A, platform.ai_core_spec.l0_a_size);
    facts.GetLocalMemSize(LocalMemType::L0_B, platform.ai_core_spec.l0_b_size);
    facts.GetLocalMemSize(LocalMemType::L0_C, platform.ai_core_spec.l0_c_size);
    return 0;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatFormInfos& platform,
                                                               OptionalInfos& options) noexcept
{
    platform = opsim::PlatformOfCall();
    options.SetSocVersion(platform.Text("version", "SoC_version"));
    return 0;
}
}  // namespace fe

namespace platform_ascendc {
uint32_t PlatformAscendC::GetCoreNum() const noexcept { return platform_->GetCoreNum(); }
uint32_t PlatformAscendC::GetCoreNumAic() const noexcept { return opsim::CoreCount(*platform_, "cube_core_cnt"); }

uint32_t PlatformAscendC::GetCoreNumAiv() const noexcept
{
    return opsim::CoreCount(*platform_, "vector_core_cnt");
}

uint32_t PlatformAscendC::GetCoreNumVector() const noexcept
{
    return GetSocVersion() == SocVersion::ASCEND310P ? platform_->GetCoreNumByType("VectorCore") : 0;
}

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) noexcept
{
    const uint32_t vectors_per_block = cubeCores == 0 ? 0 : vectorCores / cubeCores;
    if (vectors_per_block == 0) {
        return slices;
    }
    const uint32_t blocks = (slices + vectors_per_block - 1) / vectors_per_block;
    return vectors_per_block == 2 && blocks > cubeCores ? 0 : blocks;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) noexcept
{
    return CalcTschNumBlocks(slices, cubeCores, vectorCores);
}

uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const noexcept
{
    switch (GetCurNpuArch()) {
        case NpuArch::DAV_RESV:
            return UINT32_MAX;
        case NpuArch::DAV_2201:
        case NpuArch::DAV_3510:
            return 16 * opsim::kMebibyte;
        default:
            return 2 * opsim::kMebibyte;
    }
}

uint32_t PlatformAscendC::GetResCubeGroupWorkSpaceSize() const noexcept
{
    return GetSocVersion() == SocVersion::ASCEND910B ? opsim::kMebibyte : UINT32_MAX;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const noexcept
{
    if (memory == CoreMemType::FB || memory == CoreMemType::BT) {
        size = platform_->Number("AICoreSpec", memory == CoreMemType::FB ? "fb0_size" : "bt_size");
        return;
    }
    platform_->GetLocalMemSize(static_cast<fe::LocalMemType>(memory), size);
    // These chips keep the end of both buffers for messages between cube and vector cores.
    if (GetSocVersion() == SocVersion::ASCEND910B && (memory == CoreMemType::UB || memory == CoreMemType::L1)) {
        size -= 256;
    }
    if (memory == CoreMemType::UB) {
        size -= reserved_bytes_;
    }
}

void PlatformAscendC::GetCoreMemBw(const CoreMemType& memory, uint64_t& bandwidth) const noexcept
{
    platform_->GetLocalMemBw(static_cast<fe::LocalMemType>(memory), bandwidth);
}

void PlatformAscendC::ReserveLocalMemory(ReservedSize size) noexcept
{
    reserved_bytes_ = 8192U << static_cast<int>(size);
}

uint32_t PlatformAscendC::GetVecRegLen() const noexcept
{
    const uint32_t width = platform_->Number("AICoreSpec", "vector_reg_width");
    return width != 0 ? width : 2 * platform_->Number("AICoreSpec", "vec_calc_size");
}

SocVersion PlatformAscendC::GetSocVersion() const noexcept
{
    const std::pair<const char*, SocVersion> versions[] = {
        {"Ascend910", SocVersion::ASCEND910},     {"Ascend910B", SocVersion::ASCEND910B},
        {"Ascend910_93", SocVersion::ASCEND910B}, {"Ascend310P", SocVersion::ASCEND310P},
        {"Ascend310B", SocVersion::ASCEND310B},   {"Ascend950", SocVersion::ASCEND950},
        {"Ascend910_95", SocVersion::ASCEND950},
    };
    const std::string name = platform_->Text("version", "Short_SoC_version");
    for (const auto& [known, version] : versions) {
        if (name == known) {
            return version;
        }
    }
    return SocVersion::RESERVED_VERSION;
}

NpuArch PlatformAscendC::GetCurNpuArch() const noexcept
{
    const uint64_t number = platform_->Number("version", "NpuArch");
    return number == 0 ? NpuArch::DAV_RESV : static_cast<NpuArch>(number);
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char* socName) noexcept
{
    if (socName != nullptr && opsim::g_current_call == nullptr && !opsim::SelectSoc(socName)) {
        return nullptr;
    }
    static PlatformAscendC platform(nullptr);
    platform = PlatformAscendC(&opsim::PlatformOfCall());
    return &platform;
}
}  // namespace platform_ascendc
