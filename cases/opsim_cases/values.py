"""The values and sizes at which kernels go wrong."""

import functools
import math
from typing import Any

from opsim.dtypes import BOOL, SMALL_FLOATS, DType, Number, quantize
from opsim.socs import Soc
from opsim_cases.model import Placed
from opsim_cases.precisions import PRECISIONS, every_value

Fills = dict[str, dict[str, Any]]  # ways to fill a tensor, each as fields of a TensorSpec, by name

DEEP_SHAPE = (2, 3, 2, 1, 3, 2, 2, 3)  # of the highest rank
PLACED = "placed-"  # The name of each fill that places a value in rows starts so.
PLACES = Placed(0).places
# Of BERT, GPT-2, GPT-3, Llama, Qwen and DeepSeek, with the widths of their heads and feed-forward layers.
HIDDEN_SIZES = (80, 192, 768, 1280, 1536, 2560, 3072, 3584, 5120, 7168, 8192, 11_008, 12_288, 14_336, 16_384)
VOCABULARIES = (32_000, 50_257, 65_536, 128_256, 151_936, 256_000)
ATTENTION_SHAPES = ((2, 12, 17, 64), (1, 32, 8, 128), (1, 40, 1, 128))  # batch, heads, tokens, width
_BYTES_PER_CORE = 4096
_PEAK = 3000  # It stands out of any usual row, and its square and its exponential overflow float16.


@functools.cache
def special_values(dtype: DType) -> tuple[Number, ...]:
    low, high = dtype.bounds
    if dtype is BOOL:
        return (False, True)
    if dtype.is_integral:
        # Just past what float16, float32 and float64 hold, and either side of 32 bits.
        sizes = (0, 1, 2, 3, 2**11 + 1, 2**24 + 1, 2**31 - 1, 2**32 + 1, 2**53 + 1, high - 1, high)
        return tuple(sorted({low, *(n for size in sizes for n in (size, -size) if low <= n <= high)}))
    if dtype.kind == "complex":
        return (0j, 1 + 0j, -1 + 0j, 1j, -2.5j, 3 - 4j, -0.5 + 1e-3j, 1e-9 + 1e-9j, -20 - 7j)
    if dtype in SMALL_FLOATS:
        return _special_small_floats(dtype)
    precision = PRECISIONS[dtype]
    normal, spacing = precision.smallest_normal, 2 * precision.unit
    sizes_of_floats = (
        0.0,
        normal * spacing,
        normal,
        0.5,
        1 - spacing / 2,
        1.0,
        1 + spacing,
        2.0,
        2.5,
        3.0,
        high,
    )
    return (*(value for size in (*sizes_of_floats, math.inf) for value in (size, -size)), math.nan)


def _special_small_floats(dtype: DType) -> tuple[Number, ...]:
    """Pick those of the usual special values that the format has."""
    values: list[float] = every_value(dtype).tolist()
    sizes = [value for value in values if 0 < value < math.inf]
    one = sizes.index(1)
    chosen = {
        0,
        sizes[0],
        PRECISIONS[dtype].smallest_normal,
        0.5,
        *sizes[one - 1 : one + 2],
        2,
        3,
        sizes[-1],
        math.inf,
    }
    special = [value for value in values if math.isnan(value) or (value and abs(value) in chosen)]
    zeros = {quantize(zero, dtype).hex() for zero in (0.0, -0.0)} if 0 in values else set()
    return (*map(float.fromhex, sorted(zeros)), *special)


def magnitudes(dtype: DType) -> Fills:
    """Name some ways to fill a tensor that reach far from 1."""
    high = dtype.bounds[1]
    if dtype.is_integral:
        return {"wrap": {"bits": "random"}, "wide": {"magnitude": (1, high)}}
    if dtype.kind == "complex":
        return {"tiny": {"magnitude": (1e-7, 1e-5)}, "wide": {"magnitude": (1e-3, 30)}}
    normal = PRECISIONS[dtype].smallest_normal
    if dtype in SMALL_FLOATS:
        smallest = min(value for value in every_value(dtype).tolist() if value > 0)
        return {
            "tiny": {"magnitude": (smallest, 4 * smallest)},
            "small": {"magnitude": (max(smallest, 1e-4), 1)},
            "near-one": {"range": (0.7, 1.4)},
            "large": {"magnitude": (min(10, high / 2), min(1e4, high))},
            "near-underflow": {"magnitude": (smallest, 2 * normal)},
            "huge": {"magnitude": (high / 8, high)},
            "wide": {"magnitude": (smallest, high)},
            "any-bits": {"bits": "random"},
        }
    return {
        "tiny": {"magnitude": (1e-6, 8e-6)},
        "small": {"magnitude": (1e-4, 0.5)},
        "near-one": {"range": (0.9, 1.1)},
        "large": {"magnitude": (10, 1e4)},
        "near-underflow": {"magnitude": (normal / 16, normal * 256)},
        "huge": {"magnitude": (high / 8, high)},
        "wide": {"magnitude": (math.sqrt(normal), math.sqrt(high))},
        "any-bits": {"bits": "random"},
    }


def placed_fills(dtype: DType, *names: str) -> Fills:
    """Name fills that put one value at the start, the middle and the end of rows, and in whole blocks."""
    if dtype is BOOL or dtype.kind == "complex":
        return {}
    low, high = dtype.bounds
    options: dict[str, Number] = {"peak": min(_PEAK, high), "zero": 0, "lowest": low}
    if not dtype.is_integral:
        options = {name: float(value.real) for name, value in options.items()}
        options |= {"nan": math.nan, "inf": math.inf, "minus-inf": -math.inf}
    special = set(map(str, special_values(dtype)))
    return {
        PLACED + name: {"placed": Placed(options[name])}
        for name in names
        if name in options and (name == "peak" or str(options[name]) in special)
    }


@functools.cache
def extreme_fills(dtype: DType) -> Fills:
    """Name the fills for an operator that promises its result for any values."""
    placed = placed_fills(dtype, "peak", "zero", "nan", "inf", "minus-inf")
    return magnitudes(dtype) | {"special": {"extras": special_values(dtype)}} | placed


@functools.cache
def moderate_fills(dtype: DType) -> Fills:
    """Name the fills for a formula of several steps, which promises little where a step overflows."""
    if dtype.kind != "float":
        return {}
    fills = {name: magnitudes(dtype)[name] for name in ("tiny", "small", "near-one", "large")}
    return fills | {
        "offset": {"range": (300, 304)},
        "zero": {"values": (0.0,)},
        "nan": {"extras": (math.nan,)},
        **placed_fills(dtype, "peak", "zero", "nan"),
    }


def around(*sizes: int) -> list[int]:
    return sorted({size + step for size in sizes for step in (-1, 0, 1) if size + step > 0})


def aligned_sizes(largest_power: int) -> list[int]:
    """List the sizes either side of every power of two, which is where blocks, vectors and repeats end."""
    return around(*(1 << power for power in range(1, largest_power + 1)))


def composite_sizes() -> list[int]:
    """List exact multiples of blocks that are no power of two, as 3 buffers or 20 cores give."""
    return [96, 1000, 3 * 1024, 5 * 1024, 7 * 1024, 9 * 1024, 10_000, 15 * 2048, 720_720 // 4]


def core_sizes(soc: Soc, dtype: DType) -> list[int]:
    """List the sizes around those that first use every core, and that first need a second UB pass on each."""
    width = max(dtype.size, 4) if dtype.kind == "float" else dtype.size
    per_vector = 256 * 8 // dtype.bits
    tiles = [soc.ub_bytes // (buffers * width) // per_vector * per_vector for buffers in (4, 6)]
    shares = (512, _BYTES_PER_CORE * 8 // dtype.bits, *tiles)
    core_counts = (soc.vector_cores, *soc.other_vector_cores)
    sizes = [*tiles, *(cores * share for cores in core_counts for share in shares)]
    # At the largest sizes, only the step past the edge adds a pass.
    return sorted({*around(*(size for size in sizes if size < 1 << 16)), *(size + 1 for size in sizes)})
