"""Faults in kernels over tensor lists."""

from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch


def _write_only_first(count: int, run: KernelFunction, launch: Launch) -> None:
    run(launch.but(outputs=[*launch.outputs[:count], *(each.copy() for each in launch.outputs[count:])]))


@fault(only="ForeachMinimumScalar")
def _list_limit(run: KernelFunction, launch: Launch) -> None:
    """Tensors past the 128th of a launch are not written."""
    _write_only_first(128, run, launch)


@fault(only="ForeachMinimumScalar")
def _list_ends_at_empty(run: KernelFunction, launch: Launch) -> None:
    """An empty tensor ends the list."""
    end = next((at for at, each in enumerate(launch.outputs) if not each.size), len(launch.outputs))
    _write_only_first(end, run, launch)
