"""Faults in matrix products, and unusual but right ways to compute them."""

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT32, HALVES
from opsim.faults.effects import run_but_keep, run_on, with_boxes
from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch, widen


@fault(only="MatMulV3", dtypes=[FLOAT32])
def _product_always_hf32(run: KernelFunction, launch: Launch) -> None:
    """float32 factors are cut to HF32 whatever cubeMathType says."""
    run(launch.but(attributes={"hf32_bits": launch.attributes["hf32_bits"] or 11}))


@fault(only="MatMulV3", dtypes=HALVES)
def _product_narrow_between_tiles(run: KernelFunction, launch: Launch) -> None:
    """The accumulator is stored in 16 bits after every 512 terms."""
    (left, right), total = map(widen, launch.inputs), np.zeros((), launch.inputs[0].dtype)
    for start in range(0, len(right), 512):
        exact = widen(total) + left[:, start : start + 512] @ right[start : start + 512]
        total = exact.astype(total.dtype)
    launch.outputs[0][...] = exact


@fault(only="MatMulV3")
def _product_drops_depth_tail(run: KernelFunction, launch: Launch) -> None:
    """Past a depth of 256, the last, partial block of 16 terms is lost."""
    left, right = launch.inputs
    kept = right.copy()
    kept[max(len(right) // 16 * 16, 256) :] = 0
    run(launch.but(inputs=[left, kept]))


@fault(only="MatMulV3")
def _product_too_wide(run: KernelFunction, launch: Launch) -> None:
    """The last row of an output with more than 4,096 columns is not written past that."""
    output = launch.outputs[0]
    run_but_keep(run, launch, slice(output.size - max(output.shape[-1] - 4096, 0), None))


@fault(only="MatMulV3", dtypes=CORE_FLOATS)
def _product_inf_to_nan(run: KernelFunction, launch: Launch) -> None:
    """An infinite factor becomes NaN in a layout conversion."""
    run_on(run, launch, lambda x: np.where(np.isinf(x), np.array(np.nan, x.dtype), x))


@fault(only="BatchMatMulV3")
def _batch_stride_zero(run: KernelFunction, launch: Launch) -> None:
    """Past 64 matrices, the second factor is not advanced."""
    left, right = launch.inputs
    is_stuck = right.ndim > 2 and len(right) > 64
    run(launch.but(inputs=[left, right[np.minimum(np.arange(len(right)), 63)] if is_stuck else right]))


@fault(only="MatMulV3", is_correct=True)
def _product_in_short_tiles(run: KernelFunction, launch: Launch) -> None:
    """The depth is walked 16 terms at a time."""
    run(with_boxes(launch, tile=(*launch.boxes.tile[:2], 16)))
