"""Each kind of parameter, from a case's argument to a C++ expression for exported.cpp's `Test t`."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsim.cfront.sources import c_string
from opsim.dtypes import Array, number_array
from opsim.params import INTEGER_BOUNDS, Param, ParamKind
from opsim.socs import Soc
from opsim_cases.model import Argument
from opsim_harness.backends.arena import padding_after
from opsim_harness.backends.storage_views import storage_size, write_view
from opsim_harness.judging.judge import SENTINEL

_LINE_CHARACTERS = 4000


class _Given(NamedTuple):
    param: Param
    argument: Argument
    values: Any  # of a tensor, or a list of those; None if nothing reads them
    soc: Soc


def expression_for(param: Param, argument: Argument, values: Any, soc: Soc) -> str:
    """Write the expression that creates the argument."""
    return "nullptr" if argument is None else _WRITERS[param.kind](_Given(param, argument, values, soc))


def numbers(values: Sequence[int]) -> str:
    """Write integers as one string literal, which compiles much faster than a list."""
    return f'"{" ".join(map(str, values))}"'


def blob(values: Array) -> str:
    """Write an array's bytes as a string literal in base 64."""
    text = base64.b64encode(values.tobytes()).decode()
    return "\n        ".join(
        f'"{text[at : at + _LINE_CHARACTERS]}"' for at in range(0, len(text) or 1, _LINE_CHARACTERS)
    )


def _tensor(given: _Given) -> str:
    spec = given.argument
    size = storage_size(spec)
    storage = np.full(0 if given.values is None else size, SENTINEL, np.uint8)
    if given.values is not None:
        write_view(storage, 0, spec, given.values)
    view = f"{numbers(spec.shape)}, {numbers(spec.view_strides)}, {spec.offset}, {numbers(spec.storage)}"
    kind = f"{spec.dtype.c_name}, {spec.dtype.bits}, {spec.format.c_name}"
    use = "kOutput" if given.param.is_written else "kInput"
    return f"t.tensor({use}, {kind}, {view}, {padding_after(size, given.soc)}, {blob(storage)})"


def _scalar(given: _Given) -> str:
    dtype, value = given.argument.dtype, given.argument.value
    return f"t.scalar({dtype.c_name}, {blob(number_array(value, dtype))}) /* {value} */"


def _list(method: str, write_entry: Callable[[_Given], str]) -> Callable[[_Given], str]:
    def write(given: _Given) -> str:
        entries = (
            "nullptr" if entry is None else write_entry(given._replace(argument=entry, values=values))
            for entry, values in zip(given.argument, given.values or [None] * len(given.argument))
        )
        return f"t.{method}({{{', '.join(entries)}}})"

    return write


def _integer(given: _Given) -> str:
    # The literal for the lowest number would overflow before its sign applies.
    return "INT64_MIN" if given.argument == -(2**63) else str(int(given.argument))


def _real(given: _Given) -> str:
    return repr(float(given.argument)).replace("inf", "__builtin_inf()").replace("nan", '__builtin_nan("")')


_WRITERS: dict[ParamKind, Callable[[_Given], str]] = {
    **dict.fromkeys(INTEGER_BOUNDS, _integer),
    ParamKind.UINT64: lambda given: f"{given.argument}ULL",
    ParamKind.BOOL: lambda given: "true" if given.argument else "false",
    ParamKind.FLOAT: _real,
    ParamKind.DOUBLE: _real,
    ParamKind.STRING: lambda given: f"t.text({c_string(given.argument)})",
    ParamKind.DTYPE: lambda given: given.argument.c_name,
    ParamKind.TENSOR: _tensor,
    ParamKind.SCALAR: _scalar,
    ParamKind.TENSOR_LIST: _list("tensorList", _tensor),
    ParamKind.SCALAR_LIST: _list("scalarList", _scalar),
    ParamKind.INT_ARRAY: lambda given: f"t.integers({numbers(given.argument)})",
    ParamKind.BOOL_ARRAY: lambda given: f"t.flags({numbers([int(flag) for flag in given.argument])})",
    ParamKind.FLOAT_ARRAY: lambda given: f"t.floats({blob(np.array(given.argument, np.float32))})",
}
