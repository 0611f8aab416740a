"""`exec`: judging a program's own launches, on the values that it really passed."""

import contextlib
import time
from typing import Any

import numpy as np

from opsim.nn.executor import view
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan, flatten
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Task
from opsim_cases.model import Argument, Case, ScalarSpec, TensorSpec
from opsim_cases.naming import describe_arguments
from opsim_harness.backends.protocol import FixedOutcomeBackend, Outcome, Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge
from opsim_harness.selection import Selected
from opsim_harness.workers.status import seconds_since
from opsim_reports.model import Result


class Verifier:
    def __init__(self, machine: Machine, target: Target, source: str) -> None:
        self.results: list[Result] = []
        self._memory, self._target, self._settings, self._source = (
            machine.memory,
            target,
            target.settings,
            source,
        )
        self._launches = 0

    def observe(self, plan: Plan) -> tuple[Task, Task]:
        self._launches += 1
        signature = plan.signature
        args = arguments_of(plan)
        case = Case(
            f"launch-{self._launches:04}/{signature.name}/{describe_arguments(signature.name, args)}",
            signature.name,
            args,
        )
        job = prepare(Selected(case, self._source), self._target)
        written = flatten(plan.outputs)
        # A repeatable executor may be pointed elsewhere before this launch runs.
        addresses = {tensor: tensor.address for tensor in flatten(plan.inputs) + written}
        outcome = Outcome(0, 0, kernels=plan.route)
        operands: list[Any] = []

        def snapshot(value: Any) -> Any:
            if isinstance(value, Tensor):
                return view(self._memory, value, addresses[value]).copy()
            if isinstance(value, Scalar):
                return np.array(value.value, value.dtype.numpy)
            return [snapshot(item) for item in value] if isinstance(value, list) else value

        began = 0.0

        def before() -> None:
            nonlocal began
            began = time.time()
            # Memory that cannot be reached is reported as misuse, and fails the kernel too.
            with contextlib.suppress(AclError):
                if isinstance(job, Job):
                    outcome.initial_outputs = snapshot(written)
                    operands.extend(
                        [
                            snapshot(value)
                            for param, value in zip(signature.params, plan.arguments)
                            if param.is_read
                        ]
                    )

        def after() -> None:
            if isinstance(job, Result):
                self.results.append(job)
                return
            with contextlib.suppress(AclError):
                outcome.outputs = snapshot(written)
                if operands:
                    result = Judge(self._settings, FixedOutcomeBackend(outcome)).try_job(job, operands).result
                    result.seconds = seconds_since(began)
                    self.results.append(result)
                    return
            self.results.append(
                job.result(self._settings, "error", None, "Its tensors do not lie in live device memory.")
            )

        return before, after


def arguments_of(plan: Plan) -> dict[str, Argument]:
    return {param.name: _spec(value) for param, value in zip(plan.signature.params, plan.arguments)}


def _spec(value: Any) -> Argument:
    if isinstance(value, Tensor):
        return TensorSpec(value.dtype, value.shape, format=value.format)
    if isinstance(value, Scalar):
        return ScalarSpec(value.dtype, value.value)
    return tuple(map(_spec, value)) if isinstance(value, list) else value
