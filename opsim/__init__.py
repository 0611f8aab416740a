"""A simulated Ascend device behind CANN's acl and aclnn names.

The API loads on first use, so that importing a vocabulary module such as `opsim.socs` stays cheap.
"""

import importlib
from collections.abc import Mapping
from typing import Any


def __getattr__(name: str) -> Any:
    public = _public()
    if name == "__all__":
        return list(public)
    if name not in public:
        raise AttributeError(f"module 'opsim' has no attribute {name!r}")
    # A plugin may yet replace an entry point, so those are looked up each time.
    if not name.startswith("aclnn"):
        globals()[name] = public[name]
    return public[name]


def __dir__() -> list[str]:
    return sorted(_public())


def _public() -> Mapping[str, Any]:
    names: Mapping[str, Any] = importlib.import_module("opsim.api").PUBLIC
    return names
