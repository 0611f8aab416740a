"""The C declarations of every public function, and the part that each parameter plays."""

import enum
import re
from dataclasses import dataclass
from functools import cached_property

from opsim.registry import SIGNATURES
from opsim.signatures import Signature

HANDLE_TYPES = ("aclrtContext", "aclrtStream", "aclrtEvent")  # typedefs of void*
OBJECT_TYPES = (
    *("aclTensor", "aclScalar", "aclIntArray", "aclFloatArray", "aclBoolArray"),
    *("aclTensorList", "aclScalarList", "aclOpExecutor", "aclDataBuffer"),
)
# As the struct module and ctypes spell them. Any other type is an int or an enum.
_CODES = {
    "int64_t": "q",
    "uint64_t": "Q",
    "size_t": "Q",
    "uint32_t": "I",
    "int8_t": "b",
    "aclFloat16": "H",
    "bool": "?",
    "float": "f",
    "double": "d",
    **dict.fromkeys((*HANDLE_TYPES, *OBJECT_TYPES, "void", "char"), "P"),
}


class Role(enum.Enum):
    VALUE = enum.auto()
    ANY_MEMORY = enum.auto()  # of the host or the device; any other void* is a device address
    TEXT = enum.auto()
    SCALAR_DATA = enum.auto()
    ARRAY = enum.auto()
    COUNT = enum.auto()  # of the array before it
    OUT = enum.auto()
    OUT_ARRAY = enum.auto()  # which the caller must delete[]


@dataclass(frozen=True)
class CParam:
    name: str
    c_type: str
    base: str  # the type without const and stars
    role: Role

    @cached_property
    def code(self) -> str:
        return _CODES.get(self.base, "i")

    @cached_property
    def is_handle(self) -> bool:
        return self.base in HANDLE_TYPES or self.base in OBJECT_TYPES


@dataclass(frozen=True)
class Prototype:
    name: str
    returns: CParam
    params: tuple[CParam, ...]

    @cached_property
    def inputs(self) -> list[tuple[int, CParam]]:
        """The parameters that the Python form takes too, with their positions."""
        left_out = (Role.COUNT, Role.OUT, Role.OUT_ARRAY)
        return [(at, param) for at, param in enumerate(self.params) if param.role not in left_out]

    @cached_property
    def outputs(self) -> list[tuple[int, CParam]]:
        """List the parameters that it returns after the status."""
        return [
            (at, param) for at, param in enumerate(self.params) if param.role in (Role.OUT, Role.OUT_ARRAY)
        ]

    @cached_property
    def counts(self) -> dict[int, int]:
        """Where each array's length is. One without its own, such as the strides, shares the first."""
        counts = [at for at, param in enumerate(self.params) if param.role is Role.COUNT]
        return {
            at: at + 1 if at + 1 in counts else counts[0]
            for at, param in self.inputs
            if param.role is Role.ARRAY
        }

    def __str__(self) -> str:
        params = ", ".join(f"{param.c_type} {param.name}" for param in self.params)
        return f"{self.returns.c_type} {self.name}({params or 'void'})"


def parse(declaration: str) -> Prototype:
    head, _, rest = declaration.strip().partition("(")
    params: list[CParam] = []
    for text in filter(None, map(str.strip, rest.removesuffix(")").split(","))):
        params.append(_param(text, params[-1] if params else None))
    returns = _param(head, None)
    return Prototype(returns.name, returns, tuple(params))


def _param(text: str, previous: CParam | None) -> CParam:
    c_type, name = text.rsplit(" ", 1)
    base = re.sub(r"const|\*| ", "", c_type)
    depth = c_type.count("*") - (base in (*OBJECT_TYPES, "void", "char"))
    if previous and previous.role in (Role.ARRAY, Role.OUT_ARRAY) and base == "uint64_t":
        role = Role.COUNT
    elif depth:
        role = Role.OUT_ARRAY if depth == 2 else Role.ARRAY if "const" in c_type else Role.OUT
    elif base == "void":
        role = {"value": Role.SCALAR_DATA, **dict.fromkeys(("dst", "src"), Role.ANY_MEMORY)}.get(
            name, Role.VALUE
        )
    else:
        role = Role.TEXT if base == "char" else Role.VALUE
    return CParam(name, c_type, base, role)


_COPY = "void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind"
_FILL = "void* dst, size_t maxCount, int32_t value, size_t count"
RUNTIME = [
    parse(line)
    for line in f"""
    aclError aclInit(const char* configPath)
    aclError aclFinalize()
    aclError aclFinalizeReference(uint64_t* refCount)
    const char* aclGetRecentErrMsg()
    size_t aclDataTypeSize(aclDataType dataType)
    float aclFloat16ToFloat(aclFloat16 value)
    aclFloat16 aclFloatToFloat16(float value)
    aclDataBuffer* aclCreateDataBuffer(void* data, size_t size)
    aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer)
    aclError aclUpdateDataBuffer(aclDataBuffer* dataBuffer, void* data, size_t size)
    void* aclGetDataBufferAddr(const aclDataBuffer* dataBuffer)
    uint32_t aclGetDataBufferSize(const aclDataBuffer* dataBuffer)
    size_t aclGetDataBufferSizeV2(const aclDataBuffer* dataBuffer)
    const char* aclrtGetSocName()
    aclError aclrtGetRunMode(aclrtRunMode* runMode)
    aclError aclrtGetDeviceCount(uint32_t* count)
    aclError aclrtGetDevice(int32_t* deviceId)
    aclError aclrtSetDevice(int32_t deviceId)
    aclError aclrtResetDevice(int32_t deviceId)
    aclError aclrtResetDeviceForce(int32_t deviceId)
    aclError aclrtSynchronizeDevice()
    aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)
    aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)
    aclError aclrtDestroyContext(aclrtContext context)
    aclError aclrtSetCurrentContext(aclrtContext context)
    aclError aclrtGetCurrentContext(aclrtContext* context)
    aclError aclrtCreateStream(aclrtStream* stream)
    aclError aclrtDestroyStream(aclrtStream stream)
    aclError aclrtDestroyStreamForce(aclrtStream stream)
    aclError aclrtStreamAbort(aclrtStream stream)
    aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode)
    aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status)
    aclError aclrtSynchronizeStream(aclrtStream stream)
    aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout)
    aclError aclrtCreateEvent(aclrtEvent* event)
    aclError aclrtDestroyEvent(aclrtEvent event)
    aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
    aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)
    aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
    aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status)
    aclError aclrtSynchronizeEvent(aclrtEvent event)
    aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout)
    aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent)
    aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy)
    aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy)
    aclError aclrtFree(void* devPtr)
    aclError aclrtMallocHost(void** hostPtr, size_t size)
    aclError aclrtFreeHost(void* hostPtr)
    aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* freeBytes, size_t* totalBytes)
    aclError aclrtMemcpy({_COPY})
    aclError aclrtMemcpyAsync({_COPY}, aclrtStream stream)
    aclError aclrtMemset({_FILL})
    aclError aclrtMemsetAsync({_FILL}, aclrtStream stream)
    """.strip().splitlines()
]

_CONTAINERS = {
    "IntArray": "int64_t",
    "FloatArray": "float",
    "BoolArray": "bool",
    "TensorList": "aclTensor* const",
    "ScalarList": "aclScalar* const",
}
_VIEW = (
    "const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride, "
    "int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum"
)
_OBJECT_DECLARATIONS = [
    "aclnnStatus aclnnInit(const char* configPath)",
    "aclnnStatus aclnnFinalize()",
    f"aclTensor* aclCreateTensor({_VIEW}, void* tensorData)",
    f"aclnnStatus aclInitTensor(aclTensor* tensor, {_VIEW}, void* tensorDataAddr)",
    "aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr)",
    "aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr)",
    "aclScalar* aclCreateScalar(void* value, aclDataType dataType)",
    *(
        f"acl{kind}* aclCreate{kind}(const {item}* value, uint64_t size)"
        for kind, item in _CONTAINERS.items()
    ),
    *(
        f"aclnnStatus aclDestroy{kind}(const acl{kind}* object)"
        for kind in ("Tensor", "Scalar", *_CONTAINERS)
    ),
    *(f"aclnnStatus aclGet{kind}Size(const acl{kind}* object, uint64_t* size)" for kind in _CONTAINERS),
    *(
        f"aclnnStatus aclGet{what}(const aclTensor* tensor, int64_t** values, uint64_t* count)"
        for what in ("ViewShape", "StorageShape", "ViewStrides")
    ),
    "aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset)",
    "aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format)",
    "aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType)",
    "aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor)",
    "aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor)",
    *(
        f"aclnnStatus aclSet{form}TensorAddr(aclOpExecutor* executor, {target}, void* addr)"
        for side in ("Input", "Output", "")
        for form, target in (
            (side, "size_t index, aclTensor* tensor"),
            (f"Dynamic{side}", "size_t irIndex, size_t relativeIndex, aclTensorList* tensors"),
        )
    ),
]
OBJECTS = [parse(declaration) for declaration in _OBJECT_DECLARATIONS]


def phases(signature: Signature) -> tuple[Prototype, Prototype]:
    params = ", ".join(f"{param.c_type} {param.name}" for param in signature.params)
    name = f"aclnnStatus {signature.name}"
    return (
        parse(f"{name}GetWorkspaceSize({params}, uint64_t* workspaceSize, aclOpExecutor** executor)"),
        parse(
            f"{name}(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream)"
        ),
    )


def public_signatures() -> list[Signature]:
    return [signature for signature in SIGNATURES.values() if not signature.is_kernel]


def all_prototypes() -> dict[str, Prototype]:
    operators = [phase for signature in public_signatures() for phase in phases(signature)]
    return {prototype.name: prototype for prototype in (*RUNTIME, *OBJECTS, *operators)}
