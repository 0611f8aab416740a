"""`--backend MODULE:NAME`: a user's own functions from arrays to arrays or torch tensors."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import Array, convert
from opsim.registry import SIGNATURES
from opsim_cases.arguments import operand
from opsim_cases.errors import InputError, nearest
from opsim_cases.model import Case, NullPointer
from opsim_harness.backends.isolation import isolated
from opsim_harness.backends.protocol import (
    Backend,
    HostRunner,
    Outcome,
    Target,
    Watch,
    describe_impossible_shape,
    output_tensors,
)
from opsim_harness.storage import short_digest
from opsim_harness.torch_tensors import to_numpy
from opsim_reports.model import Settings

Functions = Mapping[str, Callable[..., Any]]


class FunctionBackend(Backend):
    def __init__(self, functions: Functions, watch: Watch) -> None:
        self._functions, self._watch = functions, watch

    def apply(self, call: Call, operands: list[Any]) -> Any:
        """Call the function. Scalars arrive as numpy scalars of their dtype, and a dtype as numpy's."""
        values = [
            value if param.holds_tensors else _plain(operand(param, argument))
            for param, argument, value in zip(call.signature.inputs, call.inputs, operands)
        ]
        function = self._functions[call.signature.name]
        return function(*values, **output_keywords(function, call))

    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        assert operands is not None
        copies = [_copy(each) for each in operands]
        self._watch(call.signature.name)
        try:
            outcome = _outcome(call, to_numpy(self.apply(call, copies)))
        except NotImplementedError as error:
            return Outcome(
                skip=("unsupported", str(error).partition("\n")[0] or "the back end does not offer it")
            )
        except Exception as error:
            return Outcome(0, failed_call=call.signature.name, message=f"{type(error).__name__}: {error}")
        finally:
            self._watch(None)
        for param, before, after in zip(call.signature.inputs, operands, copies):
            if param.holds_tensors and not param.is_written and _bytes(before) != _bytes(after):
                outcome.changed_input = f"The input {param.name} was changed."
        return outcome


def output_keywords(function: Callable[..., Any], call: Call) -> dict[str, Any]:
    """Name the outputs' dtypes to a function that has a parameter `output_dtypes`, as a quantizer needs."""
    try:
        is_wanted = "output_dtypes" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}  # A function that is written in C may have no signature.
    return {"output_dtypes": [str(out.dtype) for _, out in output_tensors(call)]} if is_wanted else {}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    return value[()] if isinstance(value, np.ndarray) else getattr(value, "numpy", value)


def _copy(value: Any) -> Any:
    if isinstance(value, list):
        return [_copy(entry) for entry in value]
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _bytes(tensors: Any) -> Any:
    if isinstance(tensors, list):
        return [_bytes(entry) for entry in tensors]
    return None if tensors is None else tensors.tobytes()


def _outcome(call: Call, returned: Any) -> Outcome:
    outputs = output_tensors(call)
    arrays = _flattened(call, returned)
    if len(arrays) != len(outputs):
        raise ValueError(f"{len(arrays)} arrays were returned for {len(outputs)} outputs")
    outcome, converted = Outcome(0, 0), []
    for array, (param, spec) in zip(arrays, outputs):
        if param.is_sized_by_values:
            problem = describe_impossible_shape(param.name, array.shape, spec.size)
            outcome.impossible_shape = outcome.impossible_shape or problem
        elif array.size == spec.size == 1:
            array = array.reshape(spec.shape)
        elif array.shape != spec.shape:
            raise ValueError(
                f"an array of shape {list(array.shape)} was returned for an output of {list(spec.shape)}"
            )
        converted.append(convert(array, spec.dtype))
    outcome.outputs = converted
    return outcome


def _flattened(call: Call, returned: Any) -> list[Array]:
    """Take one result for each output parameter, with a list for a list; or the tensors in a row."""
    results = list(returned) if isinstance(returned, list | tuple) else [returned]
    params = call.signature.outputs
    is_grouped = len(results) == len(params) and all(
        isinstance(result, list | tuple)
        for param, out, result in zip(params, call.outputs, results)
        if param.is_list and out is not None
    )
    if is_grouped:
        given = [each for each in zip(params, call.outputs, results) if each[1] is not None]
        results = [entry for param, _, result in given for entry in (result if param.is_list else [result])]
    return [np.asarray(result) for result in results]


class ValueTarget(Target):
    """A back end that computes values, and knows nothing of aclnn's statuses."""

    offered: Sequence[str] = ()

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        if case.api not in self.offered:
            return "unsupported", f"the back end does not offer {case.api}"
        return (
            None
            if case.compares_values and not case.null
            else ("unsupported", "the case is about aclnn's statuses")
        )


def _letters(name: str) -> str:
    return name.strip().lower().replace("_", "").removeprefix("aclnn").removesuffix("getworkspacesize")


class ModuleTarget(ValueTarget):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.devices = list(settings.devices)
        self.offered = isolated(
            lambda: [str(key) for key in self._load(next(iter(self.devices), ""))],
            settings.timeout,
            f"loading {settings.backend}",
        )
        if (module := settings.backend.rpartition(":")[0]).endswith(".py"):
            self.versions = {Path(module).name: short_digest(module)}
        self._misspelt: dict[str, str] = {}
        for key in self.offered:
            if key not in SIGNATURES:
                self._note_unknown(key)

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        if key := self._misspelt.get(case.api):
            return "unsupported", f"the back end has the key {key!r}; did you mean {case.api!r}?"
        return super().skip_reason(case, call)

    def _note_unknown(self, key: str) -> None:
        """Warn of the key. It may be for an operator that opsim lacks, unless only its spelling differs."""
        same = [api for api in SIGNATURES if api.startswith("aclnn") and _letters(api) == _letters(key)]
        meant = same[0] if same else nearest(key, SIGNATURES)
        hint = f"; did you mean {meant!r}?" if meant else "."
        self.warnings.append(f"The back end's key {key!r} is no entry point that opsim knows{hint}")
        if meant and meant not in self.offered:
            self._misspelt[meant] = key
            if same:
                self.meant_to_offer[f"the back end's key {key!r}"] = same

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        return FunctionBackend(self._load(device), watch)

    def _load(self, device: str) -> Functions:
        module, _, name = self.settings.backend.rpartition(":")
        sys.path.insert(0, "")
        try:
            found = (
                runpy.run_path(module) if module.endswith(".py") else vars(importlib.import_module(module))
            )[name]
            functions = found if isinstance(found, Mapping) else found(device or None)
        except Exception as error:
            raise InputError(f"--backend {self.settings.backend}: {type(error).__name__}: {error}") from None
        if not isinstance(functions, Mapping):
            raise InputError(
                f"--backend {self.settings.backend}: {name} must be, "
                "or return, a mapping from entry point to function"
            )
        return functions
