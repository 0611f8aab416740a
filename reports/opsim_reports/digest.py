"""Results counted and grouped, as every report shows them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from opsim_reports.model import (
    COVERAGE_TITLES,
    FAILING,
    ULP_EDGES,
    Accuracy,
    FileCoverage,
    Result,
    Row,
    Run,
    Tally,
)
from opsim_reports.text import ERROR_FORMATS, count, fraction, points

Cells = dict[str, dict[str, Tally]]
_DTYPE_ORDER = (
    *("float32", "float16", "bfloat16", "float64", "int32", "int64", "int16", "int8", "uint8", "bool"),
    *("complex64", "complex128"),
)
_ENGINES = {"aicore": "AI Core", "aicpu": "AI CPU"}
_MOST_NAMED, _MOST_REMARKS, _MOST_EXAMPLES, _MOST_KEYS = 3, 5, 3, 12


def tally(rows: Sequence[Row]) -> Tally:
    counted = Tally()
    for row in rows:
        if row.verdict == "skip":
            counted.skipped += 1
        elif row.verdict != "pass":
            counted.failed += 1
        elif row.is_inconclusive:
            counted.inconclusive += 1
        elif row.checked:
            counted.verified += 1
        else:
            counted.status_only += 1
    return counted


def _tally_with_errors(rows: Sequence[Row]) -> Tally:
    counted = tally(rows)
    if measured := [row.accuracy for row in rows if row.accuracy is not None and row.checked]:
        histogram = [0] * (len(ULP_EDGES) + 1)
        for each in measured:
            for position, number in enumerate(each.histogram):
                histogram[position] += number
        while histogram and not histogram[-1]:
            histogram.pop()
        worst = {name: max(map(attrgetter(name), measured)) for name in ERROR_FORMATS}
        counted.accuracy = Accuracy(**worst, histogram=tuple(histogram))
    return counted


def by_cell(rows: Iterable[Row]) -> dict[str, dict[str, list[Row]]]:
    cells: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        cells.setdefault(row.api, {}).setdefault(row.dtype, []).append(row)
    return cells


def tabulate(rows: Iterable[Row]) -> Cells:
    return {
        api: {dtype: _tally_with_errors(cell) for dtype, cell in line.items()}
        for api, line in by_cell(rows).items()
    }


@dataclass
class Cause:
    """Failures that probably have one cause."""

    verdict: str
    reason: str
    results: list[Result]
    pattern: str
    is_known: bool
    is_intermittent: bool

    @property
    def title(self) -> str:
        title = f"{self.verdict} / {self.reason}" if self.reason else self.verdict
        return f"{title}, intermittent" if self.is_intermittent else title

    @property
    def examples(self) -> list[Result]:
        """Give a few of the failures. A finding on one line is given once, by its smallest case."""
        if self.results[0].place:
            return [min(self.results, key=lambda result: (not result.elements, result.elements))]
        return self.results[:_MOST_EXAMPLES]


@dataclass
class AccuracyLine:
    api: str
    dtype: str
    accuracy: Accuracy
    before: Accuracy | None
    measured: int  # cases, of which the next three pass each rule
    passing: int
    passing_mere_mare: int
    passing_mixed: int


class Digest:
    def __init__(self, run: Run) -> None:
        self.run, self.summary = run, run.summary
        self.comparison = run.summary.comparison
        self.known = self.comparison.known_failures if self.comparison else {}
        self.results = sorted(run.results, key=attrgetter("id"))
        self._rows = dict(sorted(by_cell(self.results).items(), key=lambda item: _api_order(item[0])))
        self.cells = {
            api: {dtype: _tally_with_errors(rows) for dtype, rows in line.items()}
            for api, line in self._rows.items()
        }
        self.total = tally(self.results)
        self.weak = sum(result.is_weak and result.is_verified for result in self.results)
        self.remarks = Counter(remark for result in self.results for remark in result.remarks)
        self.skips: dict[str, Counter[str]] = {}
        for result in self.results:
            if result.verdict == "skip":
                self.skips.setdefault(result.reason or "", Counter())[result.message] += 1
        self.causes = self._find_causes()

    @property
    def dtypes(self) -> list[str]:
        present = {dtype for line in self.cells.values() for dtype in line}
        return [dtype for dtype in _DTYPE_ORDER if dtype in present] + sorted(present - {*_DTYPE_ORDER})

    @property
    def warnings(self) -> list[str]:
        """List the run's own warnings, then the commonest remarks on its cases."""
        remarks = [f"{count(number, 'case')}: {remark}" for remark, number in self.remarks.most_common()]
        if len(remarks) > _MOST_REMARKS:
            remarks[_MOST_REMARKS:] = [
                f"results.jsonl has {count(len(remarks) - _MOST_REMARKS, 'more remark')}."
            ]
        return self.summary.warnings + remarks

    @cached_property
    def whose_values(self) -> str:
        """Say whose kernels gave the values that a run on users' code verified."""
        if not self.summary.layers or not self.total.verified:
            return ""
        real = sum(result.has_real_kernel and result.is_verified for result in self.results)
        if not real:
            return "Every verified value came from opsim's kernels, not from yours."
        ours = self.total.verified - real
        return (
            f"Your kernel gave the values of {count(real, 'verified case')}, and opsim's those of {ours:,}."
        )

    @cached_property
    def tiling_keys(self) -> list[str]:
        """Say for each op type which keys its real tiling chose, and which of its kernel's it never did."""
        reached = {key for result in self.results for key in result.tiling_keys}
        missed = {key for result in self.results for key in result.kernel_keys} - reached
        lines = []
        for op_type in sorted({op_type for op_type, _ in reached}):
            line = f"Tiling keys of {op_type}: reached {_keys_of(op_type, reached)}"
            lines.append(f"{line}; missed {listed}." if (listed := _keys_of(op_type, missed)) else f"{line}.")
        return lines

    def before(self, api: str, dtype: str) -> Tally | None:
        return self.comparison.cells_before.get(api, {}).get(dtype) if self.comparison else None

    def coverage_lines(self) -> list[tuple[FileCoverage, FileCoverage | None]]:
        """List each file, then the total, beside the baseline's."""
        coverage, old = self.summary.coverage, self.comparison and self.comparison.coverage_before
        before = (
            {file.path: file for file in (*old.files, old.total)}
            if old and old.is_simulated == coverage.is_simulated
            else {}
        )
        return [(file, before.get(file.path)) for file in (*coverage.files, coverage.total) if coverage.files]

    @property
    def coverage_header(self) -> list[str]:
        coverage = self.summary.coverage
        kind = "Simulated host file" if coverage.is_simulated else "Host file"
        if self.summary.layers:
            kind = "Source file"
        return [kind, *COVERAGE_TITLES[: len(coverage.total.figures)]]

    def coverage_rows(self) -> list[list[str]]:
        """Give the coverage table as text."""
        return [
            [
                file.path,
                *(
                    f"{fraction(pair)} {points(pair, before.figures[kind] if before else None)}".rstrip()
                    for kind, pair in enumerate(file.figures)
                ),
            ]
            for file, before in self.coverage_lines()
        ]

    @cached_property
    def accuracy_lines(self) -> list[AccuracyLine]:
        lines, dtypes = [], self.dtypes
        for api, line in self.cells.items():
            for dtype in dtypes:
                worst = line[dtype].accuracy if dtype in line else None
                if worst is None:
                    continue
                rows = [(row, row.accuracy) for row in self._rows[api][dtype] if row.accuracy and row.checked]
                before = self.before(api, dtype)
                lines.append(
                    AccuracyLine(
                        api,
                        dtype,
                        worst,
                        before.accuracy if before else None,
                        len(rows),
                        sum(row.reason not in ("accuracy", "unwritten") for row, _ in rows),
                        sum(not accuracy.fails_mere_mare for _, accuracy in rows),
                        sum(not accuracy.fails_mixed for _, accuracy in rows),
                    )
                )
        return lines

    def _find_causes(self) -> list[Cause]:
        groups: dict[tuple[bool, str, str, bool], list[Result]] = {}
        for result in self.results:
            if result.verdict in FAILING:
                kind = result.id in self.known, result.verdict, result.reason or "", result.is_intermittent
                groups.setdefault(kind, []).append(result)
        causes = [
            Cause(verdict, reason, part, _describe(part), is_known, is_intermittent)
            for (is_known, verdict, reason, is_intermittent), results in groups.items()
            for part in _split(results)
        ]
        return sorted(causes, key=_urgency)


def _keys_of(op_type: str, pairs: set[tuple[str, int]]) -> str:
    keys = sorted(key for owner, key in pairs if owner == op_type)
    rest = f" and {len(keys) - _MOST_KEYS:,} more" if len(keys) > _MOST_KEYS else ""
    return ", ".join(map(str, keys[:_MOST_KEYS])) + rest


def _urgency(cause: Cause) -> tuple[bool, bool, bool, int]:
    """Put findings on a line first, and calls that are only taken too readily last."""
    return cause.is_known, not cause.results[0].place, cause.reason == "not-refused", -len(cause.results)


def _api_order(api: str) -> tuple[bool, str, bool]:
    """Put an in-place form after its plain one, and kernels launched by name last."""
    return not api.startswith("aclnn"), api.replace("Inplace", ""), "Inplace" in api


def _split(results: list[Result]) -> list[list[Result]]:
    """Group by the user's line, then by the commonest kernel, and split the rest by suite."""
    by_place: dict[str, list[Result]] = {}
    for result in results:
        by_place.setdefault(result.place, []).append(result)
    results, parts = by_place.pop("", []), list(by_place.values())
    while kernels := Counter(kernel for result in results for kernel in dict.fromkeys(result.kernels)):
        ((commonest, _),) = kernels.most_common(1)
        parts.append([result for result in results if commonest in result.kernels])
        results = [result for result in results if commonest not in result.kernels]
    by_source: dict[str, list[Result]] = {}
    for result in results:
        by_source.setdefault(result.source, []).append(result)
    return parts + list(by_source.values())


def _describe(results: Sequence[Result]) -> str:
    """Say what they have in common, such as `All 28 use the Add kernel on AI Core; dtype float16`."""
    traits = [f"At {results[0].place}"] if results[0].place else []
    shared = [
        kernel
        for kernel in dict.fromkeys(results[0].kernels)
        if all(kernel in each.kernels for each in results)
    ]
    if shared:
        places = (kernel.partition(":") for kernel in shared)
        named = " and ".join(
            f"the {name} kernel on {_ENGINES.get(engine, engine)}" for name, _, engine in places
        )
        traits.append(f"All {len(results):,} use {named}" if len(results) > 1 else f"It uses {named}")
    dtypes, computed = {each.dtype for each in results}, {each.compute for each in results}
    if len(computed) < len(dtypes) and len(computed) <= _MOST_NAMED and "" not in computed:
        traits.append(f"computed in {', '.join(sorted(computed))}")
        dtypes = set()
    for noun, values in (("dtype", dtypes), ("entry point", {each.api for each in results})):
        listed = ", ".join(sorted(values - {""}))
        if listed:
            traits.append(f"{noun} {listed}" if len(values) <= _MOST_NAMED else count(len(values), noun))
    group = results[0].group
    if group and len(results) > 1 and all(each.group == group for each in results):
        traits.append(f"only `{group}` cases")
    for severity, number in Counter(each.severity for each in results if each.severity).most_common():
        traits.append(f"{number:,} {severity}")
    for explanation, number in Counter(
        each.explanation for each in results if each.explanation
    ).most_common():
        traits.append(f"{explanation} would explain {number:,}")
    return "; ".join(traits)
