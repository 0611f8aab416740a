"""Wording and number formats that all reports share."""

import os
import re
import shlex
from collections.abc import Callable

from opsim_reports.model import UNBOUNDED, Layers, Pair, Result, Row, Run, Settings, SourceCoverage

TOO_WIDE = "the bound is too wide to tell a wrong answer from a right one"
BRANCHES_DIFFER = "Branch totals depend on opsim's macros and on the compiler; a CANN build counts others."
REASON_ADVICE = {"not-refused": "The code takes calls that its documents rule out. No value is wrong here."}
_REPEATS_TO_CATCH = 100
# Controls, line separators, direction overrides, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

SKIP_ADVICE = {
    "missing-binary": "The entry point, or its kernel for these dtypes, is missing; install its ops package.",
    "no-output": "Launches succeed but write nothing. A binary may be missing, or the tiling may be wrong.",
    "probe-failed": "Calls like these hung or crashed, or no healthy device was left.",
    "too-large": "Past --max-elements.",
    "unsupported": "Outside what the operator, the SoC or the back end offers.",
    "disabled": "Parked in the case file.",
}


def printable(text: str, keep_lines: bool = False) -> str:
    """`text`, with anything that could steer a terminal or break a document spelt out."""
    if text.isprintable():
        return text
    spelt = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return spelt if keep_lines else spelt.replace("\n", "\\n")


def storable(text: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, which JSON cannot hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def shown_path(path: os.PathLike[str] | str) -> str:
    """Write a path from the current folder if it lies under that."""
    return os.fspath(path).removeprefix(f"{os.getcwd()}/")


def share(pair: Pair) -> float:
    return 100 * pair[0] / pair[1] if pair[1] else 100.0


def percent(pair: Pair) -> str:
    """Only all is 100%, and only none is 0%."""
    part, total = pair
    if not total:
        return "n/a"
    return f"{min(max(share(pair), 0.01), 99.99) if 0 < part < total else share(pair):.2f}%"


def fraction(pair: Pair) -> str:
    return f"{percent(pair)} ({pair[0]}/{pair[1]})" if pair[1] else "n/a"


def points(now: Pair, before: Pair | None) -> str:
    """The change of a percentage, or nothing if there is none to show."""
    if before is None or not now[1] or not before[1]:
        return ""
    change = share(now) - share(before)
    return f"{change:+.2f}" if abs(change) >= 0.005 else "±0"


def figure(value: float) -> str:
    if value >= UNBOUNDED:
        return "∞"
    return f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:.3g}"


def bound_used(ratio: float) -> str:
    """A share of the bound, never rounded onto the other side of 1."""
    if ratio <= 1:
        return f"{min(ratio, 0.999) if ratio < 1 else 1:.1%}"
    return f"{figure(max(ratio, 1.01))}x" if ratio < UNBOUNDED else "∞"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def device_line(settings: Settings) -> str:
    if settings.backend == "sim":
        return f"Back end: sim, SoC {settings.soc}. Only the simulator ran; no NPU was involved."
    if settings.backend == "source":
        return f"Back end: source, SoC {settings.soc}. Your code ran on the simulator; no NPU was involved."
    if settings.backend == "dump":
        return (
            f"No back end: the outputs came from files, and are judged by the contract of SoC {settings.soc}."
        )
    if settings.backend == "compare":
        return "No back end and no oracle: files were compared with each other."
    if settings.backend == "none":
        return "No back end: opsim ran no case."
    devices = f" ({', '.join(settings.devices)})" if settings.devices else ""
    whose = "SoC" if settings.backend == "acl" else "judged by the contract of SoC"
    return f"Back end: {settings.backend}{devices}, {whose} {settings.soc}."


def settings_line(settings: Settings) -> str:
    parts = [f"Tolerance {settings.tolerance}", f"seed {settings.seed}", f"timeout {settings.timeout:g} s"]
    if settings.keyword:
        parts.append(f"-k {settings.keyword!r}")
    if not settings.precheck:
        parts.append("no pre-check")
    if settings.sanitize:
        parts.append("with ASan and UBSan")
    if settings.no_auto_sync:
        parts.append("no auto-sync")
    if settings.faults:
        parts.append(f"injected faults: {' '.join(settings.faults)}")
    return printable(", ".join(parts) + ".")


def layer_lines(layers: Layers) -> list[str]:
    """Say of each layer whether it was the user's own, as in `Tiling: real (add_tiling.cpp)`."""
    lines = [
        f"{each.name}: real ({each.detail})" if each.is_real else f"{each.name}: opsim's, since {each.detail}"
        for each in layers.layers
    ]
    return [printable(line) for line in (*lines, f"Oracle: {layers.oracle}")]


def replay_command(run: Run, row: Row) -> str:
    """Write the command that runs a case again, from any folder."""
    options = replay_options(run, row.is_intermittent)
    words = [*options, "--", row.id] if row.id.startswith("-") else [row.id, *options]
    return shlex.join(["opsim-test", "replay", *words])


def replay_options(run: Run, is_intermittent: bool) -> list[str]:
    options = ["--out", os.path.abspath(run.folder)]
    if is_intermittent:
        options += ["--repeat", str(_REPEATS_TO_CATCH)]
    return options


def inconclusive_line(cases: int) -> str:
    return f"{count(cases, 'case')} passed inconclusively: {TOO_WIDE}."


def remarks_on(result: Result) -> list[str]:
    """Say what is worth knowing of a case besides its verdict."""
    if result.is_inconclusive:
        return [f"The pass is inconclusive: {TOO_WIDE}.", *result.remarks]
    return list(result.remarks)


def missed_ranges(source: SourceCoverage) -> str:
    """Such as `12-15, 40`; lines that hold no code do not break a range."""
    ranges: list[list[int]] = []
    previous_ran = True
    for line, ran in sorted(source.lines.items()):
        if not ran and previous_ran:
            ranges.append([line, line])
        elif not ran:
            ranges[-1][1] = line
        previous_ran = ran
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def partial_lines(source: SourceCoverage) -> list[int]:
    return [
        line
        for line, (taken, ways) in sorted(source.branches.items())
        if source.lines.get(line) and taken < ways
    ]


def difference(now: int, before: int | None) -> str:
    return "" if before is None else f"{now - before:+,}" if now != before else "±0"


def was(now: float, before: float | None, show: Callable[[float], str]) -> str:
    """The baseline's figure, unless the two agree to the two digits that a baseline keeps."""
    if before is None:
        return ""
    return "±0" if f"{now:.2g}" == f"{before:.2g}" else f"was {show(before)}"


# The worst errors in Accuracy, and how each is shown.
ERROR_FORMATS = {"abs": figure, "rel": figure, "ulp": figure, "bound": bound_used}


def by_provider(providers: dict[str, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for name, path in providers.items():
        grouped.setdefault(path, []).append(name)
    return grouped
