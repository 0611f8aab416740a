"""The part of the gate that asks whether what the user asked for was tested."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from opsim_reports import text
from opsim_reports.model import GateCheck, Result, Row

_ALWAYS_GAPS = {
    "no-output": "since launches succeeded and wrote nothing",
    "probe-failed": "since a probe failed",
    "too-large": "for being past the default --max-elements; raise it to run them",
}
_MOST_GAPS, _MOST_NAMED, _LONGEST_CAUSE = 12, 6, 300


class _Gap(NamedTuple):
    description: str
    untested: list[Result]


class GapFinder:
    """Finds what was left untested, unless --max-skips or a baseline accepts that."""

    def __init__(
        self,
        results: Sequence[Result],
        max_skips: Mapping[str, int],
        is_in_baseline: Callable[[Row], bool],
        is_limit_chosen: bool,
    ) -> None:
        self._results, self._max_skips, self._is_in_baseline = results, max_skips, is_in_baseline
        self._is_limit_chosen = is_limit_chosen
        self._skips: dict[str, list[Result]] = {}
        for result in results:
            if result.verdict == "skip":
                self._skips.setdefault(result.reason or "", []).append(result)

    def check_part(self) -> list[GateCheck]:
        """Check some of a run's cases, which may well hold only skips, or nothing."""
        return self._report(list(self._gaps_by_reason()))

    def check_whole(self, asked_for: Mapping[str, Sequence[str]]) -> list[GateCheck]:
        gaps = [*self._gaps_by_reason(), *self._unverified(asked_for)]
        return self._report(gaps or list(self._unverified_run()))

    def _report(self, gaps: list[_Gap]) -> list[GateCheck]:
        """Fail for each gap, and list the other skips."""
        checks = [
            GateCheck(False, f"{gap.description} {self._remedy(gap.untested)}") for gap in gaps[:_MOST_GAPS]
        ]
        if rest := [result for gap in gaps[_MOST_GAPS:] for result in gap.untested]:
            more = (
                f"{len(gaps) - _MOST_GAPS:,} more had no value verified: {_named(rest, with_dtypes=False)}."
            )
            checks.append(GateCheck(False, f"{more} {self._remedy(rest)}"))
        failed = {result.id for gap in gaps for result in gap.untested}
        for reason, skipped in self._skips.items():
            if let_through := [
                each for each in skipped if each.id not in failed and not each.is_about_status
            ]:
                counted = text.count(len(let_through), "value case")
                listed = _named(let_through, with_dtypes=reason != "unsupported")
                checks.append(GateCheck(True, f"{counted} not tested ({reason}): {listed}."))
        return checks

    def _gaps_by_reason(self) -> Iterator[_Gap]:
        for reason, why in _ALWAYS_GAPS.items():
            untested = [
                result
                for result in self._skips.get(reason, ())
                if self._is_always_a_gap(result) and not self._is_accepted(result)
            ]
            if untested:
                listed = (
                    _listed([each.id for each in untested]) if reason == "too-large" else _named(untested)
                )
                yield _Gap(f"{text.count(len(untested), 'case')} not tested, {why}: {listed}.", untested)

    def _is_always_a_gap(self, result: Result) -> bool:
        if result.reason == "too-large":
            return result.is_from_file and not self._is_limit_chosen
        return result.reason in _ALWAYS_GAPS

    def _is_accepted(self, result: Result) -> bool:
        # A limit that is passed fails the gate by itself.
        return result.reason in self._max_skips or self._is_in_baseline(result)

    def _unverified(self, asked_for: Mapping[str, Sequence[str]]) -> Iterator[_Gap]:
        generated: dict[str, list[Result]] = {}
        own: dict[str, list[Result]] = {}
        for result in filter(_is_value_case, self._results):
            (own if result.is_from_file else generated).setdefault(result.api, []).append(result)
        names = {tuple(apis): name for name, apis in asked_for.items()}
        for apis, name in names.items():
            yield from self._unverified_among(name, [each for api in apis for each in generated.get(api, ())])
        for api, cases in own.items():
            yield from self._unverified_among(api, cases)

    def _unverified_run(self) -> Iterator[_Gap]:
        if value_cases := list(filter(_is_value_case, self._results)):
            yield from self._unverified_among("this run", value_cases)
        elif all(result.verdict == "skip" for result in self._results):
            untested = [result for result in self._results if not self._is_accepted(result)]
            if untested or not self._results:
                yield _Gap("Nothing was tested: every case was skipped.", untested)

    def _unverified_among(self, name: str, cases: list[Result]) -> Iterator[_Gap]:
        if any(result.is_verified or result.is_failing for result in cases):
            return
        untested = [each for each in cases if not self._is_always_a_gap(each) and not self._is_accepted(each)]
        if untested:
            first = untested[0]
            cause = f"{first.reason}: {first.message[:_LONGEST_CAUSE]}" if first.reason else text.TOO_WIDE
            stop = "" if cause.endswith(("?", ".")) else "."
            counted = text.count(len(cases), "value case")
            yield _Gap(f"No value was verified for {name}, in {counted}. {first.id}: {cause}{stop}", untested)

    def _remedy(self, untested: list[Result]) -> str:
        if not untested:
            return ""
        reasons = dict.fromkeys(result.reason or "" for result in untested)
        baseline = "a baseline of this run (`opsim-test baseline`)"
        # A failed probe is a failure too, and an inconclusive pass is no skip.
        if "probe-failed" in reasons or "" in reasons:
            return f"To accept that, give {baseline}."
        options = " ".join(f"--max-skips {reason}={len(self._skips[reason])}" for reason in reasons)
        return f"To accept that, add {options}, or give {baseline}."


def _is_value_case(result: Result) -> bool:
    if result.verdict == "pass":
        return result.checked > 0 or result.is_inconclusive
    return not result.is_about_status and result.reason != "disabled"


def _named(results: list[Result], with_dtypes: bool = True) -> str:
    """Name their entry points, as in `aclnnAdd in bfloat16, aclnnMul in float16/int8`."""
    dtypes: dict[str, Counter[str]] = {}
    for result in results:
        dtypes.setdefault(result.api, Counter())[result.compute or result.dtype] += 1
    names = []
    for api, counted in sorted(dtypes.items()):
        common = [dtype for dtype, _ in counted.most_common() if dtype]
        if not with_dtypes or not common:
            names.append(api)
        else:
            names.append(
                f"{api} in {'/'.join(common) if len(common) <= 3 else text.count(len(common), 'dtype')}"
            )
    return _listed(names)


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest
