"""The summary on the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from opsim_reports import markdown, text
from opsim_reports.digest import Cause, Digest
from opsim_reports.model import (
    CHANGE_KINDS,
    REGRESSIONS,
    Comparison,
    GateCheck,
    Layers,
    Result,
    Settings,
    Trend,
)
from opsim_reports.trend import Plot

VERDICT_STYLES = {"pass": "green", "skip": "yellow"}
_MOST_CAUSES, _MOST_CHANGES = 12, 8
_PIPED_WIDTH = 400
_MOST_BARS, _BAR_WIDTH = 40, 30


class Terminal:
    """Prints plain text: nothing in it is read as markup, and no line is broken."""

    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = _PIPED_WIDTH

    def say(self, line: str = "", style: str = "", indent: int = 0) -> None:
        for part in text.printable(line, keep_lines=True).split("\n"):
            self.console.print(Text(" " * indent + part, style), soft_wrap=True)

    def table(self, header: Iterable[str], rows: Iterable[Iterable[str | Text]], left: int = 1) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, title in enumerate(header):
            table.add_column(title, justify="left" if position < left else "right", overflow="fold")
        for row in rows:
            table.add_row(*(Text(text.printable(cell)) if isinstance(cell, str) else cell for cell in row))
        self.console.print(table)

    def tables(
        self, tables: Iterable[tuple[Sequence[str], Sequence[Sequence[str]]]], as_markdown: bool
    ) -> None:
        for header, rows in tables:
            if as_markdown:
                self.say(markdown.table(header, rows, left=len(header)))
            else:
                self.table(header, rows, left=len(header))
            self.say()

    def heading(self, settings: Settings) -> None:
        self.say(text.device_line(settings), "bold")
        self.say(text.settings_line(settings))

    def providers(self, providers: dict[str, str]) -> None:
        for path, names in text.by_provider(providers).items():
            self.say(f"{path} supplies {', '.join(names)}", indent=2)

    def layers(self, operators: Iterable[Layers]) -> None:
        for layers in operators:
            self.say(f"Layers of {text.printable(layers.operator)}:", "bold")
            self.say("\n".join(text.layer_lines(layers)), indent=2)

    def verdict(self, result: Result) -> None:
        label = result.verdict.upper() + (f" {result.reason}" if result.reason else "")
        if result.is_intermittent:
            label += ", intermittent"
        elif result.is_inconclusive:
            label += ", inconclusive"
        self.say(f"{label}  {text.printable(result.id)}", VERDICT_STYLES.get(result.verdict, "red"))

    def summary(self, digest: Digest, shows_failures: bool = True) -> None:
        self._coverage(digest)
        self._skips(digest)
        if warnings := digest.warnings:
            self.say("".join(f"\nWARNING {warning}" for warning in warnings), "yellow")
        if shows_failures:
            self._failures(digest)
        if digest.comparison:
            self.comparison(digest.comparison)
        if sweep := digest.summary.sweep:
            self.say(f"\n{sweep.title}\n{sweep.worst}", "bold")
        if digest.summary.trend:
            self._trend(digest.summary.trend)
        self._counts(digest)
        self.gate(digest.summary.gate)

    def comparison(self, comparison: Comparison, most: int | None = _MOST_CHANGES) -> None:
        self.say(f"\nBeside {comparison.name}: {text.count(comparison.compared, 'case')} in both", "bold")
        for difference in comparison.differences:
            self.say(difference, "yellow", 2)
        for kind in CHANGE_KINDS:
            changes = [change for change in comparison.changes if change.kind == kind]
            if changes:
                self.say(f"{kind}: {len(changes):,}", "red" if kind in REGRESSIONS else "cyan", 2)
                self._some([f"{text.printable(change.subject)}  {change.detail}" for change in changes], most)
        if comparison.known_failures:
            self.say(f"known failures: {len(comparison.known_failures):,}", "yellow", 2)
            self._some(
                [f"{text.printable(name)}  {note}" for name, note in comparison.known_failures.items()], most
            )
        if not comparison.changes:
            self.say("no change", indent=2)

    def gate(self, checks: list[GateCheck]) -> None:
        is_passed = bool(checks) and all(check.passed for check in checks)
        self.say(f"Gate: {'PASSED' if is_passed else 'FAILED'}", "bold green" if is_passed else "bold red")
        for check in checks:
            self.say(f"{'ok  ' if check.passed else 'FAIL'}  {check.text}", "" if check.passed else "red", 2)

    def _some(self, lines: Iterable[str], most: int | None) -> None:
        listed = list(lines)
        for line in listed[:most]:
            self.say(line.rstrip(), indent=4)
        if most is not None and len(listed) > most:
            self.say(f"and {len(listed) - most:,} more", "dim", 4)

    def _coverage(self, digest: Digest) -> None:
        if rows := digest.coverage_rows():
            self.say()
            self.table(digest.coverage_header, rows)
            if digest.summary.layers:
                self.say(text.BRANCHES_DIFFER, "dim")
        for line in digest.tiling_keys:
            self.say(line)

    def _skips(self, digest: Digest) -> None:
        for reason, messages in digest.skips.items():
            self.say(f"\nSKIP {reason}: {text.count(messages.total(), 'case')}", "bold yellow")
            self.say(text.SKIP_ADVICE.get(reason, ""), indent=2)
            listed = messages.most_common()
            self._some((f"{number:,}: {text.printable(message)}" for message, number in listed), most=5)

    def _failures(self, digest: Digest) -> None:
        causes = [cause for cause in digest.causes if not cause.is_known]
        for cause in causes[:_MOST_CAUSES]:
            self._cause(digest, cause)
        if len(causes) > _MOST_CAUSES:
            self.say(f"\nindex.html has {text.count(len(causes) - _MOST_CAUSES, 'more group')} of failures.")

    def _cause(self, digest: Digest, cause: Cause) -> None:
        label = f"{cause.verdict.upper()} {cause.reason}".rstrip()
        if cause.is_intermittent:
            label += ", intermittent"
        self.say(f"\n{label}: {text.count(len(cause.results), 'case')}. {cause.pattern}", "bold red")
        if cause.reason in text.REASON_ADVICE:
            self.say(text.REASON_ADVICE[cause.reason], indent=2)
        for result in cause.examples:
            self.say(text.printable(result.id), "bold", 2)
            self.say(result.message, indent=4)
            self.say(text.printable(text.replay_command(digest.run, result)), "cyan", 4)
        if more := len(cause.results) - len(cause.examples):
            self.say(f"and {more:,} more", "dim", 2)

    def _trend(self, trend: Trend) -> None:
        self.say("\nThe relative norm of the error, on a logarithmic scale:")
        for bar in Plot(trend, _MOST_BARS).bars:
            marks = "#" * round(bar.height * _BAR_WIDTH)
            line = f"{marks:{_BAR_WIDTH}} {text.figure(bar.error):>9}  {text.printable(bar.name)}"
            self.say(line, "red" if bar.is_failing else "", indent=2)
        self.say(trend.finding, "bold")

    def _counts(self, digest: Digest) -> None:
        summary, total = digest.summary, digest.total
        self.say()
        self.say(text.device_line(summary.settings), "bold")
        self.layers(summary.layers)
        counts = ", ".join(f"{number:,} {verdict}" for verdict, number in summary.counts.items())
        self.say(f"{text.count(total.total, 'case')} in {summary.seconds:.1f} s: {counts}")
        weak = f" ({digest.weak:,} of them weak: an idle kernel could pass too)" if digest.weak else ""
        if summary.counts.get("pass"):
            self.say(
                f"Of the passes, {total.verified:,} had their values verified{weak}, "
                f"and {total.status_only:,} only their status."
            )
        if digest.whose_values:
            self.say(digest.whose_values)
        if total.inconclusive:
            self.say(text.inconclusive_line(total.inconclusive), "yellow")
        self.say(f"Reports: {digest.run.folder}/index.html")
