"""junit.xml. Written as lines, since a tree of a large run's elements would take more memory than the run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape

from opsim_reports import text
from opsim_reports.digest import Digest
from opsim_reports.model import FILE_PREFIX, Result

_DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
_TAGS = {"fail": "failure", "timeout": "error", "crash": "error", "error": "error", "skip": "skipped"}


def render(digest: Digest) -> Iterator[str]:
    """A known failure is written as skipped, as pytest writes an expected one."""
    summary = digest.summary
    suites: dict[str, list[Result]] = {}
    for result in digest.results:
        suites.setdefault(result.source, []).append(result)
    # A reader that sees only this file must not show green when the gate is red.
    missed = "; ".join(check.text for check in summary.gate if not check.passed)
    is_gate_shown = bool(missed or not summary.is_complete) and all(cause.is_known for cause in digest.causes)
    gate: Counter[str | None] = Counter(["failure"] * is_gate_shown)
    tags = {source: Counter([_tag(digest, each) for each in results]) for source, results in suites.items()}

    yield _DECLARATION
    yield f'<testsuites name="opsim-test" time="{summary.seconds:.3f}" {_counts(sum(tags.values(), gate))}>\n'
    for source, results in suites.items():
        yield _opening(digest, source.removeprefix(FILE_PREFIX), tags[source])
        yield from _cases(digest, results)
        yield "  </testsuite>\n"
    if is_gate_shown:
        yield _opening(digest, "gate", gate)
        yield f"    {_failed_gate(missed or 'The run did not finish.')}\n  </testsuite>\n"
    yield "</testsuites>\n"


def refusal(cause: str) -> str:
    counts = _counts(Counter(["failure"]))
    suite = f'<testsuite name="gate" {counts}>{_failed_gate(cause)}</testsuite>'
    return f'{_DECLARATION}<testsuites name="opsim-test" {counts}>{suite}</testsuites>\n'


def _failed_gate(message: str) -> str:
    return f'<testcase classname="opsim-test" name="gate"><failure message={_quoted(message)} /></testcase>'


def _quoted(value: str) -> str:
    return f'"{escape(text.printable(value))}"'


def _tag(digest: Digest, result: Result) -> str | None:
    return "skipped" if result.id in digest.known else _TAGS.get(result.verdict)


def _counts(tags: Counter[str | None]) -> str:
    return (
        f'tests="{tags.total()}" failures="{tags["failure"]}" '
        f'errors="{tags["error"]}" skipped="{tags["skipped"]}"'
    )


def _opening(digest: Digest, name: str, tags: Counter[str | None]) -> str:
    settings = digest.summary.settings
    values = {"backend": settings.backend, "soc": settings.soc, "device": text.device_line(settings)}
    values |= {
        f"layers of {each.operator}": "; ".join(text.layer_lines(each)) for each in digest.summary.layers
    }
    properties = "".join(
        f"<property name={_quoted(key)} value={_quoted(value)} />" for key, value in values.items()
    )
    started = _quoted(digest.summary.started[:19])
    return (
        f"  <testsuite name={_quoted(name)} timestamp={started} "
        f"{_counts(tags)}>\n    <properties>{properties}</properties>\n"
    )


def _cases(digest: Digest, results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        opening = f"    <testcase classname={_quoted(result.api)} name={_quoted(result.id)}"
        opening += f' time="{result.seconds:.6f}"'
        if result.verdict == "pass":
            remarks = escape(text.printable(" ".join(text.remarks_on(result))), quote=False)
            yield (
                f"{opening}><system-out>{remarks}</system-out></testcase>\n" if remarks else f"{opening} />\n"
            )
            continue
        tag, kind, message = _tag(digest, result), result.reason or result.verdict, result.message
        if diagnosis := ", ".join(filter(None, [result.severity, result.explanation])):
            message = f"({diagnosis}) {message}"
        if result.is_intermittent:
            message = f"(intermittent) {message}"
        if result.id in digest.known:
            kind, message = "known-failure", f"{digest.known[result.id]} {message}".lstrip()
        headline = _quoted(f"{kind}: {message}".partition("\n")[0])
        details = f"{result.message}\n{text.replay_command(digest.run, result)}" if result.is_failing else ""
        body = escape(text.printable(details, keep_lines=True), quote=False)
        yield f"{opening}><{tag} type={_quoted(kind)} message={headline}>{body}</{tag}></testcase>\n"
