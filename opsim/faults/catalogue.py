"""Every kind of fault, and what it does to a running kernel."""

import os
import signal
from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal, NamedTuple

import numpy as np

from opsim.dtypes import BY_NUMPY, HALVES
from opsim.kernels.launch import KernelFunction, Launch
from opsim.runtime.errors import AclError
from opsim.runtime.streams import Stalled
from opsim.status import Status

Effect = Callable[[KernelFunction, Launch], None]
Stage = Literal["lookup", "allocation", "launch", "delivery", "execution"]
_BLOCK_BYTES = 32
CALLER: ContextVar[int] = ContextVar("caller", default=0)  # the C program that this thread serves, if any


class FaultKind(NamedTuple):
    summary: str
    stage: Stage
    effect: Effect | None = None
    only_in_place_broadcast: bool = False


KINDS = {
    "no-binary": FaultKind("The first phase finds no binary: 561103 or 561003, with EZ1009.", "lookup"),
    "no-output": FaultKind("A launch whose plan holds the kernel succeeds and writes nothing.", "delivery"),
    "alloc-fail": FaultKind(
        "aclrtMalloc returns 207001; with a kernel named, its first phase returns 561101 instead.",
        "allocation",
    ),
    "launch-fail": FaultKind("The second phase returns 361001.", "launch"),
}


def fault(name: str) -> Callable[[Effect], Effect]:
    def register(effect: Effect) -> Effect:
        KINDS[name] = FaultKind(effect.__doc__ or "", "execution", effect)
        return effect

    return register


@fault("hang")
def _hang(run: KernelFunction, launch: Launch) -> None:
    """The kernel never finishes; a timed sync returns 507046."""
    raise Stalled


KINDS["hang-inplace-broadcast"] = FaultKind(
    "As hang, but only for in-place calls whose tensors differ in shape.", "execution", _hang, True
)


@fault("wedge")
def _wedge(run: KernelFunction, launch: Launch) -> None:
    """The kernel never finishes, and the sync ignores its timeout."""
    raise Stalled(ignores_timeouts=True)


@fault("crash")
def _crash(run: KernelFunction, launch: Launch) -> None:
    """The process dies of SIGSEGV."""
    os.kill(CALLER.get() or os.getpid(), signal.SIGSEGV)


@fault("device-exception")
def _device_exception(run: KernelFunction, launch: Launch) -> None:
    """The sync returns 507035, or 507015 for the cube and 507018 for the AI CPU."""
    raise AclError(Status.ACL_ERROR_RT_INTERNAL_ERROR, "The core raised an exception (injected fault).")


@fault("truncating-cast")
def _truncating_cast(run: KernelFunction, launch: Launch) -> None:
    """16-bit results are rounded toward zero."""
    if BY_NUMPY[launch.outputs[0].dtype] not in HALVES:
        run(launch)
        return
    wide = [np.empty(output.shape, np.float32) for output in launch.outputs]
    run(launch._replace(outputs=wide))
    for output, exact in zip(launch.outputs, wide):
        nearest = exact.astype(output.dtype)
        output.view(np.uint16)[...] = nearest.view(np.uint16) - (
            np.abs(nearest.astype(np.float32)) > np.abs(exact)
        )


@fault("zero-tiny")
def _zero_tiny(run: KernelFunction, launch: Launch) -> None:
    """Results below 1e-5 become zero."""
    run(launch)
    for output in launch.outputs:
        if not BY_NUMPY[output.dtype].is_integral:
            output[(np.abs(output) < 1e-5) & (output != 0)] = 0


@fault("drop-tail")
def _drop_tail(run: KernelFunction, launch: Launch) -> None:
    """The last, partial 32-byte block of the output is not written."""
    output = launch.outputs[-1]
    tail = slice(output.size - output.size % (_BLOCK_BYTES // output.itemsize), None)
    before = output.flat[tail]
    run(launch)
    output.flat[tail] = before


@fault("overrun")
def _overrun(run: KernelFunction, launch: Launch) -> None:
    """The last, partial 32-byte block of the output is written whole."""
    run(launch)
    output = launch.outputs[-1]
    if output.size and output.flags.c_contiguous:
        allocation, _ = launch.memory.locate(launch.addresses[-1], 1)
        end = output.ctypes.data + output.nbytes - allocation.access(0, 1).ctypes.data
        allocation.fill(end, min(end + -output.nbytes % _BLOCK_BYTES, allocation.size), 0)


@fault("modify-input")
def _modify_input(run: KernelFunction, launch: Launch) -> None:
    """The kernel uses the first element of each input as scratch space."""
    run(launch)
    for source in launch.inputs:
        is_output = any(np.may_share_memory(source, output) for output in launch.outputs)
        if source.ndim and source.size and not is_output:
            source.flat[0] = source.flat[0] == 0
