"""The device's side: kernels that walk their tiling over device memory, in a file for each family."""

import importlib
import pkgutil

from opsim.kernels.launch import KERNELS, PLUGIN_KERNELS, Kernel

_FILES = [module.name for module in pkgutil.iter_modules(__path__)]


def find_kernel(name: str, family: str) -> Kernel:
    """Return a built-in kernel. It is sought in the caller's family and the casts before any other file."""
    if name not in KERNELS:
        for file in sorted(_FILES, key=lambda file: file not in (family, "conversion")):
            importlib.import_module(f"{__name__}.{file}")
            if name in KERNELS:
                break
    return KERNELS[name]


def kernel_names() -> set[str]:
    for file in _FILES:
        importlib.import_module(f"{__name__}.{file}")
    return {*KERNELS, *PLUGIN_KERNELS}
