"""`exec`: judging a program's own launches, on the values that it really passed."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from opsim.dtypes import Array
from opsim.native.observations import Finding, Observations, take_observations
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan, flatten
from opsim.nn.views import view
from opsim.params import Param
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.memory import DeviceMemory
from opsim.runtime.streams import Task
from opsim.shapes import Shape
from opsim_cases.arguments import operand
from opsim_cases.model import Argument, Case, ScalarSpec, TensorSpec
from opsim_cases.naming import describe_arguments
from opsim_harness.backends.given import GivenTarget
from opsim_harness.backends.protocol import FixedOutcomeBackend, Outcome, Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge
from opsim_harness.judging.observed import describe_findings
from opsim_harness.selection import Selected
from opsim_harness.workers.status import seconds_since
from opsim_reports.model import FILE_PREFIX, Result, Settings
from opsim_reports.text import shown_path, storable


class Verifier:
    def __init__(
        self, machine: Machine, target: Target, source: str, emit: Callable[[Result], object]
    ) -> None:
        self._machine, self._source, self._emit = machine, source, emit
        self._settings = target.settings
        self._target = _EveryEntryPoint(target)
        self._launches = 0
        self._seen_in_planning = WeakKeyDictionary[Plan, Observations]()
        self._reported: set[tuple[str, str]] = set()

    def watch_first_phase(self, first_phase: Callable[[], Any]) -> Any:
        """Run the first phase of users' own code, and report each rule that it breaks once."""
        take_observations()
        status, _, executor = answer = first_phase()
        seen = take_observations()
        # The program may mean the call to be refused.
        for finding in (each for each in seen.findings if each.reason == "host" or not status):
            place = storable(shown_path(finding.place))
            if (finding.rule, place) not in self._reported:
                self._reported.add((finding.rule, place))
                name = f"{finding.rule}/{os.path.basename(place)}"
                self._emit(self._failure(name, finding, place))
        if executor is not None:
            self._seen_in_planning[executor.plan] = dataclasses.replace(seen, findings=[])
        return answer

    def _failure(self, name: str, finding: Finding, place: str) -> Result:
        program, message = self._source.removeprefix(FILE_PREFIX), storable(describe_findings([finding]))
        return Result(
            name, program, "fail", finding.reason, None, 0, self._source, "", message=message, place=place
        )

    def observe(self, plan: Plan) -> tuple[Task, Task]:
        """Return the tasks that note a launch's inputs just before it, and judge it just after."""
        self._launches += 1
        api, args = plan.signature.name, arguments_of(plan)
        case = Case(f"launch-{self._launches:04}/{api}/{describe_arguments(api, args)}", api, args)
        job = prepare(Selected(case, self._source), self._target)
        if isinstance(job, Result):
            return lambda: None, lambda: self._emit(job)
        launch = _Launch(self._machine.memory, plan, job, self._seen_in_planning.get(plan))
        return launch.note_inputs, lambda: self._emit(launch.judge(self._settings))


class _EveryEntryPoint(GivenTarget):
    """Whatever a program has launched can be judged, whether the user's code or the model served it."""

    def __init__(self, target: Target) -> None:
        super().__init__(target.settings)
        self.suites = target.suites


class _Launch:
    def __init__(self, memory: DeviceMemory, plan: Plan, job: Job, seen: Observations | None) -> None:
        self._memory, self._plan, self._job, self._seen_in_planning = memory, plan, job, seen
        self._sized = plan.outputs_sized_by_values
        self._written = flatten(plan.outputs)
        # A repeatable executor may be pointed elsewhere before this launch runs.
        self._addresses = {tensor: tensor.address for tensor in flatten(plan.inputs) + self._written}
        self._operands: list[Any] | None = None
        self._before: list[Array] = []
        self._began = 0.0

    def note_inputs(self) -> None:
        self._began = time.time()
        take_observations()
        pairs = zip(self._plan.signature.params, self._plan.arguments)
        # Memory that cannot be reached is reported as misuse, and fails the kernel too.
        with contextlib.suppress(AclError):
            self._before = [self._output(tensor, tensor.shape) for tensor in self._written]
            self._operands = [self._operand(param, value) for param, value in pairs if param.is_read]

    def judge(self, settings: Settings) -> Result:
        outputs = None
        with contextlib.suppress(AclError):
            outputs = [self._output(tensor, tensor.latest.shape) for tensor in self._written]
        if outputs is None or self._operands is None:
            return self._job.result(settings, "error", None, "Its tensors do not lie in live device memory.")
        before = [old.reshape(-1)[: new.size].reshape(new.shape) for old, new in zip(self._before, outputs)]
        outcome = Outcome(0, 0, outputs=outputs, initial_outputs=before, kernels=self._plan.route)
        if planned := self._seen_in_planning:
            seen = outcome.observations = take_observations()
            seen.unsupported += planned.unsupported
            seen.remarks += planned.remarks
            seen.real_kernels += planned.real_kernels
        result = Judge(settings, FixedOutcomeBackend(outcome)).try_job(self._job, self._operands).result
        result.seconds = seconds_since(self._began)
        return result

    def _operand(self, param: Param, value: Any) -> Any:
        if value is None or not param.holds_tensors:
            return operand(param, _spec(value))
        return [self._copy(tensor) for tensor in value] if param.is_list else self._copy(value)

    def _output(self, tensor: Tensor, shape_if_sized: Shape) -> Array:
        if tensor not in self._sized:
            return self._copy(tensor)
        return view(self._memory, tensor.dense(shape_if_sized), self._addresses[tensor]).copy()

    def _copy(self, tensor: Tensor) -> Array:
        return view(self._memory, tensor, self._addresses[tensor]).copy()


def arguments_of(plan: Plan) -> dict[str, Argument]:
    return {param.name: _spec(value) for param, value in zip(plan.signature.params, plan.arguments)}


def _spec(value: Any) -> Argument:
    if isinstance(value, Tensor):
        return TensorSpec(value.dtype, value.shape, format=value.format)
    if isinstance(value, Scalar):
        return ScalarSpec(value.dtype, value.value)
    return tuple(map(_spec, value)) if isinstance(value, list) else value
