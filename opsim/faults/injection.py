"""`KIND[:KERNEL[:DTYPE]]`: a fault, and the kernels that it strikes."""

from functools import partial
from typing import NamedTuple

from opsim.dtypes import DType, dtype_named
from opsim.faults.catalogue import KINDS
from opsim.faults.kinds import FaultKind, Planner
from opsim.kernels import kernel_names
from opsim.kernels.launch import Engine, KernelFunction
from opsim.kernels.tiling import Boxes
from opsim.nn.plan import Plan, Step
from opsim.registry import SIGNATURES
from opsim.runtime.errors import AclError
from opsim.status import Status


class Fault(NamedTuple):
    kind: FaultKind
    kernel: str | None
    dtype: DType | None

    @property
    def fails_allocations(self) -> bool:
        return self.kind.stage == "allocation" and self.kernel is None and self.dtype is None

    def strikes(self, step: Step) -> bool:
        """Say whether the fault strikes the step. In execution it spares casts and copies unless named."""
        kind = self.kind
        if step.dtypes[0] not in kind.dtypes or (kind.kernels and step.kernel.name not in kind.kernels):
            return False
        if kind.needs_boxes and not isinstance(step.tiling.payload, Boxes):
            return False
        is_spared = step.kernel.is_helper and kind.stage == "execution" and not kind.kernels
        is_chosen = step.kernel.name == self.kernel if self.kernel else not is_spared
        return is_chosen and (self.dtype is None or self.dtype in step.dtypes)

    def strikes_host(self, api: str) -> bool:
        return self.kind.stage == "host" and (self.kernel or "") in api

    def wrap_host(self, plan: Plan, build: Planner) -> Planner:
        if self.kind.effect is None or not self.strikes_host(plan.signature.name):
            return build
        dtypes = [getattr(argument, "dtype", None) for argument in plan.arguments]
        return partial(self.kind.effect, build) if self.dtype in (None, *dtypes) else build

    def hides_binary(self, step: Step) -> bool:
        return self.kind.stage == "lookup" and self.strikes(step)

    def drops_launch(self, plan: Plan, step: Step) -> bool:
        """Say whether the launch does nothing. The AI CPU, and the copies around it, are spared."""
        if self.kind.stage != "delivery" or step.engine is Engine.AICPU or not self.strikes(step):
            return False
        is_unnamed_helper = step.kernel.is_helper and self.kernel is None
        return not (is_unnamed_helper and any(each.engine is Engine.AICPU for each in plan.steps))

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
        if self.kind.effect is None or self.kind.stage == "host" or not self.strikes(step):
            return run
        if self.kind.strikes_call and not self.kind.strikes_call(plan):
            return run
        return partial(self.kind.effect, run)


def parse_fault(text: str) -> Fault:
    kind, kernel, dtype = (*(part.strip() for part in text.split(":", 2)), "", "")[:3]
    if kind.lower() not in KINDS:
        raise ValueError(f"unknown fault {kind!r}; `opsim-test list --faults` shows them all")
    found = KINDS[kind.lower()]
    operators = [name.removeprefix("aclnn") for name in SIGNATURES] if found.stage == "host" else []
    kernels = {name.lower(): name for name in found.kernels or sorted({*kernel_names(), *operators})}
    if kernel not in ("", "*") and kernel.lower() not in kernels:
        raise ValueError(
            f"unknown kernel {kernel!r} in fault {text!r}; use one of {', '.join(kernels.values())}"
        )
    return Fault(found, kernels.get(kernel.lower()), dtype_named(dtype) if dtype else None)
