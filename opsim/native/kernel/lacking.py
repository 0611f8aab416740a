"""The parts of Ascend C that opsim does not run."""

import re

# These compile, so that a kernel still runs wherever it does not reach one. Reaching one is `unsupported`.
_LACKING_FUNCTIONS = """
    Sort Sort32 MrgSort MrgSort4 RpSort16 Concat Extract ProposalConcat ProposalExtract GetMrgSortResult TopK
    CrossCoreSetFlag CrossCoreWaitFlag IBSet IBWait InitDetermineComputeWorkspace WaitPreBlock NotifyNextBlock
    Gatherb Scatter BilinearInterpolation CastDeq CastDequant AddDeqRelu AddReluCast SubReluCast MulCast
    SetCmpMask GetCmpMask GetReduceMaxMinCount SoftMax SimpleSoftMax SoftmaxGrad SoftmaxFlash SoftmaxFlashV2
    LogSoftMax LayerNorm RmsNorm DeepNorm BatchNorm AscendQuant AscendDequant AscendAntiQuant CumSum DropOut
    SelectWithBytesMask Pad UnPad ConfusionTranspose SwiGLU GeGLU ReGlu FasterGelu FasterGeluV2 Digamma
    ReduceProd ReduceMean ReduceAny ReduceAll ReduceXorSum Mean
"""
LACKING_FUNCTIONS = _LACKING_FUNCTIONS.split()
# Their types or results are missing too, so a kernel that names one does not compile.
_LACKING_NAMES = re.compile(
    r"MrgSort\w+|GetSort\w+|SoftMax\w+|SelectWithBytesMask\w+|CumSum\w+|TopK\w+|Nd2NzParams|Nz2NdParams\w*"
    r"|SliceInfo|TensorTrait|GetSystemCycle|Atomic(Add|Max|Min|Cas|Exch)|Pattern|[A-Z]\w+Impl"
    r"|TransposeParamsExt"
    r"|(copy_(gm|ubuf)|[gs]et|vector|vconv|vcmp\w*|create)_\w+|v[a-z]+2?|dcci|dsb|(st|ld)_dev"
)
# A kernel that needs one of these is left to opsim's own kernel.
_OTHER_UNITS = {
    "the cube unit": r"(\w*(Matmul|MATMUL|matmul)|Mmad|Fixpipe|LoadData|Conv[23]D)\w*|TCubeTiling|CubeFormat",
    "register-based vector code": r"MicroAPI|Reg|RegTensor|MaskReg|__VEC_SCOPE__|__simd_\w+|VECTOR_REG_WIDTH",
    "SIMT": r"Simt|__simt_\w+|simt_api|threadIdx|LAUNCH_BOUND",
    "atvoss": r"atvoss",
    "the C API": r"c_api|asc_\w+",
}


def is_lacking(name: str) -> bool:
    """Tell whether a name that the compiler could not find is one of Ascend C's."""
    return name in LACKING_FUNCTIONS or bool(_LACKING_NAMES.fullmatch(name))


def other_unit_in(text: str) -> str | None:
    """Say what the code needs beyond the vector unit, such as `the cube unit (Matmul)`."""
    for unit, pattern in _OTHER_UNITS.items():
        if found := re.search(rf"\b(?:{pattern})\b", text):
            return f"{unit} ({found[0]})"
    return None
