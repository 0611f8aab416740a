"""One case in opsim's own form, as JSON or TOML gives it."""

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from opsim.dtypes import DType, dtype_named, quantize
from opsim.formats import Format, format_named
from opsim.packing import why_unaddressable
from opsim.params import INTEGER_BOUNDS, Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.shapes import contiguous_strides, span
from opsim.signatures import Signature
from opsim.socs import soc_named
from opsim_cases.errors import nearest, suggest
from opsim_cases.model import (
    CASE_FORMAT,
    Argument,
    Case,
    Close,
    Expectation,
    NullPointer,
    Place,
    Placed,
    ScalarSpec,
    TensorSpec,
)
from opsim_cases.naming import describe_arguments
from opsim_cases.readers import numbers
from opsim_cases.readers.dumps import read_dump
from opsim_cases.readers.given import with_given_outputs

T = TypeVar("T")
MAX_FILE_RANK = 32
MAX_ID_LENGTH = 1000
_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_MOST_CORES = 128
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_Pattern = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Dims = Annotated[tuple[_Count, ...], msgspec.Meta(max_length=MAX_FILE_RANK)]
_View: Any = tuple[tuple[_Int64, ...] | None, _Count, Dims | None]
_DRAWS = ("values", "range", "normal", "magnitude", "bits", "file")


# The cases of a large file mostly share a few thousand of these.
_plain_tensor = functools.lru_cache(1 << 15)(TensorSpec)


class _Placed(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    value: Any
    places: Annotated[tuple[Place, ...], msgspec.Meta(min_length=1)] = Placed(0).places
    axes: tuple[_Int64, ...] = Placed(0).axes


class _Tensor(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    dtype: str | None = None
    shape: Dims | None = None
    strides: tuple[_Int64, ...] | None = None
    offset: _Count = 0
    storage_shape: Dims | None = None
    format: str | None = None
    values: Any = None
    range: tuple[Any, Any] | None = None
    step: Annotated[float, msgspec.Meta(gt=0, le=1e300)] | None = None
    normal: tuple[float, Annotated[float, msgspec.Meta(ge=0)]] | None = None
    magnitude: tuple[Annotated[float, msgspec.Meta(gt=0)], Annotated[float, msgspec.Meta(gt=0)]] | None = None
    bits: Literal["random", "all"] | None = None
    pattern: tuple[_Pattern, _Pattern] | None = None
    file: str | None = None
    key: str | None = None
    extras: list[Any] = []
    placed: _Placed | None = None


class _Scalar(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    dtype: str
    value: Any


class _Text(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A string in the form that can also say "null"."""

    text: str


class _Case(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    api: str
    args: dict[str, Any]
    id: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=MAX_ID_LENGTH)] | int | None = None
    soc: str | None = None
    expect: Expectation = Expectation()
    null: NullPointer | None = None
    disabled: str | bool = False
    meta: Any = None
    seed: _Count | None = None
    cores: Annotated[int, msgspec.Meta(ge=1, le=_MOST_CORES)] | None = None
    golden: dict[str, Any] = {}
    got: dict[str, Any] = {}
    tolerance: tuple[Close, ...] = ()
    format: int = CASE_FORMAT


def parse_case(row: Any, folder: Path = Path()) -> Case:
    """Read a case whose files are relative to `folder`, or raise ValueError with the cause."""
    if isinstance(row, dict) and row.get("format", CASE_FORMAT) != CASE_FORMAT:
        raise ValueError(f"case format {row['format']!r} is not {CASE_FORMAT}, the one that this opsim reads")
    raw = convert(row, _Case, "the case")
    signature = signature_named(raw.api)
    names = signature.positions
    for name in raw.args:
        if name not in names:
            raise ValueError(f"unknown key {name!r} in args; {signature.name} takes {', '.join(names)}")
    args = {}
    for param in signature.params:
        if param.name in raw.args:
            args[param.name] = parse_argument(param, raw.args[param.name], folder)
        elif param.is_read and param.is_optional:
            args[param.name] = None
        elif param.is_read:
            raise ValueError(f"args lacks {param.name!r}; {signature.name} takes {', '.join(names)}")
    disabled = "no reason given" if raw.disabled is True else raw.disabled or None
    soc = None if raw.soc is None else soc_named(raw.soc).name
    case = Case(
        str(raw.id), signature.name, args, soc, raw.expect, raw.null, disabled, meta=raw.meta, seed=raw.seed
    )
    if raw.cores:
        case = case.but(cores=raw.cores)
    if raw.golden or raw.tolerance:
        golden = {name: _output(row, "golden", name, signature, folder) for name, row in raw.golden.items()}
        case = case.but(golden=golden or None, tolerance=raw.tolerance)
    if raw.got:
        got = {name: _output(row, "got", name, signature, folder) for name, row in raw.got.items()}
        case = with_given_outputs(case, signature, got)
    # Text that is not Unicode, or nesting too deep to write, must not surface once the run has begun.
    msgspec.json.encode((case.id, disabled, raw.meta))
    if raw.id is None:
        return case.but(id=f"{case.api}/{describe_arguments(case.api, args)}/{case.fingerprint()}")
    return case


def _output(row: Any, table: str, name: str, signature: Signature, folder: Path) -> TensorSpec:
    outputs = [param.name for param in signature.outputs]
    if name.partition("[")[0] not in outputs:
        raise ValueError(f"unknown key {name!r} in {table}; {signature.name} writes {', '.join(outputs)}")
    spec = _tensor(row, f"{table}.{name}", folder)
    if spec.values is None and spec.data is None:
        raise ValueError(f"{table}.{name} needs values or a file")
    return spec


def signature_named(api: str) -> Signature:
    signature = SIGNATURES.get(api.strip().removesuffix("GetWorkspaceSize"))
    if signature is None:
        raise ValueError(
            f"unknown api {api!r}; {suggest(api, SIGNATURES, '`opsim-test list` shows them all')}"
        )
    return signature


@functools.lru_cache(1024)
def _nearest_api(api: str, known: int) -> str | None:
    """The number of `known` entry points keeps the cache current when a plugin adds one."""
    return nearest(api, SIGNATURES)


def describe_unknown(api: str, is_kernel: bool = False) -> str:
    """Say that opsim lacks an operator that a vendor's file names, and which one may be meant."""
    meant = _nearest_api(api, len(SIGNATURES))
    lacking = f"opsim has no record of the kernel {api}" if is_kernel else f"opsim has no record of {api}"
    return f"{lacking}; did you mean {meant!r}?" if meant else lacking


def convert(raw: Any, kind: type[T], subject: str) -> T:
    """Convert with msgspec, and put its complaint in the words of a case file."""
    try:
        return msgspec.convert(raw, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        subject = f"{place.strip('.`')} of {subject}" if place else subject
        if unknown := re.fullmatch("Object contains unknown field `(.*)`", cause, re.DOTALL):
            keys = getattr(Expectation if place else kind, "__struct_fields__", ())
            hint = suggest(unknown[1], keys, f"the keys are {', '.join(keys)}")
            raise ValueError(f"unknown key {unknown[1]!r} in {subject}; {hint}") from None
        raise ValueError(
            f"{subject}: {cause.replace('Object missing required field', 'missing key')}"
        ) from None


def parse_argument(param: Param, raw: Any, folder: Path = Path()) -> Argument:
    """Read one argument, or raise ValueError with its name and the cause."""
    if param.is_pointer and _is_null(raw):
        return None
    argument = _READERS[param.kind](raw, f"args.{param.name}", folder)
    try:
        return param.held(argument)
    except ValueError as error:
        raise ValueError(f"args.{error}") from None


def _is_null(raw: Any) -> bool:
    # TOML has no null, so the word serves too.
    return raw is None or raw == "null"


_Read = Callable[[Any, str, Path], Argument]  # from the raw value, its place in the case, and the folder


def _typed(kind: Any, then: Callable[[Any], Argument] = lambda value: value) -> _Read:
    def read(raw: Any, subject: str, folder: Path) -> Argument:
        value = convert(raw, kind, subject)
        try:
            return then(value)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"{subject}: {error}") from None

    return read


def _list(read_entry: _Read, may_hold_null: bool = False) -> _Read:
    def read(raw: Any, subject: str, folder: Path) -> Argument:
        return tuple(
            None if may_hold_null and _is_null(item) else read_entry(item, f"{subject}[{at}]", folder)
            for at, item in enumerate(convert(raw, list, subject))
        )

    return read


def _scalar(raw: _Scalar) -> ScalarSpec:
    dtype = dtype_named(raw.dtype)
    return ScalarSpec(dtype, quantize(numbers.number(raw.value, dtype), dtype))


def _placed(raw: _Placed | None, dtype: DType) -> Placed | None:
    return None if raw is None else Placed(numbers.number(raw.value, dtype), raw.places, raw.axes)


def _tensor(row: Any, subject: str, folder: Path) -> TensorSpec:
    raw = convert(row, _Tensor, subject)
    try:
        dtype, data = None if raw.dtype is None else dtype_named(raw.dtype), None
        if raw.file is not None:
            path = folder / raw.file.replace("\\", "/")
            dtype, raw.shape, data = read_dump(path, dtype, raw.shape, raw.key)
        elif raw.key is not None:
            raise ValueError("key needs a file")
        if dtype is None or raw.shape is None:
            raise ValueError(f"missing key `{'shape' if dtype else 'dtype'}`")
        if len(row) == 2 and data is None:
            return _plain_tensor(dtype, raw.shape)
        check_view(TensorSpec(dtype, raw.shape, raw.strides, raw.offset, raw.storage_shape))
        given = [key for key in _DRAWS if getattr(raw, key) is not None]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        if raw.step is not None and raw.range is None:
            raise ValueError("step needs a range")
        if raw.pattern and raw.bits != "all":
            raise ValueError('pattern needs bits = "all"')
        if raw.magnitude and not raw.magnitude[0] <= raw.magnitude[1] < math.inf:
            raise ValueError("magnitude must be two finite sizes, the smaller first")
        if raw.normal and not all(map(math.isfinite, raw.normal)):
            raise ValueError("normal must be a finite mean and deviation")
        if raw.bits == "all" and (dtype.size > 8 or dtype is DType.BOOL):
            raise ValueError(f'bits = "all" is not for {dtype}')
        return TensorSpec(
            dtype,
            raw.shape,
            raw.strides,
            raw.offset,
            raw.storage_shape,
            Format.ND if raw.format is None else format_named(raw.format),
            None if raw.values is None else numbers.elements(raw.values, dtype, raw.shape),
            None if raw.range is None else _range(raw.range, raw.step, dtype),
            raw.step,
            raw.normal,
            raw.magnitude,
            raw.bits,
            raw.pattern,
            data,
            tuple(numbers.number(extra, dtype) for extra in raw.extras),
            _placed(raw.placed, dtype),
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{subject}: {error}") from None


_INTEGER, _REAL, _BOOL = _typed(int), _typed(float | str, numbers.real), _typed(bool)
_SCALAR = _typed(_Scalar, _scalar)
_READERS: dict[ParamKind, _Read] = {
    **dict.fromkeys(INTEGER_BOUNDS, _INTEGER),
    ParamKind.BOOL: _BOOL,
    ParamKind.FLOAT: _REAL,
    ParamKind.DOUBLE: _REAL,
    ParamKind.STRING: _typed(str | _Text, lambda raw: raw if isinstance(raw, str) else raw.text),
    ParamKind.DTYPE: _typed(str, dtype_named),
    ParamKind.TENSOR: _tensor,
    ParamKind.SCALAR: _SCALAR,
    ParamKind.TENSOR_LIST: _list(_tensor, may_hold_null=True),
    ParamKind.SCALAR_LIST: _list(_SCALAR, may_hold_null=True),
    ParamKind.INT_ARRAY: _list(_INTEGER),
    ParamKind.FLOAT_ARRAY: _list(_REAL),
    ParamKind.BOOL_ARRAY: _list(_BOOL),
}


def check_view(raw: TensorSpec) -> None:
    if not raw.is_whole_storage:
        convert((raw.strides, raw.offset, raw.storage_shape), _View, "the view")
    if problem := why_unaddressable(raw.dtype, raw.offset):
        raise ValueError(problem)
    if raw.strides is not None and len(raw.strides) != len(raw.shape):
        raise ValueError(f"{len(raw.strides)} strides are given for {len(raw.shape)} dimensions")
    first, stop = span(
        raw.shape, contiguous_strides(raw.shape) if raw.strides is None else raw.strides, raw.offset
    )
    size = stop if raw.storage_shape is None else math.prod(raw.storage_shape)
    if stop > first and (first < 0 or stop > size):
        raise ValueError(f"the view reaches elements {first} to {stop - 1}, outside its storage of {size}")


def _range(raw: tuple[Any, Any], step: float | None, dtype: DType) -> tuple[float, float]:
    low, high = (numbers.real(bound) for bound in raw)
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"the range [{low}, {high}] must be finite, with the lower end first")
    if dtype.is_integral and step is not None and step != int(step):
        raise ValueError(f"the step of {dtype} values must be a whole number")
    first, last = max(low, dtype.bounds[0]), min(high, dtype.bounds[1])
    grain = step or (1 if dtype.is_integral else None)
    if step and max(-first, last) / step > 2**53:
        raise ValueError(f"the step {step} is too fine for the range [{low}, {high}]")
    if first > last or (grain and math.ceil(first / grain) > math.floor(last / grain)):
        raise ValueError(
            f"the range [{low}, {high}] holds no {dtype} value" + (f" in steps of {step}" if step else "")
        )
    return (first, last) if dtype.is_integral else (float(first), float(last))
