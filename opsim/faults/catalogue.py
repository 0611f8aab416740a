"""Every kind of fault. Each module of this package registers its own as it is imported."""

import importlib
import pkgutil

from opsim import faults
from opsim.faults.kinds import KINDS

__all__ = ["KINDS"]

for _module in pkgutil.iter_modules(faults.__path__):
    if _module.name not in ("catalogue", "injection"):
        importlib.import_module(f"{faults.__name__}.{_module.name}")
