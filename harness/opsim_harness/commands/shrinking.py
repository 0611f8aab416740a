"""From a failing case to the smallest one that fails in the same way."""

import contextlib
import copy
import itertools
import math
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from opsim.dtypes import decode
from opsim.registry import SIGNATURES
from opsim.shapes import Shape
from opsim.socs import DEFAULT_SOC, SOCS
from opsim_cases.model import Case, TensorSpec, tensors_in
from opsim_cases.naming import describe_arguments
from opsim_cases.samples.layouts import dense
from opsim_cases.samples.sampling import simpler_samples
from opsim_cases.samples.variations import lengths_in, reshaped, with_lengths, with_tensors, without_outputs
from opsim_cases.writer import case_line
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Trial
from opsim_harness.selection import Selected
from opsim_harness.workers.events import Inspected
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import Result

_EVERY_LENGTH_UP_TO, _MOST_SPELT_OUT, _MOST_SECONDS = 2100, 64, 120


class Shrunk(NamedTuple):
    case: Case
    result: Result

    @property
    def file_name(self) -> str:
        return f"shrunk/{self.case.api}-{self.case.fingerprint()}.jsonl"

    @property
    def line(self) -> bytes:
        return case_line(self.case)

    def describe(self, folder: Path) -> str:
        call = f"{self.case.api} {describe_arguments(self.case.api, self.case.args)}"
        return f"Shrunk to {call}: {self.result.message.splitlines()[0]}\nSaved as {folder / self.file_name}"


def shrink(case: Case, result: Result, target: Target) -> Shrunk:
    """Find the smallest such case. The id and the seed stay, since the values are drawn from them."""
    search = _Search(target, result)
    seed = target.settings.seed if case.seed is None else case.seed
    best = Shrunk(case.but(seed=seed, soc=case.soc or target.settings.soc), result)
    if case.golden or case.got:
        return best  # its expected values fit no other inputs
    best = search.first_failing([best.case]) or best
    while smaller := search.first_failing(
        itertools.chain(search.pinned.single_element, _candidates(best.case))
    ):
        best = smaller
    return search.first_failing(search.pinned.explicit_values) or best


class _Pinned(NamedTuple):
    """The best case with its inputs written out. Each list holds one case, or none before a comparison."""

    single_element: list[Case]  # only its worst element
    explicit_values: list[Case]


class _Search:
    def __init__(self, target: Target, wanted: Result) -> None:
        self._target = copy.copy(target)
        self._target.settings = msgspec.structs.replace(target.settings, precheck=False)
        self._wanted = wanted
        self._deadline = (
            time.monotonic() + _MOST_SECONDS + 20 * target.settings.timeout * (wanted.verdict == "timeout")
        )
        self._tried: set[str] = set()
        self.pinned = _Pinned([], [])

    def first_failing(self, candidates: Iterable[Case]) -> Shrunk | None:
        jobs = self._jobs(candidates)
        for size in itertools.chain([8, 64], itertools.repeat(512)):
            batch = list(itertools.islice(jobs, size))
            if not batch or time.monotonic() > self._deadline:
                break
            if found := self._run(batch):
                return found
        return None

    def _jobs(self, candidates: Iterable[Case]) -> Iterator[Job]:
        for case in candidates:
            if case.fingerprint() not in self._tried:
                job = prepare(Selected(case, self._wanted.source), self._target)
                # A valid call must stay valid, and a wrong one wrong.
                if isinstance(job, Job) and (bool(job.broken_rule) == bool(case.expect.status) or case.null):
                    yield job

    def _run(self, jobs: list[Job]) -> Shrunk | None:
        """Ids are alike here, but one worker answers in order, and each result has its case's fingerprint."""
        # Of equal cases the first counts, since the generator's still has its choices.
        by_fingerprint = {job.case.fingerprint(): job.case for job in reversed(jobs)}
        pinned: dict[str, _Pinned] = {}
        with contextlib.closing(run_jobs(RunConfig(self._target, inspect=_pin), jobs)) as events:
            for event in events:
                if isinstance(event, Inspected):
                    pinned |= event.answer
                elif isinstance(event, Result):
                    self._tried.add(event.fingerprint)
                    if _kind_of(event) == _kind_of(self._wanted):
                        self.pinned = pinned.get(event.fingerprint, _Pinned([], []))
                        return Shrunk(by_fingerprint[event.fingerprint], event)
        return None


def _kind_of(result: Result) -> tuple[str, str | None, int | None]:
    # In place, an element that was not written may well be one that is right.
    return result.verdict, "accuracy" if result.reason == "unwritten" else result.reason, result.status


def _pin(job: Job, trial: Trial) -> dict[str, _Pinned]:
    if trial.comparison is None or not trial.result.is_failing or not trial.comparison.worst:
        return {}
    case, worst = job.case, trial.comparison.worst[0]
    names = [param.name for param in job.call.signature.inputs]
    alone = with_tensors(case, lambda each: reshaped(dense(each), (1,)))
    at_worst = job.op.split.operands_at(trial.operands, worst.output, worst.position)
    pinned = []
    for start, operands in ((alone if at_worst else case, at_worst), (case, trial.operands)):
        args = dict(start.args)
        for name, operand in zip(names, operands):
            spec = args[name]
            if type(spec) is TensorSpec and 0 < np.size(operand) <= _MOST_SPELT_OUT:
                layout = spec.strides, spec.offset, spec.storage_shape, spec.format
                args[name] = TensorSpec(
                    spec.dtype, spec.shape, *layout, tuple(decode(np.ravel(operand)).tolist())
                )
        pinned.append(start.but(args=args, choices=None))
    single_element, explicit_values = pinned
    return {case.fingerprint(): _Pinned([single_element if job.call.size > 1 else case], [explicit_values])}


def _candidates(case: Case) -> Iterator[Case]:
    """Ask the operator's sample generator first, since it keeps lengths and attributes in step."""
    yield from simpler_samples(case, SOCS[case.soc or DEFAULT_SOC.name])
    yield from _simpler(case.but(choices=None))


def _simpler(case: Case) -> Iterator[Case]:
    """Yield cases that are smaller or plainer than `case`, so that the search ends; the boldest first."""
    tensors = tensors_in(*case.args.values())
    yield with_tensors(case, dense)
    yield from _with_shorter_lists(case)
    rank = max((len(tensor.shape) for tensor in tensors), default=0)
    if rank > 1:
        yield with_tensors(case, lambda each: reshaped(each, (math.prod(each.shape),)))
        for axis in range(rank):
            yield from _both(case, with_tensors(case, partial(_without_axis, axis - rank)))
    for length in lengths_in(case):
        for shorter in _shorter(length):
            yield with_lengths(case, {length: shorter})
    # The values at a shorter length may hide the fault by chance.
    for length, step in itertools.product(lengths_in(case), (1, 2, 3)):
        yield with_lengths(case, {length: length - 1}).but(seed=(case.seed or 0) % 1000 + step)


def _with_shorter_lists(case: Case) -> Iterator[Case]:
    """Cut the longest tensor lists, and the scalar lists of their length. An array may go with them too."""
    params = [param for param in SIGNATURES[case.api].params if type(case.args.get(param.name)) is tuple]
    longest = max((len(case.args[param.name]) for param in params if param.holds_tensors), default=0)
    alike = [param for param in params if len(case.args[param.name]) == longest]
    groups = dict.fromkeys([tuple(param for param in alike if param.is_list), tuple(alike)])
    for count, group in itertools.product(_shorter(longest), groups):
        for part in (slice(count), slice(-count, None)):
            yield case.but(args=case.args | {param.name: case.args[param.name][part] for param in group})


def _both(case: Case, changed: Case) -> Iterator[Case]:
    yield changed
    if not case.expect.status:
        yield without_outputs(changed)


def _without_axis(from_end: int, spec: TensorSpec) -> TensorSpec:
    shape: Shape = tuple(length for at, length in enumerate(spec.shape) if at - len(spec.shape) != from_end)
    return reshaped(spec, shape)


def _shorter(length: int) -> list[int]:
    """List every small length, those at which blocks end, and steps down that keep a remainder."""
    powers = [1 << power for power in range(length.bit_length())]
    edges = {power + step for power in powers for step in (-1, 0, 1)} | {length - power for power in powers}
    return sorted(each for each in {*range(1, _EVERY_LENGTH_UP_TO), *edges} if 0 < each < length)
