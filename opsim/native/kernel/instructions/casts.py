"""Cast, in every rounding mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import BY_NUMPY, FLOAT16, INT4, INT32, Array, DType, convert, pack, unpack
from opsim.native.kernel.core import RunningCore, Unsupported
from opsim.native.kernel.events import Access, Flow, Instruction, Operation, Pipe
from opsim.native.kernel.forms import bits_of, form
from opsim.native.kernel.instructions.lanes import Lanes, compute, vector_forms

_CAST = Operation("Cast", Flow.LANEWISE)
_PACKING_CAST = Operation("Cast", Flow.REDUCE)


def round_half_away(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


# Where a cast is not exact, CAST_NONE rounds as CAST_RINT does.
_TO_WHOLE: dict[str, Callable[[Array], Array]] = {
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_TRUNC": np.trunc,
    "CAST_ROUND": round_half_away,
}


def cast_values(values: Array, source: DType, target: DType, mode: str) -> Array:
    if target.is_integral:
        return _saturated(values if source.is_integral else _whole(values, mode), target)
    if source is target:
        return _whole(values, mode)
    if source.size < target.size or mode in ("CAST_NONE", "CAST_RINT"):
        return convert(values, target)
    return _directed(values, target, mode)


def _whole(values: Array, mode: str) -> Array:
    return _TO_WHOLE.get(mode, np.rint)(values.astype(np.float32) if values.itemsize < 4 else values)


def _saturated(values: Array, target: DType) -> Array:
    lowest, highest = target.bounds
    if values.dtype.kind in "iub":
        return np.clip(values.astype(np.int64), lowest, min(highest, 2**63 - 1)).astype(target.numpy)
    # The highest integer is not always a float, but the one above it is.
    is_high = values >= float(highest + 1)
    result = np.where(is_high | np.isnan(values), 0, np.maximum(values, float(lowest))).astype(target.numpy)
    result[is_high] = highest
    return result


def _directed(values: Array, target: DType, mode: str) -> Array:
    """Round to a narrower float, by choosing between the two that lie on either side of each value."""
    exact = values.astype(np.longdouble if values.itemsize == 8 else np.float64)
    nearest = convert(values, target)

    def widened(bits: Array) -> Array:
        return bits.view(target.numpy).astype(np.float32).astype(exact.dtype)

    nearest_bits = nearest.view(f"u{target.size}")
    inner = nearest_bits - (np.abs(widened(nearest_bits)) > np.abs(exact))
    is_inexact = np.abs(widened(inner)) < np.abs(exact)
    if mode == "CAST_ROUND":
        is_tie = exact - widened(inner) == widened(inner + 1) - exact
        goes_out = is_tie | (inner != nearest_bits)
    elif mode == "CAST_ODD":
        goes_out = inner & 1 == 0
    else:
        outward_sign = {"CAST_FLOOR": -1, "CAST_CEIL": 1}.get(mode, 0)
        goes_out = np.sign(exact) == outward_sign
    rounded: Array = inner + (goes_out & is_inexact)
    return rounded.view(target.numpy)


def _cast(core: RunningCore, lanes: Lanes, destination: Access, source: Access, mode: str) -> None:
    given, wanted = source.dtype, destination.dtype
    lanes.arguments |= {"roundMode": mode, "dtype": given, "dstDtype": wanted}
    if INT4 in (given, wanted) and lanes.count:
        _cast_half_bytes(core, lanes, destination, source, mode)
        return

    def function(values: Array) -> Array:
        if given is INT32 and wanted is FLOAT16:
            return convert(values * float(core.dequantization_scale), FLOAT16)
        return cast_values(values, given, wanted, mode)

    compute(core, _CAST, lanes, lanes.choose(destination, 0), (lanes.choose(source, 1),), function)


def _cast_half_bytes(core: RunningCore, lanes: Lanes, destination: Access, source: Access, mode: str) -> None:
    if type(lanes) is not Lanes:
        raise Unsupported("Cast of int4b_t with a mask")
    count = lanes.count // 2 * 2
    instruction = Instruction(_CAST, Pipe.V, core.place, (source,), (destination,), lanes.arguments)
    if source.dtype is INT4:
        source.take(count // 2).offsets = source.start + np.arange(count) // 2
        destination.take(count)
        core.announce(instruction)
        destination.put(unpack(source.memory.bytes[source.start : source.end], INT4, count).astype(np.int8))
    else:
        source.take(count)
        destination.take(count // 2)
        instruction.operation, instruction.group_starts = _PACKING_CAST, np.arange(0, count, 2)
        core.announce(instruction)
        whole = np.clip(np.nan_to_num(_whole(source.values(), mode)), *INT4.bounds)
        destination.store(destination.memory.bytes, pack(convert(whole, INT4)))


vector_forms(
    "Cast",
    "LocalTensor<T> dst, LocalTensor<U> src, RoundMode roundMode",
    "UnaryRepeatParams",
    _cast,
    "typename T, typename U, bool isSetMask = true",
)


@form("SetDeqScale", "Scalar<half> scale")
def set_dequantization_scale(core: RunningCore, scale: np.float16) -> None:
    core.dequantization_scale = scale


@form(
    "detail::CastScalar", "Scalar<T> value, RoundMode mode, DType to := kDType<U>", "typename T, typename U"
)
def cast_scalar(core: RunningCore, value: Any, mode: str, target: DType) -> tuple[int]:
    values = np.array([value])
    source = BY_NUMPY[values.dtype]
    return (bits_of(cast_values(values, source, target, mode)),)
