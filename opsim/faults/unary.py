"""Faults in the functions of one element, and unusual but right ways to compute them."""

from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT32, Array
from opsim.faults.kinds import fault, formula
from opsim.kernels.launch import KernelFunction, Launch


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


@formula("Rsqrt", [FLOAT32])
def _rsqrt_unrefined(x: Array) -> Any:
    """The estimate has only 16 good bits."""
    return (np.asarray(1 / np.sqrt(x)).view(np.uint32) & 0xFFFFFF00).view(np.float32)


@formula("Sqrt", CORE_FLOATS, is_correct=True)
def _sqrt_by_reciprocal(x: Array) -> Any:
    """The root is 1 / rsqrt(x), which has two more roundings."""
    return 1 / (1 / np.sqrt(x))


@fault(only="Sin Tanh Sqrt", dtypes=[FLOAT32], is_correct=True)
def _one_ulp_library(run: KernelFunction, launch: Launch) -> None:
    """Every ordinary result is one more ULP toward zero."""
    run(launch)
    output = launch.outputs[0]
    np.nextafter(output, np.float32(0), out=output, where=np.isfinite(output) & (np.abs(output) > 1e-30))
