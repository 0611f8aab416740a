"""Sending a kernel to the AI Core or the AI CPU."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from opsim.dtypes import NUMERIC, DType
from opsim.host.tiling.broadcast import BroadcastTiler
from opsim.host.tiling.split import TilingContext
from opsim.kernels import find_kernel
from opsim.kernels.launch import Engine, Kernel
from opsim.kernels.tiling import Tiling
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, Plan, Step, flatten
from opsim.shapes import Shape
from opsim.socs import Arch

Tiler = Callable[[TilingContext], Tiling]
_AICPU_CACHE_BYTES = 1 << 20


@dataclass(frozen=True)
class Route:
    kernel: str
    aicore: tuple[DType, ...] = NUMERIC  # other dtypes fall back to the AI CPU
    more_on: Mapping[Arch, tuple[DType, ...]] = field(default_factory=dict)
    tiler: Tiler = field(default_factory=BroadcastTiler)
    aicpu_tiler: Tiler = field(default_factory=BroadcastTiler)
    core: Engine = Engine.VECTOR
    own_kernel: Kernel | None = None  # a plugin's, in place of the built-in one of that name

    def __call__(
        self,
        plan: Plan,
        *inputs: Operand,
        shape: Shape | None = None,
        dtype: DType | None = None,
        **attributes: Any,
    ) -> Tensor:
        """Queue the kernel and return its result, which is like the first input unless said otherwise."""
        first = flatten(inputs)[0]
        result = plan.temporary(first.shape if shape is None else shape, dtype or first.dtype)
        self.queue(plan, inputs, (result,), attributes)
        return result

    def runs_on_core(self, plan: Plan, dtype: DType) -> bool:
        return dtype in self.aicore or dtype in self.more_on.get(plan.soc.arch, ())

    def queue(
        self,
        plan: Plan,
        inputs: Sequence[Operand],
        outputs: Sequence[Tensor],
        attributes: dict[str, Any],
        force_core: bool = False,
    ) -> None:
        """Add the kernel to the plan. A list among `inputs` is one input of the kernel's definition."""
        soc = plan.soc
        if not force_core and not self.runs_on_core(plan, outputs[0].dtype):
            engine, tiler, cores, buffer = Engine.AICPU, self.aicpu_tiler, 1, _AICPU_CACHE_BYTES
        elif self.core is Engine.CUBE:
            engine, tiler, cores, buffer = self.core, self.tiler, soc.cube_cores, soc.ub_bytes
        else:
            engine, tiler, cores, buffer = self.core, self.tiler, soc.vector_cores, soc.ub_bytes
        tensors = tuple(flatten(inputs))
        step = Step(
            kernel=self.own_kernel or find_kernel(self.kernel, plan.signature.family),
            engine=engine,
            operands=inputs,
            inputs=tensors,
            outputs=tuple(outputs),
            tiling=tiler(TilingContext(self.kernel, cores, buffer, tensors, outputs, attributes)),
            attributes=attributes,
        )
        plan.add(step)
