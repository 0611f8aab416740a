"""What the first phase produces: the kernels to run, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from opsim.contracts.call import Call
from opsim.dtypes import DType, Number, number_array
from opsim.kernels.launch import Engine, Kernel, KernelFunction
from opsim.kernels.tiling import Tiling
from opsim.nn.lookup import KERNELS_WITH_GENERATED_API, UNCHECKED_KERNELS, lookup_error
from opsim.nn.objects import Tensor
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.plog import LOG, Level
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.status import Status

Operand = Tensor | list[Tensor]


def flatten(operands: Sequence[Operand]) -> list[Tensor]:
    return [tensor for item in operands for tensor in (item if isinstance(item, list) else [item])]


@dataclass(slots=True)
class Step:
    kernel: Kernel
    engine: Engine
    operands: Sequence[Operand]  # the inputs as the kernel's definition has them, with their lists
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    tiling: Tiling
    attributes: dict[str, Any]

    @property
    def dtypes(self) -> list[DType]:
        return [tensor.dtype for tensor in self.inputs + self.outputs]

    def __str__(self) -> str:
        inputs, outputs = (", ".join(map(repr, tensors)) for tensors in (self.inputs, self.outputs))
        return f"{self.kernel.name} on {self.engine.title}: {inputs} -> {outputs}; {self.tiling}"


class StepFault(Protocol):
    """What a plan and its executor ask of an injected fault."""

    @property
    def dtype(self) -> DType | None: ...

    def hides_binary(self, step: Step) -> bool: ...

    def drops_launch(self, plan: "Plan", step: Step) -> bool: ...

    def wrap(self, plan: "Plan", step: Step, run: KernelFunction) -> KernelFunction: ...


class Plan:
    def __init__(self, machine: Machine, signature: Signature, arguments: list[Any]) -> None:
        self.soc = machine.soc
        self.signature = signature
        self.arguments = arguments
        self.call: Call | None = None  # the arguments as a rule sees them, once one has looked
        self.steps: list[Step] = []
        self.is_repeatable = True
        # An API that is generated around one kernel passes a failed lookup on; a hand-written one hides it.
        self.reports_lookup_status = signature.is_kernel
        self.launch_error: AclError | None = None  # a failed lookup that the first phase did not notice
        self._binaries = machine.binaries
        self._faults: Sequence[StepFault] = machine.faults

    @property
    def inputs(self) -> list[Operand]:
        pairs = zip(self.signature.params, self.arguments)
        return [
            value for param, value in pairs if param.holds_tensors and param.is_read and value is not None
        ]

    @property
    def outputs(self) -> list[Operand]:
        pairs = zip(self.signature.params, self.arguments)
        return [value for param, value in pairs if param.is_written and value is not None]

    @property
    def route(self) -> list[str]:
        """List the kernels that compute, as in `Add:aicore`."""
        return [f"{step.kernel.name}:{step.engine.label}" for step in self.steps if not step.kernel.is_helper]

    @property
    def outputs_sized_by_values(self) -> list[Tensor]:
        pairs = zip(self.signature.params, self.arguments)
        return flatten([value for param, value in pairs if param.is_sized_by_values and value is not None])

    def temporary(self, shape: Shape, dtype: DType) -> Tensor:
        tensor = Tensor(shape, dtype)
        tensor.is_temporary = True
        return tensor

    def constant(self, value: Number, dtype: DType) -> Tensor:
        tensor = Tensor((), dtype)
        tensor.constant = number_array(value, dtype)
        return tensor

    def add(self, step: Step) -> None:
        if not self._has_binary(step):
            self._fail_lookup(step)
        if LOG.level <= Level.INFO:
            LOG.write(Level.INFO, "OP", f"[NNOP] OpName:[{self.signature.name}] {step}")
        self.steps.append(step)

    def _fail_lookup(self, step: Step) -> None:
        kernel, binaries = step.kernel.name, self._binaries
        hiding = [fault for fault in self._faults if fault.hides_binary(step)]
        has_others = all(fault.dtype is not None for fault in hiding) if hiding else binaries.lists(kernel)
        if self.reports_lookup_status or kernel in KERNELS_WITH_GENERATED_API:
            raise lookup_error(Status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR, kernel, step.dtypes, has_others)
        if kernel not in UNCHECKED_KERNELS:
            raise lookup_error(Status.ACLNN_ERR_INNER_NULLPTR, kernel, step.dtypes, has_others)
        if self.launch_error is None:
            self.launch_error = lookup_error(Status.ACLNN_ERR_INNER, kernel, step.dtypes, has_others)

    def _has_binary(self, step: Step) -> bool:
        for fault in self._faults:
            if fault.hides_binary(step):
                return False
        binaries = self._binaries
        if not binaries.is_restricted or step.engine is Engine.AICPU:
            return True
        # A package's file lists its own operators; casts and copies come from the built-in package.
        if step.kernel.is_helper and not binaries.lists(step.kernel.name):
            return True
        # A binary's key has one dtype for each input, and that of a list is its first tensor's.
        dtypes = [tensor.dtype for operand in step.operands for tensor in flatten([operand])[:1]]
        return binaries.has(step.kernel.name, dtypes, step.outputs[0].dtype)
