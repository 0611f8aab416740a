"""What a kind of fault is, and how one is registered."""

from collections.abc import Callable, Collection
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

from opsim.dtypes import CORE_FLOATS, NUMERIC, DType
from opsim.kernels.along_axis import along_axis
from opsim.kernels.elementwise import over_tiles
from opsim.kernels.launch import KernelFunction, Launch
from opsim.nn.executor import Executor
from opsim.nn.plan import Plan

F = TypeVar("F", bound=Callable[..., Any])
Planner = Callable[[Plan], Executor]
Stage = Literal["lookup", "allocation", "launch", "delivery", "execution", "host"]
CALLER: ContextVar[int] = ContextVar("caller", default=0)  # the C program that this thread serves, if any


class FaultKind(NamedTuple):
    summary: str
    stage: Stage
    effect: Callable[..., Any] | None = None
    strikes_call: Callable[[Plan], bool] | None = None  # if it strikes only some calls
    needs_boxes: bool = False  # it leaves alone a step whose tiling has another payload
    kernels: tuple[str, ...] = ()  # the only ones that it can strike, if there is such a limit
    dtypes: Collection[DType] = NUMERIC  # likewise, of the kernel's first input
    trial: str | None = None  # the KERNEL[:DTYPE] at which selfcheck injects it
    is_correct: bool = False  # a right way to compute, which no test may fail


KINDS: dict[str, FaultKind] = {}


def fault(
    trial: str | None = None,
    *,
    only: str = "",
    dtypes: Collection[DType] = NUMERIC,
    is_correct: bool = False,
    needs_boxes: bool = False,
    strikes_call: Callable[[Plan], bool] | None = None,
    stage: Stage = "execution",
) -> Callable[[F], F]:
    """Register `effect(run, launch)`, or for the host `effect(build, plan)`, under its own name."""

    def register(effect: F) -> F:
        kernels = tuple(only.split())
        kind = FaultKind(
            summary=effect.__doc__ or "",
            stage=stage,
            effect=effect,
            strikes_call=strikes_call,
            # A fault that is written for certain kernels knows their insides, and they all walk boxes.
            needs_boxes=needs_boxes or bool(kernels),
            kernels=kernels,
            dtypes=dtypes,
            trial=trial or next(iter(kernels), None),
            is_correct=is_correct,
        )
        KINDS[effect.__name__.strip("_").replace("_", "-")] = kind
        return effect

    return register


def formula(
    only: str,
    dtypes: Collection[DType],
    is_correct: bool = False,
    walk: Callable[[Any], KernelFunction] = over_tiles,
) -> Callable[[F], F]:
    """Register another `compute(*tiles, **attributes)` for a kernel."""

    def register(compute: F) -> F:
        def effect(run: KernelFunction, launch: Launch) -> None:
            walk(compute)(launch)

        effect.__name__, effect.__doc__ = compute.__name__, compute.__doc__
        fault(only=only, dtypes=dtypes, is_correct=is_correct)(effect)
        return compute

    return register


def formula_along_axis(only: str, is_correct: bool = False) -> Callable[[F], F]:
    """Register another `compute(rows, *factors, **attributes)` for a kernel that needs a whole axis."""
    return formula(only, CORE_FLOATS, is_correct, along_axis)
