"""Buffers that a formula makes with np.zeros and the like, and then assigns to.

numpy offers no hook for an assignment to a plain array, so the buffer must be a tracked one from the start.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from opsim_oracles.tracking.array import Tracked
from opsim_oracles.tracking.evaluation import CURRENT
from opsim_oracles.tracking.steps import read

_MAKERS = ("zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like")
_NEED_PLAIN_ARRAYS = ("numpy.", "scipy.", "torch.", "ml_dtypes.", f"{__package__}.")
_LOCK = threading.RLock()


@contextlib.contextmanager
def tracked_buffers() -> Iterator[None]:
    """Have numpy give tracked buffers to a formula that is being followed, and plain ones to all others."""
    with _LOCK:
        originals = {name: getattr(np, name) for name in _MAKERS}
        vars(np).update({name: _tracking(make) for name, make in originals.items()})
        try:
            yield
        finally:
            vars(np).update(originals)


def _tracking(make: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(make)
    def make_buffer(*args: Any, **options: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__")
        if not CURRENT.get(None) or f"{caller}.".startswith(_NEED_PLAIN_ARRAYS):
            return make(*args, **options)
        if make.__name__ == "full" and args[1:] and type(args[1]) is Tracked:
            return _full(*args, **options)
        buffer = make(*args, **options)
        if make.__name__.startswith("empty"):
            buffer.fill(0)
        return read(buffer)

    return make_buffer


def _full(shape: Any, fill: Any, dtype: Any = None) -> Any:
    return np.full_like(fill, fill, dtype, shape=shape)
