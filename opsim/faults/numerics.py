"""Faults in an elementwise kernel's arithmetic, and right ways to compute that differ from the usual one."""

from typing import Any

import numpy as np

from opsim.dtypes import BFLOAT16, BY_NUMPY, CORE_FLOATS, FLOAT16, FLOAT32, HALVES, INT8, INT32, INT64, Array
from opsim.faults.kinds import fault, formula, run_on
from opsim.kernels.arithmetic import power
from opsim.kernels.launch import KernelFunction, Launch

_HALF_MAX = np.float32(65504)


def _run_wide(run: KernelFunction, launch: Launch) -> list[tuple[Array, Array]]:
    """Each 16-bit output with its float32 result, which is left to the caller to round."""
    if BY_NUMPY[launch.outputs[0].dtype] not in HALVES:
        run(launch)
        return []
    wide = [np.empty(output.shape, np.float32) for output in launch.outputs]
    run(launch.but(outputs=wide))
    return list(zip(launch.outputs, wide))


def _half(values: Array) -> Array:
    return values.astype(np.float16).astype(np.float32)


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
    run_on(run, launch, _half)


@fault("Sqrt", dtypes=[FLOAT32])
def _fp32_through_fp16(run: KernelFunction, launch: Launch) -> None:
    """float32 inputs pass through float16."""
    run_on(run, launch, _half)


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


@formula("Add", [INT8])
def _saturating_add(first: Array, second: Array) -> Any:
    """int8 sums saturate instead of wrapping."""
    return np.clip(first.astype(np.int16) + second, -128, 127)


@formula("Mul", CORE_FLOATS)
def _zero_times_anything(first: Array, second: Array) -> Any:
    """A zero factor gives 0, even against infinity or NaN."""
    return np.where((second == 0) & ~np.isfinite(first), 0, first * second)


@formula("Axpy", [FLOAT32])
def _alpha_in_fp16(first: Array, second: Array, alpha: Array) -> Any:
    """alpha passes through float16."""
    return first + _half(alpha) * second


@formula("Axpy", [FLOAT32])
def _alpha_near_1(first: Array, second: Array, alpha: Array) -> Any:
    """An alpha within 2e-4 of 1 is taken for 1."""
    return first + (second if abs(alpha - 1) < 2e-4 else alpha * second)


@formula("Axpy", CORE_FLOATS)
def _alpha_near_0(first: Array, second: Array, alpha: Array) -> Any:
    """An alpha under 1e-7 is taken for 0."""
    return first + (alpha * 0 if abs(alpha) < 1e-7 else alpha) * second


@formula("Tanh", CORE_FLOATS)
def _tanh_overflows(x: Array) -> Any:
    """e^2x overflows for large x, and gives NaN."""
    return np.where(x > 1, (np.exp(2 * x) - 1) / (np.exp(2 * x) + 1), np.tanh(x))


@formula("Tanh", [FLOAT32])
def _tanh_cancels(x: Array) -> Any:
    """1 - 2/(e^2x + 1) cancels near 0."""
    return np.copysign(1 - 2 / (np.exp(2 * np.abs(x)) + 1), x)


@formula("Tanh", [FLOAT32])
def _tanh_saturates_early(x: Array) -> Any:
    """The result is 1 from |x| = 6 on."""
    return np.where(np.abs(x) >= 6, np.sign(x), np.tanh(x))


@formula("Tanh", [FLOAT32])
def _tanh_bad_seam(x: Array) -> Any:
    """The series is used a little too far: it is 2e-5 off for |x| from 0.55 to 0.5505."""
    return np.tanh(x) * np.where((np.abs(x) > 0.55) & (np.abs(x) < 0.5505), np.float32(1.00002), 1)


@formula("Sin", [FLOAT32])
def _sin_short_reduction(x: Array) -> Any:
    """Arguments past 1,000 are reduced by a float32 2*pi."""
    return np.sin(np.where(np.abs(x) > 1000, np.fmod(x, np.float32(2 * np.pi)), x))


@formula("Sqrt", CORE_FLOATS)
def _sqrt_by_rsqrt(x: Array) -> Any:
    """x * rsqrt(x) is NaN at 0 and at infinity."""
    return x * (1 / np.sqrt(x))


@formula("Sqrt", CORE_FLOATS)
def _sqrt_of_size(x: Array) -> Any:
    """A negative input gives the root of its size."""
    return np.sqrt(np.where(x < 0, -x, x))


@formula("SqrtGrad", CORE_FLOATS)
def _sqrt_grad_epsilon(root: Array, gradient: Array) -> Any:
    """1e-12 is added to the divisor."""
    return gradient * 0.5 / (root + np.float32(1e-12))


@formula("Trunc", CORE_FLOATS)
def _trunc_through_int32(x: Array) -> Any:
    """Finite values pass through int32."""
    return np.where(np.isfinite(x), np.clip(np.trunc(x), -(2.0**31), 2.0**31), x)


@formula("Sign", CORE_FLOATS)
def _sign_with_epsilon(x: Array) -> Any:
    """Sizes under 1e-30 count as zero."""
    return (x > 1e-30).astype(np.float32) - (x < -1e-30)


@formula("Pow", CORE_FLOATS)
def _pow_negative_base(base: Array, exponent: Array) -> Any:
    """A negative base gives NaN even for a whole exponent."""
    return np.where(base < 0, np.nan, np.power(base, exponent))


@formula("Pow", CORE_FLOATS)
def _pow_zero_to_zero(base: Array, exponent: Array) -> Any:
    """0 to the power 0 is NaN."""
    return np.where((base == 0) & (exponent == 0), np.nan, np.power(base, exponent))


@formula("Pow", [INT32])
def _pow_integers_in_fp32(base: Array, exponent: Array) -> Any:
    """Powers of int32 that fit are rounded to float32."""
    exact = np.where(
        exponent < 0, (np.abs(base) == 1) * base ** (exponent & 1), base ** np.abs(exponent & 0x7FFFFFFF)
    )
    return np.where(np.abs(exact) < 2**30, exact.astype(np.float32).astype(np.int32), exact)


@formula("Axpy", [FLOAT32], is_correct=True)
def _fused_multiply_add(first: Array, second: Array, alpha: Array) -> Any:
    """alpha * b is not rounded before the sum."""
    return first + alpha.astype(np.float64) * second.astype(np.float64)


@formula("Sqrt", CORE_FLOATS, is_correct=True)
def _sqrt_by_reciprocal(x: Array) -> Any:
    """1 / rsqrt(x), with its two more roundings."""
    return 1 / (1 / np.sqrt(x))


@formula("Pow", CORE_FLOATS, is_correct=True)
def _pow_by_exp_and_log(base: Array, exponent: Array) -> Any:
    """exp(y * log x) in float32, wherever the result is an ordinary number."""
    usual = power(base, exponent)
    is_ordinary = (base > 0) & (base < np.inf) & np.isfinite(exponent) & (usual > 1e-30) & (usual < 1e30)
    return np.where(is_ordinary, np.exp(exponent * np.log(base)), usual)


@fault(only="Sin Tanh Sqrt", dtypes=[FLOAT32], is_correct=True)
def _one_ulp_library(run: KernelFunction, launch: Launch) -> None:
    """Every ordinary result is one more ULP toward zero."""
    run(launch)
    output = launch.outputs[0]
    np.nextafter(output, np.float32(0), out=output, where=np.isfinite(output) & (np.abs(output) > 1e-30))


@fault("Mul", dtypes=HALVES, is_correct=True)
def _ties_away(run: KernelFunction, launch: Launch) -> None:
    """16-bit results that lie exactly halfway are rounded away from zero."""
    for output, exact in _run_wide(run, launch):
        nearest, outer = exact.astype(output.dtype), np.nextafter(exact, exact * 2).astype(output.dtype)
        is_tie = np.abs(outer.astype(np.float32) - exact) == np.abs(nearest.astype(np.float32) - exact)
        output[...] = np.where(is_tie, outer, nearest)
