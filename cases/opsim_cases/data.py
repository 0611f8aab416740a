"""Input values: drawn from the seed, the case id and the argument's name, then quantized."""

import hashlib
import math
from collections.abc import Callable

import numpy as np

from opsim.dtypes import BOOL, FLOAT8_E8M0, PACKED, SMALL_FLOATS, Array, DType, convert
from opsim_cases.model import Placed, Range, TensorSpec

DATA_VERSION = 1  # raise this when the same case would draw other values
_CHUNK = 1 << 15
_LIMIT = 2.0**62

_bit_generator = np.random.PCG64(0)
_generator = np.random.Generator(_bit_generator)


def generator_for(key: str) -> np.random.Generator:
    """Restart the one shared generator, since making a new one costs more than a small case's draws."""
    digest = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=32).digest()
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    _bit_generator.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}  # type: ignore[typeddict-item]
    return _generator


def draw(spec: TensorSpec, key: str, default_range: Range) -> Array:
    """Draw the view's elements. Elements that share memory have one value."""
    dtype, size = spec.dtype, spec.size
    if spec.values is not None:
        exact = np.array(spec.values, dtype.numpy if dtype.is_integral else None)
        flat = (
            np.resize(convert(exact, dtype), size)
            if len(exact) != 1
            else np.full(size, convert(exact, dtype))
        )
    elif spec.data is not None:
        flat = _from_bits(np.frombuffer(spec.data, np.uint8).copy(), dtype)
    elif spec.bits == "all":
        (first, step), unsigned = spec.pattern or (0, 1), np.dtype(f"u{min(dtype.size, 8)}")
        patterns = np.arange(size, dtype=unsigned if dtype.size > 2 else np.uint32)
        patterns *= step
        patterns += first
        flat = _from_bits(patterns.astype(unsigned, copy=False), dtype)
    else:
        flat = _draw_random(spec, generator_for(key), size, default_range)
    if spec.extras and (extras := spec.extras[:size]):
        flat[np.linspace(0, size - 1, len(extras), dtype=np.int64)] = convert(np.array(extras), dtype)
    values = flat.reshape(spec.shape)
    if spec.placed and size:
        _place(values, spec.placed, dtype, generator_for(f"{key}/placed"))
    if spec.strides is None or size == 0:
        return values
    view = strided_view(np.empty(math.prod(spec.storage) * dtype.size, np.uint8), 0, spec)
    view[...] = values
    return view


def strided_view(buffer: Array, start: int, spec: TensorSpec) -> Array:
    """Make the view that `spec` describes, of the storage that begins at byte `start` of `buffer`."""
    width = spec.dtype.size
    strides = None if spec.strides is None else [stride * width for stride in spec.strides]
    if 0 in spec.shape:
        return np.empty(spec.shape, spec.dtype.numpy)
    return np.ndarray(spec.shape, spec.dtype.numpy, buffer, start + spec.offset * width, strides)


def _place(values: Array, placed: Placed, dtype: DType, generator: np.random.Generator) -> None:
    axes = placed.row_axes(values.ndim)
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    length = math.prod(values.shape[axis] for axis in axes)
    is_placed = np.zeros((values.size // length, length), bool)
    columns = {
        "first": slice(1),
        "middle": slice(length // 2, length // 2 + 1),
        "last": slice(-1, None),
        "first-half": slice(length // 2),
        "last-half": slice(length // 2, None),
        "all-but-last": slice(-1),
        "all": slice(None),
        "nowhere": slice(0),
    }
    for turn, place in enumerate(placed.places):
        rows = is_placed[turn :: len(placed.places)]
        if place == "anywhere":
            rows[np.arange(len(rows)), generator.integers(length, size=len(rows))] = True
        else:
            rows[:, columns[place]] = True
    value = np.array([placed.value], dtype.numpy if dtype.is_integral else None)
    np.copyto(moved, convert(value, dtype).reshape(()), where=is_placed.reshape(moved.shape))


def _from_bits(patterns: Array, dtype: DType) -> Array:
    """Read bit patterns as elements. A 4-bit one has the low half of a byte to itself."""
    return (patterns & 0x0F if dtype in PACKED else patterns).view(dtype.numpy)


def _draw_random(spec: TensorSpec, generator: np.random.Generator, size: int, default_range: Range) -> Array:
    dtype = spec.dtype
    if spec.bits == "random" and dtype is not BOOL:
        words = _bit_generator.random_raw(-(-size * dtype.size // 8))
        return _from_bits(words.view(np.uint8)[: size * dtype.size], dtype)
    sample = _sampler(spec, generator, default_range)
    if dtype.kind == "complex":
        return convert(sample(2 * size).view(np.complex128), dtype)
    if size <= _CHUNK:
        return convert(sample(size), dtype)
    result = np.empty(size, dtype.numpy)
    for start in range(0, size, _CHUNK):
        result[start : start + _CHUNK] = convert(sample(min(_CHUNK, size - start)), dtype)
    return result


def _sampler(
    spec: TensorSpec, generator: np.random.Generator, default_range: Range
) -> Callable[[int], Array]:
    dtype = spec.dtype
    if spec.normal is not None:
        mean, deviation = spec.normal
        return lambda count: _within(generator.normal(mean, deviation, count), dtype)
    if spec.magnitude is not None:
        smallest, largest = map(math.log, spec.magnitude)
        return lambda count: _within(
            np.copysign(np.exp(generator.uniform(smallest, largest, count)), generator.random(count) - 0.5),
            dtype,
        )
    low, high = spec.range or default_range
    if low == high and not dtype.is_integral:
        return lambda count: np.full(count, float(low))
    lowest, highest = dtype.bounds
    low, high = min(max(low, lowest), highest), max(min(high, highest), lowest)
    step = spec.step or (1 if dtype.is_integral else None)
    if step is None:
        return lambda count: _uniform(generator, low, high, count)
    first, last = (
        (math.ceil(low), math.floor(high)) if step == 1 else (math.ceil(low / step), math.floor(high / step))
    )
    if last - first < 2**31 and abs(first) < 2**31:
        return lambda count: _multiples(generator, first, last, step, count)
    wide = np.uint64 if last > _LIMIT and first >= 0 else np.int64
    return lambda count: generator.integers(first, last, count, wide, endpoint=True) * step


def _uniform(generator: np.random.Generator, low: float, high: float, count: int) -> Array:
    values = generator.random(count)
    if high - low == math.inf:
        return np.asarray(values * high + (1 - values) * low)
    values *= float(high - low)
    values += float(low)
    return values


def _multiples(generator: np.random.Generator, first: int, last: int, step: float, count: int) -> Array:
    values = generator.random(count)
    values *= float(last - first + 1)
    np.floor(values, out=values)
    values += float(first)
    return values if step == 1 else values * step


def _within(values: Array, dtype: DType) -> Array:
    if dtype in SMALL_FLOATS:
        # Their ranges are so short that much of an ordinary draw would overflow.
        return np.asarray(np.clip(np.abs(values) if dtype is FLOAT8_E8M0 else values, *dtype.bounds))
    if not dtype.is_integral:
        return values
    lowest, highest = dtype.bounds
    return np.asarray(np.clip(np.rint(values), max(lowest, -_LIMIT), min(highest, _LIMIT)))
