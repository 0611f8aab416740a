"""What running jobs gives back. A `Result` is an event too."""

from typing import Any, NamedTuple

from opsim_harness.counters import Counters
from opsim_harness.measuring.tracing import Arcs
from opsim_reports.model import Result


class Started(NamedTuple):
    case_id: str


class NewArcs(NamedTuple):
    """Arcs of the host files that a worker took for the first time."""

    arcs: Arcs


class GcovCounters(NamedTuple):
    counters: Counters


class DeviceRetired(NamedTuple):
    message: str


class Inspected(NamedTuple):
    """What the run's inspector said of a trial, in the worker."""

    answer: Any


class Tick:
    """Time has passed, which is the moment to show progress."""


Event = Result | Started | NewArcs | GcovCounters | DeviceRetired | Inspected | Tick
