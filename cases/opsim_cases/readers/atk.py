"""One case of the vendor's ATK JSON. Arguments bind by position, and outputs are inferred."""

import math
import re
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from opsim.dtypes import BY_CODE, DType, Number, decode, dtype_named
from opsim.formats import format_named
from opsim.params import INTEGER_BOUNDS, Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.signatures import Signature
from opsim_cases.data import draw, generator_for
from opsim_cases.model import Argument, Case, ScalarSpec, TensorSpec
from opsim_cases.readers import numbers
from opsim_cases.readers.native import Dims, convert, describe_unknown

_INTERVAL = re.compile(r"\s*[(\[](.*),(.*)[)\]]\s*")
_ANY_VALUE = (-math.inf, math.inf)


class _Parameter(msgspec.Struct):
    type: str
    dtype: str
    range_values: Any
    shape: Dims | None = None
    format: str | list[str] | None = None
    formate: list[str] | None = None  # the vendor's spelling


class _Case(msgspec.Struct):
    id: int | str
    inputs: list[Any]
    aclnn_name: str | None = None
    aclnn_api_type: str | None = None


class _Normal(msgspec.Struct):
    mean: tuple[float, float]
    std: tuple[float, float]


class _OtherArguments(ValueError):
    """The inputs are not those of the signature."""


def parse_case(row: dict[str, Any], path: Path, label: str) -> Case:
    """A row that cannot be used becomes a skip or an error of its own, so the others still run."""
    raw = convert(row, _Case, "the case")
    case_id = f"{label}/{raw.id}"
    api = "aclnn" + (raw.aclnn_name or path.stem.removeprefix("atk_")).removeprefix("aclnn")
    msgspec.json.encode((case_id, api))
    if api not in SIGNATURES:
        return Case(case_id, api, {}, unsupported=describe_unknown(api))
    try:
        return Case(case_id, api, _arguments(SIGNATURES[api], raw.inputs, case_id), may_be_invalid=True)
    except (ValueError, OverflowError) as error:
        if isinstance(error, _OtherArguments) and raw.aclnn_api_type not in (None, "aclnn_function"):
            return Case(
                case_id,
                api,
                {},
                unsupported=f"{error}; the vendor's adapter {raw.aclnn_api_type} rearranges them",
            )
        return Case(case_id, api, {}, broken=f"{path}, case {raw.id}: {error}")


def _arguments(signature: Signature, inputs: list[Any], case_id: str) -> dict[str, Argument]:
    groups = [
        convert(item if isinstance(item, list) else [item], list[_Parameter], f"input {position}")
        for position, item in enumerate(inputs)
    ]
    # A `non_param` attribute is no argument: it holds the tensors' formats.
    notes = [group[0] for group in groups if group and group[0].dtype == "non_param"]
    groups = [group for group in groups if not group or group[0].dtype != "non_param"]
    params = signature.params if len(groups) == len(signature.params) else signature.inputs
    if len(groups) != len(params):
        raise _OtherArguments(f"{len(groups)} inputs are given, but {signature.name} takes {len(params)}")
    args = {
        param.name: _argument(param, group, f"{case_id}/{param.name}") for param, group in zip(params, groups)
    }
    for note in notes:
        names = re.findall(r"FRACTAL_N?Z(?:_3D)?|[^_]+", str(note.range_values).upper())
        for position, param in enumerate(params):
            if type(args[param.name]) is TensorSpec and names:
                layout = format_named(names[min(position, len(names) - 1)])
                args[param.name] = args[param.name].but(format=layout)
    return args


def _argument(param: Param, group: list[_Parameter], key: str) -> Argument:
    is_sequence = param.kind in _ENTRY_READERS
    if not is_sequence and (len(group) != 1 or (group[0].type == "tensor") != param.holds_tensors):
        raise ValueError(
            f"{param.name} is an {param.kind.value}, but is given as {[item.type for item in group]}"
        )
    if param.is_pointer and len(group) == 1 and group[0].range_values in ("null", ["null"]):
        return None
    if is_sequence:
        read = _ENTRY_READERS[param.kind]
        return param.held(tuple(read(item, f"{key}/{index}") for index, item in enumerate(group)))
    return param.held(_READERS[param.kind](group[0], key))


def _integer(item: _Parameter, key: str, dtype: DType = DType.INT64) -> Any:
    if item.dtype == "torch_dtype":
        return dtype_named(_string(item, key)).code
    # A plain number is not clipped, so that one which its parameter cannot hold is noticed.
    return item.range_values if type(item.range_values) is int else _number(item, dtype, key)


def _real(item: _Parameter, key: str) -> Any:
    is_text = isinstance(item.range_values, str)
    return float(item.range_values) if is_text else _number(item, DType.FLOAT64, key)


def _bool(item: _Parameter, key: str) -> Any:
    return _number(item, DType.BOOL, key)


def _string(item: _Parameter, key: str) -> str:
    """Take the string, or draw one of a list from the case's id."""
    choices = item.range_values if isinstance(item.range_values, list) else [item.range_values]
    if not choices or not all(isinstance(choice, str) for choice in choices):
        raise ValueError(f"range_values must be a string or a list of them, not {reprlib.repr(choices)}")
    return str(choices[generator_for(key).integers(len(choices))])


def _scalar(item: _Parameter, key: str) -> ScalarSpec:
    dtype = dtype_named(item.dtype)
    return ScalarSpec(dtype, _number(item, dtype, key))


def _tensor(item: _Parameter, key: str) -> TensorSpec:
    spec = TensorSpec(dtype_named(item.dtype), item.shape or ())
    layout = item.format or item.formate
    if layout:
        spec = spec.but(format=format_named(layout if isinstance(layout, str) else layout[0]))
    return _filled(spec, item.range_values, key)


_Read = Callable[[_Parameter, str], Argument]
_READERS: dict[ParamKind, _Read] = {
    **dict.fromkeys(INTEGER_BOUNDS, _integer),
    ParamKind.UINT64: lambda item, key: _integer(item, key, DType.UINT64),
    ParamKind.BOOL: _bool,
    ParamKind.FLOAT: _real,
    ParamKind.DOUBLE: _real,
    ParamKind.STRING: _string,
    ParamKind.DTYPE: lambda item, key: BY_CODE.get(_integer(item, key), DType.UNDEFINED),
    ParamKind.TENSOR: _tensor,
    ParamKind.SCALAR: _scalar,
}
_ENTRY_READERS: dict[ParamKind, _Read] = {
    ParamKind.TENSOR_LIST: _tensor,
    ParamKind.SCALAR_LIST: _scalar,
    ParamKind.INT_ARRAY: _integer,
    ParamKind.FLOAT_ARRAY: _real,
    ParamKind.BOOL_ARRAY: _bool,
}


def _number(item: _Parameter, dtype: DType, key: str) -> Any:
    """Draw it once, from the case's id: a scalar is part of what the case is, whatever the run's seed."""
    return decode(draw(_filled(TensorSpec(dtype, ()), item.range_values, key), key, (-5, 5))).item()


def _filled(spec: TensorSpec, raw: Any, key: str) -> TensorSpec:
    if isinstance(raw, dict):
        normal, generator = convert(raw, _Normal, "range_values"), generator_for(key)
        mean, deviation = (generator.uniform(min(ends), max(ends)) for ends in (normal.mean, normal.std))
        return spec.but(normal=(mean, abs(deviation)))
    if raw == "default":
        return spec
    if isinstance(raw, str) and (interval := _INTERVAL.fullmatch(raw)):
        raw = [float(bound) for bound in interval.groups()]
    return between(spec, [numbers.real(item) for item in (raw if isinstance(raw, list) else [raw])])


def between(spec: TensorSpec, bounds: list[float]) -> TensorSpec:
    """Fill it from the least of the bounds to the greatest, as far as its dtype reaches."""
    if not bounds:
        raise ValueError("range_values is empty")
    low, high = min(bounds), max(bounds)
    if (low, high) == _ANY_VALUE:
        return spec.but(bits="random")
    if not low < high:
        return spec.but(values=(constant(low, spec.dtype),))
    low, high = (max(min(bound, spec.dtype.bounds[1]), spec.dtype.bounds[0]) for bound in (low, high))
    return spec.but(range=(math.floor(low), math.ceil(high)) if spec.dtype.is_integral else (low, high))


def constant(value: float, dtype: DType) -> Number:
    """The files give constants that their dtype cannot hold, such as -3 for bool or inf for int8."""
    if dtype is DType.BOOL:
        return bool(value)
    if dtype.kind in ("float", "complex"):
        return float(value)
    low, high = dtype.bounds
    return 0 if math.isnan(value) else int(max(min(value, high), low))
