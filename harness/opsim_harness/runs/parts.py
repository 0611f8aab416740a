"""Stored parts of a run: a shard, or what was finished before a run was killed."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.counters import Counters
from opsim_harness.measuring.tracing import Arcs, merge_arcs
from opsim_harness.runs.environment import MACHINE_KEYS
from opsim_harness.runs.stored_runs import load_summary, stored_results
from opsim_harness.selection import PATH_SETTINGS
from opsim_harness.storage import ARCS, COUNTERS, decode_file
from opsim_reports.model import Result, Summary

_PATHS = ("sources", *PATH_SETTINGS)
_NOT_DECISIVE = ("devices", "working_folder", "is_max_elements_chosen", "opbase")


class Part(NamedTuple):
    folder: Path
    summary: Summary
    arcs: Arcs
    counters: Counters | None  # none if the run was killed, or had no --gcov

    def results(self) -> Iterator[Result]:
        return stored_results(self.folder, self.summary)


def is_in_shard(case_id: str, shard: tuple[int, int] | None) -> bool:
    """Decide by the id alone, so that adding a case moves no other."""
    return shard is None or zlib.crc32(case_id.encode(errors="replace")) % shard[1] == shard[0] - 1


def load_part(folder: Path) -> Part:
    summary, arcs = load_summary(folder), Arcs()
    # A kill may have cut the last line short; no stored result depends on that one.
    for line in (folder / ARCS).read_bytes().split(b"\n")[:-1] if (folder / ARCS).exists() else ():
        try:
            merge_arcs(arcs, msgspec.json.decode(line, type=Arcs))
        except ValueError as error:
            raise InputError(f"{folder / ARCS} is damaged: {error}") from None
    counters = (
        decode_file(folder / COUNTERS, Counters, "gcov's counters") if (folder / COUNTERS).exists() else None
    )
    return Part(folder, summary, arcs, counters)


def differences(first: Summary, second: Summary) -> list[str]:
    """Settings and versions that could change a verdict. Files count by name, since folders move."""

    def decisive(summary: Summary) -> dict[str, object]:
        settings: dict[str, Any] = msgspec.structs.asdict(summary.settings) | dict.fromkeys(_NOT_DECISIVE)
        names = {key: [Path(path).name for path in settings[key]] for key in _PATHS}
        settings["reference"] = Path(summary.settings.reference or "").name
        versions = {
            f"version of {key}": value
            for key, value in summary.versions.items()
            if key not in (*MACHINE_KEYS, "chip")
        }
        return (
            settings
            | names
            | versions
            | {"--no-cov": summary.measures_coverage, "--gcov": bool(summary.gcov_build)}
        )

    ours, theirs = decisive(first), decisive(second)
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
