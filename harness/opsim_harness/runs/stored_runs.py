"""Reading a run back from its output folder, and holding many results in little memory."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from sys import intern

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.storage import RESULTS, SOURCES, SUMMARY, decode_file
from opsim_reports.model import RESULT_FORMAT, Result, Run, SourceCoverage, Summary

_MOST_DETAILED_ALIKE = 300


class _Versioned(msgspec.Struct):
    format: int


class Compactor:
    """Makes results share their text. The worst elements of many like failures are left to results.jsonl."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._detailed: Counter[tuple[str, str, str | None]] = Counter()

    def __call__(self, row: Result) -> Result:
        row.api, row.source, row.dtype = intern(row.api), intern(row.source), intern(row.dtype)
        row.soc, row.compute, row.tolerance = intern(row.soc), intern(row.compute), intern(row.tolerance)
        row.status_name, row.meta = intern(row.status_name), None
        row.kernels = self._names.setdefault(row.kernels, row.kernels)
        if row.reason:
            row.reason, row.message = intern(row.reason), intern(row.message)
            row.severity, row.explanation = intern(row.severity), intern(row.explanation)
            row.passes_under = self._names.setdefault(row.passes_under, row.passes_under)
        if row.worst:
            self._detailed[kind := (row.api, row.dtype, row.reason)] += 1
            if self._detailed[kind] > _MOST_DETAILED_ALIKE:
                row.worst, row.error_map = (), None
        return row


def load_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    if not path.is_file():
        raise InputError(f"{folder} holds no {SUMMARY}; name the output folder of a run")
    version = decode_file(path, _Versioned, "the summary of a run").format
    if version != RESULT_FORMAT:
        raise InputError(
            f"{path} has format {version}, but this opsim reads format {RESULT_FORMAT}; upgrade opsim"
        )
    return decode_file(path, Summary, "the summary of a run")


def stored_results(folder: Path, summary: Summary) -> Iterator[Result]:
    if not summary.is_complete and not (folder / RESULTS).exists():
        return
    decoder, count = msgspec.json.Decoder(Result), 0
    with (folder / RESULTS).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield decoder.decode(line)
                    count += 1
            except (ValueError, RecursionError) as error:
                # A run that was killed may have been cut off within its last line.
                if summary.is_complete or line.endswith(b"\n"):
                    raise InputError(f"{folder / RESULTS}:{number}: not a result: {error}") from None
    if summary.is_complete and count != (expected := sum(summary.counts.values())):
        raise InputError(f"{folder / RESULTS} holds {count:,} results, but the run had {expected:,}")


def stored_sources(folder: Path, summary: Summary) -> list[SourceCoverage]:
    if not summary.coverage.files:
        return []
    return decode_file(folder / SOURCES, list[SourceCoverage], "coverage by line")


def load_run(folder: Path) -> Run:
    summary = load_summary(folder)
    results = list(map(Compactor(), stored_results(folder, summary)))
    return Run(summary, results, stored_sources(folder, summary), str(folder))
