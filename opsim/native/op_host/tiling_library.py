"""The names of the Ascend C tiling library. Code that uses them compiles, and is stopped there."""

from opsim.native.op_host.tables import generated_header

_CUBE_FIELDS = """
    usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM stepN
    isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM
    singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C
    ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD
    BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD
    CLayoutInfoB CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara
"""
_SOFTMAX_FIELDS = """
    srcM srcK srcSize outMaxM outMaxK outMaxSize splitM splitK splitSize reduceM reduceK reduceSize rangeM
    tailM tailSplitSize tailReduceSize
"""
# Users' tilings also fill these by hand, so they have their fields.
_STRUCTS = {
    "TCubeTiling": ("int32_t", _CUBE_FIELDS),
    "SoftMaxTiling": ("uint32_t", _SOFTMAX_FIELDS),
    "LogSoftMaxTiling": ("uint32_t", _SOFTMAX_FIELDS),
}
# Only the library fills these, so a placeholder does for their fields.
_OPAQUE_STRUCTS = """
    BatchNormTiling ConfusionTransposeTiling CopyTransposeTiling DeepNormTiling GroupNormTiling
    LayerNormGradBetaTiling LayerNormGradTiling LayerNormSeparateTiling LayerNormTiling PadTiling
    RmsNormTiling TopkTiling UnPadTiling
"""
# Each of these has a Get...MaxMinTmpSize and a Get...TmpBufferFactorSize.
_SIZED_FUNCTIONS = """
    Acos Acosh AscendAntiQuant AscendDequant AscendQuant Asin Asinh Atan Atanh Axpy BatchNorm BroadCast
    Broadcast Ceil Clamp ConfusionTranspose Cos Cosh CumSum DeepNorm Digamma DropOut Erf Erfc Exp Floor Fmod
    Frac GeGLU Gelu GroupNorm Hypot LayerNorm LayerNormGrad LayerNormGradBeta Lgamma Log Log10 Log2 Mean
    Normalize Pad Power ReduceAll ReduceAny ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceXorSum
    ReGlu RmsNorm Round Select SelectWithBytesMask Sigmoid Sign Silu Sin SinCos Sinh Sort Sum SwiGLU Swish Tan
    Tanh TopK TransData Transpose Trunc UnPad WelfordFinalize WelfordUpdate Xor
"""
# Each of these has a ...TilingFunc, a Get...MaxTmpSize and a Get...MinTmpSize.
_SOFTMAXES = "SoftMax SoftMaxFlash SoftMaxFlashV2 SoftMaxFlashV3 SoftMaxGrad LogSoftMax"
_OTHER_FUNCTIONS = """
    GetConcatTmpSize GetSortTmpSize GetGeluMaxTmpSize GetGeluMinTmpSize GetSoftMaxFlashV3MaxMinTmpSize
    GetBatchNormNDTilingInfo GetConfusionTransposeTilingInfo GetDeepNormTilingInfo GetGroupNormNDTilingInfo
    GetLayerNormGradBetaNDTilingInfo GetLayerNormGradNDTilingInfo GetLayerNormNDTilingInfo
    GetLayerNormNDTillingInfo GetRmsNormTilingInfo GetTransposeTilingInfo IsBasicBlockInSoftMax PadTilingFunc
    TopKTilingFunc UnPadTilingFunc
"""
_OTHER_HEADERS = """
    tiling_api.h matmul/matmul_tiling.h matmul/bmm_tiling.h matmul/matmul_tiling_base.h
    matmul/matmul_tilingdata.h activation/softmax_tiling.h broadcast/broadcast_tiling.h pad/broadcast_tiling.h
    reduce/reduce_tiling.h sort/sort_tiling_intf.h sort/topk_tiling.h
"""


def _structs() -> dict[str, tuple[str, str]]:
    return _STRUCTS | dict.fromkeys(_OPAQUE_STRUCTS.split(), ("uint64_t", "opsim_placeholder"))


def kernel_tiling_header() -> str:
    """The plain structs, which a kernel and its tiling can share."""
    lines = ["namespace AscendC::tiling {"]
    for name, (c_type, fields) in _structs().items():
        lines += [f"struct {name} {{", *(f"    {c_type} {field} = 0;" for field in fields.split()), "};"]
    return generated_header(*lines, "}", *(f"using AscendC::tiling::{name};" for name in _structs()))


def tiling_functions_header() -> str:
    """The structs as BEGIN_TILING_DATA_DEF declares them, and the functions."""
    lines = ["namespace optiling {"]
    for name, (c_type, fields) in _structs().items():
        lines.append(f"BEGIN_TILING_DATA_DEF({name})")
        lines += [f"TILING_DATA_FIELD_DEF({c_type}, {field})" for field in fields.split()]
        lines.append("END_TILING_DATA_DEF")
    functions = _OTHER_FUNCTIONS.split()
    for name in _SIZED_FUNCTIONS.split():
        functions += [f"Get{name}MaxMinTmpSize", f"Get{name}TmpBufferFactorSize"]
    for name in _SOFTMAXES.split():
        functions += [f"{name}TilingFunc", f"Get{name}MaxTmpSize", f"Get{name}MinTmpSize"]
    lacking = (f"OPSIM_LACKING(uint32_t, {name})" for name in functions)
    return generated_header(*lines, "}", "namespace AscendC {", *lacking, "}")


def header_names() -> list[str]:
    """Return the names of the library's headers for single functions."""
    folders = ("tiling", "lib", "adv_api")
    names = [f"math/{name.lower()}_tiling.h" for name in _SIZED_FUNCTIONS.split()]
    names += _OTHER_HEADERS.split()
    return [f"{folder}/{name}" for folder in folders for name in names]
