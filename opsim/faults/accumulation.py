"""Faults in sums, scans, norms and matrix products, and right ways to add that differ from the usual one."""

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, HALVES, INT64, Array
from opsim.faults.kinds import fault, run_but_keep, run_on, with_boxes
from opsim.kernels.along_axis import along_axis
from opsim.kernels.launch import KernelFunction, Launch, widen
from opsim.kernels.reduction import reduced_rows

_SUM, _SCAN, _PRODUCT = "ReduceLogSum", "Cumsum", "MatMulV3"


def _store_log(launch: Launch, sums: Array) -> None:
    launch.outputs[0].reshape(-1)[...] = np.log(sums.astype(np.float32))


def _scan_in(launch: Launch, accumulator: np.dtype[np.generic], restart: int | None = None) -> None:
    direction = np.s_[:, ::-1] if launch.attributes["reverse"] else np.s_[:, :]
    source, output = (
        each[0].reshape(launch.boxes.extent)[direction] for each in (launch.inputs, launch.outputs)
    )
    length = source.shape[1]
    parts = np.split(source.astype(accumulator), range(restart or length, length, restart or length), axis=1)
    sums = np.concatenate([np.cumsum(part, axis=1, dtype=accumulator) for part in parts], axis=1)
    output[...] = (
        np.concatenate([np.zeros_like(sums[:, :1]), sums[:, :-1]], axis=1)
        if launch.attributes["exclusive"]
        else sums
    )


@fault(only=_SUM, dtypes=[FLOAT16])
def _sum_in_fp16(run: KernelFunction, launch: Launch) -> None:
    """The sum is rounded to float16 before its logarithm is taken."""
    _store_log(launch, widen(reduced_rows(launch)).sum(axis=1).astype(np.float16))


@fault(only=_SUM)
def _sum_drops_tail(run: KernelFunction, launch: Launch) -> None:
    """Rows of more than 4,096 terms lose their last, partial block of 8."""
    rows = widen(reduced_rows(launch))
    _store_log(launch, rows[:, : rows.shape[1] // 8 * 8 if rows.shape[1] > 4096 else None].sum(axis=1))


@fault(only=_SUM)
def _sum_stale_workspace(run: KernelFunction, launch: Launch) -> None:
    """Where cores share a row, the workspace is taken to start as zeros."""
    rows = widen(reduced_rows(launch))
    stale = launch.scratch(rows.shape[:1], rows.dtype) if launch.tiling.key else 0
    _store_log(launch, rows.sum(axis=1) + stale)


@fault(only=_SUM)
def _log_with_epsilon(run: KernelFunction, launch: Launch) -> None:
    """1e-12 is added to the sum."""
    _store_log(launch, widen(reduced_rows(launch)).sum(axis=1) + np.float32(1e-12))


@fault(only=_SCAN, dtypes=HALVES)
def _scan_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The running sum is kept in the 16-bit dtype."""
    _scan_in(launch, launch.inputs[0].dtype)


@fault(only=_SCAN, dtypes=[INT64])
def _scan_in_32_bits(run: KernelFunction, launch: Launch) -> None:
    """The running sum of int64 is kept in 32 bits."""
    _scan_in(launch, np.dtype(np.int32))


@fault(only=_SCAN)
def _scan_loses_carry(run: KernelFunction, launch: Launch) -> None:
    """The sum starts again after 8,192 elements."""
    _scan_in(launch, widen(launch.inputs[0]).dtype, restart=8192)


@fault(only=_SCAN)
def _scan_reverse_is_inclusive(run: KernelFunction, launch: Launch) -> None:
    """`exclusive` is ignored together with `reverse`."""
    attributes = launch.attributes
    run(
        launch.but(
            attributes=attributes | {"exclusive": attributes["exclusive"] and not attributes["reverse"]}
        )
    )


@fault(only=_PRODUCT, dtypes=[FLOAT32])
def _product_always_hf32(run: KernelFunction, launch: Launch) -> None:
    """float32 factors are cut to HF32 whatever cubeMathType says."""
    run(launch.but(attributes={"hf32_bits": launch.attributes["hf32_bits"] or 11}))


@fault(only=_PRODUCT, dtypes=HALVES)
def _product_narrow_between_tiles(run: KernelFunction, launch: Launch) -> None:
    """The accumulator is stored in 16 bits after every 512 terms."""
    (left, right), total = map(widen, launch.inputs), np.zeros((), launch.inputs[0].dtype)
    for start in range(0, len(right), 512):
        exact = widen(total) + left[:, start : start + 512] @ right[start : start + 512]
        total = exact.astype(total.dtype)
    launch.outputs[0][...] = exact


@fault(only=_PRODUCT)
def _product_drops_depth_tail(run: KernelFunction, launch: Launch) -> None:
    """Past a depth of 256, the last, partial block of 16 terms is lost."""
    left, right = launch.inputs
    kept = right.copy()
    kept[max(len(right) // 16 * 16, 256) :] = 0
    run(launch.but(inputs=[left, kept]))


@fault(only=_PRODUCT)
def _product_too_wide(run: KernelFunction, launch: Launch) -> None:
    """The last row of an output with more than 4,096 columns is not written past that."""
    output = launch.outputs[0]
    run_but_keep(run, launch, slice(output.size - max(output.shape[-1] - 4096, 0), None))


@fault(only=_PRODUCT, dtypes=CORE_FLOATS)
def _product_inf_to_nan(run: KernelFunction, launch: Launch) -> None:
    """An infinite factor becomes NaN in a layout conversion."""
    run_on(run, launch, lambda x: np.where(np.isinf(x), np.array(np.nan, x.dtype), x))


@fault(only="RmsNorm", dtypes=HALVES)
def _rms_sum_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The mean of the squares is kept in the 16-bit dtype."""

    def compute(rows: Array, gamma: Array, eps: float) -> list[Array]:
        mean = np.square(rows).mean(axis=1, keepdims=True).astype(launch.inputs[0].dtype)
        rstd = 1 / np.sqrt(widen(mean) + eps)
        return [rows * rstd * gamma, rstd]

    along_axis(compute)(launch)


@fault(only="RmsNorm", dtypes=HALVES, is_correct=True)
def _rms_rounds_before_gamma(run: KernelFunction, launch: Launch) -> None:
    """x * rstd is rounded to 16 bits before gamma multiplies it, as in one of the vendor's kernels."""
    source, gamma = launch.inputs
    run(launch.but(inputs=[source, np.ones_like(gamma)]))
    normalized = launch.outputs[0]
    normalized[...] = widen(normalized) * widen(gamma)


@fault(only=_SCAN, dtypes=CORE_FLOATS, is_correct=True)
def _scan_one_by_one(run: KernelFunction, launch: Launch) -> None:
    """The terms are added in sequence, in float32."""
    _scan_in(launch, np.dtype(np.float32))


@fault(only=_SUM, is_correct=True)
def _sum_one_by_one(run: KernelFunction, launch: Launch) -> None:
    """The terms are added in sequence, from the last."""
    _store_log(launch, np.cumsum(widen(reduced_rows(launch))[:, ::-1], axis=1)[:, -1])


@fault(only=_SCAN, dtypes=CORE_FLOATS, is_correct=True)
def _scan_in_fp64(run: KernelFunction, launch: Launch) -> None:
    """The running sum is kept in float64."""
    _scan_in(launch, np.dtype(np.float64))


@fault(only=_PRODUCT, is_correct=True)
def _product_in_short_tiles(run: KernelFunction, launch: Launch) -> None:
    """The depth is walked 16 terms at a time."""
    run(with_boxes(launch, tile=(*launch.boxes.tile[:2], 16)))
