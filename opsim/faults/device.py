"""Faults of the installation and the device: missing binaries, hangs, crashes and races."""

import itertools
import os
import signal

from opsim.faults.effects import run_but_keep
from opsim.faults.kinds import CALLER, KINDS, FaultKind, fault
from opsim.kernels.launch import KernelFunction, Launch
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.runtime.errors import AclError
from opsim.runtime.streams import Stalled
from opsim.status import Status

_launches = itertools.count(1)

KINDS.update(
    {
        "no-binary": FaultKind(
            "The dtype has no binary or, with none named, the kernel has no package. As in CANN, "
            "the first phase returns 561103 or 561003, or the launch returns 561000.",
            "lookup",
        ),
        "no-output": FaultKind(
            "A launch that runs the kernel on the AI Core succeeds and writes nothing.", "delivery"
        ),
        "alloc-fail": FaultKind(
            "aclrtMalloc returns 207001; with a kernel named, its first phase returns 561101 instead.",
            "allocation",
            trial="Sqrt",
        ),
        "launch-fail": FaultKind("The second phase returns 361001.", "launch", trial="Trunc"),
    }
)


@fault("Sign:int32")
def _hang(run: KernelFunction, launch: Launch) -> None:
    """The kernel never finishes; a timed sync returns 507046."""
    raise Stalled


def _is_in_place_broadcast(plan: Plan) -> bool:
    shapes = {operand.shape for operand in plan.inputs if isinstance(operand, Tensor)}
    return plan.signature.is_in_place and len(shapes) > 1


@fault("Add", strikes_call=_is_in_place_broadcast)
def _hang_inplace_broadcast(run: KernelFunction, launch: Launch) -> None:
    """The kernel never finishes in an in-place call whose tensors differ in shape."""
    raise Stalled


@fault()
def _wedge(run: KernelFunction, launch: Launch) -> None:
    """The kernel never finishes, and the sync ignores its timeout."""
    raise Stalled(ignores_timeouts=True)


@fault("Cumsum")
def _hang_on_many_cores(run: KernelFunction, launch: Launch) -> None:
    """A barrier is missing, so the kernel hangs once it runs on more than 16 cores."""
    if launch.tiling.block_count > 16:
        raise Stalled
    run(launch)


@fault("Sin:bfloat16")
def _crash(run: KernelFunction, launch: Launch) -> None:
    """The process dies of SIGSEGV."""
    os.kill(CALLER.get() or os.getpid(), signal.SIGSEGV)


@fault("Tanh")
def _device_exception(run: KernelFunction, launch: Launch) -> None:
    """The sync returns 507035, or 507015 for the cube and 507018 for the AI CPU."""
    raise AclError(Status.ACL_ERROR_RT_INTERNAL_ERROR, "The core raised an exception (injected fault).")


@fault("Mul")
def _rare_race(run: KernelFunction, launch: Launch) -> None:
    """Once in 200 launches, one element of the output is lost."""
    middle = launch.outputs[-1].size // 2
    if next(_launches) % 200 == 0:
        run_but_keep(run, launch, slice(middle, middle + 1))
    else:
        run(launch)
