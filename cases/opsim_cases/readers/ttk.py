"""One row of the vendor's TTK sheets, in aclnn or kernel mode."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from opsim.dtypes import BY_CODE, DType, decode, dtype_named, quantize
from opsim.formats import Format, format_named
from opsim.params import Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.signatures import Signature
from opsim.socs import ASCEND910B, DEFAULT_SOC, SOCS, soc_of_chip
from opsim_cases.data import draw
from opsim_cases.model import Argument, Case, Close, ScalarSpec, TensorSpec
from opsim_cases.readers import atk, native, numbers
from opsim_cases.readers.literals import parse_literal
from opsim_cases.readers.sheets import SheetRow

T = TypeVar("T")
MARKS = ("api_name", "op_name", "stc_inputs", "input_shapes", "tensor_view_shapes")
_DEFAULT_RANGE, _DEFAULT_ATOL = (-2, 2), 1e-8
_SCALAR_KINDS = (ParamKind.SCALAR, ParamKind.SCALAR_LIST)
_DECIMAL_COMMA = re.compile(r"\d+,\d+([eE][-+]?\d+)?")


class _Lacking(Exception):
    """The row is sound, but opsim cannot make its call."""


def parse_case(row: SheetRow, case_id: str) -> Case:
    """A row that cannot be used becomes a skip or an error of its own, so the others still run."""
    reader = _Reader(row.cells, case_id)
    try:
        if row.problem:
            raise ValueError(row.problem)
        return reader.case()
    except _Lacking as lack:
        return Case(case_id, reader.api, {}, unsupported=str(lack))
    except ValueError as error:
        return Case(case_id, reader.api, {}, broken=f"{row.place}, {error}")


@functools.lru_cache(4096, typed=True)
def _key(name: Any) -> str:
    return str(name).replace("_", "").lower()


def _by_key(attributes: Any) -> dict[str, Any]:
    return {_key(name): value for name, value in dict(attributes or {}).items()}


def _is_flat(value: Any) -> bool:
    return isinstance(value, tuple) and not any(isinstance(item, tuple) for item in value)


class _Reader:
    def __init__(self, cells: dict[str, str], case_id: str) -> None:
        self._cells, self._id = cells, case_id
        self.api = (cells.get("api_name") or cells.get("op_name") or cells.get("stc_op_name") or "")[:200]

    def case(self) -> Case:
        is_kernel = "api_name" not in self._cells
        signature, renamed = self._signature(is_kernel)
        self.api = signature.name
        if not self._cell("is_enabled", _truth, True):
            return Case(self._id, self.api, {}, disabled="is_enabled is false")
        tensors = self._kernel_tensors(signature) if is_kernel else self._api_tensors(signature)
        column = "other_runtime_params" if "stc_inputs" in self._cells else "attributes"
        given: dict[str, Any] = {}
        # Attributes that overflow one cell go on in numbered columns, of which the later ones win.
        for part in (column, *(f"attributes{number}" for number in range(1, 10))):
            given |= self._cell(part, _by_key, dict[str, Any]())
        scalars = [param for param in signature.params if param.kind in _SCALAR_KINDS]
        args = {}
        for param in signature.params:
            value = given.get(_key(renamed.get(param.name, param.name)))
            if param.name in tensors:
                args[param.name] = self._with_values(tensors[param.name], value, column)
            elif param.holds_tensors:
                continue
            elif is_kernel and param.name == "alpha" and value is None:
                args[param.name] = ScalarSpec(DType.INT64, 1)
            elif value is None and not param.is_optional and param.name in signature.defaults:
                args[param.name] = signature.defaults[param.name]
            elif is_kernel and (param in scalars or (value is None and not param.is_optional)):
                raise _Lacking(f"opsim has this kernel only behind {self.api}, which needs {param.name}")
            elif param.kind is ParamKind.SCALAR:
                args[param.name] = self._scalar((scalars.index(param),), value)
            elif param.kind is ParamKind.SCALAR_LIST:
                args[param.name] = self._scalar_list(param, scalars.index(param), value)
            else:
                with _blaming(column):
                    args[param.name] = _attribute(param, value)
        socs = self._cell("soc_series", _socs, None)
        return Case(
            self._id,
            self.api,
            args,
            socs=socs,
            may_be_invalid=True,
            is_for_kernel=is_kernel and not signature.is_kernel,
            tolerance=self._tolerance(),
        )

    def _signature(self, is_kernel: bool) -> tuple[Signature, dict[str, str]]:
        if not self.api:
            raise ValueError("column api_name or op_name: it is empty")
        name, known = self.api, dict(zip(map(_key, SIGNATURES), SIGNATURES.values()))
        known |= {_key(each.kernel): each for each in SIGNATURES.values() if each.kernel and is_kernel}
        # The kernels called inplace_* scatter rows, and are not the in-place forms of the API.
        has_api = is_kernel and not _key(name).startswith("inplace")
        signature = known.get(_key(name)) or (known.get(f"aclnn{_key(name)}") if has_api else None)
        if signature is None:
            raise _Lacking(native.describe_unknown(self.api, is_kernel))
        return signature, dict(signature.kernel_attributes) if is_kernel else {}

    def _api_tensors(self, signature: Signature) -> dict[str, Argument]:
        """Outputs that are left out are inferred."""
        params = [param for param in signature.params if param.holds_tensors]
        views = ("tensor_view_strides", "tensor_view_offsets", "tensor_storage_shapes")
        tensors = self._tensors(
            "tensor_view_shapes", "tensor_dtypes", "tensor_formats", "input_data_ranges", views
        )
        params = params if len(tensors) == len(params) else [param for param in params if param.is_read]
        if len(tensors) != len(params):
            raise ValueError(f"column tensor_view_shapes: {len(tensors)} tensors do not fit {signature.name}")
        return {param.name: _fitted(param, tensor) for param, tensor in zip(params, tensors)}

    def _kernel_tensors(self, signature: Signature) -> dict[str, Argument]:
        is_old = "stc_inputs" in self._cells
        columns = (
            ("stc_inputs", "stc_input_dtypes", "stc_input_formats")
            if is_old
            else ("input_shapes", "input_dtypes", "input_formats")
        )
        inputs = self._tensors(*columns, "input_data_ranges")
        params = [param for param in signature.inputs if param.holds_tensors]
        if signature.kernel_inputs:
            # Optional inputs may be left off the end, and an array's values stand among the attributes.
            given = dict(zip(signature.kernel_inputs, inputs))
            inputs = [given.get(param.name) for param in params if param.name in given or param.is_optional]
        # The axis of a kernel such as cumsum is one more tensor, whose value stands among the attributes.
        if len(inputs) < len(params) or (len(inputs) > len(params) and not signature.kernel_attributes):
            if signature.is_kernel:
                raise ValueError(
                    f"column {columns[0]}: {signature.name} takes {len(params)} inputs, not {len(inputs)}"
                )
            raise _Lacking(f"opsim has this kernel only behind {signature.name}, which takes other operands")
        shapes = "stc_outputs" if is_old else "output_shapes"
        is_inferred = self._cells.get(shapes, "ELEWISE").upper().strip("'\"") in ("ELEWISE", "REDUCE")
        outputs = [] if is_inferred else self._tensors(shapes, "output_dtypes", "output_formats", None)
        # An operand that is updated stands among the outputs too, but only the input says how to fill it.
        written = [(param, tensor) for param, tensor in zip(signature.outputs, outputs) if not param.is_read]
        pairs = [*zip(params, inputs), *written]
        return {param.name: _fitted(param, tensor) for param, tensor in pairs}

    def _tensors(
        self, shapes: str, dtypes: str, formats: str, ranges: str | None, views: tuple[str, ...] = ()
    ) -> list[Argument]:
        if shapes not in self._cells:
            raise ValueError(f"column {shapes}: it is empty")

        def tensor(shape: Any, at: tuple[int, ...]) -> Argument:
            if shape is None:
                return None
            if isinstance(shape, tuple) and not _is_flat(shape) and len(at) == 1:
                return tuple(tensor(member, (*at, index)) for index, member in enumerate(shape))
            with _blaming(shapes):
                dims = native.convert(shape, native.Dims, "the shape")
            spec = TensorSpec(self._entry(dtypes, at, _dtype), dims)
            spec = spec.but(format=self._entry(formats, at, _format))
            for column, field in zip(views, ("strides", "offset", "storage_shape")):
                if view := self._entry(column, at, lambda raw: raw, is_group=field != "offset"):
                    spec = spec.but(**{field: view})
            with _blaming(" or ".join(views)):
                native.check_view(spec)
            return self._entry(ranges, at, lambda raw: _ranged(spec, raw), is_group=True) if ranges else spec

        listed: tuple[Any, ...] = self._cell(shapes, lambda raw: _entries(raw, is_group=True), ())
        return [tensor(shape, (index,)) for index, shape in enumerate(listed)]

    def _entry(self, column: str, at: tuple[int, ...], read: Callable[[Any], T], is_group: bool = False) -> T:
        """One entry stands for all, and one that is missing is None."""
        entry: Any = self._cell(column, lambda raw: raw, ())
        for index in at:
            entries = _entries(entry, is_group)
            entry = entries[0] if len(entries) == 1 else entries[index] if index < len(entries) else None
        with _blaming(column):
            return read(entry)

    def _cell(self, column: str, read: Callable[[Any], T], default: T) -> T:
        with _blaming(column):
            return read(parse_literal(self._cells[column])) if column in self._cells else default

    def _with_values(self, tensor: Argument, value: Any, column: str) -> Argument:
        if value is None or type(tensor) is not TensorSpec:
            return tensor
        with _blaming(column):
            return tensor.but(
                range=None, extras=(), values=numbers.elements(_lists(value), tensor.dtype, tensor.shape)
            )

    def _scalar_list(self, param: Param, position: int, values: Any) -> tuple[ScalarSpec, ...] | None:
        """Take the values from the attributes, or else draw one for each of the list's dtypes."""
        if values is None:
            dtypes = self._entry("scalar_dtypes", (position,), lambda raw: raw)
            if not isinstance(dtypes, tuple):
                if param.is_optional:
                    return None
                raise ValueError(f"column attributes: {param.name} is missing")
            values = (None,) * len(dtypes)
        entries = enumerate(_entries(values, is_group=False))
        return tuple(self._scalar((position, index), value) for index, value in entries)

    def _scalar(self, at: tuple[int, ...], value: Any) -> ScalarSpec:
        dtype = self._entry("scalar_dtypes", at, _dtype)
        if value is None:
            spec = self._entry(
                "scalar_data_ranges", at, lambda raw: _ranged(TensorSpec(dtype, ()), raw), True
            )
            key = "/".join(map(str, (self._id, *at)))
            return ScalarSpec(dtype, decode(draw(spec, key, _DEFAULT_RANGE)).item())
        with _blaming("attributes"):
            return ScalarSpec(dtype, quantize(numbers.number(value, dtype), dtype))

    def _tolerance(self) -> tuple[Close, ...]:
        if _DECIMAL_COMMA.fullmatch(atol := self._cells.get("absolute_precision", "")):
            self._cells["absolute_precision"] = atol.replace(",", ".")
        pairs: tuple[Any, ...] = self._cell(
            "precision_tolerances", lambda raw: _entries(raw, is_group=True), ()
        )
        atols: tuple[Any, ...] = self._cell(
            "absolute_precision", lambda raw: _entries(raw, is_group=False), ()
        )
        if not any(pairs) and all(each in (None, _DEFAULT_ATOL) for each in atols):
            return ()
        return tuple(
            Close(
                self._entry(
                    "absolute_precision", (at,), lambda raw: _DEFAULT_ATOL if raw is None else _amount(raw)
                ),
                *self._entry("precision_tolerances", (at,), _tolerance_pair, is_group=True),
            )
            for at in range(max(len(pairs), len(atols)))
        )


@contextlib.contextmanager
def _blaming(column: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"column {column}: {error}") from None


def _entries(raw: Any, is_group: bool) -> tuple[Any, ...]:
    """Without its trailing comma, a tuple of one entry is written as that entry."""
    if not isinstance(raw, tuple):
        return () if raw is None else (raw,)
    return (raw,) if is_group and _is_flat(raw) and any(item is not None for item in raw) else raw


def _fitted(param: Param, tensor: Argument) -> Argument:
    if param.kind is ParamKind.TENSOR_LIST:
        return (tensor,) if type(tensor) is TensorSpec else tensor
    if type(tensor) is tuple:
        raise ValueError(f"the column of shapes: {param.name} is one tensor, but is given a list")
    return tensor


def _dtype(name: Any) -> DType:
    if not isinstance(name, str):
        raise ValueError("a dtype is missing" if name is None else f"{name!r} is not a dtype's name")
    return dtype_named(name)


def _format(name: Any) -> Format:
    """Some orders of axes, such as DHWCN, have no aclFormat; they hold their elements as ND does."""
    text = str(name or "ND").upper()
    return Format.ND if text not in Format.__members__ and set(text) <= set("NCDHW") else format_named(text)


def _ranged(spec: TensorSpec, raw: Any) -> TensorSpec:
    if not isinstance(raw, tuple | None):
        raise ValueError(f"{raw!r} is not a range such as (-1, 1)")
    given = raw * 2 if raw and len(raw) == 1 else raw or _DEFAULT_RANGE
    bounds = [usual if bound is None else bound for bound, usual in zip(given, _DEFAULT_RANGE)]
    extras = tuple(atk.constant(numbers.real(extra), spec.dtype) for extra in given[2:])
    return atk.between(spec, [numbers.real(bound) for bound in bounds]).but(extras=extras)


def _attribute(param: Param, value: Any) -> Argument:
    if value is None and not param.is_pointer:
        raise ValueError(f"{param.name} is missing")
    respell = _RESPELLINGS.get(param.kind)
    return native.parse_argument(param, value if value is None or respell is None else respell(value))


def _lists(value: Any) -> Any:
    return [_lists(item) for item in value] if isinstance(value, tuple) else value


def _truth(raw: Any) -> bool:
    if raw not in (0, 1):
        raise ValueError(f"{raw!r} is not True, False, 1 or 0")
    return bool(raw)


def _array(raw: Any) -> tuple[Any, ...]:
    """A kernel may take as a matrix what an entry point takes as one array."""
    entries = _entries(raw, is_group=False)
    return tuple(
        number for entry in entries for number in (_array(entry) if type(entry) is tuple else [entry])
    )


# How a sheet's attribute is written in opsim's own files, for the kinds where the two differ.
_RESPELLINGS: dict[ParamKind, Callable[[Any], Any]] = {
    ParamKind.BOOL: _truth,
    ParamKind.DTYPE: lambda raw: str(BY_CODE.get(raw, DType.UNDEFINED)) if isinstance(raw, int) else raw,
    ParamKind.STRING: lambda raw: {"text": raw} if isinstance(raw, str) else raw,
    ParamKind.INT_ARRAY: _array,
    ParamKind.FLOAT_ARRAY: _array,
    ParamKind.BOOL_ARRAY: lambda raw: tuple(map(_truth, _array(raw))),
}


def _amount(raw: Any) -> float:
    if not isinstance(raw, int | float) or not 0 <= raw < math.inf:
        raise ValueError(f"{raw!r} is not a number of 0 or more")
    return float(raw)


def _tolerance_pair(raw: Any) -> tuple[float | None, float | None]:
    if raw and (not isinstance(raw, tuple) or len(raw) != 2):
        raise ValueError(f"{raw!r} is not a pair (rtol, share that may fail)")
    rtol, share = (None if each is None else _amount(each) for each in raw or (None, None))
    return rtol, share


def _socs(raw: Any) -> tuple[str, ...] | None:
    """List the default SoC first, since the first is used where the run's is not among them."""
    names = [str(name).strip() for name in _entries(raw, is_group=False)]
    wanted, excluded = (
        [
            ASCEND910B if _key(name).lstrip("-") == ASCEND910B.name else soc_of_chip(name.lstrip("-"))
            for name in names
            if name.startswith("-") == side
        ]
        for side in (False, True)
    )
    socs = [
        soc for soc in (DEFAULT_SOC, *SOCS.values()) if (soc in wanted or not wanted) and soc not in excluded
    ]
    if not socs:
        raise _Lacking(f"opsim simulates none of the SoCs {', '.join(names)}")
    return tuple(dict.fromkeys(soc.name for soc in socs)) if names else None
