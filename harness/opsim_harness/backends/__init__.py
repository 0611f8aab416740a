"""The devices that cases can run on."""

from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import Target
from opsim_reports.model import Settings


def find_target(settings: Settings, is_soc_given: bool = True) -> Target:
    """Check the settings against their back end, and look at the device if there is one."""
    backend = settings.backend
    exclusive = {
        "--lib": (settings.libraries, "acl"),
        "--fault": (settings.faults, "sim"),
        "--binaries": (settings.binaries, "sim"),
    }
    for option, (value, owner) in exclusive.items():
        if value and backend != owner:
            raise InputError(f"{option} needs --backend {owner}, but the back end is {backend}")
    if backend == "sim":
        from opsim_harness.backends.simulator import SimulatorTarget

        return SimulatorTarget(settings)
    if backend == "acl":
        from opsim_harness.backends.library import LibraryTarget

        return LibraryTarget(settings, is_soc_given)
    if backend == "torch":
        from opsim_harness.backends.pytorch import TorchTarget

        return TorchTarget(settings)
    if backend == "dump":
        from opsim_harness.backends.given import GivenTarget

        return GivenTarget(settings)
    if ":" not in backend:
        raise InputError(f"unknown back end {backend!r}; use sim, acl, torch or MODULE:NAME")
    from opsim_harness.backends.functions import ModuleTarget

    return ModuleTarget(settings)
