"""erfc over arrays, which numpy lacks."""

import functools
import math

import numpy as np

from opsim_oracles.precision import Values

_STEPS_PER_UNIT, _LOWEST, _HIGHEST = 1024, -6, 28  # beyond these it is 2 and 0 in float64
_NODES = (0.5 - math.sqrt(1 / 12), 0.5 + math.sqrt(1 / 12))


def erfc(values: Values) -> Values:
    """The C library's value at the nearest step, less the rest of the integral by Gauss's two-point rule."""
    clipped = np.minimum(np.maximum(values, _LOWEST), _HIGHEST)
    steps = np.rint(np.fmax(clipped, _LOWEST) * _STEPS_PER_UNIT)
    start = steps / _STEPS_PER_UNIT
    width = clipped - start
    first, second = (np.exp(-np.square(start + width * node)) for node in _NODES)
    known = _table()[(steps - _LOWEST * _STEPS_PER_UNIT).astype(np.intp)]
    return np.asarray(known - (first + second) * (width / math.sqrt(math.pi)))


@functools.cache
def _table() -> Values:
    steps = range(_LOWEST * _STEPS_PER_UNIT, _HIGHEST * _STEPS_PER_UNIT + 1)
    return np.array([math.erfc(step / _STEPS_PER_UNIT) for step in steps])
