"""The DynamicQuant suite allows the other integer beside a rounding tie, and nowhere else."""

import numpy as np
import pytest

LARGEST = {"int8": 127, "int4": 7, "int32": 7, "float8_e4m3fn": 448, "float8_e5m2": 57344, "hifloat8": 32768}


def quantizer_with(flaw):
    def quantize(x, smooth, output_dtypes):
        target, rows = output_dtypes[0], x.astype(np.float32)
        if smooth is not None and flaw != "no-smoothing":
            rows = rows * smooth.astype(np.float32)
        peaks = (rows if flaw == "signed-maximum" else np.abs(rows)).max(-1, keepdims=True)
        factors = np.float32(LARGEST[target]) / peaks
        scaled = rows * factors
        if flaw == "in-float16":
            scaled = (
                (rows * np.minimum(factors, 65504).astype(np.float16)).astype(np.float16).astype(np.float32)
            )
        if target.startswith("int"):
            # Unlike the simulator, this rounds a tie away from zero.
            half = 0 if flaw == "truncates" else 0.49 if flaw == "rounds-up-late" else 0.5
            scaled = np.trunc(np.nan_to_num(scaled) + np.copysign(half, scaled)).astype(np.int64)
        if target == "int32":
            nibbles = (scaled & 15).reshape(*x.shape[:-1], x.shape[-1] // 8, 8)
            scaled = (nibbles[..., ::-1] if flaw == "high-nibble-first" else nibbles) @ 16 ** np.arange(8)
        return scaled, factors[..., 0] if flaw == "inverse-scale" else 1 / factors[..., 0]

    return {"aclnnDynamicQuant": quantize}


def test_another_quantizer_passes_in_every_dtype(judge):
    done = judge("dynamic_quant", "quantizer_with", "none", "--soc", "ascend950")
    assert done.code == 0, done.output
    verified = " ".join(name for name, row in done.rows.items() if row["checked"])
    assert all(f",{dtype},fp32/" in verified for dtype in ("int8", "int4", "int32", "e4m3", "e5m2", "hif8"))


@pytest.mark.parametrize(
    "flaw",
    ["truncates", "rounds-up-late", "no-smoothing", "signed-maximum", "high-nibble-first", "inverse-scale"],
)
def test_a_wrong_quantizer_fails(judge, flaw):
    assert ("fail", "accuracy") in judge("dynamic_quant", "quantizer_with", flaw, "--maxfail", 1).outcomes


@pytest.mark.slow
def test_only_the_older_chips_may_scale_in_float16(judge):
    for soc, code in (("ascend310p", 0), ("ascend910b", 1)):
        assert judge("dynamic_quant", "quantizer_with", "in-float16", "--soc", soc).code == code
