"""For users' own pytest suites: cases as tests, calls judged from tensors, and Hypothesis strategies."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import opsim.registry
from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.params import Param
from opsim.signatures import Signature
from opsim_cases.arguments import from_call, spec_of
from opsim_cases.model import Argument, Case, first_tensor
from opsim_cases.naming import describe_arguments
from opsim_cases.readers.native import signature_named
from opsim_cases.strategies import calls
from opsim_harness.backends.protocol import FixedOutcomeBackend, Outcome, Target, output_tensors
from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge
from opsim_harness.selection import Selected
from opsim_harness.torch_tensors import device_of, to_numpy, to_torch, with_torch
from opsim_harness.workers.events import Event, Inspected
from opsim_harness.workers.schedule import Scheduler
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import FILE_PREFIX, Result, Settings
from opsim_reports.text import TOO_WIDE, printable

__all__ = ["Cases", "Device", "assert_correct", "calls", "with_torch"]
_SOURCE = f"{FILE_PREFIX}pytest"  # to the gate, these calls are cases of the user's own


class Cases:
    """Under a name that begins with `test`, each case of these suites and files becomes a test."""

    def __init__(self, *sources: str | Path, keyword: str | None = None) -> None:
        self.sources, self.keyword = tuple(map(str, sources)), keyword


class Device:
    def __init__(
        self, target: Target, repeats: int = 1, on_event: Callable[[Event], None] = lambda event: None
    ) -> None:
        self._target, self._on_event = target, on_event
        self._config = RunConfig(
            target,
            inspect=lambda _, trial: trial.outcome.outputs,
            repeats=repeats,
            retries_failures=not target.is_simulated,
        )
        self.soc = target.settings.soc
        self._scheduler: Scheduler | None = None
        self._known_changes = 0

    def close(self) -> None:
        """End the worker. A later check starts another."""
        if self._scheduler is not None:
            self._scheduler.close()
        self._scheduler = None

    def check(self, call: str | Case, *inputs: Any) -> Any:
        """Run a case, or an entry point on inputs; fail or skip by its verdict; return the outputs.

        If an input is a torch tensor, the outputs are torch tensors on its device.
        """
        __tracebackhide__ = True
        case = call if isinstance(call, Case) else _case(signature_named(call), inputs, {})
        job = prepare(Selected(case, _SOURCE), self._target)
        events = [job] if isinstance(job, Result) else self._run(job)
        for event in events:
            self._on_event(event)
        for event in events:
            if isinstance(event, Result):
                raise_for_verdict(event, AssertionError)
        outputs = next(event.answer for event in events if isinstance(event, Inspected))
        if device := device_of(inputs):
            outputs = to_torch(outputs, device)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run(self, job: Job) -> Sequence[Event]:
        if self._scheduler is None or self._known_changes != opsim.registry.changes():
            self.close()  # a worker knows only the operators that were registered before it began
            self._known_changes = opsim.registry.changes()
            self._scheduler = Scheduler(self._config, 1)
        try:
            return list(self._scheduler.run([job]))
        except BaseException:
            self.close()  # after a test's timeout, the worker is still busy with this call
            raise


class _AnyOperator(SimulatorTarget):
    """Outputs that were computed elsewhere can be judged without a simulated kernel."""

    def skip_reason(self, case: Case, call: Call) -> None:
        return None


def assert_correct(api: str, *inputs: Any, got: Any, **settings: Any) -> None:
    """Judge outputs that you already have. `settings` may give `soc` and `tolerance`.

    `got` has an array or a torch tensor for each output, updated operands included: a list for a tensor
    list, and None for an optional output that was left out.
    """
    __tracebackhide__ = True
    target = _AnyOperator(Settings(**settings))
    signature = signature_named(api)
    by_output = _by_output(signature, to_numpy(got))
    job = prepare(Selected(_case(signature, inputs, by_output), _SOURCE), target)
    if isinstance(job, Result) or job.broken_rule:
        raise AssertionError(
            f"The call cannot be judged: {job.message if isinstance(job, Result) else job.broken_rule}"
        )
    outputs = [array for arrays in by_output.values() for array in arrays or ()]
    _check_described(job.call, outputs)
    result = Judge(target.settings, FixedOutcomeBackend(Outcome(0, 0, outputs=outputs))).try_job(job).result
    raise_for_verdict(result, AssertionError)
    if result.is_inconclusive:
        raise AssertionError(f"The call cannot be judged: {TOO_WIDE}.")


def raise_for_verdict(result: Result, failure: type[AssertionError] | None = None) -> None:
    __tracebackhide__ = True
    message = printable(result.message, keep_lines=True)
    if result.verdict == "skip":
        pytest.skip(f"{result.reason}: {message}")
    if result.is_failing:
        text = f"{' '.join(filter(None, [result.verdict.upper(), result.reason]))}: {message}"
        raise failure(text) if failure else pytest.fail.Exception(text, pytrace=False)


def _by_output(signature: Signature, got: Any) -> dict[Param, list[Array] | None]:
    params = signature.outputs
    results = list(got) if isinstance(got, list | tuple) else [got]
    if len(params) == 1 and params[0].is_list and not (results and isinstance(results[0], list | tuple)):
        results = [results]
    if len(results) != len(params):
        raise TypeError(f"got must hold {', '.join(param.name for param in params)}")
    return {
        param: None if result is None else list(map(np.asarray, result if param.is_list else [result]))
        for param, result in zip(params, results)
    }


def _check_described(call: Call, outputs: Sequence[Array]) -> None:
    """Check the outputs whose dtype and shape the inputs decide, and not `got`."""
    __tracebackhide__ = True
    described = output_tensors(call)
    if len(outputs) != len(described):
        raise AssertionError(f"got holds {len(outputs)} arrays, but the call writes {len(described)}.")
    for (param, spec), found in zip(described, map(spec_of, outputs)):
        if found.dtype is not spec.dtype:
            raise AssertionError(f"{param.name} must be {spec.dtype}, not {found.dtype}.")
        if found.shape != spec.shape and not param.is_sized_by_values:
            raise AssertionError(
                f"{param.name} must have the shape {list(spec.shape)}, not {list(found.shape)}."
            )


def _case(signature: Signature, inputs: Sequence[Any], outputs: dict[Param, list[Array] | None]) -> Case:
    if len(inputs) != len(signature.inputs):
        raise TypeError(f"{signature.name} takes {', '.join(param.name for param in signature.inputs)}")
    args: dict[str, Argument] = {}
    # The tensors come first, since a scalar takes its dtype from them.
    given = zip(signature.inputs, to_numpy(inputs))
    for param, value in sorted(given, key=lambda pair: not pair[0].holds_tensors):
        like = first_tensor(*args.values())
        args[param.name] = from_call(param, value, like.dtype if like else None)
    for param, arrays in outputs.items():
        if param.is_read:
            continue
        if arrays is None:
            args[param.name] = None
        elif not param.is_sized_by_values:  # the call is given the largest shape, which is inferred
            specs = tuple(map(spec_of, arrays))
            args[param.name] = specs if param.is_list else specs[0]
    return Case(f"{signature.name}/{describe_arguments(signature.name, args)}", signature.name, args)
