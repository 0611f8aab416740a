"""From what an OpDef's constructor said to its rows: configs override, lists multiply, and followers copy."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from opsim.dtypes import DType
from opsim.formats import Format
from opsim.native.op_host.codes import DTYPE_BY_CODE, FORMAT_BY_CODE
from opsim.native.op_host.definitions import AttributeDef, AttributeKind, OpDef, OperandDef, Operands
from opsim.runtime.errors import AclError
from opsim.status import Status

_ND = Format.ND.code
_Said = dict[str, Any]


class SaidAttribute(msgspec.Struct, kw_only=True):
    name: str
    kind: AttributeKind
    is_required: bool = False
    default: Any = None
    version: int = 0

    def resolved(self) -> AttributeDef:
        default = _as_value(self.default, is_real=self.kind in ("float", "floats"))
        return AttributeDef(**msgspec.structs.asdict(self) | {"default": default})


class _Config(msgspec.Struct, kw_only=True):
    inputs: list[_Said] = []
    outputs: list[_Said] = []
    settings: dict[str, str] = {}


class _Definition(_Config, kw_only=True):
    place: str
    exception: str | None = None
    attributes: list[SaidAttribute] = []
    configs: dict[str, _Config] = {}
    launches_when_empty: bool = False


class _Operand(msgspec.Struct, kw_only=True):
    name: str
    presence: Literal["required", "optional", "dynamic"] = "required"
    dtypes: tuple[int, ...] = ()
    formats: tuple[int, ...] = ()
    # A free list is multiplied with the rows. Any other gives one entry to each row.
    are_dtypes_free: bool = False
    are_formats_free: bool = False
    dtype_follows: str | None = None
    format_follows: str | None = None
    shape_follows: str | None = None
    passed_as: Literal["tensor", "scalar", "scalar list", "values"] = "tensor"
    scalar_dtype: int | str | None = None
    is_made_contiguous: bool = False
    takes_views: bool = False
    is_sized_by_values: bool = False
    initial_values: tuple[float | str, ...] = ()
    version: int = 0


class _Column(msgspec.Struct):
    """The dtypes or the formats of one operand."""

    codes: Sequence[int]
    is_free: bool
    leader: str | None = None


def definitions_from(text: str) -> dict[str, OpDef]:
    said = msgspec.json.decode(text, type=dict[str, _Definition])
    return {op_type: _definition(op_type, each) for op_type, each in said.items()}


def _definition(op_type: str, said: _Definition) -> OpDef:
    if said.exception is not None:
        message = f"{said.place}: the constructor of {op_type} threw an exception: {said.exception}"
        raise AclError(Status.ACLNN_ERR_INNER, message)
    return OpDef(
        op_type=op_type,
        operands=_operands(said, _Config()),
        attributes=tuple(attribute.resolved() for attribute in said.attributes),
        configs={soc: _operands(said, config) for soc, config in said.configs.items()},
        kernel_files=_setting_by_soc(said.configs, "opFile.value"),
        kernel_functions=_setting_by_soc(said.configs, "opInterface.value"),
        launches_when_empty=said.launches_when_empty,
        place=said.place,
    )


def _setting_by_soc(configs: Mapping[str, _Config], key: str) -> dict[str, str]:
    return {soc: config.settings[key] for soc, config in configs.items() if key in config.settings}


def _as_value(value: Any, *, is_real: bool) -> Any:
    if isinstance(value, list):
        return tuple(_as_value(each, is_real=is_real) for each in value)
    return float(value) if is_real and value is not None else value


def _overridden(general: list[_Said], special: list[_Said]) -> list[_Operand]:
    """A config keeps the dtypes, formats and value dependence that it does not give. It resets the rest."""
    kept = ("dtypes", "formats", "are_dtypes_free", "are_formats_free")
    merged = {said["name"]: said for said in general}
    for said in special:
        earlier = merged.get(said["name"], {})
        inherited = {key: value for key, value in earlier.items() if key in kept}
        if earlier.get("passed_as") == "values":
            inherited["passed_as"] = "values"
        merged[said["name"]] = inherited | said
    return msgspec.convert(list(merged.values()), list[_Operand])


def _operands(general: _Config, special: _Config) -> Operands:
    inputs = _overridden(general.inputs, special.inputs)
    every = inputs + _overridden(general.outputs, special.outputs)
    # An output may share its name with an input. Then the name means the input.
    positions = {operand.name: index for index, operand in reversed(list(enumerate(every)))}
    dtypes, formats = _rows([*map(_dtype_column, every)], [*map(_format_column, every)], positions)
    resolved = tuple(map(_resolved, every, dtypes, formats))
    return Operands(inputs=resolved[: len(inputs)], outputs=resolved[len(inputs) :])


def _dtype_column(operand: _Operand) -> _Column:
    if isinstance(operand.scalar_dtype, int):
        return _Column([operand.scalar_dtype], is_free=True)
    return _Column(operand.dtypes, operand.are_dtypes_free, operand.scalar_dtype or operand.dtype_follows)


def _format_column(operand: _Operand) -> _Column:
    if operand.passed_as != "tensor" or not (operand.formats or operand.format_follows):
        return _Column([_ND], is_free=True)
    return _Column(operand.formats, operand.are_formats_free, operand.format_follows)


def _rows(
    dtypes: list[_Column], formats: list[_Column], positions: Mapping[str, int]
) -> tuple[list[tuple[DType, ...]], list[tuple[Format, ...]]]:
    """Return each operand's dtypes and formats, without the rows that no aclnn call can reach."""
    columns = dtypes + formats
    leaders = [_leader(dtypes, index, positions) for index in range(len(dtypes))]
    leaders += [len(dtypes) + _leader(formats, index, positions) for index in range(len(formats))]
    own = [index for index in sorted(set(leaders)) if columns[index].codes]
    free = [index for index in own if columns[index].is_free]
    fixed = [index for index in own if not columns[index].is_free]
    known = [DTYPE_BY_CODE] * len(dtypes) + [FORMAT_BY_CODE] * len(formats)
    rows = []
    for number in range(max((len(columns[index].codes) for index in fixed), default=1)):
        # CANN refuses columns of unequal length. Here a short one repeats its last entry.
        given = {index: columns[index].codes[min(number, len(columns[index].codes) - 1)] for index in fixed}
        for chosen in itertools.product(*(columns[index].codes for index in free)):
            row = {index: known[index].get(code) for index, code in (given | dict(zip(free, chosen))).items()}
            if None not in row.values():
                rows.append(row)
    filled: list[Any] = [tuple(row[leader] for row in rows if leader in row) for leader in leaders]
    return filled[: len(dtypes)], filled[len(dtypes) :]


def _leader(columns: Sequence[_Column], index: int, positions: Mapping[str, int]) -> int:
    # The bound ends a circle of followers.
    for _ in columns:
        index = positions.get(columns[index].leader or "", index)
    return index


def _resolved(operand: _Operand, dtypes: tuple[DType, ...], formats: tuple[Format, ...]) -> OperandDef:
    scalar_dtype = operand.scalar_dtype
    return OperandDef(
        name=operand.name,
        presence=operand.presence,
        dtypes=dtypes,
        formats=formats,
        passed_as=operand.passed_as,
        scalar_dtype=DTYPE_BY_CODE.get(scalar_dtype) if isinstance(scalar_dtype, int) else scalar_dtype,
        is_made_contiguous=operand.is_made_contiguous,
        takes_views=operand.takes_views,
        is_sized_by_values=operand.is_sized_by_values,
        initial_value=float(operand.initial_values[0]) if operand.initial_values else None,
        shape_follows=operand.shape_follows,
        version=operand.version,
    )
