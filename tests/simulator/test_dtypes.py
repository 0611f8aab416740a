"""Conversion to the low-precision dtypes and their packing, against fractions and PyTorch."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from opsim import dtypes
from opsim.dtypes import DType, convert, decode, pack, quantize, storage_bytes, unpack
from opsim.promotion import can_cast, promote


def binades(exponents, fraction_bits):
    steps = range(1 << fraction_bits)
    return [Fraction(2) ** power * (1 + Fraction(step, len(steps))) for power in exponents for step in steps]


# The magnitudes of each format, from its definition, and last the one that overflows.
MAGNITUDES = {
    DType.FLOAT8_E4M3FN: [Fraction(step, 512) for step in range(8)] + binades(range(-6, 9), 3),
    DType.FLOAT8_E5M2: [Fraction(step, 2**16) for step in range(4)] + binades(range(-14, 16), 2) + [2**16],
    DType.FLOAT8_E8M0: binades(range(-127, 129), 0),
    DType.HIFLOAT8: [
        0,
        *binades(range(-22, -15), 0),
        *binades(range(-15, -7), 1),
        *binades(range(-7, -3), 2),
        *binades(range(-3, 4), 3),
        *binades(range(4, 8), 2),
        *binades(range(8, 16), 1),
    ],
    DType.FLOAT4_E2M1: [0, 0.5, 1, 1.5, 2, 3, 4, 6, 8],
    DType.FLOAT4_E1M2: [Fraction(step, 4) for step in range(9)],
}
OVERFLOWS = {
    DType.FLOAT8_E4M3FN: math.nan,
    DType.FLOAT8_E5M2: math.inf,
    DType.FLOAT8_E8M0: math.nan,
    DType.HIFLOAT8: math.inf,
    DType.FLOAT4_E2M1: 6,
    DType.FLOAT4_E1M2: 1.75,
}


@pytest.mark.parametrize("dtype", dtypes.SMALL_FLOATS, ids=str)
def test_each_side_of_every_tie_is_rounded_once(dtype):
    sizes = [float(size) for size in MAGNITUDES[dtype]]
    results = [*sizes[:-1], OVERFLOWS[dtype]]
    given, expected = [], []
    for index, (low, high) in enumerate(itertools.pairwise(sizes)):
        tie = (low + high) / 2
        goes_up = dtype in (DType.HIFLOAT8, DType.FLOAT8_E8M0) or index % 2
        given += [low, math.nextafter(tie, 0), tie, math.nextafter(tie, math.inf)]
        expected += [low, low, results[index + 1] if goes_up else low, results[index + 1]]
    given, expected = np.array([*given, math.inf]), np.array([*expected, OVERFLOWS[dtype]])
    np.testing.assert_array_equal(decode(convert(given, dtype)), expected)
    negated = math.nan if dtype is DType.FLOAT8_E8M0 else -expected
    np.testing.assert_array_equal(decode(convert(-given, dtype)), negated)
    assert dtype.bounds[1] == sizes[-2]


@pytest.mark.parametrize("dtype", [DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2], ids=str)
def test_float8_has_the_bits_of_pytorch(dtype):
    torch = pytest.importorskip("torch")
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.abs(halves) <= dtype.bounds[1]]
    theirs = torch.from_numpy(halves).to(getattr(torch, str(dtype))).view(torch.uint8).numpy()
    np.testing.assert_array_equal(pack(convert(halves, dtype)), theirs)


@pytest.mark.parametrize(
    ("dtype", "values", "stored"),
    [
        (DType.INT4, [1, -2, 7, -8, 19], "e1 87 03"),
        (DType.FLOAT4_E2M1, [0.5, -6, math.nan], "f1 00"),
        (DType.FLOAT4_E1M2, [-0.0, 1.75], "78"),
        (DType.HIFLOAT8, [-0.0, math.nan, 1, -0.5, 2**-22, 2**15, -math.inf], "00 80 08 98 01 6e ef"),
        (DType.FLOAT8_E8M0, [0, 1, -1], "00 7f ff"),
        (DType.COMPLEX32, [complex(1 + 2**-11 + 2**-40, -2)], "01 3c 00 c0"),
        (DType.INT16, [1, -1], "01 00 ff ff"),
        (DType.INT4, [], ""),
    ],
)
def test_device_bytes(dtype, values, stored):
    array, data = convert(np.array(values), dtype), bytes.fromhex(stored)
    assert pack(array).tobytes() == data
    assert storage_bytes(dtype, len(values)) == len(data)
    assert unpack(data + b"\xff", dtype, len(values)).tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", dtypes.LOW_PRECISION, ids=str)
def test_an_array_tells_its_dtype_and_converts_onward(dtype):
    array = convert(np.ones((2, 3), np.int32), dtype).T
    assert dtypes.BY_NUMPY[array.dtype] is dtype
    assert quantize(1, dtype) == 1
    for target in (*dtypes.LOW_PRECISION, DType.COMPLEX64):
        assert decode(convert(array, target)).tolist() == [[1, 1]] * 3
    assert not can_cast(dtype, DType.COMPLEX128)


def test_only_complex32_meets_other_dtypes():
    for dtype in (*dtypes.SMALL_FLOATS, DType.INT4):
        assert [other for other in DType if promote(dtype, other)] == [dtype]
    others = DType.INT64, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT64, DType.UINT16
    met = [promote(DType.COMPLEX32, other) for other in others]
    assert met == [DType.COMPLEX32, DType.COMPLEX32, DType.COMPLEX64, DType.COMPLEX128, None]
