"""The numbers that the graph engine (namespace `ge`) gives to element types and formats."""

from opsim.dtypes import DType
from opsim.formats import Format

# They are acl's codes, but for the undefined ones.
DTYPE_CODES = {dtype: dtype.code for dtype in DType} | {DType.UNDEFINED: 28}
FORMAT_CODES = {layout: layout.code for layout in Format} | {Format.UNDEFINED: 40}
DTYPE_BY_CODE = {code: dtype for dtype, code in DTYPE_CODES.items()}
FORMAT_BY_CODE = {code: layout for layout, code in FORMAT_CODES.items()}

# The code and bits of each type that no aclnn call can carry. A type of 0 bits has no size.
GRAPH_ONLY_DTYPES = {
    "DUAL_SUB_INT8": (14, 8),
    "DUAL_SUB_UINT8": (15, 8),
    "QINT8": (18, 8),
    "QINT16": (19, 16),
    "QINT32": (20, 32),
    "QUINT8": (21, 8),
    "QUINT16": (22, 16),
    "RESOURCE": (23, 64),
    "STRING_REF": (24, 0),
    "DUAL": (25, 40),
    "VARIANT": (26, 64),
    "INT2": (31, 2),
    "UINT2": (32, 2),
    "HIFLOAT4": (42, 4),
    "HIFLOAT4_SCALE": (43, 0),
}
OPAQUE_BITS = {
    DType.STRING: 0,
    DType.UNDEFINED: 0,
    DType.UINT1: 1,
    DType.FLOAT6_E3M2: 6,
    DType.FLOAT6_E2M3: 6,
}

GRAPH_ONLY_FORMATS = {
    "NC1C0HWPAD": 5,
    "NHWC1C0": 6,
    "FSR_NCHW": 7,
    "FRACTAL_DECONV": 8,
    "C1HWNC0": 9,
    "FRACTAL_DECONV_TRANSPOSE": 10,
    "FRACTAL_DECONV_SP_STRIDE_TRANS": 11,
    "FRACTAL_Z_C04": 13,
    "CHWN": 14,
    "FRACTAL_DECONV_SP_STRIDE8_TRANS": 15,
    "NC1KHKWHWC0": 17,
    "BN_WEIGHT": 18,
    "FILTER_HWCK": 19,
    "HASHTABLE_LOOKUP_LOOKUPS": 20,
    "HASHTABLE_LOOKUP_KEYS": 21,
    "HASHTABLE_LOOKUP_VALUE": 22,
    "HASHTABLE_LOOKUP_OUTPUT": 23,
    "HASHTABLE_LOOKUP_HITS": 24,
    "C1HWNCoC0": 25,
    "MD": 26,
    "FRACTAL_ZZ": 28,
    "DHWCN": 31,
    "CN": 34,
    "DHWNC": 36,
    "FRACTAL_Z_3D_TRANSPOSE": 37,
    "FRACTAL_ZN_LSTM": 38,
    "FRACTAL_Z_G": 39,
    "RESERVED": 40,
    "ALL": 41,
    "NULL": 42,
    "ND_RNN_BIAS": 43,
    "FRACTAL_ZN_RNN": 44,
    "NYUV": 45,
    "NYUV_A": 46,
    "FRACTAL_Z_WINO": 48,
    "C1HWC0": 49,
}

# Users' code also names the architectures of chips that are not simulated.
OTHER_ARCHS = (1002, 1003, 1004, 2003, 2004, 2102, 2103, 2104, 3003, 3004, 3102, 3103, 3113, 3505, 5102, 9201)
