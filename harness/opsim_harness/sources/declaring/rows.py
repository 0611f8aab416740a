"""The combinations of dtypes that an entry point takes: its OpDef's rows, or guesses for its code to try."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    BY_NUMPY,
    CORE_FLOATS,
    FLOAT32,
    INT32,
    INT64,
    NUMERIC,
    DType,
    quantize,
)
from opsim.formats import Format
from opsim.params import Param, ParamKind
from opsim.signatures import Signature
from opsim_cases.arguments import scalar_for
from opsim_cases.model import Argument, ScalarSpec, TensorSpec, first_tensor
from opsim_harness.declaring.directions import words_of
from opsim_harness.sources.declaring.subject import Subject

_INDEX_WORDS = {"index", "indices", "idx", "ids", "argmax", "indexes"}
_MASK_WORDS = {"mask", "condition"}
_OTHER_OUTPUT_DTYPES = (BOOL, INT64, INT32, FLOAT32)


class Column(NamedTuple):
    dtype: DType
    format: Format = Format.ND


Row = Mapping[str, Column]  # by parameter; it has every one that holds tensors, and may have scalars


def main_param(signature: Signature) -> Param:
    """Return the parameter whose dtype names a call: its first tensor that is no mask or index."""
    tensors = [param for param in signature.inputs + signature.outputs if param.holds_tensors]
    data = [param for param in tensors if not param.is_optional and _dtype_by_name(param) is None]
    return (data or tensors)[0]


def is_index(param: Param) -> bool:
    return not _INDEX_WORDS.isdisjoint(words_of(param.name))


def definition_rows(subject: Subject) -> list[Row]:
    """List the OpDef's rows that opsim has values for, with the usual dtypes first."""
    signature, operands = subject.signature, subject.operands_by_param
    typed = [
        param
        for param in signature.params
        if param.holds_tensors or (param.kind is not ParamKind.DTYPE and "Scalar" in param.kind.value)
    ]
    rows: list[Row] = []
    for number in range(max((len(each.dtypes) for each in operands.values()), default=0)):
        row = {}
        for param in typed:
            operand = operands.get(param.name)
            if (
                operand
                and number < len(operand.dtypes)
                and (param.holds_tensors or not subject.is_hand_written)
            ):
                layout = operand.formats[number] if number < len(operand.formats) else Format.ND
                row[param.name] = Column(operand.dtypes[number], layout)
        if row and all(_is_usable(each, subject) for each in row.values()):
            main = row.get(main_param(signature).name) or next(iter(row.values()))
            rows.append({**_guessed_row(signature, main.dtype), **row})
    return in_usual_order(signature, rows)


def in_usual_order(signature: Signature, rows: Sequence[Row]) -> list[Row]:
    """Leave out repeats, and rows that differ from an earlier one in their formats alone."""
    main = main_param(signature).name
    ordered = sorted(rows, key=lambda row: any(each.format is not Format.ND for each in row.values()))
    ordered.sort(key=lambda row: (*CORE_FLOATS, row[main].dtype).index(row[main].dtype))
    distinct: dict[tuple[DType, ...], Row] = {}
    for row in ordered:
        distinct.setdefault(tuple(row[name].dtype for name in sorted(row)), row)
    return list(distinct.values())


def guessed_rows(signature: Signature, args: Mapping[str, Argument]) -> Iterator[Row]:
    """Yield rows for an example of a hand-written entry point, whose outputs may be missing."""
    main = first_tensor(args.get(main_param(signature).name))
    own = {
        name: Column(tensor.dtype, tensor.format)
        for name, argument in args.items()
        if (tensor := first_tensor(argument)) and not tensor.format.is_private
    }
    row = {**_guessed_row(signature, main.dtype if main else FLOAT32), **own}
    yield row
    unknown = [param.name for param in signature.outputs if param.name not in own]
    for dtype in _OTHER_OUTPUT_DTYPES if unknown else ():
        yield {**row, unknown[-1]: Column(dtype)}
        if len(unknown) > 2:
            yield {**row, **dict.fromkeys(unknown[1:], Column(dtype))}


def in_each_dtype(subject: Subject, row: Row) -> Iterator[Row]:
    """Yield the row with its main dtype replaced, wherever it stands, by each other one."""
    old = row[main_param(subject.signature).name].dtype
    for dtype in NUMERIC:
        if _is_usable(Column(dtype), subject):
            yield {
                name: each._replace(dtype=dtype) if each.dtype is old else each for name, each in row.items()
            }


def row_of(signature: Signature, args: Mapping[str, Argument]) -> dict[str, DType]:
    """Give the dtype of each tensor parameter that some arguments have."""
    firsts = {param.name: first_tensor(args.get(param.name)) for param in signature.params}
    return {name: tensor.dtype for name, tensor in firsts.items() if tensor}


def in_row(argument: Argument, column: Column | None, main: DType) -> Argument:
    """Give an argument the dtype that a row has for it. Values that were given stay only within a kind."""
    if type(argument) is tuple:
        return tuple(in_row(each, column, main) for each in argument)
    if type(argument) is ScalarSpec:
        if column is None:
            return scalar_for(main, argument.value) if argument.dtype.kind != "complex" else argument
        value = round(argument.value.real) if column.dtype.is_integral else argument.value
        return ScalarSpec(column.dtype, quantize(value, column.dtype))
    if type(argument) is not TensorSpec or column is None:
        return argument
    if argument.dtype is column.dtype or {argument.dtype, column.dtype} == {INT32, INT64}:
        return argument.but(dtype=column.dtype, format=column.format)
    kept_range = argument.range if argument.dtype.kind == column.dtype.kind else None
    return TensorSpec(column.dtype, argument.shape, format=column.format, range=kept_range)


def _guessed_row(signature: Signature, dtype: DType) -> dict[str, Column]:
    main = main_param(signature)
    return {
        param.name: Column(dtype if param is main else _dtype_by_name(param) or dtype)
        for param in signature.params
        if param.holds_tensors
    }


def _dtype_by_name(param: Param) -> DType | None:
    """Guess a dtype, which the user's code then takes or refuses."""
    if is_index(param):
        return INT64
    return None if _MASK_WORDS.isdisjoint(words_of(param.name)) else BOOL


def _is_usable(column: Column, subject: Subject) -> bool:
    is_on_soc = column.dtype is not BFLOAT16 or subject.soc.has_bfloat16
    return is_on_soc and BY_NUMPY.get(column.dtype.numpy) is column.dtype and not column.format.is_private
