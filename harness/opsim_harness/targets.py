"""From a run's settings to the back end that they name."""

from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import Target
from opsim_reports.model import Settings


def find_target(settings: Settings, is_soc_given: bool = True) -> Target:
    """Check the settings against their back end, and look at the device if there is one."""
    backend = settings.backend
    exclusive = {
        "--lib": (settings.libraries, ("acl",)),
        "--fault": (settings.faults, ("sim", "source")),
        "--binaries": (settings.binaries, ("sim",)),
    }
    for option, (value, owners) in exclusive.items():
        if value and backend not in owners:
            raise InputError(f"{option} needs --backend {owners[0]}, but the back end is {backend}")
    if not settings.source_folders:
        _refuse_source_options(settings)
        return _device(settings, is_soc_given)
    from opsim_harness.sources.loading import load_sources
    from opsim_harness.sources.suites import SourceSuites
    from opsim_harness.sources.target import SourceTarget

    sources = load_sources(settings, is_soc_given)
    if backend == "source":
        return SourceTarget(settings, sources)
    # The folder only says what to test, and the device does the work.
    target = _device(settings, is_soc_given)
    target.suites = SourceSuites(sources)
    return target


def _refuse_source_options(settings: Settings) -> None:
    given = {
        "--backend source": settings.backend == "source",
        "--reference": settings.reference,
        "--opbase": settings.opbase,
        "--host-only": settings.host_only,
        "--no-auto-sync": settings.no_auto_sync,
        "--sanitize": settings.sanitize,
    }
    for option, value in given.items():
        if value:
            raise InputError(f"{option} needs --source, which names the operator's folder")


def _device(settings: Settings, is_soc_given: bool) -> Target:
    backend = settings.backend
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
