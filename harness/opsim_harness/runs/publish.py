"""Writing a run's reports into its folder."""

from collections.abc import Callable, Iterable

import msgspec

from opsim_harness.storage import ARCS, COUNTERS, RESULTS, SOURCES, SUMMARY, OutputFolder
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
RUN_FILES = (RESULTS, ARCS, COUNTERS, SUMMARY, SOURCES, *_RENDERERS)


def store(folder: OutputFolder, run: Run) -> None:
    summary = msgspec.json.format(msgspec.json.encode(run.summary)) + b"\n"
    folder.write({SOURCES: msgspec.json.encode(run.sources), SUMMARY: summary})


def render(folder: OutputFolder, digest: Digest) -> None:
    folder.claim(_RENDERERS)
    for name, renderer in _RENDERERS.items():
        text = renderer(digest)
        parts = [text] if isinstance(text, str) else text
        folder.create(name, (part.encode(errors="backslashreplace") for part in parts)).close()
        folder.adopt([name])
