"""`opsim-test replay`: one case again, with all that can be seen of it."""

import io
import reprlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from opsim.dtypes import BFLOAT16, BY_NUMPY, Array, convert
from opsim.status import describe_status
from opsim_cases.errors import InputError, suggest
from opsim_cases.model import ScalarSpec, TensorSpec, tensors_in
from opsim_cases.naming import number_text
from opsim_harness.backends.protocol import Target
from opsim_harness.commands.shrinking import shrink
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Trial
from opsim_harness.judging.precheck import probe_for
from opsim_harness.runs.environment import versions
from opsim_harness.runs.parts import differences
from opsim_harness.runs.stored_runs import load_summary, stored_results
from opsim_harness.selection import Selected, relocate, select, with_absolute_sources
from opsim_harness.storage import OutputFolder
from opsim_harness.workers.events import Inspected
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import RunConfig
from opsim_reports import text
from opsim_reports.model import Result
from opsim_reports.terminal import Terminal


class Evidence(NamedTuple):
    steps: list[str]
    workspace_size: int
    device_message: str
    files: dict[str, bytes]
    is_of_failure: bool


class ReplayOptions(NamedTuple):
    repeats: int
    dump: Path | None
    shrink_into: Path | None


def replay(case_id: str, target: Target, options: ReplayOptions, terminal: Terminal) -> Result:
    job = _find(case_id, target)
    terminal.heading(target.settings)
    terminal.layers(target.layers)
    terminal.say(f"\n{text.printable(case_id)}", "bold")
    if isinstance(job, Result):
        _show_result(terminal, job)
        return job
    terminal.say(f"{job.case.api} on {job.call.soc}", indent=2)
    for name, argument in job.call.args.items():
        terminal.say(f"{name}: {_describe(argument)}", indent=4)
    evidence: Evidence | None = None
    results: list[Result] = []
    config = RunConfig(
        target,
        inspect=partial(_inspect, options.dump is not None),
        is_detailed=True,
        repeats=options.repeats,
        retries_failures=not target.is_simulated,
    )
    for event in run_jobs(config, [job]):
        if isinstance(event, Result):
            results.append(event)
        elif isinstance(event, Inspected) and (evidence is None or not evidence.is_of_failure):
            evidence = event.answer
    if evidence is not None:
        _show_evidence(terminal, evidence, results[-1])
    for result in results:
        _show_result(terminal, result)
    if results[-1].verdict == "skip":
        terminal.say("Add --no-precheck to run it anyway.")
    if options.dump is not None:
        _save(terminal, options.dump, evidence.files if evidence else {})
    if options.shrink_into is not None and results[-1].is_failing:
        smallest = shrink(job.case, results[-1], target)
        with OutputFolder(options.shrink_into) as folder:
            folder.write({smallest.file_name: smallest.line})
        terminal.say(smallest.describe(options.shrink_into))
    elif options.shrink_into is not None:
        terminal.say("There is nothing to shrink, since the case does not fail.")
    return results[-1]


def why_not_reproduced(folder: Path, now: Result, target: Target) -> str | None:
    """If the case failed in the stored run, but not in the same way now, say what has changed since."""
    summary = load_summary(folder)
    then = next((each for each in stored_results(folder, summary) if each.id == now.id), None)
    if then is None or not then.is_failing or (then.verdict, then.reason) == (now.verdict, now.reason):
        return None
    settings = relocate(target.settings, Path(), folder)
    current = msgspec.structs.replace(summary, settings=settings, versions=versions(target))
    if then.fingerprint != now.fingerprint:
        cause = "the case has been edited since"
    elif changed := differences(summary, current):
        cause = f"this replay differs in: {', '.join(changed)}"
    elif then.is_intermittent:
        cause = "it is intermittent; try a larger --repeat"
    else:
        cause = "it may be intermittent, or depend on the cases before it or on the environment; try --repeat"
    return f"The failure of the run in {folder} was not reproduced: {cause}."


def _find(case_id: str, target: Target) -> Job | Result:
    settings = target.settings
    selected: list[Selected] = []
    # Where two of a vendor's files have one name, their ids hold their paths as the run was given them.
    for spelling in dict.fromkeys((settings, with_absolute_sources(settings))):
        selected = select(msgspec.structs.replace(spelling, keyword=None), target.suites)
        for each in selected:
            if each.case.id == case_id:
                return prepare(each, target)
    for each in selected:
        job = prepare(each, target) if f"/{each.case.api}/" in case_id else None
        if isinstance(job, Job) and job.probe_id == case_id:
            return probe_for(job)
    hint = suggest(
        case_id,
        (each.case.id for each in selected if each.case.id[:12] == case_id[:12]),
        "it may have been deleted since, or belong to a run whose folder --out should name",
    )
    raise InputError(
        f"no case has the id {case_id!r} in {', '.join(settings.sources) or 'the built-in suites'}; {hint}"
    )


def _describe(argument: object) -> str:
    if isinstance(argument, TensorSpec):
        details = msgspec.structs.asdict(argument)
        defaults = msgspec.structs.asdict(TensorSpec(argument.dtype, argument.shape))
        extras = [
            f"{key} {reprlib.repr(value) if key in ('values', 'data') else value}"
            for key, value in details.items()
            if value != defaults[key]
        ]
        return ", ".join([f"{argument.dtype}{list(argument.shape)}", *extras])
    if isinstance(argument, ScalarSpec):
        return f"{argument.dtype} {number_text(argument.value, argument.dtype)}"
    if isinstance(argument, tuple) and tensors_in(argument):
        return "; ".join(map(_describe, argument[:3])) + (
            f"; {len(argument) - 3} more" if len(argument) > 3 else ""
        )
    return "null" if argument is None else str(argument)


def _inspect(wants_files: bool, job: Job, trial: Trial) -> Evidence:
    outcome = trial.outcome
    with np.errstate(all="ignore"):
        files = (
            {name: content for item in _arrays(job, trial) for name, content in _encode(*item)}
            if wants_files
            else {}
        )
    steps = [str(step) for step in outcome.steps]
    if outcome.observations:
        steps += map(str, outcome.observations.kernel_launches)
    return Evidence(steps, outcome.workspace_size, outcome.message, files, trial.result.is_failing)


def _arrays(job: Job, trial: Trial) -> Iterator[tuple[str, Array, Array]]:
    """Yield a name, the values for the .npy file, and those for the .bin file."""
    for param, operand in zip(job.call.signature.inputs, trial.operands):
        if isinstance(operand, np.ndarray):
            yield param.name, operand, operand
        elif param.holds_tensors and operand is not None:
            yield from ((f"{param.name}.{index}", entry, entry) for index, entry in enumerate(operand))
    for position, (label, actual) in enumerate(zip(job.call.output_names, trial.outcome.outputs)):
        name = label.replace("[", ".").rstrip("]")
        yield f"{name}.actual", actual, actual
        if trial.comparison is not None and position in trial.comparison.expected:
            expected = trial.comparison.expected[position].reshape(actual.shape)
            yield f"{name}.expected", expected, convert(expected, BY_NUMPY[actual.dtype])


def _encode(name: str, values: Array, raw: Array) -> Iterator[tuple[str, bytes]]:
    buffer = io.BytesIO()
    # .npy has no bfloat16; float32 holds it exactly.
    np.save(buffer, values.astype(np.float32) if values.dtype == BFLOAT16.numpy else values)
    yield f"{name}.npy", buffer.getvalue()
    yield f"{name}.bin", raw.tobytes()


def _show_evidence(terminal: Terminal, evidence: Evidence, result: Result) -> None:
    if result.status is not None:
        terminal.say(
            f"First phase: {describe_status(result.status)}, workspace {evidence.workspace_size:,} bytes",
            indent=2,
        )
    if evidence.device_message not in result.message:
        terminal.say(evidence.device_message, indent=4)
    if evidence.steps:
        terminal.say("Kernels:", indent=2)
    for step in evidence.steps:
        terminal.say(step.replace("; ", "\n  "), indent=4)


def _show_result(terminal: Terminal, result: Result) -> None:
    if result.accuracy is not None and not result.checked:
        terminal.say(f"No element was compared; {result.accuracy.unjudged:,} are unjudged.", indent=2)
    elif result.accuracy is not None:
        accuracy = result.accuracy
        terminal.say(f"Tolerance: {result.tolerance}", indent=2)
        terminal.say(
            f"{result.checked:,} elements compared, {accuracy.unjudged:,} unjudged. Worst error: "
            f"{text.figure(accuracy.abs)} absolute, {text.figure(accuracy.rel)} relative, "
            f"{text.figure(accuracy.ulp)} ULP; bound used: {text.bound_used(accuracy.bound)}",
            indent=2,
        )
    if result.worst:
        terminal.say()
        terminal.table(
            ["Worst elements", "Inputs", "Got", "Expected", "Bound used"],
            (
                [
                    element.position,
                    element.inputs_text,
                    f"{element.got} ({element.got_hex})",
                    f"{element.expected} ({element.expected_hex})",
                    text.bound_used(element.ratio),
                ]
                for element in result.worst
            ),
            left=2,
        )
    terminal.say()
    terminal.verdict(result)
    if result.message:
        terminal.say(result.message, indent=2)
    for remark in text.remarks_on(result):
        terminal.say(remark, "yellow", indent=2)


def _save(terminal: Terminal, dump: Path, files: dict[str, bytes]) -> None:
    if not files:
        terminal.say("Nothing was dumped, since the case gave no tensors back.")
        return
    with OutputFolder(dump) as folder:
        folder.write(files)
    terminal.say(f"Dumped to {dump}: {', '.join(files)}")
