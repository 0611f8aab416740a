"""Writing a run's reports into its folder."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_harness.storage import (
    ARCS,
    COUNTERS,
    RESULTS,
    SHARD_BASELINE,
    SOURCES,
    SUMMARY,
    OutputFolder,
    encode_document,
)
from opsim_reports import coverage_files, html, junit, markdown
from opsim_reports.digest import Digest
from opsim_reports.model import Run

_RENDERERS: dict[str, Callable[[Digest], str | Iterable[str]]] = {
    "index.html": html.render,
    "report.md": markdown.render,
    "junit.xml": junit.render,
    "coverage.xml": coverage_files.cobertura,
    "lcov.info": coverage_files.lcov,
}
RUN_FILES = (RESULTS, ARCS, COUNTERS, SUMMARY, SOURCES, SHARD_BASELINE, *_RENDERERS)


def store(folder: OutputFolder, run: Run) -> None:
    folder.write({SOURCES: encode_document(run.sources), SUMMARY: encode_document(run.summary, indent=2)})


def render(folder: OutputFolder, digest: Digest) -> None:
    folder.claim(_RENDERERS)
    for name, renderer in _RENDERERS.items():
        text = renderer(digest)
        parts = [text] if isinstance(text, str) else text
        folder.create(name, (part.encode(errors="backslashreplace") for part in parts)).close()
        folder.adopt([name])


def withdraw_reports(path: Path) -> None:
    """Remove the last run's reports, so that none is published for this one. Its results stay."""
    if (path / SUMMARY).exists():
        # A folder that cannot be used is refused later, with its cause.
        with contextlib.suppress(InputError, OSError), OutputFolder(path) as folder:
            folder.withdraw(_RENDERERS)


def announce_refusal(path: Path, cause: str) -> None:
    """Say why there is no report, in the files that CI publishes. A report that is there is left alone."""
    if (path / SUMMARY).exists() and not (path / "report.md").exists():
        notices = {"report.md": markdown.refusal(cause), "junit.xml": junit.refusal(cause)}
        with contextlib.suppress(InputError, OSError), OutputFolder(path) as folder:
            folder.write({name: notice.encode() for name, notice in notices.items()})
