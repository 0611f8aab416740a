"""A launch in the terms of our own kernels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from opsim.dtypes import Array, DType
from opsim.host.routing.route import Route, Tiler
from opsim.host.routing.untiled import one_block
from opsim.host.tiling.broadcast import BroadcastTiler
from opsim.kernels.elementwise import over_tiles
from opsim.kernels.launch import Engine, Kernel, KernelFunction
from opsim.kernels.untiled import InputAt, ResultAt, on_whole_arrays
from opsim.native.launches.operands import densely, tensors_of
from opsim.native.nodes import Node
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.shapes import Shape, broadcast


class WrongLaunch(Exception):
    """No kernel could compute this launch. The text says why."""


class NotModelled(Exception):
    """The launch may be right, but our kernel lacks this form. The text follows the op type's name."""


@dataclass(slots=True, kw_only=True)
class Work:
    kernel: str | KernelFunction  # a built-in one by its name, or one that only real launches use
    inputs: Sequence[Tensor]
    shapes: Sequence[Shape]  # of the outputs
    dtypes: Sequence[DType | None]  # of the outputs; None allows any
    alike: Sequence[Tensor] = ()  # the inputs that must have one dtype
    attributes: dict[str, Any] = field(default_factory=dict)
    tiler: Tiler = field(default_factory=BroadcastTiler)
    core: Engine = Engine.VECTOR

    def check_dtypes(self, outputs: Sequence[Tensor]) -> None:
        if len({tensor.dtype for tensor in self.alike}) > 1:
            raise WrongLaunch("its inputs must have one dtype")
        for index, (out, dtype) in enumerate(zip(outputs, self.dtypes)):
            if dtype not in (None, out.dtype):
                raise WrongLaunch(f"output {index} must be {dtype}")

    def queue(self, plan: Plan, node: Node, workspace: int) -> None:
        """Add our kernel, with at least the workspace that the real tiling asked for."""
        given = tensors_of(node.outputs)
        if len(given) != len(self.shapes):
            raise NotModelled(f"with {len(given)} outputs")
        outputs = [_fitted(out, shape) for out, shape in zip(given, self.shapes)]
        if not any(out.size or out in plan.outputs_sized_by_values for out in outputs):
            return
        if isinstance(self.kernel, str):
            name, own_kernel = self.kernel, None
        else:
            name, own_kernel = node.op_type, Kernel(node.op_type, self.kernel, False, False)
        route = Route(name, (), {}, self.tiler, self.tiler, self.core, own_kernel)
        route.queue(plan, self.inputs, outputs, self.attributes, force_core=not node.is_for_aicpu)
        tiling = plan.steps[-1].tiling
        tiling.workspace = max(tiling.workspace, workspace)


def _fitted(out: Tensor, shape: Shape) -> Tensor:
    """A kernel writes its elements one after another, so only their number has to be right."""
    if out.shape == shape:
        return out
    if out.size != math.prod(shape) or not out.is_contiguous:
        raise WrongLaunch(f"the result has the shape {list(shape)}, not {list(out.shape)}")
    return densely(out, shape)


def each_element(
    kernel: str | Callable[..., Array],
    *inputs: Tensor,
    dtype: DType | None = None,
    alike: Sequence[Tensor] | None = None,
    **attributes: Any,
) -> Work:
    """Broadcast the inputs to one another. Unless said otherwise, they and the result have one dtype."""
    return Work(
        kernel=kernel if isinstance(kernel, str) else over_tiles(kernel),
        inputs=inputs,
        shapes=[common_shape(*(tensor.shape for tensor in inputs))],
        dtypes=[dtype or inputs[0].dtype],
        alike=inputs if alike is None else alike,
        attributes=attributes,
    )


def whole_arrays(
    compute: Callable[..., Any],
    *arguments: Any,
    shapes: Sequence[Shape],
    dtypes: Sequence[DType | None],
    alike: Sequence[Tensor] = (),
    is_sized_by_values: bool = False,
) -> Work:
    """Call a function with an array for each tensor among the arguments. It returns each output."""
    inputs: list[Tensor] = []

    def placed(argument: Any) -> Any:
        if isinstance(argument, list):
            return list(map(placed, argument))
        if not isinstance(argument, Tensor):
            return argument
        inputs.append(argument)
        return InputAt(len(inputs) - 1)

    attributes = {
        "arguments": list(map(placed, arguments)),
        "keywords": {},
        "results": [ResultAt(f"output {at}", at, None, is_sized_by_values) for at in range(len(shapes))],
        "writes_one_list": False,
    }
    return Work(
        kernel=on_whole_arrays(compute),
        inputs=inputs,
        shapes=shapes,
        dtypes=dtypes,
        alike=alike,
        attributes=attributes,
        tiler=one_block,
    )


def require(is_met: object, problem: str) -> None:
    if not is_met:
        raise WrongLaunch(problem)


def common_shape(*shapes: Shape) -> Shape:
    common: Shape = ()
    for shape in shapes:
        wider = broadcast(common, shape)
        if wider is None:
            raise WrongLaunch(f"the shapes {list(common)} and {list(shape)} do not broadcast")
        common = wider
    return common


def host_values(tensor: Tensor) -> Array:
    if tensor.constant is None:
        raise NotModelled("whose shape depends on values in device memory")
    return tensor.constant.reshape(-1)


def integers(tensor: Tensor) -> Shape:
    require(tensor.dtype.kind == "int", f"a tensor of axes or lengths cannot be {tensor.dtype}")
    return tuple(host_values(tensor).tolist()) if tensor.size else ()


def one_integer(tensor: Tensor) -> int:
    require(tensor.size == 1, f"{tensor} must hold one number")
    return integers(tensor)[0]


def axis_of(shape: Shape, axis: int) -> int:
    """Count an axis from 0. A tensor with no axes is taken to have one."""
    rank = max(len(shape), 1)
    require(-rank <= axis < rank, f"the shape {list(shape)} has no axis {axis}")
    return axis % rank


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])
