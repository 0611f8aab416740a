"""`KIND[:KERNEL[:DTYPE]]`: a fault, and the kernels that it strikes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from opsim.dtypes import DType, dtype_named
from opsim.faults.catalogue import KINDS, FaultKind
from opsim.kernels import load_kernels
from opsim.kernels.launch import KernelFunction
from opsim.runtime.errors import AclError
from opsim.status import Status

if TYPE_CHECKING:
    from opsim.nn.plan import Plan, Step


class Fault(NamedTuple):
    kind: FaultKind
    kernel: str | None
    dtype: DType | None

    @property
    def fails_allocations(self) -> bool:
        return self.kind.stage == "allocation" and self.kernel is None and self.dtype is None

    def strikes(self, step: Step) -> bool:
        """With no kernel named, a fault in execution spares the casts and copies; the others spare none."""
        is_spared = step.kernel.is_helper and self.kind.stage == "execution"
        is_chosen = step.kernel.name == self.kernel if self.kernel else not is_spared
        return is_chosen and (self.dtype is None or self.dtype in step.dtypes)

    def hides_binary(self, step: Step) -> bool:
        return self.kind.stage == "lookup" and self.strikes(step)

    def drops_launch(self, step: Step) -> bool:
        return self.kind.stage == "delivery" and self.strikes(step)

    def check_plan(self, plan: Plan) -> None:
        if (
            self.kind.stage == "allocation"
            and not self.fails_allocations
            and any(map(self.strikes, plan.steps))
        ):
            raise AclError(
                Status.ACLNN_ERR_INNER_CREATE_EXECUTOR, "No memory for the executor (injected fault)."
            )

    def check_launch(self, plan: Plan) -> None:
        if self.kind.stage == "launch" and any(map(self.strikes, plan.steps)):
            raise AclError(Status.ACLNN_ERR_RUNTIME_ERROR, "The runtime refused the launch (injected fault).")

    def wrap(self, plan: Plan, step: Step, run: KernelFunction) -> KernelFunction:
        if self.kind.effect is None or not self.strikes(step):
            return run
        if self.kind.only_in_place_broadcast and not plan.is_in_place_broadcast:
            return run
        return partial(self.kind.effect, run)


def parse_fault(text: str) -> Fault:
    kind, kernel, dtype = (*(part.strip() for part in text.split(":", 2)), "", "")[:3]
    if kind.lower() not in KINDS:
        raise ValueError(f"unknown fault {kind!r}; use one of {', '.join(KINDS)}")
    kernels = {name.lower(): name for name in sorted(load_kernels())}
    if kernel not in ("", "*") and kernel.lower() not in kernels:
        raise ValueError(
            f"unknown kernel {kernel!r} in fault {text!r}; use one of {', '.join(kernels.values())}"
        )
    return Fault(KINDS[kind.lower()], kernels.get(kernel.lower()), dtype_named(dtype) if dtype else None)
