"""Writing a run's reports into its folder."""

from collections.abc import Callable

import msgspec

from opsim_harness.storage import ARCS, RESULTS, SOURCES, SUMMARY, OutputFolder
from opsim_reports import html, interchange, markdown
from opsim_reports.digest import Digest
from opsim_reports.model import Run

_RENDERERS: dict[str, Callable[[Digest], str]] = {
    "index.html": html.render,
    "report.md": markdown.render,
    "junit.xml": interchange.junit,
    "coverage.xml": interchange.cobertura,
    "lcov.info": interchange.lcov,
}
RUN_FILES = (RESULTS, ARCS, SUMMARY, SOURCES, *_RENDERERS)


def store(folder: OutputFolder, run: Run) -> None:
    summary = msgspec.json.format(msgspec.json.encode(run.summary)) + b"\n"
    folder.write({SOURCES: msgspec.json.encode(run.sources), SUMMARY: summary})


def render(folder: OutputFolder, digest: Digest) -> None:
    folder.write(
        {name: renderer(digest).encode(errors="backslashreplace") for name, renderer in _RENDERERS.items()}
    )
