"""Outputs that end in the middle of a 32-byte block, with more of their storage after them.

A small overrun of a whole tensor lands in the allocation's padding, where it harms nothing. Here it lands on
other elements. Each view is dense and starts its storage, so that the kernel writes it with no copy between.
"""

import itertools
from collections.abc import Iterable, Iterator

from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim.params import ParamKind
from opsim.registry import SIGNATURES
from opsim_cases.binding import bind, violation
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.op import Op
from opsim_cases.samples.probes import probe_inputs
from opsim_cases.samples.suite import Suite
from opsim_cases.samples.variations import lengths_in, with_lengths

_BLOCK_BYTES = 32
_BYTES_AFTER = 2 * _BLOCK_BYTES  # no padding is longer
_SMALL_SIDE, _LARGE_SIDE = 3, 67  # about one block, and enough for several cores
_LONG_AXIS = 1031
_MOST_ELEMENTS = 1 << 17


def add_inner_views(suite: Suite) -> None:
    """Add such cases for each entry point and output dtype that the suite has."""
    for sample in _samples(suite):
        like = suite.call_of(sample)
        small = itertools.islice(_ragged_calls(suite.op, like, _SMALL_SIDE), 1)
        for call in (*small, *_one_for_each_route(suite.op, _ragged_calls(suite.op, like, _LARGE_SIDE))):
            inner = {param.name: _inner(call.args[param.name]) for param in call.signature.outputs}
            suite.vary(suite.case_of(call), "inner-output", **inner)


def _samples(suite: Suite) -> list[Case]:
    """Pick a valid case for each entry point and output dtype: on the run's SoC, if it has one."""
    best: dict[tuple[str, DType], tuple[tuple[bool, int], Case]] = {}
    for case in suite.cases.values():
        if not case.compares_values:
            continue
        outputs = tensors_in(case.args.get(suite.forms[case.api].outputs[0].name))
        if outputs and outputs[0].size:
            key = case.api, outputs[0].dtype
            rank = case.soc is not None, _needless_casts(case)
            if key not in best or rank < best[key][0]:
                best[key] = rank, case
    return [case for _, case in best.values()]


def _needless_casts(case: Case) -> int:
    """A call that is told its dtype should make one cast, since without it aclnnCast is only a copy."""
    casts = len({tensor.dtype for tensor in tensors_in(*case.args.values())}) - 1
    is_told_dtype = any(param.kind is ParamKind.DTYPE for param in SIGNATURES[case.api].inputs)
    return abs(casts - 1) if is_told_dtype else casts


def _ragged_calls(op: Op, like: Call, side: int) -> Iterator[Call]:
    """Yield the Op's benign calls in the dtypes of `like`, with every length made odd."""
    signature = like.signature
    for inputs in op.probes(like, side) if op.probes else probe_inputs(op, like, side):
        case = Case("", signature.name, {param.name: each for param, each in zip(signature.inputs, inputs)})
        lengths = {length: length | 1 for length in lengths_in(case)}
        # Some Ops offer only their examples, whatever the side.
        if side == _LARGE_SIDE and lengths and max(lengths) < side:
            lengths[max(lengths)] = _LONG_AXIS
        if any(old != new for old, new in lengths.items()):
            case = with_lengths(case, lengths)
        call = bind(case, like.soc)
        if type(call.out) is TensorSpec and not signature.is_in_place:
            call = call.with_outputs([call.out.but(dtype=like.out.dtype), *call.outputs[1:]])
        is_suitable = call.size <= _MOST_ELEMENTS and any(map(_is_ragged, tensors_in(*call.outputs)))
        if is_suitable and violation(call) is None:
            yield call


def _one_for_each_route(op: Op, calls: Iterable[Call]) -> Iterable[Call]:
    """Prefer a call whose result needs no cast, since only the last kernel writes the output."""
    direct: dict[str, Call] = {}
    cast: dict[str, Call] = {}
    for call in calls:
        numerics = op.numerics(call)
        chosen = direct if numerics.result is tensors_in(*call.outputs)[0].dtype else cast
        chosen.setdefault(numerics.probe_class, call)
    return (direct or cast).values()


def _is_ragged(spec: TensorSpec) -> bool:
    return spec.size * spec.dtype.size % _BLOCK_BYTES != 0


def _inner(output: Argument) -> Argument:
    if type(output) is tuple:
        return tuple(map(_inner, output))
    if output is None:
        return None
    return output.but(storage_shape=(output.size + _BYTES_AFTER // output.dtype.size,))
