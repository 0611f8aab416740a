"""The classes of a call, read from its arguments alone, and which of them some cases cover."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import BOOL, decode
from opsim.params import ParamKind
from opsim.socs import SOCS, Soc
from opsim_cases.binding import bind, violation
from opsim_cases.model import Case, ScalarSpec, TensorSpec, first_tensor, tensors_in
from opsim_cases.op import OPS, Op
from opsim_cases.samples.pick import Choices, Pick
from opsim_cases.samples.sampling import each_option, sample
from opsim_cases.suites import op_cases


class Class(NamedTuple):
    aspect: str
    name: str


Combination = tuple[Class, ...]  # one class, or a pair

ASPECTS = ("dtype", "rank", "axis", "size", "layout", "values", "place", "attribute", "switch")
PAIRS = (
    ("rank", "axis"),
    ("dtype", "values"),
    ("dtype", "attribute"),
    ("dtype", "switch"),
    ("attribute", "values"),
    *((aspect, "size") for aspect in ("dtype", "layout", "values", "place", "attribute", "switch")),
)
_LARGE = Class("size", "large")  # the one size that is crossed with other aspects
_LARGE_ELEMENTS, _SEVERAL_TILES = 1000, 64
_AXIS_NAMES = ("dim", "dims", "axis", "axes")
_PLACES = {"first": "start", "middle": "middle", "anywhere": "middle", "last": "end"}


class Coverage(NamedTuple):
    covered: set[Combination]
    lacking: set[Combination]


def coverage_by_op(cases: Iterable[Case], soc: Soc) -> dict[Op, Coverage]:
    """Find what the valid calls among some cases cover, and what else their operators can take."""
    by_op: dict[Op, list[Case]] = {}
    for case in cases:
        if case.api in OPS and not (case.broken or case.unsupported or case.disabled):
            by_op.setdefault(OPS[case.api], []).append(case)
    covered = {op: _covered(own, soc) for op, own in by_op.items()}
    return {op: Coverage(found, _possible(op, soc) - found) for op, found in covered.items()}


def classes_of(call: Call) -> set[Class]:
    tensors = tensors_in(*call.inputs) or tensors_in(*call.outputs)
    if not tensors:
        return set()
    table = call.signature.contract.dtypes
    main = first_tensor(*(call.args[name] for name in table)) or tensors[0]
    rank = max(len(tensor.shape) for tensor in tensors)
    axes = _axes(call, rank)
    found = {Class("dtype", main.dtype.short), Class("rank", str(rank)), *_attributes(call)}
    if axes:
        found.add(
            Class("axis", str(axes[0]) if len(axes) == 1 else "all" if len(axes) == rank else "several")
        )
    if call.size > _LARGE_ELEMENTS:
        found.add(_LARGE)
    for tensor in dict.fromkeys(tensors):
        found.update(Class("size", name) for name in _sizes(tensor, axes))
        if tensor.size:
            found.update(_values(tensor))
    found.update(Class("layout", _layout(tensor)) for tensor in tensors_in(*call.inputs, *call.outputs))
    return found


def _combinations(call: Call) -> set[Combination]:
    classes = classes_of(call)
    return {*((each,) for each in classes), *_pairs(classes)}


def _pairs(classes: Iterable[Class]) -> Iterator[Combination]:
    crossed = [each for each in classes if each.aspect != "size" or each == _LARGE]
    return (pair for pair in itertools.permutations(crossed, 2) if (pair[0].aspect, pair[1].aspect) in PAIRS)


def _covered(cases: Iterable[Case], soc: Soc) -> set[Combination]:
    calls = (bind(case, SOCS[case.soc or soc.name]) for case in cases if case.compares_values)
    return {each for call in calls if violation(call) is None for each in _combinations(call)}


def _possible(op: Op, soc: Soc) -> set[Combination]:
    """Take what the suite has. For each other pair, ask the generator for the choices of both classes."""
    cases, signature = op_cases(op, soc), op.forms[0]
    possible = _covered(cases, soc)
    if signature.is_kernel:
        return possible
    soc = soc if soc in signature.contract.socs else next(iter(signature.contract.socs))
    samples = [(pick.unusual, call) for pick, call in each_option(op, signature, soc)]
    choices: dict[Class, Choices] = {}
    for made, call in samples:
        for each in classes_of(call):
            choices.setdefault(each, made)
    for pair in set(_pairs(choices)) - possible:
        both = sample(Pick(op, signature, soc, {**choices[pair[1]], **choices[pair[0]]}))
        if both and pair in _combinations(both) and not (op.shows_nothing and op.shows_nothing(both)):
            possible.add(pair)
    return possible


def _axes(call: Call, rank: int) -> list[int]:
    """List the axes that an attribute names. An empty list of them means all."""
    for param, given in zip(call.signature.inputs, call.inputs):
        if param.name.removesuffix("Optional") in _AXIS_NAMES and not param.holds_tensors and rank:
            named = given if type(given) is tuple else (given,)
            if all(type(axis) is int for axis in named):
                return sorted({axis % rank for axis in named or range(rank)})
    return []


def _sizes(tensor: TensorSpec, axes: list[int]) -> Iterator[str]:
    if tensor.size <= 1:
        yield "single" if tensor.size else "empty"
        return
    if tensor.size <= _LARGE_ELEMENTS:
        yield "small"
    if sum(length > _SEVERAL_TILES for length in tensor.shape) > 1:
        yield "several-axes-large"
    if tensor.size > 1 << 24:
        yield "past-2^24"
    for axis, length in enumerate(tensor.shape):
        if length > 1 << 16:
            is_last = axis == len(tensor.shape) - 1
            position = "inner" if is_last else "middle" if axis else "outer"
            yield f"{'named' if axis in axes else position}-axis-past-2^16"


def _layout(tensor: TensorSpec) -> str:
    if tensor.is_contiguous:
        return "offset" if tensor.offset else "dense"
    strides = [stride for stride, length in zip(tensor.view_strides, tensor.shape) if length > 1]
    if 0 in strides:
        return "expanded"
    return "strided" if strides == sorted(strides, reverse=True) else "permuted"


def _values(tensor: TensorSpec) -> Iterator[Class]:
    """Yield the kinds of values that a tensor is sure to hold, and where it holds those that stand out."""
    if tensor.dtype is BOOL:
        return
    stated = tensor.values if tensor.data is None else decode(np.frombuffer(tensor.data, tensor.dtype.numpy))
    if stated is None and tensor.bits:
        yield from (Class("values", kind) for kind in ("any-bits", "huge"))
    elif stated is None:
        ends = tensor.range or tensor.magnitude or tensor.normal or (1,)
        yield Class("values", _kind(max(map(abs, ends))))
    for numbers in (stated, tensor.extras[: tensor.size]):
        if numbers is not None and len(numbers):
            yield from _stated_values(np.abs(np.asarray(numbers).astype(np.complex128)))
    if tensor.placed:
        yield Class("values", _kind(abs(tensor.placed.value)))
        length = math.prod(tensor.shape[axis] for axis in tensor.placed.row_axes(len(tensor.shape)))
        places = set(tensor.placed.places[: tensor.size // length]) - {"nowhere"}
        yield from (Class("place", _PLACES.get(place, "block")) for place in places)


def _stated_values(sizes: np.ndarray) -> Iterator[Class]:
    is_special = ~np.isfinite(sizes)
    ordinary = sizes[~is_special & (sizes > 0)]
    ends = [ordinary.min(), ordinary.max()] if ordinary.size else []
    for size in (*ends, *np.unique(sizes[is_special | (sizes == 0)])):
        yield Class("values", _kind(size))
    if len(sizes) > 1:
        places = {"start": is_special[0], "middle": is_special[1:-1].any(), "end": is_special[-1]}
        yield from (Class("place", name) for name, is_there in places.items() if is_there)


def _kind(size: float) -> str:
    if not math.isfinite(size):
        return "nan" if math.isnan(size) else "infinite"
    return "zero" if not size else "tiny" if size < 1e-4 else "huge" if size > 1000 else "ordinary"


def _attributes(call: Call) -> Iterator[Class]:
    """Yield a class for each number that is no operand, and a switch for each flag and null pointer."""
    for param, given in zip(call.signature.inputs + call.signature.outputs, call.inputs + call.outputs):
        is_operand = call.signature.source and param.name in _tensor_names(call)
        if given is None:
            yield Class("switch", f"{param.name}=null")
        elif param.kind is ParamKind.BOOL:
            yield Class("switch", f"{param.name}={int(given)}")
        elif (type(given) is ScalarSpec and not is_operand) or type(given) is float:
            value = complex(given.value if isinstance(given, ScalarSpec) else given)
            kind = "one" if value == 1 else "negative" if value.real < 0 else _kind(abs(value))
            yield Class("attribute", f"{param.name}={kind}")


def _tensor_names(call: Call) -> list[str]:
    """Name the parameters of a derived form that are tensors in the main one."""
    assert call.signature.source is not None
    pairs = zip(call.signature.inputs, call.signature.source.inputs)
    return [own.name for own, main in pairs if main.holds_tensors]
