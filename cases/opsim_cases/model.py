"""A case: one call of one entry point, and what is expected of it."""

import hashlib
import math
from typing import Any, Literal

import msgspec

from opsim.dtypes import DType, Number
from opsim.formats import Format
from opsim.shapes import Shape, contiguous_strides, span

CASE_FORMAT = 1
Range = tuple[float, float]


class TensorSpec(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A view, and at most one way to fill it. With none, the operator's record supplies a range."""

    dtype: DType
    shape: Shape
    strides: Shape | None = None
    offset: int = 0
    storage_shape: Shape | None = None
    format: Format = Format.ND
    values: tuple[Number, ...] | None = None  # every element in row-major order, or one for all
    range: tuple[float, float] | None = None  # uniform, both ends included
    step: float | None = None  # draw only multiples of this from `range`
    normal: tuple[float, float] | None = None  # mean and standard deviation
    magnitude: tuple[float, float] | None = None  # log-uniform between these sizes, of either sign
    bits: Literal["random", "all"] | None = None  # any bit pattern, or each in turn
    pattern: tuple[int, int] | None = None  # for "all": the first bit pattern, and the step to the next
    data: bytes | None = None  # every element, from a file
    extras: tuple[Number, ...] = ()  # values that must appear among the drawn ones

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def view_strides(self) -> Shape:
        return contiguous_strides(self.shape) if self.strides is None else self.strides

    @property
    def is_whole_storage(self) -> bool:
        return self.strides is None and not self.offset and self.storage_shape is None

    @property
    def storage(self) -> Shape:
        if self.storage_shape is not None:
            return self.storage_shape
        if self.strides is None and not self.offset:
            return self.shape
        return (span(self.shape, self.view_strides, self.offset)[1],)

    def but(self, **changes: Any) -> "TensorSpec":
        return msgspec.structs.replace(self, **changes)


class ScalarSpec(msgspec.Struct, frozen=True, gc=False):
    dtype: DType
    value: Any  # a Python number, already rounded to `dtype`


# None is a null pointer; a tuple is a tensor list or an integer array.
Argument = Any
Outputs = tuple[Argument, ...]


class Expectation(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    status: int = 0  # of the first phase
    launch_status: int = 0  # of the second
    signed_zero: bool = False  # -0 and +0 must not be confused
    is_overlooked: bool = False  # the documents demand this refusal, but CANN's own code does not make it


class Close(msgspec.Struct, frozen=True, gc=False):
    """A tolerance that a TTK file states for one output. None stands for TTK's default."""

    atol: float
    rtol: float | None
    share: float | None  # of the elements that may fail


NullPointer = Literal["workspaceSize", "executor", "launch.workspace", "launch.executor", "launch.stream"]


class Case(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    api: str
    args: dict[str, Argument]  # by parameter name; outputs may be left out
    soc: str | None = None
    expect: Expectation = Expectation()
    null: NullPointer | None = None  # one of the two phases' own parameters, passed as null
    disabled: str | None = None
    unsupported: str | None = None  # why a row of a vendor's file cannot run here
    broken: str | None = None  # why a row of a vendor's file cannot be read
    meta: Any = None
    seed: int | None = None  # in place of the run's
    socs: tuple[str, ...] | None = None  # the only ones that it is meant for
    may_be_invalid: bool = False  # it is from a format that cannot say that a refusal is expected
    is_for_kernel: bool = False  # its row names a kernel, which may take more than this entry point does
    tolerance: tuple[Close, ...] = ()  # by output; the last stands for the rest
    golden: dict[str, TensorSpec] | None = None  # by output name

    @property
    def compares_values(self) -> bool:
        return not (self.expect.status or self.expect.launch_status)

    def but(self, **changes: Any) -> "Case":
        return msgspec.structs.replace(self, **changes)

    def fingerprint(self) -> str:
        """Changes when the call or what is expected of it does."""
        content = _ENCODER.encode((self.api, sorted(self.args.items()), self.soc, self.expect, self.null))
        if self.tolerance or self.golden or self.seed:
            content += _ENCODER.encode((self.tolerance, self.golden, self.seed))
        return hashlib.blake2b(content, digest_size=4).hexdigest()


def _encode_complex(value: complex) -> tuple[float, float]:
    return value.real, value.imag


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode_complex)


def tensors_in(*arguments: Argument) -> list[TensorSpec]:
    tensors = []
    for argument in arguments:
        if type(argument) is TensorSpec:
            tensors.append(argument)
        elif type(argument) is tuple:
            tensors += [item for item in argument if type(item) is TensorSpec]
    return tensors


def first_tensor(*arguments: Argument) -> TensorSpec | None:
    for argument in arguments:
        if type(argument) is TensorSpec:
            return argument
        if type(argument) is tuple and (tensor := first_tensor(*argument)):
            return tensor
    return None
