"""report.md, sized for a pull request comment or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from opsim_reports import text
from opsim_reports.digest import Digest
from opsim_reports.model import CHANGE_KINDS, Comparison

_SPECIAL = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.")
_MENTION = re.compile(r"(?<!\w)@")
_MOST_CAUSES, _MOST_LISTED, _MOST_ROWS, _LONGEST_TEXT = 8, 5, 60, 500
_COUNTS = ("verified", "status_only", "skipped", "failed")
_LONGEST_REPORT = 60_000  # GitHub refuses a comment of more than 65,536 characters


def escape(content: str) -> str:
    return _MENTION.sub("@\u200b", _SPECIAL.sub(r"\\\g<0>", text.printable(_shorten(content))))


def code(content: str) -> str:
    fence = "`" * (_longest_backticks(content) + 1)
    padding = " " if "`" in content else ""
    return f"{fence}{padding}{text.printable(_shorten(content))}{padding}{fence}"


def block(content: str) -> str:
    fence = "`" * max(_longest_backticks(content) + 1, 3)
    return f"{fence}text\n{text.printable(content, keep_lines=True)}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    rule = ["---" if position < left else "--:" for position in range(len(header))]
    lines = [header, rule, *([escape(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _shorten(content: str) -> str:
    return content if len(content) <= _LONGEST_TEXT else content[:_LONGEST_TEXT] + "…"


def _longest_backticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def _with(value: str, change: str) -> str:
    return f"{value} ({change})" if change else value


def count_rows(digest: Digest) -> list[list[str]]:
    before = digest.comparison.before if digest.comparison else None
    numbers = [(getattr(digest.total, name), getattr(before, name, None)) for name in _COUNTS]
    return [[_with(f"{now:,}", text.difference(now, old)) for now, old in numbers]]


def accuracy_rows(digest: Digest) -> list[list[str]]:
    """Entry point, dtype, the worst absolute, relative and ULP error, and the share of the bound used."""
    rows = []
    for line in digest.accuracy_lines:
        if line.accuracy.bound or line.accuracy.abs:
            rows.append([line.api, line.dtype])
            for name, show in text.ERROR_FORMATS.items():
                now = getattr(line.accuracy, name)
                rows[-1].append(_with(show(now), text.was(now, getattr(line.before, name, None), show)))
    return rows


def render(digest: Digest) -> str:
    report = ""
    for part in _parts(digest):
        if len(report) + len(part) > _LONGEST_REPORT:
            return report + "The rest is in index.html.\n"
        report += part + "\n\n"
    return report.removesuffix("\n")


def refusal(cause: str) -> str:
    return f"## opsim-test: gate FAILED\n\nThe run did not finish.\n\n{block(_shorten(cause))}\n"


def _parts(digest: Digest) -> Iterator[str]:
    summary = digest.summary
    yield f"## opsim-test: gate {'passed' if summary.passed else 'FAILED'}"
    yield f"{escape(text.device_line(summary.settings))} {escape(text.settings_line(summary.settings))}"
    yield "\n".join(f"- {'✅' if check.passed else '❌'} {escape(check.text)}" for check in summary.gate)
    yield table(["Verified", "Status only", "Skipped", "Failed"], count_rows(digest), left=0)
    if digest.total.inconclusive:
        yield text.inconclusive_line(digest.total.inconclusive)
    for layers in summary.layers:
        yield f"Layers of {code(layers.operator)}:"
        yield "\n".join(f"- {escape(line)}" for line in text.layer_lines(layers))
    if digest.whose_values:
        yield digest.whose_values
    if warnings := digest.warnings:
        yield _list([f"⚠️ {escape(warning)}" for warning in warnings])
    causes = [cause for cause in digest.causes if not cause.is_known]
    for cause in causes[:_MOST_CAUSES]:
        first = cause.examples[0]
        yield f"### {escape(cause.title)}: {text.count(len(cause.results), 'case')}"
        yield escape(cause.pattern)
        yield _list([code(result.id) for result in cause.results])
        yield block(f"{_shorten(first.message)}\n\n{text.printable(text.replay_command(digest.run, first))}")
    if len(causes) > _MOST_CAUSES:
        yield f"index.html has {text.count(len(causes) - _MOST_CAUSES, 'more group')} of failures."
    if digest.comparison:
        yield from _comparison(digest.comparison)
    if digest.skips:
        yield "### Skips"
        rows = [
            [reason, text.SKIP_ADVICE.get(reason, ""), f"{messages.total():,}"]
            for reason, messages in digest.skips.items()
        ]
        yield table(["Reason", "Meaning", "Cases"], rows, left=2)
    if summary.providers:
        rows = [[path, ", ".join(names)] for path, names in text.by_provider(summary.providers).items()]
        yield table(["Library", "Supplies"], rows, left=2)
    if coverage := digest.coverage_rows():
        yield "### Coverage"
        yield table(digest.coverage_header, coverage[-_MOST_ROWS:])
        if summary.layers:
            yield text.BRANCHES_DIFFER
    yield from map(escape, digest.tiling_keys)
    if accuracy := accuracy_rows(digest):
        header = ["Entry point", "dtype", "Absolute", "Relative", "ULP", "Bound used"]
        yield f"<details><summary>Worst errors</summary>\n\n{table(header, accuracy, left=2)}\n\n</details>"


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield f"### Beside {escape(comparison.name)}"
    if comparison.differences:
        yield "\n".join(f"- {escape(difference)}" for difference in comparison.differences)
    groups: dict[str, list[str]] = {kind: [] for kind in CHANGE_KINDS}
    for change in comparison.changes:
        groups[change.kind].append(f"{code(change.subject)} {escape(change.detail)}")
    groups["known failures"] = [
        f"{code(name)} {escape(note)}" for name, note in comparison.known_failures.items()
    ]
    for title, items in groups.items():
        if items:
            yield f"**{title.capitalize()}: {len(items):,}**\n{_list(items)}"
    if not comparison.changes:
        yield "No change."


def _list(items: list[str]) -> str:
    rest = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return "\n".join(f"- {item}".rstrip() for item in items[:_MOST_LISTED] + rest)
