"""For users' own pytest suites: cases as tests, calls judged from numpy arrays, and Hypothesis strategies."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import opsim.registry
from opsim.dtypes import BY_NUMPY, Array, dtype_named
from opsim.params import Param, ParamKind
from opsim_cases.arguments import scalar_for
from opsim_cases.model import Argument, Case, TensorSpec, first_tensor
from opsim_cases.naming import describe_arguments
from opsim_cases.readers.native import signature_named
from opsim_cases.samples.suite import scalar
from opsim_cases.strategies import calls
from opsim_harness.backends.protocol import FixedOutcomeBackend, Outcome, Target
from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge
from opsim_harness.selection import Selected
from opsim_harness.workers.events import Event, Inspected
from opsim_harness.workers.schedule import Scheduler
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import FILE_PREFIX, Result, Settings
from opsim_reports.text import TOO_WIDE, printable

__all__ = ["Cases", "Device", "assert_correct", "calls"]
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
        """Run a case, or an entry point on inputs; fail or skip by its verdict; return the outputs."""
        __tracebackhide__ = True
        case = call if isinstance(call, Case) else _case(call, inputs, ())
        job = prepare(Selected(case, _SOURCE), self._target)
        events = [job] if isinstance(job, Result) else self._run(job)
        for event in events:
            self._on_event(event)
        for event in events:
            if isinstance(event, Result):
                raise_for_verdict(event, AssertionError)
        outputs = next(event.answer for event in events if isinstance(event, Inspected))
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


def assert_correct(api: str, *inputs: Any, got: Array | Sequence[Array], **settings: Any) -> None:
    """Judge outputs that you already have. `settings` may give `soc` and `tolerance`."""
    __tracebackhide__ = True
    outputs = [np.asarray(each) for each in (got if isinstance(got, list | tuple) else [got])]
    target = SimulatorTarget(Settings(**settings))
    target.skip_reason = lambda case, call: None  # type: ignore[method-assign]
    job = prepare(Selected(_case(api, inputs, outputs), _SOURCE), target)
    if isinstance(job, Result) or job.broken_rule:
        raise AssertionError(
            f"The call cannot be judged: {job.message if isinstance(job, Result) else job.broken_rule}"
        )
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


def _case(api: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Case:
    signature = signature_named(api)
    if len(inputs) != len(signature.inputs):
        raise TypeError(f"{signature.name} takes {', '.join(param.name for param in signature.inputs)}")
    args: dict[str, Argument] = {}
    for param, value in sorted(zip(signature.inputs, inputs), key=lambda pair: not pair[0].holds_tensors):
        args[param.name] = _argument(param, value, first_tensor(*args.values()))
    specs = [TensorSpec(BY_NUMPY[each.dtype], each.shape) for each in outputs]
    if specs and not signature.is_in_place:
        is_list = signature.outputs[0].kind is ParamKind.TENSOR_LIST
        args |= zip(
            (param.name for param in signature.outputs), [tuple(specs)] if is_list else specs, strict=True
        )
    return Case(f"{signature.name}/{describe_arguments(signature.name, args)}", signature.name, args)


def _argument(param: Param, value: Any, like: TensorSpec | None) -> Argument:
    if value is None:
        return None
    if param.holds_tensors:
        arrays = map(np.asarray, value if param.kind is ParamKind.TENSOR_LIST else [value])
        specs = tuple(TensorSpec(BY_NUMPY[each.dtype], each.shape, data=each.tobytes()) for each in arrays)
        return specs if param.kind is ParamKind.TENSOR_LIST else specs[0]
    if param.kind is ParamKind.SCALAR:
        if (
            isinstance(value, np.generic)
            or like is None
            or (like.dtype.is_integral and isinstance(value, float))
        ):
            return scalar(BY_NUMPY[np.asarray(value).dtype], np.asarray(value).item())
        return scalar_for(like.dtype, value)
    if param.kind is ParamKind.DTYPE:
        return dtype_named(value if isinstance(value, str) else np.dtype(value).name)
    return tuple(value) if param.kind is ParamKind.INT_ARRAY else param.held(value)
