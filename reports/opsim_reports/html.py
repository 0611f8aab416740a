"""index.html: one file that works offline. The list of cases travels compressed, and the page unpacks it."""

import base64
import gzip
import itertools
import math
import shlex
from collections import defaultdict
from typing import Any

import jinja2
import msgspec

from opsim_reports import text
from opsim_reports.digest import Digest
from opsim_reports.model import CHANGE_KINDS, REGRESSIONS, ULP_EDGES, Result, Sweep
from opsim_reports.trend import Plot

# Past these the page would grow too large; results.jsonl and `replay` still have everything.
_DETAILED_PER_CAUSE, _MOST_DETAILED, _MOST_WHOLE_MESSAGES, _LONGEST_MESSAGE = 300, 3000, 20_000, 2000

environment = jinja2.Environment(
    loader=jinja2.PackageLoader("opsim_reports"),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: text.printable(value, keep_lines=True) if type(value) is str else value,
)
environment.filters["thousands"] = "{:,}".format
_MOST_BARS = 550


class _SweepPlot:
    """Linear up to 1 ULP, and logarithmic above."""

    def __init__(self, sweep: Sweep | None) -> None:
        worst = max([1.0, *(ulp for _, ulp, _ in (sweep.spans if sweep else ()))])
        self._doublings = min(math.ceil(math.log2(worst)), 24)
        powers = range(self._doublings, -1, -(self._doublings // 6 + 1))
        self.ticks = [0.0, *([0.5] if self._doublings < 4 else []), *(2.0**power for power in powers)]

    def y(self, ulp: float) -> float:
        height = ulp if ulp <= 1 else 1 + min(math.log2(ulp), self._doublings)
        return round(220 - 210 * height / (1 + self._doublings), 1)


def render(digest: Digest) -> str:
    changes = digest.comparison.changes if digest.comparison else []
    return environment.get_template("index.html").render(
        digest=digest,
        summary=digest.summary,
        comparison=digest.comparison,
        changes={
            kind: group for kind in CHANGE_KINDS if (group := [each for each in changes if each.kind == kind])
        },
        regressions=REGRESSIONS,
        ulp_labels=["exact", *(f"≤ {edge:g} ULP" for edge in ULP_EDGES[1:]), f"> {ULP_EDGES[-1]:g} ULP"],
        text=text,
        trend_plot=Plot(digest.summary.trend, _MOST_BARS) if digest.summary.trend else None,
        plot=_SweepPlot(digest.summary.sweep),
        cases=base64.b64encode(gzip.compress(_cases(digest), 3, mtime=0)).decode(),
    )


def _cases(digest: Digest) -> bytes:
    """JSON, with a row a case, in the order that report.js reads. Text that repeats is stored once."""
    strings: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    shared = strings.__getitem__
    cause_of, detailed = {}, set[str]()
    for number, cause in enumerate(digest.causes):
        cause_of.update({result.id: number for result in cause.results})
        with_details = [result.id for result in cause.results if result.worst]
        detailed.update(with_details[: min(_DETAILED_PER_CAUSE, _MOST_DETAILED - len(detailed))])
    changes = (
        {change.subject: change.kind for change in digest.comparison.changes} if digest.comparison else {}
    )
    rows, encode = bytearray(), msgspec.json.Encoder().encode
    for position, result in enumerate(sorted(digest.results, key=lambda result: result.id not in cause_of)):
        message = "\n".join([result.message[:_LONGEST_MESSAGE], *text.remarks_on(result)]).strip()
        cause_number = cause_of.get(result.id, -1)
        if position >= _MOST_WHOLE_MESSAGES and cause_number >= 0:
            message = message.partition("\n")[0][:80]
        is_detailed = result.worst and (
            result.id in detailed or (cause_number < 0 and len(detailed) < _MOST_DETAILED)
        )
        if is_detailed:
            detailed.add(result.id)
        accuracy = result.accuracy if result.checked else None
        rows += (
            encode(
                (
                    result.id,
                    shared(result.api),
                    shared(result.dtype),
                    shared(_shown_verdict(result)),
                    shared(result.reason or ""),
                    shared("" if result.status is None else f"{result.status} ({result.status_name})"),
                    shared(text.printable(message, keep_lines=True)),
                    shared(" + ".join(result.kernels)),
                    shared(result.tolerance),
                    shared(result.soc),
                    shared("known failure" if result.id in digest.known else changes.get(result.id, "")),
                    shared(digest.known.get(result.id, "")),
                    cause_number,
                    result.checked,
                    accuracy
                    and [shared(show(getattr(accuracy, name))) for name, show in text.ERROR_FORMATS.items()],
                    result.is_weak,
                    _details(result) if is_detailed else None,
                    result.is_intermittent,
                    shared(f"{result.seconds:.2g} s" if result.seconds else ""),
                )
            )
            + b","
        )
    listed = msgspec.Raw(b"[" + rows[:-1] + b"]")
    replay = {
        kind: text.printable(
            shlex.join(text.replay_options(digest.run, is_intermittent=kind == "intermittent"))
        )
        for kind in ("usual", "intermittent")
    }
    return encode({"strings": list(strings), "rows": listed, "replay": replay})


def _shown_verdict(result: Result) -> str:
    if result.verdict != "pass" or result.is_verified:
        return result.verdict
    return "inconclusive" if result.is_inconclusive else "status only"


def _details(result: Result) -> dict[str, Any]:
    worst = [
        [
            element.position,
            element.inputs_text,
            element.got,
            element.got_hex,
            element.expected,
            element.expected_hex,
            text.bound_used(element.ratio),
        ]
        for element in result.worst
    ]
    return {"worst": worst, "map": result.error_map}
