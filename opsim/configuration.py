"""Building a machine from the names of its SoC and its faults, which the runtime itself does not know."""

import os
from collections.abc import Iterable
from pathlib import Path

from opsim.faults.injection import parse_fault
from opsim.runtime import machine
from opsim.runtime.binaries import Binaries
from opsim.runtime.plog import LOG
from opsim.socs import DEFAULT_SOC, soc_named


def configure(
    soc: str = DEFAULT_SOC.name,
    *,
    faults: Iterable[str] = (),
    binaries: Iterable[str | Path] = (),
    devices: int = 8,
    memory: int = 32 << 30,
) -> machine.Machine:
    """Replace the simulated machine with a fresh one. Raises ValueError for an unknown SoC or fault."""
    fresh = machine.Machine(
        soc=soc_named(soc),
        faults=[parse_fault(text) for text in faults],
        binaries=Binaries([Path(path) for path in binaries]),
        devices=devices,
        memory=memory,
    )
    LOG.read_environment()
    machine.use(fresh)
    return fresh


def configure_from_environment() -> machine.Machine:
    """Build the machine of a program that never calls `configure`."""
    return configure(
        os.environ.get("OPSIM_SOC", DEFAULT_SOC.name), faults=os.environ.get("OPSIM_FAULTS", "").split()
    )
