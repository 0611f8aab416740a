"""A run's output folder while the run lasts: results and coverage reach the disk as they come."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from opsim_harness.measuring.tracing import Arcs
from opsim_harness.runs import publish
from opsim_harness.runs.stored_runs import Compactor
from opsim_harness.storage import ARCS, RESULTS, SUMMARY, OutputFolder
from opsim_reports.digest import Digest
from opsim_reports.model import Result, Run


class ResultStore:
    def __init__(self, folder: OutputFolder, run: Run, kept: Iterable[Result] | None, arcs: Arcs) -> None:
        """Replace the folder's earlier run, apart from the results that are `kept` from it."""
        self._folder, self._run = folder, run
        self._encoder, self._compact = msgspec.json.Encoder(), Compactor()
        growing = () if kept is None else (RESULTS, ARCS)
        folder.clear([name for name in publish.RUN_FILES if name not in (*growing, SUMMARY)])
        publish.store(folder, run)
        self._earlier_logs = folder.logs()
        with contextlib.ExitStack() as files:
            self._arcs_file = files.enter_context(folder.create(ARCS, [self._line(arcs)]))
            self._file = files.enter_context(folder.create(RESULTS, map(self._hold, kept or ())))
            self._files = files.pop_all()

    def close(self) -> None:
        self._files.close()

    def add(self, result: Result) -> None:
        self._file.write(self._hold(result))

    def add_arcs(self, arcs: Arcs) -> None:
        """Store arcs at once, so that they reach the disk before the results of the cases that took them."""
        self._arcs_file.write(self._line(arcs))
        self._arcs_file.flush()

    def flush(self) -> None:
        self._file.flush()

    def save(self, name: str, content: bytes) -> Path:
        self._folder.write({name: content})
        return self._folder.path / name

    def seal(self) -> None:
        """End the files that have been growing."""
        self.close()
        self._folder.adopt([RESULTS, ARCS, *self._folder.logs() - self._earlier_logs])

    def publish(self) -> Digest:
        publish.store(self._folder, self._run)
        digest = Digest(self._run)
        publish.render(self._folder, digest)
        return digest

    def _line(self, content: object) -> bytes:
        return self._encoder.encode(content) + b"\n"

    def _hold(self, result: Result) -> bytes:
        """Keep the result for the reports, and give its line of results.jsonl."""
        line = self._line(result)
        self._run.results.append(self._compact(result))
        return line
