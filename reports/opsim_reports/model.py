"""What a run produces. Every report is rendered from these, and they are what the output folder stores."""

from typing import Any, Literal, get_args

import msgspec

RESULT_FORMAT = 1
FILE_PREFIX = "file:"  # of the source of a case that was read from a file
Verdict = Literal["pass", "fail", "skip", "timeout", "crash", "error"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
Severity = Literal["wrong", "borderline", "imprecise"]
Explanation = Literal["lost tail", "shifted index", "truncation", "narrow accumulator", "other Gelu"]
FAILING = ("fail", "timeout", "crash", "error")
SKIP_REASONS = ("unsupported", "missing-binary", "no-output", "probe-failed", "too-large", "disabled")
ULP_EDGES = (0, 0.5, 1, 2, 4, 16, 256)  # a histogram counts errors up to each edge, then the rest
UNBOUNDED = 1e30  # stands for a ratio or an error that is infinite, which JSON cannot hold
COVERAGE_TITLES = ("Lines", "Branches executed", "Taken at least once", "Taken, without exception arcs")
Pair = tuple[int, int]  # part, total


class Accuracy(msgspec.Struct, omit_defaults=True, gc=False):
    """The worst errors over a case's judged elements."""

    abs: float = 0.0
    rel: float = 0.0
    ulp: float = 0.0
    bound: float = 0.0  # the share of the bound used; past 1 an element fails
    excess: float = 0.0  # the same, after taking off the half ULP that any result may be off by
    failed: int = 0
    unjudged: int = 0
    histogram: tuple[int, ...] = ()
    mere: float = 0.0
    mare: float = 0.0
    fails_mere_mare: bool = False
    fails_mixed: bool = False


class Element(msgspec.Struct, gc=False):
    position: str  # such as `out[3, 17]`
    got: str
    got_hex: str
    expected: str
    expected_hex: str  # rounded to the output's dtype
    ratio: float
    inputs: dict[str, str]

    @property
    def inputs_text(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.inputs.items())


class ErrorMap(msgspec.Struct, gc=False):
    """One output as rows by its last axis, shrunk. A digit is the share of a cell that fails, 0 to 9."""

    output: str
    shape: list[int]
    rows: list[str]


class Row(msgspec.Struct, omit_defaults=True, gc=False):
    """What results and baselines both say of a case."""

    id: str
    api: str
    verdict: Verdict
    reason: str | None
    status: int | None  # of the first phase
    checked: int  # elements compared
    source: str  # a suite's name, or `file:` and a file's
    dtype: str  # of the first tensor
    fingerprint: str = ""
    accuracy: Accuracy | None = None
    is_intermittent: bool = False  # it failed in some tries, and passed in others
    is_inconclusive: bool = False  # it passed, but its bound is too wide to fail a plainly wrong answer

    @property
    def is_verified(self) -> bool:
        return self.verdict == "pass" and self.checked > 0 and not self.is_inconclusive

    @property
    def is_from_file(self) -> bool:
        return self.source.startswith(FILE_PREFIX)

    @property
    def is_failing(self) -> bool:
        return self.verdict in FAILING

    @property
    def group(self) -> str | None:
        """The second part of a generated id, which says what is special about the case."""
        is_generated = self.id.startswith(f"{self.api}/") and not self.is_from_file
        return self.id.split("/")[1] if is_generated else None


class Result(Row, kw_only=True, omit_defaults=True, gc=False):
    message: str
    seconds: float = 0.0
    is_about_status: bool = False  # the case expects a refusal, and so has no values to compare
    status_name: str = ""
    soc: str = ""
    compute: str = ""  # the dtype in which the operands meet
    tolerance: str = ""
    kernels: tuple[str, ...] = ()  # such as `Add:aicore`, where the back end shows its plan
    is_weak: bool = False  # an output of zeros, or in place an unchanged one, would have passed
    worst: tuple[Element, ...] = ()
    error_map: ErrorMap | None = None
    passes_under: tuple[str, ...] = ()  # the tolerance tables that would pass this failure
    # These two are plain text, so that a folder in which a later version has added a word still opens.
    severity: str = ""  # of a failure of accuracy: a Severity
    explanation: str = ""  # the Explanation that fits the failing elements, if one plainly does
    remarks: tuple[str, ...] = ()  # what is worth knowing, but does not change the verdict
    place: str = ""  # the file and line in the user's code at which it broke a rule or crashed
    elements: int = 0  # of its largest tensor; given only with a place
    has_real_kernel: bool = False  # the user's own kernel ran
    tiling_keys: tuple[tuple[str, int], ...] = ()  # that real tilings chose, each with its op type
    kernel_keys: tuple[tuple[str, int], ...] = ()  # that the real kernels have; given once in each worker
    meta: Any = None


class Settings(msgspec.Struct, frozen=True):
    """All that decides a run's verdicts. Paths are relative to the output folder."""

    backend: str = "sim"
    soc: str = "ascend910_93"
    sources: tuple[str, ...] = ()
    keyword: str | None = None
    seed: int = 0
    timeout: float = 60.0
    tolerance: str = "default"
    tolerance_text: str | None = None  # of a user's file
    faults: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    max_elements: int = 1 << 27
    is_max_elements_chosen: bool = False
    precheck: bool = True
    strict_padding: bool = False
    working_folder: str | None = None  # in which the run was started
    source_folders: tuple[str, ...] = ()  # of operators; the rest are about these
    reference: str | None = None
    opbase: str | None = None
    host_only: bool = False
    no_auto_sync: bool = False
    sanitize: bool = False


class Layer(msgspec.Struct):
    name: str  # API, Shapes, Tiling or Kernel
    is_real: bool
    detail: str  # the user's files, or why opsim stood in


class Layers(msgspec.Struct, kw_only=True):
    """Whose code ran for one operator's folder."""

    operator: str
    layers: list[Layer]
    oracle: str


class FileCoverage(msgspec.Struct, omit_defaults=True):
    """With gcov's meanings: a branch is executed if its line ran, and taken if control went that way."""

    path: str
    lines: Pair
    branches: Pair
    taken: Pair
    taken_without_exceptions: Pair | None = None  # C++ only: leaving out the arcs that the compiler adds

    @property
    def figures(self) -> tuple[Pair, ...]:
        """List the figures in the order of COVERAGE_TITLES."""
        return self.lines, self.branches, self.taken, *filter(None, [self.taken_without_exceptions])


class Coverage(msgspec.Struct):
    files: list[FileCoverage] = []
    is_simulated: bool = True

    @property
    def total(self) -> FileCoverage:
        """Weighted: the sum of the parts over the sum of the totals."""

        def add(pairs: list[Pair]) -> Pair:
            return sum(part for part, _ in pairs), sum(total for _, total in pairs)

        lines, branches, taken = (add([file.figures[kind] for file in self.files]) for kind in range(3))
        plain = [file.taken_without_exceptions for file in self.files if file.taken_without_exceptions]
        return FileCoverage("Total", lines, branches, taken, add(plain) if plain else None)


class SourceCoverage(msgspec.Struct):
    """A host file line by line."""

    path: str
    text: str
    lines: dict[int, bool]  # whether each executable line ran
    branches: dict[int, Pair]  # of each branching line, the ways taken and the ways there are
    measured: FileCoverage | None = None  # gcov's own figures

    def summarise(self) -> FileCoverage:
        if self.measured:
            return self.measured
        total = sum(ways for _, ways in self.branches.values())
        executed = sum(ways for line, (_, ways) in self.branches.items() if self.lines.get(line))
        taken = sum(ways for ways, _ in self.branches.values())
        return FileCoverage(
            self.path, (sum(self.lines.values()), len(self.lines)), (executed, total), (taken, total)
        )


class GateCheck(msgspec.Struct, omit_defaults=True):
    passed: bool
    text: str
    is_about_coverage: bool = False


class Tally(msgspec.Struct):
    """Some rows, counted."""

    verified: int = 0
    status_only: int = 0
    skipped: int = 0
    failed: int = 0
    accuracy: Accuracy | None = None
    inconclusive: int = 0

    @property
    def total(self) -> int:
        return self.verified + self.inconclusive + self.status_only + self.skipped + self.failed


ChangeKind = Literal[
    "newly failing",
    "newly skipped",
    "vanished",
    "cases changed",
    "no longer verified",
    "error grown",
    "coverage dropped",
    "fixed",
    "rerouted",
    "changed",
    "new",
    "added by upgrade",
    "changed by upgrade",
    "withdrawn by upgrade",
]
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
REGRESSIONS, BY_UPGRADE = CHANGE_KINDS[: CHANGE_KINDS.index("fixed")], CHANGE_KINDS[-3:]


class Change(msgspec.Struct, gc=False):
    kind: ChangeKind
    subject: str  # a case id, a group of a digest, or a host file
    detail: str = ""


class Comparison(msgspec.Struct):
    """A run beside a baseline, on the part of it that the run selected."""

    name: str
    differences: list[str]  # in settings and versions
    compared: int
    changes: list[Change]
    known_failures: dict[str, str]  # id to note
    before: Tally
    cells_before: dict[str, dict[str, Tally]]  # by entry point, then dtype
    coverage_before: Coverage | None
    is_digest: bool = False


class Sweep(msgspec.Struct):
    """The error of one operator over all its inputs, from the most negative to the most positive."""

    title: str
    spans: list[tuple[str, float, bool]]  # the input at which each begins, its worst ULP, and if it fails
    worst: str


class Trend(msgspec.Struct, kw_only=True):
    """The error along the tensors of two dumps, in the order in which they were computed."""

    points: list[tuple[str, float, bool]]  # a name, the relative norm of its error, and whether it fails
    jump: str | None  # the first tensor whose error is far past all before it
    finding: str


class Summary(msgspec.Struct, kw_only=True):
    format: int = RESULT_FORMAT
    settings: Settings
    versions: dict[str, str]
    started: str
    tolerance_digest: str = ""
    scope: list[str] = []  # the sources, as rows name them; empty for every built-in suite
    asked_for: dict[str, list[str]] = {}  # the entry points of each suite or operator that the user named
    providers: dict[str, str] = {}  # the library behind each function
    layers: list[Layers] = []
    untested: list[str] = []  # source files that opsim could not build, which fail the gate
    program: str | None = None  # the source file, if the run was an `exec`
    command: list[str] = []  # the arguments of that `exec`, or of `compare`
    warnings: list[str] = []
    shard: tuple[int, int] | None = None  # which one, from 1, and of how many
    selection: str = ""  # for a shard: a digest of the cases of all shards
    max_skips: dict[str, int] = {}  # this and the next are kept for `merge`
    strict_baseline: bool = False
    is_narrowed: bool = False  # some cases of its scope were left out by other means than -k
    measures_coverage: bool = False  # of the simulator's host files, or of a source folder's
    gcov_build: str | None = None  # relative to the output folder
    sweep: Sweep | None = None
    trend: Trend | None = None
    seconds: float = 0.0
    selected: int = 0
    is_complete: bool = False
    counts: dict[Verdict, int] = {}
    verified: int = 0
    inconclusive: int = 0
    status_only: int = 0
    coverage: Coverage = msgspec.field(default_factory=Coverage)
    passed: bool = False
    gate: list[GateCheck] = []
    comparison: Comparison | None = None


class Run(msgspec.Struct):
    summary: Summary
    results: list[Result]
    sources: list[SourceCoverage]
    folder: str  # as the replay command should name it
