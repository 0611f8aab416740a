"""aclOpExecutor: a finished plan, its workspace layout, and running it on device memory."""

import math
from collections.abc import Sequence
from functools import partial

from opsim.dtypes import storage_bytes
from opsim.kernels.launch import KernelException, KernelFunction, Launch
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan, Step, StepFault
from opsim.nn.views import view, write_back
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.memory import DeviceMemory
from opsim.runtime.streams import Handle, Task
from opsim.shapes import Shape, round_up


def _piece(size: int) -> int:
    return round_up(size + 32, 512) if size else 0


class Executor(Handle):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.is_repeatable = False
        self.sized_outputs = plan.outputs_sized_by_values
        self._offsets: dict[Tensor, int] = {}
        size = scratch = 0
        for step in plan.steps:
            scratch = max(scratch, step.tiling.workspace)
            # Real host code may read a temporary that nothing wrote, or write one twice.
            for tensor in step.outputs + step.inputs:
                owner = tensor.base or tensor
                if owner.is_temporary and owner.moved_to is None and owner not in self._offsets:
                    self._offsets[owner] = size
                    count = max(owner.size, math.prod(owner.storage_shape))
                    size += _piece(storage_bytes(owner.dtype, count))
        self._scratch_offset = size
        self.workspace_size = size + _piece(scratch)

    def tasks(self, machine: Machine, workspace: int) -> list[Task]:
        """Make one task for each kernel, bound to the addresses that the tensors have now."""
        if self.plan.launch_error is not None:
            raise self.plan.launch_error
        faults: Sequence[StepFault] = machine.faults
        tasks: list[Task] = []
        for step in self.plan.steps:
            addresses = [self._address(tensor, workspace) for tensor in step.inputs + step.outputs]
            run = step.kernel.run
            for fault in faults:
                if fault.drops_launch(self.plan, step):
                    return []
                run = fault.wrap(self.plan, step, run)
            scratch = workspace + self._scratch_offset
            tasks.append(partial(self._execute, machine.memory, step, addresses, scratch, run))
        return tasks

    def _address(self, tensor: Tensor, workspace: int) -> int:
        owner = tensor.base or tensor
        if not owner.is_temporary:
            return owner.address
        if (target := owner.moved_to) is not None:
            return self._address(target, workspace) + storage_bytes(target.dtype, target.offset)
        return workspace + self._offsets[owner]

    def _execute(
        self, memory: DeviceMemory, step: Step, addresses: Sequence[int], scratch: int, run: KernelFunction
    ) -> None:
        # As in CANN, an output that the values size is written densely, whatever strides it was given.
        outputs = [out.dense(out.shape) if out in self.sized_outputs else out for out in step.outputs]
        tensors, count = [*step.inputs, *outputs], len(step.inputs)
        try:
            arrays = [view(memory, tensor, at) for tensor, at in zip(tensors, addresses)]
            launch = Launch(
                inputs=arrays[:count],
                outputs=arrays[count:],
                tiling=step.tiling,
                attributes=step.attributes,
                memory=memory,
                addresses=addresses,
                scratch_address=scratch,
                output_shapes={},
            )
            run(launch)
            for tensor, address, values in zip(tensors, addresses, arrays):
                if tensor.dtype.bits < 8:
                    write_back(memory, tensor, address, values)
            for index, shape in launch.output_shapes.items():
                self._report_shape(step.outputs[index], shape)
        except AclError as error:
            message = f"Kernel {step.kernel.name} on {step.engine.title}: {error.message}"
            raise AclError(step.engine.exception_status, message) from error

    def _report_shape(self, out: Tensor, shape: Shape) -> None:
        if out not in self.sized_outputs:
            raise KernelException(f"It resized {out.name}, which is not an output that the values size.")
        # The plan keeps the description that it was given, so the next launch has as much room as this one.
        is_unchanged = out.is_contiguous and shape == out.shape == out.storage_shape
        out.replacement = None if is_unchanged else out.dense(shape)
