"""Faults in reductions, and unusual but right ways to compute them."""

import itertools
from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, HALVES, Array
from opsim.faults.kinds import fault, formula_along_axis
from opsim.kernels.launch import KernelFunction, Launch, widen
from opsim.kernels.reduction import reduced_rows
from opsim.shapes import round_up

_launches = itertools.count(1)


def _store_log(launch: Launch, sums: Array) -> None:
    launch.outputs[0].reshape(-1)[...] = np.log(sums.astype(np.float32))


@fault(only="ReduceLogSum", dtypes=[FLOAT16])
def _sum_in_fp16(run: KernelFunction, launch: Launch) -> None:
    """The sum is rounded to float16 before its logarithm is taken."""
    _store_log(launch, widen(reduced_rows(launch)).sum(axis=1).astype(np.float16))


@fault(only="ReduceLogSum")
def _sum_drops_tail(run: KernelFunction, launch: Launch) -> None:
    """Rows of more than 4,096 terms lose their last, partial block of 8."""
    rows = widen(reduced_rows(launch))
    _store_log(launch, rows[:, : rows.shape[1] // 8 * 8 if rows.shape[1] > 4096 else None].sum(axis=1))


@fault(only="ReduceLogSum")
def _sum_stale_workspace(run: KernelFunction, launch: Launch) -> None:
    """Where cores share a row, the workspace is taken to start as zeros."""
    rows = widen(reduced_rows(launch))
    stale = launch.scratch(rows.shape[:1], rows.dtype) if launch.tiling.key else 0
    _store_log(launch, rows.sum(axis=1) + stale)


@fault(only="ReduceLogSum")
def _log_with_epsilon(run: KernelFunction, launch: Launch) -> None:
    """1e-12 is added to the sum."""
    _store_log(launch, widen(reduced_rows(launch)).sum(axis=1) + np.float32(1e-12))


@fault(only="ReduceSum", dtypes=HALVES)
def _sum_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The two halves of a row are each rounded to 16 bits."""
    rows = reduced_rows(launch)
    halves = (widen(part).sum(axis=1).astype(rows.dtype) for part in np.array_split(rows, 2, axis=1))
    launch.outputs[0].reshape(-1)[...] = sum(map(widen, halves))


@fault(only="ReduceMean", dtypes=CORE_FLOATS)
def _mean_of_padded_row(run: KernelFunction, launch: Launch) -> None:
    """Past 1,000 terms, the count is rounded up to a whole block of 8."""
    rows = widen(reduced_rows(launch))
    count = round_up(rows.shape[1], 8) if rows.shape[1] > 1000 else rows.shape[1]
    launch.outputs[0].reshape(-1)[...] = rows.sum(axis=1) / count


@fault(only="ReduceMax", dtypes=CORE_FLOATS)
def _max_starts_at_lowest_fp16(run: KernelFunction, launch: Launch) -> None:
    """The running maximum starts at -65504, not at -inf."""
    launch.outputs[0].reshape(-1)[...] = widen(reduced_rows(launch)).max(axis=1, initial=-65504)


@formula_along_axis("ArgMaxV2")
def _arg_max_last_tie(rows: Array) -> Any:
    """Of equal maxima, the last is chosen."""
    return [rows.shape[1] - 1 - rows[:, ::-1].argmax(axis=1, keepdims=True)]


@formula_along_axis("ArgMaxV2")
def _arg_max_skips_nan(rows: Array) -> Any:
    """NaN is never the maximum."""
    return [np.where(rows != rows, -np.inf, rows).argmax(axis=1, keepdims=True)]


@fault(only="ReduceLogSum", dtypes=[FLOAT32])
def _atomic_order(run: KernelFunction, launch: Launch) -> None:
    """Cores add their partial sums in any order, so the last bit varies between runs."""
    run(launch)
    output = launch.outputs[0]
    if launch.tiling.block_count > 1 and next(_launches) % 2:
        np.nextafter(output, np.float32(np.inf), out=output, where=np.isfinite(output) & (output != 0))


@fault(only="ReduceLogSum", is_correct=True)
def _sum_one_by_one(run: KernelFunction, launch: Launch) -> None:
    """The terms are added in sequence, from the last."""
    _store_log(launch, np.cumsum(widen(reduced_rows(launch))[:, ::-1], axis=1)[:, -1])
