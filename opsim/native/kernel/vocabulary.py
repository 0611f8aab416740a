"""Ascend C's element types, enumerations, constants and parameter structs, for both C++ and Python."""

from typing import NamedTuple

from opsim.dtypes import DType

C_TYPES = {
    DType.BOOL: "bool",
    DType.UINT8: "uint8_t",
    DType.INT8: "int8_t",
    DType.INT16: "int16_t",
    DType.UINT16: "uint16_t",
    DType.INT32: "int32_t",
    DType.UINT32: "uint32_t",
    DType.INT64: "int64_t",
    DType.UINT64: "uint64_t",
    DType.FLOAT16: "half",
    DType.BFLOAT16: "bfloat16_t",
    DType.FLOAT32: "float",
    DType.FLOAT64: "double",
    # These chips have no names for complex types, so kernels declare their own.
    DType.COMPLEX32: "opsim_kernel::Complex<half>",
    DType.COMPLEX64: "opsim_kernel::Complex<float>",
    DType.COMPLEX128: "opsim_kernel::Complex<double>",
    DType.INT4: "int4b_t",
    DType.UINT1: "uint1b_t",
    DType.HIFLOAT8: "hifloat8_t",
    DType.FLOAT8_E5M2: "fp8_e5m2_t",
    DType.FLOAT8_E4M3FN: "fp8_e4m3fn_t",
    DType.FLOAT8_E8M0: "fp8_e8m0_t",
    DType.FLOAT4_E2M1: "fp4x2_e2m1_t",
    DType.FLOAT4_E1M2: "fp4x2_e1m2_t",
}

_HARD_EVENTS = """
    MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 MTE1_V
    MTE2_M M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 MTE3_S MTE2_FIX FIX_MTE2
    FIX_S M_S FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX MAX
"""
# The members of each are numbered from 0. Python gets a member's name.
ENUMERATIONS = {
    name: tuple(members.split())
    for name, members in {
        "TPosition": "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC SPM TSCM C2PIPE2GM C2PIPE2LOCAL MAX",
        "Hardware": "GM UB L1 L0A L0B L0C BIAS FIXBUF MAX",
        "HardEvent": _HARD_EVENTS,
        "RoundMode": "CAST_NONE CAST_RINT CAST_FLOOR CAST_CEIL CAST_ROUND CAST_TRUNC CAST_ODD CAST_HYBRID",
        "CMPMODE": "LT GT EQ LE GE NE",
        "SELMODE": "VSEL_CMPMASK_SPR VSEL_TENSOR_SCALAR_MODE VSEL_TENSOR_TENSOR_MODE",
        "MaskMode": "NORMAL COUNTER",
        "ReduceOrder": "ORDER_VALUE_INDEX ORDER_INDEX_VALUE ORDER_ONLY_VALUE ORDER_ONLY_INDEX",
        "ReduceType": "SUM MAX MIN",
        "GatherMaskMode": "VERSION_V1 VERSION_V2",
        "CacheLine": "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE",
        "DcciDst": "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC",
        "CacheMode": "CACHE_MODE_DISABLE CACHE_MODE_NORMAL CACHE_MODE_LAST CACHE_MODE_PERSISTENT",
        "CacheRwMode": "NONE READ WRITE RW",
        "MemDsbT": "ALL DDR UB SEQ",
        "PaddingMode": "Normal Compact",
        "pipe_t": "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_FIX",
        "event_t": " ".join(f"EVENT_ID{number}" for number in range(8)),
    }.items()
}
# The device's compiler has these built in, so they are global and their members need no prefix.
BUILT_IN_ENUMERATIONS = ("pipe_t", "event_t")
ALIASES = {"TPosition": {"LCM": "VECCALC", "SHM": "SPM"}}

RESERVED_WORKSPACE = 16 << 20
CONSTANTS = {
    "int32_t": {
        "DEFAULT_BLK_NUM": 8,
        "DEFAULT_C0_SIZE": 32,
        "BLOCK_CUBE": 16,
        "B8_BYTE_SIZE": 1,
        "B16_BYTE_SIZE": 2,
        "B32_BYTE_SIZE": 4,
        "B64_BYTE_SIZE": 8,
        "B16_DATA_NUM_PER_BLOCK": 16,
        "B32_DATA_NUM_PER_BLOCK": 8,
        "B16_DATA_NUM_PER_REPEAT": 128,
        "B32_DATA_NUM_PER_REPEAT": 64,
        "NCHW_CONV_ADDR_LIST_SIZE": 16,
    },
    "uint8_t": {
        "DEFAULT_BLK_STRIDE": 1,
        "DEFAULT_REPEAT_STRIDE": 8,
        "HALF_DEFAULT_REPEAT_STRIDE": 4,
        "ONE_FOURTH_DEFAULT_REPEAT_STRIDE": 2,
        "ONE_BYTE_BIT_SIZE": 8,
        "MAX_REPEAT_TIMES": 255,
        "DEFAULT_DATA_COPY_NBURST": 1,
        "DEFAULT_DATA_COPY_STRIDE": 0,
    },
    "uint16_t": {"ONE_BLK_SIZE": 32, "ONE_REPEAT_BYTE_SIZE": 256},
    "uint32_t": {
        "ONE_BLK_FLOAT_NUM": 8,
        "ONE_BLK_HALF_NUM": 16,
        "ONE_REPEAT_FLOAT_SIZE": 64,
        "ONE_REPEAT_HALF_SIZE": 128,
        "BRCB_BROADCAST_NUMBER": 8,
        "TOTAL_UB_SIZE": 192 << 10,
        "TOTAL_VEC_LOCAL_SIZE": 184 << 10,
        "TMP_UB_OFFSET": 184 << 10,
        "TMP_UB_SIZE": 8 << 10,
    },
    "uint64_t": {"MASK_PLACEHOLDER": 0, "FULL_MASK": 2**64 - 1, "RESERVED_WORKSPACE": RESERVED_WORKSPACE},
}


class Member(NamedTuple):
    c_type: str
    name: str
    default: int
    alias: str = ""  # a newer name for the same field


def _members(c_type: str, **defaults: int) -> tuple[Member, ...]:
    return tuple(Member(c_type, name, default) for name, default in defaults.items())


# A struct's constructor takes every member, in this order.
STRUCTS = {
    "DataCopyParams": (
        *_members("uint16_t", blockCount=1, blockLen=0),
        Member("uint16_t", "srcStride", 0, "srcGap"),
        Member("uint16_t", "dstStride", 0, "dstGap"),
    ),
    "DataCopyExtParams": (
        *_members("uint16_t", blockCount=1),
        *_members("uint32_t", blockLen=0, srcStride=0, dstStride=0, rsv=0),
    ),
    "DataCopyPadParams": (
        Member("bool", "isPad", 0),
        *_members("uint8_t", leftPadding=0, rightPadding=0),
        Member("uint64_t", "paddingValue", 0),
    ),
    "DataCopyPadExtParams<T>": (
        Member("bool", "isPad", 0),
        *_members("uint8_t", leftPadding=0, rightPadding=0),
        Member("T", "paddingValue", 0),
    ),
    "UnaryRepeatParams": (
        *_members("uint16_t", dstBlkStride=1, srcBlkStride=1),
        *_members("uint8_t", dstRepStride=8, srcRepStride=8),
    ),
    "BinaryRepeatParams": _members(
        "uint8_t",
        dstBlkStride=1,
        src0BlkStride=1,
        src1BlkStride=1,
        dstRepStride=8,
        src0RepStride=8,
        src1RepStride=8,
    ),
    "CopyRepeatParams": _members("uint16_t", dstStride=1, srcStride=1, dstRepeatSize=8, srcRepeatSize=8),
    "BrcbRepeatParams": _members("uint16_t", dstBlkStride=1, dstRepStride=8),
    "GatherMaskParams": (
        Member("uint8_t", "src0BlockStride", 1),
        *_members("uint16_t", repeatTimes=0, src0RepeatStride=8),
        Member("uint8_t", "src1RepeatStride", 8),
    ),
    "TransDataTo5HDParams": (
        *_members("bool", dstHighHalf=0, srcHighHalf=0),
        Member("uint8_t", "repeatTimes", 1),
        *_members("uint16_t", dstRepStride=0, srcRepStride=0),
    ),
    "SumParams": _members("uint32_t", outter=1, inner=0, n=0),
}
