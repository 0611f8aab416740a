"""Casts and copies into and out of the dense temporaries that kernels work on."""

from opsim.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT8, INT32, INT64, DType, Number
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.packing import byte_span

CAST = Route("Cast")
CONTIGUOUS = Route("Contiguous")
VIEW_COPY = Route("ViewCopy")
FILL = Route("Fill", aicore=(FLOAT32, FLOAT16, BFLOAT16, INT32, INT64, INT8, BOOL))


def load(plan: Plan, tensor: Tensor, dtype: DType | None = None) -> Tensor:
    """Return `tensor`, contiguous and as `dtype`."""
    if not tensor.is_contiguous:
        tensor = CONTIGUOUS(plan, tensor)
    if dtype is not None and dtype is not tensor.dtype:
        tensor = CAST(plan, tensor, dtype=dtype)
    return tensor


def store(plan: Plan, result: Tensor, out: Tensor) -> None:
    """Bring `result` into `out`, cast and broadcast as needed."""
    result = load(plan, result, out.dtype)
    if result == out:
        plan.is_repeatable = False
    elif (
        result.is_temporary
        and result in plan.steps[-1].outputs
        and result.size == out.size
        and _can_write_directly(plan, out)
    ):
        plan.steps[-1].outputs = tuple(out if each is result else each for each in plan.steps[-1].outputs)
    else:
        VIEW_COPY.queue(plan, (result,), (out,), {})


def fill(plan: Plan, out: Tensor, value: Number) -> None:
    store(plan, FILL(plan, plan.constant(value, out.dtype), shape=out.shape), out)


def _can_write_directly(plan: Plan, out: Tensor) -> bool:
    """The last kernel may write to `out` if that cannot change an element that it has yet to read."""
    step = plan.steps[-1]
    if not out.is_contiguous:
        return False
    start, stop = _byte_range(out)
    for tensor in step.inputs:
        if tensor.is_temporary or (tensor == out and step.kernel.is_elementwise):
            continue
        other_start, other_stop = _byte_range(tensor)
        if not tensor.is_contiguous or (start < other_stop and other_start < stop):
            return False
    return True


def _byte_range(tensor: Tensor) -> tuple[int, int]:
    start, stop = byte_span(tensor.dtype, *tensor.span)
    return tensor.address + start, tensor.address + stop
