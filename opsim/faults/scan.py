"""Faults in running sums, and unusual but right ways to compute them."""

import numpy as np

from opsim.dtypes import CORE_FLOATS, HALVES, INT64
from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch, widen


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


@fault(only="Cumsum", dtypes=HALVES)
def _scan_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The running sum is kept in the 16-bit dtype."""
    _scan_in(launch, launch.inputs[0].dtype)


@fault(only="Cumsum", dtypes=[INT64])
def _scan_in_32_bits(run: KernelFunction, launch: Launch) -> None:
    """The running sum of int64 is kept in 32 bits."""
    _scan_in(launch, np.dtype(np.int32))


@fault(only="Cumsum")
def _scan_loses_carry(run: KernelFunction, launch: Launch) -> None:
    """The sum starts again after 8,192 elements."""
    _scan_in(launch, widen(launch.inputs[0]).dtype, restart=8192)


@fault(only="Cumsum")
def _scan_reverse_is_inclusive(run: KernelFunction, launch: Launch) -> None:
    """`exclusive` is ignored together with `reverse`."""
    attributes = launch.attributes
    run(
        launch.but(
            attributes=attributes | {"exclusive": attributes["exclusive"] and not attributes["reverse"]}
        )
    )


@fault(only="Cumsum", dtypes=CORE_FLOATS, is_correct=True)
def _scan_one_by_one(run: KernelFunction, launch: Launch) -> None:
    """The terms are added in sequence, in float32."""
    _scan_in(launch, np.dtype(np.float32))


@fault(only="Cumsum", dtypes=CORE_FLOATS, is_correct=True)
def _scan_in_fp64(run: KernelFunction, launch: Launch) -> None:
    """The running sum is kept in float64."""
    _scan_in(launch, np.dtype(np.float64))
