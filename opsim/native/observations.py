"""What running users' code showed, beyond its statuses and its outputs."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A broken rule. It fails its case, even if the values are right."""

    reason: Literal["host", "tiling", "shape", "kernel-rule"]
    rule: str  # a stable name, such as `block-count`
    place: str  # the user's file and line, as in `/path/add_tiling.cpp:88`
    other_place: str = ""  # the second line of a hazard or a race
    message: str
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class TilingRecord:
    """What one call of a real tiling function returned."""

    op_type: str
    key: int
    block_count: int
    data: bytes
    workspace: int


@dataclass
class Observations:
    findings: list[Finding] = field(default_factory=list)
    tilings: list[TilingRecord] = field(default_factory=list)
    # Each says why the outputs hold no values that could be judged, as when opsim lacks a launched kernel.
    unsupported: list[str] = field(default_factory=list)
    was_cut_short: bool = False  # It called a function that opsim lacks, so even its status means nothing.
    remarks: list[str] = field(default_factory=list)
    # The op types whose values came from the user's own kernel.
    real_kernels: list[str] = field(default_factory=list)
    # `str` describes each launch of one of those.
    kernel_launches: list[object] = field(default_factory=list)
    declared_keys: dict[str, frozenset[int]] = field(default_factory=dict)  # that each of those kernels has
    vector_cores: int | None = None  # set before a call that is to run on fewer cores than the SoC has


_current = Observations()


def observed() -> Observations:
    """Return the record of the call that is in progress."""
    return _current


def take_observations() -> Observations:
    """Return what has been recorded, and start a new record."""
    global _current
    taken, _current = _current, Observations()
    return taken
