"""What a kind of fault is, and how one is registered."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from opsim.dtypes import NUMERIC, Array, DType
from opsim.kernels.elementwise import over_tiles
from opsim.kernels.launch import KernelFunction, Launch

if TYPE_CHECKING:
    from opsim.nn.executor import Executor
    from opsim.nn.plan import Plan

F = TypeVar("F", bound=Callable[..., Any])
Planner = Callable[["Plan"], "Executor"]
Stage = Literal["lookup", "allocation", "launch", "delivery", "execution", "host"]
CALLER: ContextVar[int] = ContextVar("caller", default=0)  # the C program that this thread serves, if any


class FaultKind(NamedTuple):
    summary: str
    stage: Stage
    effect: Callable[..., Any] | None = None
    only_in_place_broadcast: bool = False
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
    stage: Stage = "execution",
) -> Callable[[F], F]:
    """Register `effect(run, launch)`, or for the host `effect(build, plan)`, under its own name."""

    def register(effect: F) -> F:
        kernels = tuple(only.split())
        where = trial or next(iter(kernels), None)
        kind = FaultKind(effect.__doc__ or "", stage, effect, False, kernels, dtypes, where, is_correct)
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


def run_on(run: KernelFunction, launch: Launch, change: Callable[[Array], Array]) -> None:
    """Run the kernel on changed copies of its inputs."""
    run(launch.but(inputs=[change(source) for source in launch.inputs]))


def run_but_keep(run: KernelFunction, launch: Launch, unwritten: slice) -> None:
    """Run the kernel, leaving some elements of its last output as they were."""
    output = launch.outputs[-1]
    before = output.flat[unwritten]
    run(launch)
    output.flat[unwritten] = before
