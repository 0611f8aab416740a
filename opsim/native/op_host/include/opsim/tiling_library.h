// The Ascend C tiling library, which opsim lacks. Asking it for a number stops the tiling as unsupported.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "opsim/graph.h"
#include "opsim/tiling_data.h"
#include "opsim/tiling_functions.h"

namespace AscendC {
constexpr uint32_t BLOCK_CUBE = 16;
constexpr uint32_t ONE_BLK_SIZE = 32;

enum class ReducePattern { R, AR, RA, ARA, ARAR, ARARA, ARARAR, ARARARA, RAR, RARA };
enum class SortType { RADIX_SORT, MERGE_SORT };
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
    bool hasSrcIndex = false;
    bool hasDstIndex = false;
};

struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};
}  // namespace AscendC

namespace matmul_tiling {
constexpr int32_t UINT8_BYTES = 1;
constexpr int32_t INT8_BYTES = 1;
constexpr int32_t FP16_BYTES = 2;
constexpr int32_t FP32_BYTES = 4;
constexpr int32_t C0_SIZE = 16;
constexpr int32_t C0_BYTE_SIZE = 32;
constexpr int32_t BITS_PER_BYTE = 8;

enum class DataType : int32_t {
    DT_FLOAT = ge::DT_FLOAT,
    DT_FLOAT16 = ge::DT_FLOAT16,
    DT_INT8 = ge::DT_INT8,
    DT_INT16 = ge::DT_INT16,
    DT_INT32 = ge::DT_INT32,
    DT_INT64 = ge::DT_INT64,
    DT_UINT8 = ge::DT_UINT8,
    DT_UINT16 = ge::DT_UINT16,
    DT_UINT32 = ge::DT_UINT32,
    DT_UINT64 = ge::DT_UINT64,
    DT_DOUBLE = ge::DT_DOUBLE,
    DT_BOOL = ge::DT_BOOL,
    DT_BF16 = ge::DT_BF16,
    DT_UNDEFINED = ge::DT_UNDEFINED,
    DT_INT4 = ge::DT_INT4,
    DT_BFLOAT16 = 33,
    DT_HIFLOAT8 = ge::DT_HIFLOAT8,
    DT_FLOAT8_E5M2 = ge::DT_FLOAT8_E5M2,
    DT_FLOAT8_E4M3FN = ge::DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E8M0 = ge::DT_FLOAT8_E8M0,
    DT_FLOAT4_E2M1 = ge::DT_FLOAT4_E2M1,
    DT_FLOAT4_E1M2 = ge::DT_FLOAT4_E1M2,
    DT_MAX = ge::DT_MAX
};

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, TSCM, MAX };
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType { NORMAL, HF32, MXMODE };
enum class DequantType { SCALAR, TENSOR };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0;
    uint64_t l0CSize = 0;
    uint64_t ubSize = 0;
    uint64_t l0ASize = 0;
    uint64_t l0BSize = 0;
};

struct MatmulConfigParams {
    int32_t mmConfigType = 1;
    bool enableL1CacheUB = false;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    MatrixTraverse traverse = MatrixTraverse::NOSET;
    bool enVecND2NZ = false;
};

// Describing a product is harmless, so a tiling runs up to the point where it needs an answer.
#define OPSIM_MATMUL_SETTER(name)               \
    template <typename... Arguments>            \
    int32_t name(const Arguments&...) noexcept  \
    {                                           \
        return 0;                               \
    }

class MatmulApiTilingBase {
public:
    MatmulApiTilingBase() = default;
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) noexcept {}
    explicit MatmulApiTilingBase(const PlatformInfo&) noexcept {}

    OPSIM_MATMUL_SETTER(SetAType)
    OPSIM_MATMUL_SETTER(SetBType)
    OPSIM_MATMUL_SETTER(SetCType)
    OPSIM_MATMUL_SETTER(SetBiasType)
    OPSIM_MATMUL_SETTER(SetScaleAType)
    OPSIM_MATMUL_SETTER(SetScaleBType)
    OPSIM_MATMUL_SETTER(SetDequantType)
    OPSIM_MATMUL_SETTER(SetMadType)
    OPSIM_MATMUL_SETTER(SetShape)
    OPSIM_MATMUL_SETTER(SetOrgShape)
    OPSIM_MATMUL_SETTER(SetSingleShape)
    OPSIM_MATMUL_SETTER(SetSingleRange)
    OPSIM_MATMUL_SETTER(SetALayout)
    OPSIM_MATMUL_SETTER(SetBLayout)
    OPSIM_MATMUL_SETTER(SetCLayout)
    OPSIM_MATMUL_SETTER(SetBatchInfoForNormal)
    OPSIM_MATMUL_SETTER(SetBatchNum)
    OPSIM_MATMUL_SETTER(SetBias)
    OPSIM_MATMUL_SETTER(EnableBias)
    OPSIM_MATMUL_SETTER(EnableMultiCoreSplitK)
    OPSIM_MATMUL_SETTER(SetDim)
    OPSIM_MATMUL_SETTER(SetFixSplit)
    OPSIM_MATMUL_SETTER(SetAlignSplit)
    OPSIM_MATMUL_SETTER(SetSplitRange)
    OPSIM_MATMUL_SETTER(SetSplitK)
    OPSIM_MATMUL_SETTER(SetSparse)
    OPSIM_MATMUL_SETTER(SetBufferSpace)
    OPSIM_MATMUL_SETTER(SetDoubleBuffer)
    OPSIM_MATMUL_SETTER(SetTraverse)
    OPSIM_MATMUL_SETTER(SetMatmulConfigParams)
    void SetMatmulConfigParams(const MatmulConfigParams&) noexcept {}

    template <typename Tiling>
    int64_t GetTiling(Tiling&)
    {
        opsim::Unsupported("matmul_tiling's GetTiling");
    }

    OPSIM_LACKING(int32_t, GetBaseM, const)
    OPSIM_LACKING(int32_t, GetBaseN, const)
    OPSIM_LACKING(int32_t, GetBaseK, const)
    OPSIM_LACKING(int32_t, GetSingleShape, const)
    OPSIM_LACKING(int32_t, GetCoreNum, const)
};

struct MatmulApiTiling : MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

struct MultiCoreMatmulTiling : MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

struct BatchMatmulTiling : MatmulApiTilingBase {
    using MatmulApiTilingBase::MatmulApiTilingBase;
};
}  // namespace matmul_tiling
