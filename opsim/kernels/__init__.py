"""The device's side: kernels that walk their tiling over device memory."""

import functools
import importlib
import pkgutil

from opsim.kernels.launch import KERNELS, Kernel


@functools.cache
def load_kernels() -> dict[str, Kernel]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return KERNELS
