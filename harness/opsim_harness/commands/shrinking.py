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

from opsim.shapes import Shape
from opsim.socs import DEFAULT_SOC, SOCS
from opsim_cases.model import Case, TensorSpec, tensors_in
from opsim_cases.naming import describe_arguments
from opsim_cases.samples.layouts import dense
from opsim_cases.samples.sampling import simpler_samples
from opsim_cases.variations import lengths_in, reshaped, with_lengths, with_tensors, without_outputs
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
    """The id stays and the seed is stored, since a case's values are drawn from them."""
    search = _Search(target, result)
    seed = target.settings.seed if case.seed is None else case.seed
    best = Shrunk(case.but(seed=seed, soc=case.soc or target.settings.soc), result)
    if case.golden:
        return best  # its expected values fit no other inputs
    best = search.first_failing([best.case]) or best
    while smaller := search.first_failing(itertools.chain(search.pinned[:1], _candidates(best.case))):
        best = smaller
    return search.first_failing(search.pinned[1:]) or best


class _Search:
    def __init__(self, target: Target, wanted: Result) -> None:
        self._target = copy.copy(target)
        self._target.settings = msgspec.structs.replace(target.settings, precheck=False)
        self._wanted = wanted
        self._deadline = (
            time.monotonic() + _MOST_SECONDS + 20 * target.settings.timeout * (wanted.verdict == "timeout")
        )
        self._tried: set[str] = set()
        self.pinned: list[Case] = []  # the best case's worst element alone; then it with its values spelt out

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
        by_fingerprint = {job.case.fingerprint(): job.case for job in jobs}
        pinned: dict[str, list[Case]] = {}
        with contextlib.closing(run_jobs(RunConfig(self._target, inspect=_pin), jobs)) as events:
            for event in events:
                if isinstance(event, Inspected):
                    pinned |= event.answer
                elif isinstance(event, Result):
                    self._tried.add(event.fingerprint)
                    if _kind_of(event) == _kind_of(self._wanted):
                        self.pinned = pinned.get(event.fingerprint, [])
                        return Shrunk(by_fingerprint[event.fingerprint], event)
        return None


def _kind_of(result: Result) -> tuple[str, str | None, int | None]:
    # In place, an element that was not written may well be one that is right.
    return result.verdict, "accuracy" if result.reason == "unwritten" else result.reason, result.status


def _pin(job: Job, trial: Trial) -> dict[str, list[Case]]:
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
                args[name] = TensorSpec(spec.dtype, spec.shape, *layout, tuple(np.ravel(operand).tolist()))
        pinned.append(start.but(args=args, choices=None))
    return {case.fingerprint(): pinned if job.call.size > 1 else [case, pinned[1]]}


def _candidates(case: Case) -> Iterator[Case]:
    """Ask the operator's sample generator first, since it keeps lengths and attributes in step."""
    yield from simpler_samples(case, SOCS[case.soc or DEFAULT_SOC.name])
    yield from _simpler(case.but(choices=None))


def _simpler(case: Case) -> Iterator[Case]:
    """Each is smaller or plainer than `case`, so the search ends. The boldest come first."""
    tensors = tensors_in(*case.args.values())
    yield with_tensors(case, dense)
    longest = max(
        (len(each) for each in case.args.values() if type(each) is tuple and tensors_in(each)), default=0
    )
    for count in _shorter(longest):
        for part in (slice(count), slice(-count, None)):
            lists = {
                name: each[part]
                for name, each in case.args.items()
                if type(each) is tuple and len(each) == longest
            }
            yield case.but(args=case.args | lists)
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


def _both(case: Case, changed: Case) -> Iterator[Case]:
    yield changed
    if not case.expect.status:
        yield without_outputs(changed)


def _without_axis(from_end: int, spec: TensorSpec) -> TensorSpec:
    shape: Shape = tuple(length for at, length in enumerate(spec.shape) if at - len(spec.shape) != from_end)
    return reshaped(spec, shape)


def _shorter(length: int) -> list[int]:
    """Every small length, then those at which blocks end, then steps down that keep a remainder."""
    powers = [1 << power for power in range(length.bit_length())]
    edges = {power + step for power in powers for step in (-1, 0, 1)} | {length - power for power in powers}
    return sorted(each for each in {*range(1, _EVERY_LENGTH_UP_TO), *edges} if 0 < each < length)
