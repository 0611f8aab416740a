"""Sums, maxima and minima. Sums are added in the hardware's order, since that decides their rounding."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import UINT16, UINT32, Array
from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import BLOCK_BYTES, REPEAT_BYTES, Access, Flow, Instruction, Operation, Pipe
from opsim.native.kernel.forms import Mask, bits_of, form
from opsim.native.kernel.instructions.lanes import (
    FLOATS,
    TEMPLATE,
    Lanes,
    RepeatedLanes,
    announce_nothing,
    counted,
)
from opsim.native.kernel.instructions.synchronization import order_pipes
from opsim.shapes import ceil_div

_OPERANDS = "LocalTensor<T> dst, LocalTensor<T> src"
_WITH_WORK = f"{_OPERANDS}, LocalTensor<T> work"
_MASK = "Mask<isSetMask> mask"
_REPEATS = "uint8_t repeatTime"
_STRIDES = "uint16_t dstRepStride, uint16_t srcBlkStride, uint16_t srcRepStride"
_ORDER = "ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX"
_KINDS = {"Sum": "SUM", "Max": "MAX", "Min": "MIN"}
# The scalar unit writes the result of a reduction of a whole tensor, between flags of the library's own.
_AROUND_SCALAR_WRITE = (Pipe.V, Pipe.S), (Pipe.S, Pipe.V), (Pipe.S, Pipe.MTE3)


@functools.cache
def _operation(name: str) -> Operation:
    return Operation(name, Flow.REDUCE, FLOATS)


def _in_rows(values: Array, numbers: Array | slice, width: int, kind: str) -> Array:
    """Lay the lanes out in rows by their numbers. The result cannot come from a gap in the mask."""
    last = numbers.stop - 1 if isinstance(numbers, slice) else int(numbers[-1])
    if len(values) == last + 1 and len(values) % width == 0:
        return values.reshape(-1, width)
    if kind == "SUM":
        neutral = 0.0
    elif values.dtype.kind in "iu":
        neutral = np.iinfo(values.dtype).min if kind == "MAX" else np.iinfo(values.dtype).max
    else:
        neutral = -np.inf if kind == "MAX" else np.inf
    rows = np.full((last // width + 1) * width, neutral, values.dtype)
    rows[numbers] = values
    return rows.reshape(-1, width)


def _tree_sums(rows: Array) -> Array:
    """Add neighbours until one value is left of each row, whose length is a power of two."""
    while rows.shape[1] > 1:
        rows = rows[:, ::2] + rows[:, 1::2]
    return rows[:, 0]


def _positions(rows: Array, kind: str) -> Array:
    positions: Array = rows.argmax(1) if kind == "MAX" else rows.argmin(1)
    return positions


def _index_operand(destination: Access, offsets: Array, is_wide: bool = False) -> Access:
    index = _at(destination, offsets)
    index.dtype = UINT32 if is_wide or destination.dtype.size > 2 else UINT16
    index.end = int(offsets[-1]) + index.dtype.size
    return index


def _at(destination: Access, offsets: Array) -> Access:
    return destination.part(int(offsets[0]), int(offsets[-1]) + destination.dtype.size, offsets)


def _announce(
    core: RunningCore, name: str, lanes: Lanes, source: Access, writes: Sequence[Access], group_starts: Array
) -> None:
    instruction = Instruction(_operation(name), Pipe.V, core.place, (source,), writes, lanes.arguments)
    instruction.group_starts = group_starts
    core.announce(instruction)


def _reduce_all(
    core: RunningCore,
    kind: str,
    lanes: Lanes,
    destination: Access,
    source: Access,
    work: Access,
    has_index: bool,
) -> None:
    name = f"Reduce{kind.title()}"
    if not lanes.count:
        announce_nothing(core, _operation(name), lanes.arguments)
        return
    width, is_counted = REPEAT_BYTES // source.dtype.size, type(lanes) is Lanes
    writes = [destination.take(1)]
    if has_index:
        writes.append(_index_operand(destination, np.array([destination.end])))
    repeats = lanes.repeats if isinstance(lanes, RepeatedLanes) else ceil_div(lanes.count, width)
    work.role = "scratch"
    work.take(repeats if kind == "SUM" else 2 * repeats)
    if not (kind == "SUM" and is_counted) and not work.start <= destination.start < work.end:
        writes.append(work)
    _announce(core, name, lanes, lanes.choose(source, 1), writes, np.zeros(1, np.int64))
    rows = _in_rows(source.values(), lanes.numbers(), width, kind)
    if kind != "SUM":
        position = _positions(rows.reshape(1, -1), kind)
        result = rows.reshape(-1)[position]
        if has_index:
            writes[1].put(position)
    elif is_counted:
        result = np.add.accumulate(_tree_sums(rows), dtype=rows.dtype)[-1:]
    else:
        result = _tree_sums(rows)
        while len(result) > 1:
            result = _tree_sums(_in_rows(result, slice(0, len(result)), width, kind))
    destination.put(result)
    core.accumulator = bits_of(result)
    if is_counted or kind != "SUM":
        order_pipes(core, *_AROUND_SCALAR_WRITE)


def _reduce_groups(
    core: RunningCore,
    name: str,
    group: str,
    kind: str,
    destination: Access,
    source: Access,
    mask: Mask,
    repeats: int,
    strides: Sequence[int],
    order: str = "ORDER_ONLY_VALUE",
) -> None:
    """Reduce each pair, block or repeat. A group in which the mask picks no lane writes nothing."""
    size = source.dtype.size
    lanes = RepeatedLanes(core, mask, repeats, size, [(1, 0), (strides[1], strides[2])])
    if not lanes.count:
        announce_nothing(core, _operation(name), lanes.arguments)
        return
    if lanes.choose(source, 1).end > core.ub.size:
        core.refuse(name, source, is_write=False)
    width = {"pair": 2, "block": BLOCK_BYTES // size, "repeat": lanes.per_repeat}[group]
    numbers, per_repeat = lanes.numbers(), lanes.per_repeat // width
    groups, group_starts = np.unique(np.r_[numbers] // width, return_index=True)
    order = "ORDER_ONLY_VALUE" if kind == "SUM" else order
    result_bytes = {"ORDER_ONLY_VALUE": size, "ORDER_ONLY_INDEX": 4}.get(order, 2 * size)
    positions = groups // per_repeat * strides[0] * per_repeat + groups % per_repeat
    offsets = destination.origin + positions * result_bytes
    writes = {}
    if order != "ORDER_ONLY_INDEX":
        writes["value"] = _at(destination, offsets + (size if order == "ORDER_INDEX_VALUE" else 0))
    if order != "ORDER_ONLY_VALUE":
        index_offsets = offsets + (size if order == "ORDER_VALUE_INDEX" else 0)
        writes["index"] = _index_operand(destination, index_offsets, order == "ORDER_ONLY_INDEX")
    _announce(core, name, lanes, source, list(writes.values()), group_starts)
    rows = _in_rows(source.values(), numbers, width, kind)[groups]
    if kind == "SUM":
        writes["value"].put(_tree_sums(rows))
        return
    best = _positions(rows, kind)
    results = {"value": rows[np.arange(len(rows)), best], "index": best}
    for part, access in writes.items():
        access.put(results[part])


def _add_rows(suffix: str, kind: str) -> None:
    index = "" if kind == "SUM" else ", bool calIndex = false"
    given = ", bool isGiven := isSetMask"

    @form(f"Reduce{suffix}", f"{_WITH_WORK}, uint32_t count{given}{index}", TEMPLATE)
    def of_count(
        core: RunningCore,
        dst: Access,
        src: Access,
        work: Access,
        count: int,
        is_given: bool,
        has_index: bool = False,
    ) -> None:
        _reduce_all(core, kind, counted(core, count, is_given), dst, src, work, has_index)

    @form(
        f"Reduce{suffix}",
        f"{_WITH_WORK}, {_MASK}, uint32_t repeatTime, uint16_t srcRepStride{index}",
        TEMPLATE,
    )
    def of_mask(
        core: RunningCore,
        dst: Access,
        src: Access,
        work: Access,
        mask: Mask,
        repeats: int,
        stride: int,
        has_index: bool = False,
    ) -> None:
        lanes = RepeatedLanes(core, mask, repeats, src.dtype.size, [(1, 0), (1, stride)])
        _reduce_all(core, kind, lanes, dst, src, work, has_index)

    order = "" if kind == "SUM" else f", {_ORDER}"
    kind_given = f"ReduceType kind := ReduceType::{kind}"
    _add_group_row(
        f"WholeReduce{suffix}", "repeat", f"{kind_given}, {_OPERANDS}, {_MASK}, {_REPEATS}, {_STRIDES}{order}"
    )
    _add_group_row(f"BlockReduce{suffix}", "block", _repeats_first(kind_given))


def _repeats_first(kind_given: str) -> str:
    """The older names take the repeats ahead of the mask, which the function gets in the usual order."""
    repeats = "uint8_t repeatTime := _repeats"
    return f"{kind_given}, {_OPERANDS}, int64_t _repeats, {_MASK}, {repeats}, {_STRIDES}"


def _add_group_row(name: str, group: str, parameters: str, template: str = TEMPLATE) -> None:
    @form(name, parameters, template)
    def run(
        core: RunningCore, kind: str, dst: Access, src: Access, mask: Mask, repeats: int, *rest: Any
    ) -> None:
        _reduce_groups(core, name, group, kind, dst, src, mask, repeats, rest[:3], *rest[3:])


for _suffix, _kind in _KINDS.items():
    _add_rows(_suffix, _kind)
_add_group_row("PairReduceSum", "pair", _repeats_first("ReduceType kind := ReduceType::SUM"))
_NEWER = f"ReduceType kind := reduceType, {_OPERANDS}, {_MASK}, {_REPEATS}, {_STRIDES}"
_NEWER_TEMPLATE = "ReduceType reduceType, typename T, typename U = T, bool isSetMask = true"
_add_group_row("ReduceRepeat", "repeat", f"{_NEWER}, {_ORDER}", _NEWER_TEMPLATE)
_add_group_row("ReduceDataBlock", "block", _NEWER, _NEWER_TEMPLATE)
_add_group_row("ReducePairElem", "pair", _NEWER, _NEWER_TEMPLATE)


@form(
    "RepeatReduceSum",
    f"{_OPERANDS}, {_REPEATS}, {_MASK}, int32_t _dstBlkStride, uint16_t srcBlkStride, uint16_t dstRepStride, "
    "uint16_t srcRepStride",
    TEMPLATE,
)
def sum_repeats(
    core: RunningCore, destination: Access, source: Access, repeats: int, mask: Mask, *given: int
) -> None:
    strides = given[1], given[0], given[2]
    _reduce_groups(core, "RepeatReduceSum", "repeat", "SUM", destination, source, mask, repeats, strides)


@form("Sum", f"{_OPERANDS}, SumParams params", "typename T")
@form("Sum", f"{_OPERANDS}, const LocalTensor<uint8_t>& _tmp, SumParams params", "typename T")
def sum_rows(core: RunningCore, destination: Access, source: Access, parameters: Mapping[str, int]) -> None:
    """Sum the first `n` of each of `outter` rows, which are `inner` lanes long."""
    rows, pitch, length = parameters["outter"], parameters["inner"], parameters["n"]
    lanes = counted(core, rows * length)
    if not lanes.count:
        announce_nothing(core, _operation("Sum"), lanes.arguments)
        return
    if source.take((rows - 1) * pitch + length).end > core.ub.size:
        core.refuse("Sum", source, is_write=False)
    positions = np.add.outer(np.arange(rows) * pitch, np.arange(length)).reshape(-1)
    source.offsets = source.origin + positions * source.dtype.size
    _announce(core, "Sum", lanes, source, [destination.take(rows)], np.arange(rows) * length)
    padded = np.zeros((rows, 1 << (length - 1).bit_length()), source.dtype.numpy)
    padded[:, :length] = source.values().reshape(rows, length)
    destination.put(_tree_sums(padded))


@form("detail::ReadAccumulator")
def read_accumulator(core: RunningCore) -> tuple[int]:
    return (core.accumulator,)
