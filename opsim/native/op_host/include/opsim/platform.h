// The facts of a chip, as CANN's platform files give them and as Ascend C presents them.
#pragma once

#include <map>

#include "opsim/base.h"

// CANN's platform header leaks these three, and users' code relies on that.
using std::map;
using std::string;
using std::vector;

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    using Section = std::map<std::string, std::string>;

    bool Init() noexcept { return true; }
    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value) const noexcept;
    bool GetPlatformRes(const std::string& label, Section& section) const noexcept;
    void SetPlatformRes(const std::string& label, const Section& section) noexcept;
    void SetPlatformResWithLock(const std::string& label, const Section& section) noexcept;

    template <typename... Arguments>
    bool GetPlatformResWithLock(Arguments&&... arguments) const noexcept
    {
        return GetPlatformRes(arguments...);
    }

    uint32_t GetCoreNum() const noexcept { return core_count_; }
    uint32_t GetCoreNumWithLock() const noexcept { return core_count_; }
    uint32_t GetCoreNumByType(const std::string& coreType) const noexcept;
    void SetCoreNum(uint32_t count) noexcept { core_count_ = count; }
    void SetCoreNumByCoreType(const std::string& coreType) noexcept;
    void GetLocalMemSize(const LocalMemType& memory, uint64_t& size) const noexcept;
    void GetLocalMemBw(const LocalMemType& memory, uint64_t& bandwidth) const noexcept;

    // A fact that is not there is empty, or 0.
    std::string Text(const char* label, const char* key) const noexcept;
    uint64_t Number(const char* label, const char* key) const noexcept;
    void Set(const std::string& label, const std::string& key, const std::string& value) noexcept;

private:
    std::map<std::string, Section> sections_;
    uint32_t core_count_ = 0;
};

struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt = 0;
        uint32_t vector_core_cnt = 0;
        uint64_t l2_size = 0;
    } soc_info;
    struct {
        uint64_t ub_size = 0;
        uint64_t l1_size = 0;
        uint64_t l0_a_size = 0;
        uint64_t l0_b_size = 0;
        uint64_t l0_c_size = 0;
    } ai_core_spec;
};

struct OptionalInfo {
    std::string soc_version;
};

class OptionalInfos {
public:
    bool Init() noexcept { return true; }
    std::string GetSocVersion() const { return soc_version_; }
    void SetSocVersion(const std::string& name) { soc_version_ = name; }

private:
    std::string soc_version_;
};

// It answers for the current SoC, unless a test has put a platform of its own into the map and chosen it.
class PlatformInfoManager {
public:
    static PlatformInfoManager& Instance() noexcept;
    static PlatformInfoManager& GeInstance() noexcept { return Instance(); }
    uint32_t InitializePlatformInfo() noexcept { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& options) noexcept;
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos& platform, OptionalInfos& options) noexcept;
    void SetOptionalCompilationInfo(const OptionalInfo& options) { chosen_ = options.soc_version; }
    void SetOptionalCompilationInfo(const OptionalInfos&) noexcept {}

    std::map<std::string, PlatformInfo> platform_info_map_;

private:
    std::string chosen_;
};
}  // namespace fe

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
    ASCEND910,
    ASCEND910B,  // This stands for Ascend910_93 too.
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_95 = ASCEND950,
    ASCEND910_55,
    ASCEND960DT,
    ASCEND960PR,
    AS31XM1,
    ASCEND031,
    ASCEND035,
    ASCEND310,
    ASCEND610,
    ASCEND610Lite,
    ASCEND910_93,
    BS9SX1A,
    BS9SX2A,
    MC61AM21A,
    MC62,
    MC62CM12A = MC62,
    SD3403,
    KIRINX90,
    KIRIN9030,
    ASCEND350,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* platform) noexcept : platform_(platform) {}
    uint32_t GetCoreNum() const noexcept;
    uint32_t GetCoreNumAic() const noexcept;
    uint32_t GetCoreNumAiv() const noexcept;
    uint32_t GetCoreNumVector() const noexcept;
    static uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) noexcept;
    static uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) noexcept;
    uint32_t GetLibApiWorkSpaceSize() const noexcept;
    uint32_t GetResCubeGroupWorkSpaceSize() const noexcept;
    uint32_t GetResGroupBarrierWorkSpaceSize() const noexcept { return GetResCubeGroupWorkSpaceSize(); }
    void GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const noexcept;
    void GetCoreMemBw(const CoreMemType& memory, uint64_t& bandwidth) const noexcept;
    void ReserveLocalMemory(ReservedSize size) noexcept;
    uint32_t GetVecRegLen() const noexcept;
    SocVersion GetSocVersion() const noexcept;
    NpuArch GetCurNpuArch() const noexcept;

private:
    fe::PlatFormInfos* platform_;
    uint32_t reserved_bytes_ = 0;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* socName = nullptr) noexcept;
};
}  // namespace platform_ascendc

extern "C" int aclsysGetVersionNum(char* package, int32_t* version);

namespace opsim {
// The platform of the current SoC. A count of 0 stands for the SoC's own number of vector cores.
fe::PlatFormInfos* CurrentPlatform(uint32_t vectorCores = 0) noexcept;
}  // namespace opsim
