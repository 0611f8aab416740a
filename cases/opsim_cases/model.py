"""A case: one call of one entry point, and what is expected of it."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal, get_args

import msgspec

from opsim.contracts import operands
from opsim.contracts.operands import Argument as Argument
from opsim.contracts.operands import ScalarSpec as ScalarSpec
from opsim.contracts.operands import TensorType
from opsim.dtypes import Number

CASE_FORMAT = 1
Range = tuple[float, float]
Place = Literal[
    "last", "first-half", "middle", "first", "all-but-last", "last-half", "anywhere", "all", "nowhere"
]


class Placed(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A value that is written over the drawn ones. The rows take the places in turn."""

    value: Number
    places: tuple[Place, ...] = get_args(Place)
    axes: tuple[int, ...] = (-1,)  # A row runs along those that the tensor has, or else along its last.

    def row_axes(self, rank: int) -> list[int]:
        return sorted({axis % rank for axis in self.axes if -rank <= axis < rank}) or list(range(rank))[-1:]


class TensorSpec(TensorType, frozen=True, omit_defaults=True, gc=False):
    """A view, and at most one way to fill it. With none, the operator supplies a range."""

    values: tuple[Number, ...] | None = None  # every element in row-major order, or one for all
    range: tuple[float, float] | None = None  # uniform, both ends included
    step: float | None = None  # draw only multiples of this from `range`
    normal: tuple[float, float] | None = None  # mean and standard deviation
    magnitude: tuple[float, float] | None = None  # log-uniform between these sizes, of either sign
    bits: Literal["random", "all"] | None = None  # any bit pattern, or each in turn
    pattern: tuple[int, int] | None = None  # for "all": the first bit pattern, and the step to the next
    data: bytes | None = None  # every element, from a file
    extras: tuple[Number, ...] = ()  # values that must appear among the drawn ones
    placed: Placed | None = None


class Expectation(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    status: int = 0  # of the first phase
    launch_status: int = 0  # of the second
    signed_zero: bool = False  # -0 and +0 must not be confused
    # CANN's own code is not known to answer so, and may crash, so the call is not sent to a real library.
    is_simulator_only: bool = msgspec.field(default=False, name="is_overlooked")
    # Nothing is allocated or launched, and the host code may refuse the call. It only must not break.
    is_first_phase_only: bool = False
    # The OpDef offers these dtypes, so the code may not refuse the call, though no rule is declared for it.
    is_promised: bool = False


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
    choices: dict[str, Any] | None = None  # those of the operator's sample generator, if that made the case
    got: dict[str, TensorSpec] | None = None  # outputs to judge in place of a back end's, by name
    cores: int | None = None  # the vector cores of the chip, if not the SoC's usual number

    @property
    def compares_values(self) -> bool:
        return not (self.expect.status or self.expect.launch_status or self.expect.is_first_phase_only)

    @property
    def id_of_inputs(self) -> str:
        """Give what the values are drawn from, which is the same on every core count."""
        return self.id.removesuffix(f"@{self.cores}cores") if self.cores else self.id

    def on_cores(self, cores: int) -> "Case":
        return self.but(id=f"{self.id_of_inputs}@{cores}cores", cores=cores)

    def but(self, **changes: Any) -> "Case":
        return msgspec.structs.replace(self, **changes)

    def fingerprint(self) -> str:
        """Changes when the call or what is expected of it does."""
        content = _encode((self.api, sorted(self.args.items()), self.soc, self.expect, self.null))
        if self.tolerance or self.golden or self.seed:
            content += _encode((self.tolerance, self.golden, self.seed))
        if self.got:
            content += _encode(self.got)
        if self.cores:
            content += _encode(self.cores)
        return hashlib.blake2b(content, digest_size=4).hexdigest()


def _encode_complex(value: complex) -> tuple[float, float]:
    return value.real, value.imag


def _encode(value: Any) -> bytes:
    """Go through dicts, since a struct's own encoding changes with the number of its unused fields."""
    return msgspec.msgpack.encode(
        msgspec.to_builtins(value, builtin_types=(bytes,), enc_hook=_encode_complex)
    )


# In a case, every tensor is a TensorSpec.
tensors_in: Callable[..., list[TensorSpec]] = operands.tensors_in
first_tensor: Callable[..., TensorSpec | None] = operands.first_tensor
