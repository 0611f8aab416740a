"""Calling the golden scripts that come with operators, by the conventions of the vendor's test kit.

A script lists its functions in `__golden__`, or classes with a `golden` method in `__spec__`. A kernel's
function takes numpy inputs and then attributes. An entry point's takes torch tensors for all the parameters
of its first phase, outputs included.
"""

import contextlib
import functools
import importlib.util
import inspect
import io
import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opsim_cases.errors import InputError, suggest
from opsim_oracles.tracking.formula import flatten

_MOST_OUTPUTS = 16
# torch refuses shapes with a RuntimeError.
_REFUSALS = (ValueError, IndexError, AssertionError, RuntimeError)


class GoldenError(InputError):
    """A golden script cannot be loaded, or has failed other than by refusing its arguments."""


@dataclass(frozen=True)
class Golden:
    """A script's function, as a formula can call it: on numpy arrays, for a flat tuple of them."""

    path: Path
    name: str
    function: Callable[..., Any]
    outputs: Sequence[int] = ()  # The function takes its outputs at these positions.
    dtype: str | None = None  # Floats are converted to this, for a function that refuses float64.
    takes_torch: bool = False  # An entry point's function takes torch tensors in any case.
    integer_outputs: Sequence[str | None] = ()  # For each output, its dtype if that is no float.

    @property
    def is_for_entry_point(self) -> bool:
        return self.name.startswith("aclnn")

    @functools.cached_property
    def parameters(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self.function).parameters.values())
        except ValueError:
            return []  # A function written in C may not tell.

    def __call__(self, /, *inputs: Any, **attributes: Any) -> tuple[Any, ...]:
        arguments = [self._convert(each) for each in inputs]
        keywords = {name: self._convert(value) for name, value in attributes.items()}
        tensors = [each for each in flatten(arguments) if hasattr(each, "dtype")]
        working = next((each.dtype for each in tensors if "float" in str(each.dtype)), None)
        if working is None:
            working = self._convert(np.zeros(1)).dtype
        own_dtypes = [*self.integer_outputs, *[None] * _MOST_OUTPUTS]
        stand_ins = [
            _Output(self._convert(np.zeros(1, own)).dtype if own else working)
            for _, own in zip(self.outputs, own_dtypes)
        ]
        for position, stand_in in zip(self.outputs, stand_ins):
            arguments.insert(position, stand_in)
        if any(each.kind is each.VAR_KEYWORD for each in self.parameters):
            taken = {each.name for each in self.parameters[: len(arguments)]}
            context = _context(arguments, [own or _dtype_name(working) for own in own_dtypes])
            keywords = {name: value for name, value in context.items() if name not in taken} | keywords
        with _naming_errors(self.path, refusals=_REFUSALS), _without_bytecode():
            returned = self.function(*arguments, **keywords)
            return tuple(map(_to_numpy, flatten(stand_ins if returned is None else returned)))

    def _convert(self, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return [self._convert(each) for each in value]
        if not hasattr(value, "shape"):
            return getattr(value, "code", value)  # A dtype is given by its number.
        if self.dtype and value.dtype.kind == "f":
            value = value.astype(self.dtype)
        if not (self.takes_torch or (self.is_for_entry_point and _has_torch())):
            return value
        import torch

        # Memory stays shared where it can, so that the formula sees what is changed in place.
        return torch.from_numpy(np.require(value, requirements=["C", "W"]))


def golden(
    path: str | os.PathLike[str], name: str, *, outputs: Sequence[int] = (), dtype: str | None = None
) -> Golden:
    """Run a golden script, and return its function for this kernel or entry point, or of this name."""
    script = Path(path).resolve()
    listed = listed_functions(script)
    function = listed.get(name) or getattr(_load(script), name, None)
    if not callable(function):
        hint = suggest(name, listed, f"it has them for {', '.join(listed) or 'nothing'}")
        raise GoldenError(f"{script} has no golden function for {name}; {hint}")
    return Golden(script, name, function, outputs, dtype)


def listed_functions(script: Path) -> dict[str, Callable[..., Any]]:
    """Return the functions that a script's tables give for kernels and entry points."""
    module = _load(script.resolve())
    entries = {}
    with _naming_errors(script):
        for level in ("kernel", "aclnn"):
            entries.update(getattr(module, "__golden__", {}).get(level, {}))
        entries.update(getattr(module, "__spec__", None) or {})
    functions = {}
    for name, entry in entries.items():
        found = getattr(module, entry, None) if isinstance(entry, str) else entry
        function = getattr(found, "golden", found)
        if isinstance(found, type) and inspect.isfunction(function) and _takes_instance(function):
            function = found().golden
        # A dotted name is a framework's operator.
        if callable(function) and not isinstance(function, type) and "." not in name:
            functions[name] = function
    return functions


def _takes_instance(method: Callable[..., Any]) -> bool:
    return list(inspect.signature(method).parameters)[:1] == ["self"]


@functools.cache
def _load(script: Path) -> types.ModuleType:
    module = types.ModuleType(f"opsim_golden_{len(sys.modules)}")
    module.__file__ = str(script)
    sys.modules[module.__name__] = module
    sys.path.append(str(script.parent))
    try:
        source = script.read_bytes()
    except OSError as error:
        raise GoldenError(f"{script}: {error.strerror}") from None
    with _naming_errors(script), _without_bytecode():
        exec(compile(source, script, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def _naming_errors(script: Path, refusals: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Give an error the script's line. A refusal becomes the ValueError with which a formula refuses."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(script)]
        place = f"{script}:{lines[-1]}" if lines else str(script)
        if isinstance(error, ModuleNotFoundError):
            raise GoldenError(
                f"{place} imports {error.name}, which is not installed; install it, or add it to PYTHONPATH"
            ) from None
        if isinstance(error, refusals) and not isinstance(error, NotImplementedError):
            raise ValueError(f"{place}: {error}") from error
        raise GoldenError(f"{place}: {type(error).__name__}: {error}") from error


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield


@contextlib.contextmanager
def _without_bytecode() -> Iterator[None]:
    """Keep the modules that a script imports from leaving files in the user's folder."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


@functools.cache
def _has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def _context(arguments: Sequence[Any], output_dtypes: Sequence[str]) -> dict[str, Any]:
    """Describe the call as the test kit does. Float outputs have the working dtype, so none is rounded."""
    firsts = [(flatten(each) or [None])[0] for each in arguments]
    tensors = [each for each in firsts if each is None or hasattr(each, "dtype")]
    dtypes = [None if each is None else _dtype_name(each.dtype) for each in tensors]
    formats = ["ND"] * len(tensors)
    return {
        "input_dtypes": dtypes,
        "tensor_dtypes": dtypes,
        "input_formats": formats,
        "input_ori_formats": formats,
        "tensor_formats": formats,
        "input_ori_shapes": [getattr(each, "shape", None) for each in tensors if type(each) is not _Output],
        "output_dtypes": output_dtypes,
        "output_formats": ["ND"] * _MOST_OUTPUTS,
        "output_ori_formats": ["ND"] * _MOST_OUTPUTS,
        "testcase_name": "",
    }


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _to_numpy(result: Any) -> Any:
    if type(result) is _Output:
        return _to_numpy(result.value)
    if type(result).__module__.partition(".")[0] != "torch":
        return result
    tensor = result.detach()
    return (tensor.float() if _dtype_name(tensor.dtype) == "bfloat16" else tensor).numpy()


class _Output:
    """An output that a function may ask the dtype of and fill. Its shape is what the formula is to tell."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.value = dtype, None

    def copy_(self, value: Any) -> "_Output":
        self.value = value
        return self

    def __setitem__(self, where: Any, value: Any) -> None:
        if where is not Ellipsis and where != slice(None):
            raise TypeError("it writes a part of an output; pass it an array of the output's shape")
        self.value = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"it reads an output's {name}; pass it an array of the output's shape")
