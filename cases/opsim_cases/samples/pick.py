"""The choices that a sample generator makes. A suite crosses them, and fuzzing draws them."""

import enum
import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

from opsim.dtypes import DType, Number
from opsim.formats import MAX_RANK
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.socs import Soc
from opsim_cases.arguments import scalar_for
from opsim_cases.model import ScalarSpec, TensorSpec
from opsim_cases.op import Input, Op
from opsim_cases.samples.layouts import LAYOUTS, Layout, dense
from opsim_cases.values import Fills

T = TypeVar("T")
_LENGTHS = {str(each): each for each in (1, 0, 2, 16, 257, 4099, 70_001)}
_LEADING_LENGTHS, _LAST_LENGTH = (2, 3, 4, 2, 3, 2, 2), 5  # at a rank that is not the usual one
_EVERY_AXIS_UP_TO = 4  # Up to this rank, each length is a choice, and so is each set of axes.
_FRUGAL_LENGTH = 3


class Kind(enum.Enum):
    """What a choice decides, and so with which others a suite crosses it."""

    DTYPE = enum.auto()
    FORM = enum.auto()  # a rank, an axis or a way to broadcast
    LENGTH = enum.auto()
    VALUES = enum.auto()
    LAYOUT = enum.auto()
    ATTRIBUTE = enum.auto()


class Exactly(NamedTuple):
    """A choice that is none of the listed options."""

    value: Any
    label: str = ""  # for the case's id, if the value does not show there


# By the name of a choice: the label of an option, or a value of its own.
Choices = Mapping[str, str | Exactly]


class Pick:
    """Each choice has a name and some options, of which the first is taken unless another is wanted."""

    def __init__(
        self, op: Op, signature: Signature, soc: Soc, wanted: Choices | None = None, is_frugal: bool = False
    ) -> None:
        self.op, self.signature, self.soc = op, signature, soc
        self.options: dict[str, list[str]] = {}  # the labels of each choice that was offered
        self.unusual: dict[str, str | Exactly] = {}  # the choices that did not take their first option
        self.lengths: dict[str, int] = {}
        self.kinds: dict[str, Kind] = {}
        self.row_axes: Shape = ()  # those along which the operator works, counted from the end
        self.unseen: list[str] = []  # words for what was chosen but does not show in a case's id
        self._wanted = wanted or {}
        self._is_frugal = is_frugal  # Keep the other lengths short, to make room for a long one.

    @overload
    def one(self, name: str, options: Mapping[str, T]) -> T: ...

    @overload
    def one(self, name: str, options: Sequence[T]) -> T: ...

    def one(self, name: str, options: Mapping[str, T] | Sequence[T]) -> T:
        """Choose among values, or among labelled values."""
        labelled = options if isinstance(options, Mapping) else {_label(each): each for each in options}
        labels = self.options[name] = list(labelled)
        choice = self._choose(name, labels)
        if choice != labels[0]:
            self.unusual[name] = choice
        value: T = choice.value if isinstance(choice, Exactly) else labelled[choice]
        self.kinds[name] = Kind.DTYPE if isinstance(value, DType) else Kind.ATTRIBUTE
        return value

    def flag(self, name: str, usual: bool = False) -> bool:
        return self.one(name, (usual, not usual))

    def optional(self, name: str, argument: T) -> T | None:
        return self.one(f"presence of {name}", {"given": argument, "null": None})

    @cached_property
    def dtype(self) -> DType:
        """Choose the dtype of the operator's first tensor."""
        return self.one("dtype", self.signature.dtypes(self.soc))

    def dtype_of(self, name: str) -> DType:
        """Choose among the dtypes that the table lists for a parameter, with the first tensor's as usual."""
        listed = self.signature.dtypes(self.soc, name)
        return self.one(f"dtype of {name}", sorted(listed, key=lambda dtype: dtype is not self.dtype))

    def length(self, name: str, usual: int, least: int = 0, most: int = 1 << 62) -> int:
        usual = max(least, min(usual, _FRUGAL_LENGTH)) if self._is_frugal else usual
        options = {"usual": usual} | {
            label: each for label, each in _LENGTHS.items() if least <= each <= most
        }
        self.lengths[name] = max(least, min(self._of_kind(Kind.LENGTH, name, options), most))
        return self.lengths[name]

    def shape(
        self,
        usual: Shape = (5, 37),
        ranks: Iterable[int] = range(MAX_RANK + 1),
        least: int = 0,
        name: str = "",
    ) -> Shape:
        """Choose a rank, and then each length. `name` tells one shape of a call from another."""
        rank = self._of_kind(Kind.FORM, f"{name} rank".strip(), [len(usual), *ranks])
        lengths = usual if rank == len(usual) else (*_LEADING_LENGTHS[: rank - 1], _LAST_LENGTH)[:rank]
        # Named from the end, a length is the same choice at every rank.
        return tuple(
            self.length(f"{name} length {axis - rank}".strip(), each, least)
            if axis in (0, rank - 1) or rank <= _EVERY_AXIS_UP_TO
            else each
            for axis, each in enumerate(lengths)
        )

    def broadcast(self, name: str, shape: Shape) -> Shape:
        """Choose a shape that broadcasts to the given one."""
        options = {
            "whole": shape,
            "rank 0": (),
            "last axis": shape[-1:],
            "unit last axis": (*shape[:-1], 1)[: len(shape)],
            "unit even axes": tuple(length if axis % 2 else 1 for axis, length in enumerate(shape)),
        }
        return self._of_kind(Kind.FORM, f"shape of {name}", options)

    def axis(self, shape: Shape, usual: int = -1) -> int:
        """Choose any axis, counted from either end. A rank-0 tensor has one."""
        rank = max(len(shape), 1)
        options = [usual if -rank <= usual < rank else -1, *range(-rank, rank)]
        axis = self._of_kind(Kind.FORM, f"axis of {len(shape)}", options)
        self.along(shape, [axis])
        return axis

    def axes(self, shape: Shape, usual: Shape = (-1,)) -> Shape:
        """Choose each single axis, none, all, and sets of them: at a low rank, every set."""
        rank = max(len(shape), 1)
        usual = usual if all(-rank <= axis < rank for axis in usual) else (-1,)
        options = [usual, *((axis,) for axis in range(-rank, rank)), (), tuple(range(rank)), (-1, 0)[:rank]]
        if rank <= _EVERY_AXIS_UP_TO:
            options += [axes for count in (2, 3) for axes in itertools.combinations(range(rank), count)]
        else:
            options += [tuple(range(0, rank, 2)), tuple(range(1, rank, 2)), (1, 2), (-2, -1)]
        axes = self._of_kind(Kind.FORM, f"axes of {len(shape)}", options)
        self.along(shape, axes or range(rank))
        return axes

    def along(self, shape: Shape, axes: Iterable[int]) -> None:
        """Say along which axes the operator works, so that values are placed in those rows."""
        rank = max(len(shape), 1)
        self.row_axes = tuple(sorted(axis % rank - rank for axis in axes))

    def integer(self, name: str, low: int, high: int, usual: int) -> int:
        """Choose a whole number from a range that may depend on earlier choices."""
        options = {"usual": usual, "least": low, "most": high, "second": low + 1, "second last": high - 1}
        return max(low, min(self.one(name, options | {"middle": (low + high) // 2}), high))

    def scalar(
        self, name: str, values: Sequence[Number | ScalarSpec], dtype: DType | None = None
    ) -> ScalarSpec:
        """Choose an aclScalar. A plain number gets the dtype that a caller would give it."""
        options = [
            each if isinstance(each, ScalarSpec) else scalar_for(dtype or self.dtype, each) for each in values
        ]
        return self.one(name, {str(position): each for position, each in enumerate(options)})

    def tensor(
        self, name: str, shape: Shape, dtype: DType | None = None, fills: Fills | None = None
    ) -> TensorSpec:
        """Choose the values and layout of an input. It has the first tensor's dtype, unless given another."""
        return self.tensors(name, [shape], dtype, fills)[0]

    def tensors(
        self, name: str, shapes: Sequence[Shape], dtype: DType | None = None, fills: Fills | None = None
    ) -> tuple[TensorSpec, ...]:
        """Do the same for a list, whose entries share their choices."""
        dtype = dtype or self.dtype
        values = self.input(name)
        if fills is None:
            fills = {} if values.is_limited else self.op.fills(dtype)
        fill = self._unseen(Kind.VALUES, f"values of {name}", {"usual": {}, **fills})
        # Elements that share memory cannot hold what was derived for each.
        layout = self.layout(name, may_overlap=values.derive is None)
        return tuple((layout if shape else dense)(TensorSpec(dtype, shape, **fill)) for shape in shapes)

    def input(self, name: str) -> Input:
        return self.op.input([param.name for param in self.signature.inputs].index(name))

    def layout(self, name: str, may_overlap: bool = False) -> Layout:
        layouts = {label: each for label, each in LAYOUTS.items() if may_overlap or label != "expanded"}
        return self._unseen(Kind.LAYOUT, f"layout of {name}", {"dense": dense, **layouts})

    def _of_kind(self, kind: Kind, name: str, options: Mapping[str, T] | Sequence[T]) -> T:
        chosen: T = self.one(name, options)
        self.kinds[name] = kind
        return chosen

    def _unseen(self, kind: Kind, name: str, options: Mapping[str, T]) -> T:
        chosen = self._of_kind(kind, name, options)
        choice = self.unusual.get(name, "")
        if label := choice.label if isinstance(choice, Exactly) else choice:
            self.unseen.append(f"{label}-{name.removeprefix('layout of ').replace(' ', '-')}")
        return chosen

    def _choose(self, name: str, labels: list[str]) -> str | Exactly:
        wanted = self._wanted.get(name)
        return wanted if isinstance(wanted, Exactly) or wanted in labels else labels[0]


def _label(value: Any) -> str:
    return value.short if isinstance(value, DType) else str(value)
