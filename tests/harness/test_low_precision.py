"""Judging operators whose tensors are float8, float4, int4 or complex32."""

import math

import numpy as np
import pytest

from opsim import dtypes
from opsim.dtypes import DType, convert, decode
from opsim_cases.data import draw
from opsim_cases.model import TensorSpec
from opsim_cases.precisions import PRECISIONS, every_value, holds
from opsim_cases.values import magnitudes, special_values
from opsim_harness.judging.acceptance import Acceptance
from opsim_harness.judging.tolerance import BUILT_IN, load_table
from opsim_oracles.reference import Arithmetic, Reference

pytestmark = pytest.mark.slow

# Stored baselines hold these.
RELEASED_DIGESTS = {
    "default": "f4117b61c2b2",
    "report": "3128014a916a",
    "native": "b7a4883f28bc",
    "torch": "372db4233b06",
    "mere-mare": "b4b17ea270f8",
    "mixed": "dc92ac9e4dee",
}
PLUGIN = """
import numpy as np
from opsim.dtypes import SMALL_FLOATS, convert, decode
from opsim_harness.plugin import *

RIGHT, WRONG = {}, {}

def add(name, right, wrong, formula, fixed):
    api = "aclnn" + name.title().replace("_", "")
    declare(api, "const aclTensor *x, const aclTensor *scale, aclTensor *out")
    shapes = [{"x": (4, 32), "scale": (32,)}]
    register(Fused(name, api, formula, [FLOAT32], shapes, ranges={"scale": (0.25, 1)}, fixed=fixed))
    RIGHT[api], WRONG[api] = right, wrong

def quantizer(dtype, gain):
    return lambda x, scale: convert(x * scale * np.float32(gain), dtype)

for dtype in SMALL_FLOATS:
    add(f"to_{dtype.short}", quantizer(dtype, 1), quantizer(dtype, 1.05), np.multiply, {"out": dtype})
for dtype in (*SMALL_FLOATS, "int4"):
    right, wrong = (lambda x, scale: decode(x) * scale), (lambda x, scale: x.view(np.uint8) * scale)
    add(f"from_{getattr(dtype, 'short', dtype)}", right, wrong, np.multiply, {"x": dtype})

declare("aclnnTurn", "const aclTensor *x, aclTensor *out")
register(Fused("turn", "aclnnTurn", lambda x: x * 1j, ["complex32"], [{"x": (4, 32)}]))
RIGHT["aclnnTurn"], WRONG["aclnnTurn"] = (lambda x: decode(x) * 1j), (lambda x: -decode(x).imag)
"""


def accepted(table, dtype, exact, got):
    limits = load_table(table).limits("aclnnAdd", DType.FLOAT32, dtype, dtype)
    rule, got = Acceptance(limits, Arithmetic(limits.unit, {}), False), np.asarray(got, np.float64)
    with np.errstate(all="ignore"):
        return rule.accepts(got, rule.measure(got, Reference(np.asarray(exact, np.float64))))


def numbers_of(dtype):
    values = every_value(dtype)
    return values[np.isfinite(values)]


@pytest.mark.parametrize("dtype", dtypes.SMALL_FLOATS, ids=str)
def test_the_oracle_rounds_as_the_simulator_does(dtype):
    numbers = numbers_of(dtype)
    ties = np.append((numbers[:-1] + numbers[1:]) / 2, PRECISIONS[dtype].overflow_point)
    values = np.concatenate([numbers, ties, ties * (1 + 2**-50), ties * (1 - 2**-50), [0, 1e-60, 1e60]])
    values = np.concatenate([values, -values, [math.nan, math.inf]])
    ours, theirs = PRECISIONS[dtype].round(values), decode(convert(values, dtype))
    np.testing.assert_array_equal(ours, theirs)
    assert (np.signbit(ours) == np.signbit(theirs))[ours == 0].all()
    for table in BUILT_IN:
        assert accepted(table, dtype, values, theirs).all(), table


@pytest.mark.parametrize("dtype", dtypes.SMALL_FLOATS, ids=str)
@pytest.mark.parametrize("table", ["default", "report", "torch", "native"])
def test_a_step_off_fails_except_beside_a_tie(table, dtype):
    numbers = numbers_of(dtype)
    low, high = numbers[:-1], numbers[1:]
    allows_16_bits = table == "native" or dtype in dtypes.FLOAT4S
    for share in (0, 0.1, 0.3 if allows_16_bits else 0.499):
        assert not accepted(table, dtype, low + share * (high - low), high).any()
        assert not accepted(table, dtype, high - share * (high - low), low).any()
    assert accepted(table, dtype, (low + high) / 2, low).all()
    assert accepted(table, dtype, (low + high) / 2, high).all()


@pytest.mark.parametrize(
    ("dtype", "exact", "right", "wrong"),
    [
        (DType.FLOAT8_E4M3FN, 1000, [448, math.nan], [416, -448]),
        (DType.FLOAT8_E4M3FN, 460, [448], [math.nan]),
        (DType.FLOAT8_E4M3FN, math.nan, [math.nan], [0, 448]),
        (DType.FLOAT8_E5M2, 1e6, [math.inf], [57344, math.nan]),
        (DType.HIFLOAT8, -40961, [-math.inf], [-32768, math.inf]),
        (DType.FLOAT4_E2M1, -math.inf, [-6], [6, 0]),
        (DType.FLOAT4_E1M2, math.nan, [0, 1.75], [1, -1.75]),
        (DType.FLOAT8_E8M0, 0, [2.0**-127], [2.0**-126, math.nan]),
        (DType.FLOAT8_E8M0, -2, [math.nan], [2, 2.0**-127]),
    ],
)
def test_what_a_format_cannot_express(dtype, exact, right, wrong):
    got = right + wrong
    verdicts = accepted("default", dtype, [exact] * len(got), got)
    assert verdicts.tolist() == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize("dtype", dtypes.FLOAT4S, ids=str)
def test_float4_may_be_reached_through_bfloat16(dtype):
    exact = np.linspace(0, dtype.bounds[1], 10_001)
    twice = decode(convert(convert(exact, DType.BFLOAT16), dtype))
    assert (twice != decode(convert(exact, dtype))).any()
    assert accepted("default", dtype, exact, twice).all()


def test_which_dtypes_hold_which():
    def holders(source):
        candidates = (*dtypes.LOW_PRECISION, *dtypes.HALVES, DType.INT8)
        return {target.short for target in candidates if holds(target, source)}

    assert holders(DType.FLOAT8_E4M3FN) == {"e4m3", "fp16", "bf16", "c32"}
    assert holders(DType.FLOAT8_E8M0) == {"e8m0", "bf16"}
    assert holders(DType.INT4) == {"int4", "int8", "e4m3", "e5m2", "hif8", "fp16", "bf16", "c32"}
    assert holders(DType.FLOAT4_E1M2) == {"e1m2", "e4m3", "e5m2", "hif8", "fp16", "bf16", "c32"}


@pytest.mark.parametrize("dtype", [*dtypes.SMALL_FLOATS, DType.INT4], ids=str)
def test_drawn_values_suit_the_dtype(dtype):
    def drawn(**fill):
        values = draw(TensorSpec(dtype, (512,), **fill), "key", (-5, 5))
        assert values.view(np.uint8).max() < 1 << dtype.bits
        return decode(values)

    np.testing.assert_array_equal(np.unique(drawn(bits="all")), every_value(dtype))
    for fill in ({}, {"normal": (0, 1000)}, *magnitudes(dtype).values()):
        values = drawn(**fill)
        assert len(np.unique(values)) > 1
        assert "bits" in fill or np.isfinite(values).all()
    special = special_values(dtype)
    np.testing.assert_array_equal(drawn(values=special)[: len(special)], special)
    assert set(dtype.bounds) <= set(special)


def test_quantizers_and_dequantizers_are_judged(cli, tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    suites = [f"{way}_{dtype.short}" for way in ("to", "from") for dtype in dtypes.SMALL_FLOATS]
    run = ("run", *suites, "from_int4", "turn", "--plugin", "own.py", "-j", 1, "--backend")
    right = cli(*run, "own:RIGHT")
    assert (right.code, right.outcomes) == (0, {("pass", None), ("skip", "unsupported")})
    assert all("statuses" in row["message"] for row in right.rows.values() if row["verdict"] == "skip")
    # In a large case some float32 product lands on a tie, and so is rounded twice.
    accuracies = [row.get("accuracy", {}) for row in right.rows.values()]
    assert not any(each.get("fails_mixed") for each in accuracies if each.get("ulp", 0) <= 0.5)
    quantized = [row for row in right.rows.values() if row["source"] == "to_hif8" and "accuracy" in row]
    assert 0.49 < max(row["accuracy"].get("ulp", 0) for row in quantized) < 0.501
    wrong = cli(*run, "own:WRONG", "-k", "4x32")
    caught = {row["source"] for row in wrong.rows.values() if row["reason"] == "accuracy"}
    assert caught == {*suites, "from_int4", "turn"}


def test_a_table_may_have_rows_for_small_floats_and_need_not():
    digests = {name: load_table(name).digest for name in BUILT_IN}
    assert digests.items() >= RELEASED_DIGESTS.items()
    assert load_table("empty.toml", "format = 1").digest == digests["default"]
    own = load_table("own.toml", "[float8_e5m2]\nrtol = 0.5")
    assert own.digest != digests["default"]
    assert own.limits("aclnnAdd", DType.FLOAT32, DType.FLOAT32, DType.FLOAT8_E5M2).row.rtol == 0.5
    assert own.limits("aclnnAdd", *[DType.COMPLEX32] * 3).dtype is DType.FLOAT16
