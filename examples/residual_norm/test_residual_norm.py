"""Run `pytest` here; add `--opsim-backend=acl --opsim-lib=./libresidual_norm.so` for the C++ library."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from opsim_harness.testing import Cases, calls

test_generated = Cases("residual_norm")


def test_rows_have_a_mean_square_of_one(opsim_device):
    x = np.random.default_rng(0).normal(size=(4, 100)).astype(np.float32)
    y, rstd = opsim_device.check("aclnnResidualNorm", x, None, 0.0)
    np.testing.assert_allclose(np.mean(y * y, axis=1), 1, rtol=1e-5)
    assert rstd.shape == (4, 1)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_drawn_calls(opsim_device, data):
    opsim_device.check(data.draw(calls(["aclnnResidualNorm"], opsim_device.soc)))
