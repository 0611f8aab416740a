"""The C++ that one layer of users' code compiles and links against."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Surface:
    """Each mapping gives a file's text by its relative path."""

    headers: Mapping[str, str]  # These come first on the include path.
    # A checkout may have its own version of these, so they come last on the path.
    fallback_headers: Mapping[str, str] = field(default_factory=dict)
    runtime: Mapping[str, str] = field(default_factory=dict)  # Every library links these sources.
    # These go into an archive, so that one is linked only if it defines something that is still undefined.
    fallback_runtime: Mapping[str, str] = field(default_factory=dict)
    precompiled: str  # the header that is included ahead of each of the layer's files
    flags: tuple[str, ...] = ()


def texts_under(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".h", ".cpp"))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def forwarders(names: Iterable[str], target: str) -> dict[str, str]:
    """Make a header under each of CANN's names that only includes one of ours."""
    return dict.fromkeys(names, f'#include "{target}"\n')
