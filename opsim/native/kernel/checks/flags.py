"""Waits that never end, and state that one kernel leaves for the next: flags, SyncAll and the atomic mode."""

from collections.abc import Mapping

from opsim.native.kernel.checks.reporting import Check, Reporter, Rule, short
from opsim.native.kernel.events import Core, Launch, Pipe

_EVENT_IDS = 8

Flag = tuple[Pipe, Pipe, int]


class Flags(Check):
    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._set_at: dict[Core, dict[Flag, str]] = {}
        self._set_twice: set[Flag] = set()
        self._atomic_since: dict[Core, str] = {}
        self._block_count = self._core_count = 0

    def launch_started(self, launch: Launch) -> None:
        self._block_count, self._core_count = launch.block_count, launch.vector_cores

    def flag_set(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None:
        flag, flags = (source, destination, event_id), self._set_at.setdefault(core, {})
        if not 0 <= event_id < _EVENT_IDS:
            self.reporter.finding(
                Rule.FIELD_RANGE,
                place,
                f"SetFlag is given the event id {event_id}, but a pair of pipes has the ids 0 to 7.",
                "Take the id from FetchEventID, or release those that AllocEventID has given out.",
            )
        if flag in flags:
            self._set_twice.add(flag)
            self.reporter.finding(
                Rule.FLAG_SET_TWICE,
                place,
                f"SetFlag sets {_flag_name(flag)}, which is still set from {short(flags[flag])}.",
                "Call WaitFlag in between, or take a second id from AllocEventID.",
                flags[flag],
            )
        flags[flag] = place

    def flag_awaited(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None:
        flag = (source, destination, event_id)
        if self._set_at.get(core, {}).pop(flag, None) is None and flag not in self._set_twice:
            self.reporter.finding(
                Rule.FLAG_NEVER_SET,
                place,
                f"WaitFlag waits for ever, since nothing has set {_flag_name(flag)}.",
                "Call SetFlag with the same HardEvent and id before each WaitFlag.",
            )

    def atomic_mode_set(self, core: Core, place: str, mode: str) -> None:
        self._atomic_since[core] = place if mode else ""

    def core_ended(self, core: Core) -> None:
        for flag, place in self._set_at.pop(core, {}).items():
            self.reporter.finding(
                Rule.FLAG_LEFT_SET,
                place,
                f"Nothing waits for {_flag_name(flag)}, so it stays set for the next kernel.",
                "Call WaitFlag once after each SetFlag, the last one included.",
            )
        if place := self._atomic_since.pop(core, ""):
            self.reporter.remark(place, "The kernel ends in this atomic mode; SetAtomicNone turns it off.")

    def sync_reached(self, core: Core, place: str) -> None:
        if self._block_count > self._core_count:
            self.reporter.finding(
                Rule.SYNC_DEADLOCK,
                place,
                f"SyncAll waits for {self._block_count} blocks, but only {self._core_count} can run at once.",
                "Keep the tiling's block count within GetCoreNumAiv.",
            )

    def sync_deadlocked(self, launch: Launch, waiting: Mapping[int, str]) -> None:
        ended = next((index for index in range(launch.block_count) if index not in waiting), None)
        for index, place in waiting.items():
            self.reporter.finding(
                Rule.SYNC_DEADLOCK,
                place,
                f"Core {index} waits for ever in SyncAll, since core {ended} has ended without calling it.",
                "Call SyncAll equally often on every core, those with no data included.",
            )


def _flag_name(flag: Flag) -> str:
    source, destination, event_id = flag
    return f"flag {event_id} of {source.name}_{destination.name}"
