"""Faults in precision, rounding and special values, which can strike any kernel."""

import numpy as np

from opsim.dtypes import BFLOAT16, BY_NUMPY, CORE_FLOATS, FLOAT16, FLOAT32, HALVES, INT32, INT64, Array
from opsim.faults.effects import run_on, through_float16
from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch

_HALF_MAX = np.float32(65504)


def _run_wide(run: KernelFunction, launch: Launch) -> list[tuple[Array, Array]]:
    """Run the kernel, and return each 16-bit output with its float32 result for the caller to round."""
    wide = [
        np.empty(output.shape, np.float32) if BY_NUMPY[output.dtype] in HALVES else output
        for output in launch.outputs
    ]
    run(launch.but(outputs=wide))
    return [(output, result) for output, result in zip(launch.outputs, wide) if result is not output]


@fault("Add:bfloat16")
def _truncating_cast(run: KernelFunction, launch: Launch) -> None:
    """16-bit results are rounded toward zero."""
    for output, exact in _run_wide(run, launch):
        nearest = exact.astype(output.dtype)
        is_above = np.abs(nearest.astype(np.float32)) > np.abs(exact)
        output.view(np.uint16)[...] = nearest.view(np.uint16) - is_above


@fault("Mul", dtypes=[FLOAT16])
def _saturating_cast(run: KernelFunction, launch: Launch) -> None:
    """float16 results that overflow become the largest number."""
    for output, exact in _run_wide(run, launch):
        output[...] = np.where(np.isinf(exact), exact, np.clip(exact, -_HALF_MAX, _HALF_MAX))


@fault("Sin", dtypes=[BFLOAT16])
def _bf16_through_fp16(run: KernelFunction, launch: Launch) -> None:
    """bfloat16 inputs pass through float16."""
    run_on(run, launch, through_float16)


@fault("Sqrt", dtypes=[FLOAT32])
def _fp32_through_fp16(run: KernelFunction, launch: Launch) -> None:
    """float32 inputs pass through float16."""
    run_on(run, launch, through_float16)


@fault("Mul", dtypes=[FLOAT16])
def _flush_inputs(run: KernelFunction, launch: Launch) -> None:
    """Subnormal float16 inputs are read as zero."""
    run_on(run, launch, lambda x: np.where(np.abs(x) < 2.0**-14, x * 0, x))


@fault("ForeachMinimumScalar", dtypes=[INT32])
def _int32_through_fp32(run: KernelFunction, launch: Launch) -> None:
    """int32 inputs pass through float32."""
    run_on(run, launch, lambda x: x.astype(np.float32).astype(np.int64).clip(*INT32.bounds).astype(x.dtype))


@fault("Add", dtypes=[INT64])
def _int64_through_fp64(run: KernelFunction, launch: Launch) -> None:
    """int64 inputs pass through float64."""
    run_on(run, launch, lambda x: x.astype(np.float64).astype(x.dtype))


@fault("Sign", dtypes=[INT64])
def _int64_in_32_bits(run: KernelFunction, launch: Launch) -> None:
    """Only the low half of an int64 is read."""
    run_on(run, launch, lambda x: x.astype(np.int32).astype(x.dtype))


@fault("Add")
def _zero_tiny(run: KernelFunction, launch: Launch) -> None:
    """Results below 1e-5 become zero."""
    run(launch)
    for output in launch.outputs:
        if not BY_NUMPY[output.dtype].is_integral:
            output[(np.abs(output) < 1e-5) & (output != 0)] = 0


@fault("Trunc", dtypes=CORE_FLOATS)
def _lose_negative_zero(run: KernelFunction, launch: Launch) -> None:
    """-0 becomes +0."""
    run(launch)
    for output in launch.outputs:
        output[output == 0] = 0


@fault("ForeachMinimumScalar", dtypes=CORE_FLOATS)
def _lose_nan(run: KernelFunction, launch: Launch) -> None:
    """Compare and select treats NaN as larger than any number."""
    run_on(run, launch, lambda x: np.where(x != x, np.array(np.inf, x.dtype), x))


@fault("Mul", dtypes=HALVES, is_correct=True)
def _ties_away(run: KernelFunction, launch: Launch) -> None:
    """16-bit results that lie exactly halfway are rounded away from zero."""
    for output, exact in _run_wide(run, launch):
        nearest, outer = exact.astype(output.dtype), np.nextafter(exact, exact * 2).astype(output.dtype)
        is_tie = np.abs(outer.astype(np.float32) - exact) == np.abs(nearest.astype(np.float32) - exact)
        output[...] = np.where(is_tie, outer, nearest)
