"""An operator's record: its contract, its numerics and its suite, all known from the arguments alone."""

import abc
import functools
import importlib
import itertools
import math
import pkgutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import msgspec

from opsim.dtypes import BFLOAT16, Array, DType
from opsim.shapes import Shape
from opsim.signatures import SIGNATURES, Signature
from opsim.socs import SOCS, Soc
from opsim_cases.model import Argument, Case, Outputs, TensorSpec, tensors_in
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Arithmetic, Reference, Step

Index = tuple[slice, ...]
Range = tuple[float, float]
PIECE_ELEMENTS = 1 << 14  # a piece's float64 temporaries stay in the cache


class Call(msgspec.Struct, frozen=True, gc=False):
    """A case on a SoC. An in-place operand is both an input and an output."""

    signature: Signature
    soc: Soc
    inputs: tuple[Argument, ...]
    outputs: Outputs

    @property
    def out(self) -> TensorSpec:
        tensor: TensorSpec = self.outputs[0]
        return tensor

    @property
    def size(self) -> int:
        """Of its largest tensor."""
        return max((tensor.size for tensor in tensors_in(*self.inputs, *self.outputs)), default=0)

    @property
    def presence(self) -> str:
        """For each argument, 1 if it is given and 0 if it is null."""
        return "".join(str(int(each is not None)) for each in self.inputs + self.outputs)

    @property
    def given_outputs(self) -> list[int]:
        """The positions of the outputs that are not null."""
        return [number for number, out in enumerate(self.outputs) if out is not None]

    @property
    def output_names(self) -> list[str]:
        """Of each output tensor that is not null."""
        names: list[str] = []
        for param, given in zip(self.signature.outputs, self.outputs):
            is_list = type(given) is tuple
            names += (
                [f"{param.name}[{at}]" for at in range(len(given))] if is_list else [param.name] * bool(given)
            )
        return names

    @property
    def args(self) -> dict[str, Argument]:
        given = self.inputs + self.outputs
        return {name: given[position] for name, position in self.signature.positions.items()}

    def with_outputs(self, outputs: Iterable[Argument]) -> "Call":
        return Call(self.signature, self.soc, self.inputs, tuple(outputs))


class Numerics(msgspec.Struct, frozen=True, gc=False):
    probe_class: str  # calls of one class and the same tensor dtypes take the same kernels
    compute: DType  # the operands meet in this
    result: DType  # the last kernel stores this, before any cast to the output
    narrow: Mapping[Step, Precision | DType] = MappingProxyType(
        {}
    )  # roundings that the call may make on the way
    quantum: float = 0.0  # a power of two that divides every term of a sum


class Piece(msgspec.Struct, frozen=True, gc=False):
    """A part of one output tensor, and the operands that decide it."""

    output: int
    part: Index
    operands: Sequence[Any]  # pieces in a row that share this very list are evaluated once
    result: int = 0  # which of the oracle's answers, if it gives several


class ContractViolation(Exception):
    """The call is wrong, and every implementation must refuse it."""


class Unsupported(ContractViolation):
    """The call is outside what the operator offers on this SoC, though CANN may accept it by oversight."""


class UnsupportedDtype(Unsupported):
    """An argument has a dtype that the operator does not take."""


class Record(abc.ABC):
    suite: str
    apis: tuple[str, ...]
    socs: Collection[Soc] = tuple(SOCS.values())
    refuses_other_socs = False  # CANN's code enforces `socs`; most product tables are only documents
    takes_any_rank = False
    is_elementwise = False  # an output element depends on one element of each input
    may_flush = True  # it may take a logarithm, a root or a quotient, in which some chips flush subnormals
    is_deterministic = False  # the documents promise the same bits on every run
    limited_inputs: Collection[str] = ()  # tensors that may hold only some values, such as indexes
    shape_arrays: Collection[str] = ()  # integer arrays that hold lengths of the tensors

    @abc.abstractmethod
    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        """The dtypes that the first tensor may have, as far as the operator is concerned."""

    @abc.abstractmethod
    def infer_outputs(self, call: Call) -> Outputs:
        """Natural outputs for `call.inputs`. May raise ContractViolation."""

    @abc.abstractmethod
    def check(self, call: Call) -> None:
        """Raise ContractViolation if the call breaks one of the operator's own rules."""

    @abc.abstractmethod
    def numerics(self, call: Call) -> Numerics: ...

    @abc.abstractmethod
    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference | list[Reference]:
        """The oracle's answer for one piece, or one for each output."""

    @abc.abstractmethod
    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        """Benign inputs of the call's dtypes, with about `side` squared results, in every probe class."""

    @abc.abstractmethod
    def cases(self, soc: Soc) -> list[Case]: ...

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        yield Piece(0, (), operands)

    def operands_at(self, operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
        """The few input values behind one output element, for a failure's message."""
        return ()

    def default_range(self, position: int, dtype: DType) -> Range:
        return (-100, 100) if dtype.is_integral else (-5, 5)

    def range_for(self, call: Call, position: int, dtype: DType) -> Range:
        """For an operator whose valid values depend on the call."""
        return self.default_range(position, dtype)

    def supported_socs(self, api: str) -> Collection[Soc]:
        return self.socs

    def dtypes(self, api: str, soc: Soc) -> list[DType]:
        if soc not in self.supported_socs(api):
            return []
        return [dtype for dtype in self.main_dtypes(api, soc) if dtype is not BFLOAT16 or soc.has_bfloat16]


_RECORDS: dict[str, Record] = {}


def register(record: Record) -> None:
    for api in record.apis:
        _RECORDS[SIGNATURES[api].name] = record


@functools.cache
def records() -> Mapping[str, Record]:
    """Every record, by entry point."""
    package = importlib.import_module("opsim_cases.operators")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _RECORDS


def suites() -> dict[str, list[Record]]:
    by_name: dict[str, list[Record]] = {}
    for record in dict.fromkeys(records().values()):
        by_name.setdefault(record.suite, []).append(record)
    return dict(sorted(by_name.items()))


def cut_into_pieces(shape: Shape, whole_axes: Collection[int] = ()) -> Iterator[Index]:
    """Cover `shape` with boxes of about PIECE_ELEMENTS, never cutting `whole_axes`."""
    room = max(1, PIECE_ELEMENTS // math.prod(shape[axis] for axis in whole_axes))
    cuts: list[list[slice]] = []
    for axis, length in reversed(list(enumerate(shape))):
        step = length if axis in whole_axes else min(length, room)
        room //= 1 if axis in whole_axes else step
        cuts.insert(0, [slice(start, start + step) for start in range(0, length, step)])
    return itertools.product(*cuts)


def element_at(operand: Array, index: Shape) -> Any:
    """The element that broadcasting brings to `index`."""
    tail = index[len(index) - operand.ndim :]
    return operand[tuple(at if length > 1 else 0 for at, length in zip(tail, operand.shape))]
