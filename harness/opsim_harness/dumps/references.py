"""An operator whose oracle is a function that the command line names."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opsim_cases.errors import InputError
from opsim_harness.golden_scripts import Golden, golden


def load_reference(reference: str) -> Callable[..., Any]:
    """Find FILE.py:NAME or MODULE:NAME. A function of torch gets tensors, and any other gets arrays."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        return golden(place, name)
    try:
        found: Any = importlib.import_module(place)
        for part in name.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"--reference {reference}: {error}") from None
    return Golden(Path(reference), name, found, takes_torch=place.partition(".")[0] == "torch")
