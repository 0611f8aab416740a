"""Draws, adds and checks one large float16 case."""

import numpy as np

random = np.random.default_rng(0)
first, second = (random.uniform(-5, 5, 1 << 26).astype(np.float16) for _ in range(2))
np.testing.assert_allclose(first + second, first.astype(np.float64) + second, rtol=1e-3, atol=1e-7)
