"""Where a kernel's headers are. The vendor's build moves them, so some paths lead nowhere in a checkout."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.finding import checkout_of, code_of

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">\n]+)[">]', re.MULTILINE)
_ARCH_FOLDERS = ("arch22", "arch32")
_SHARED_FOLDERS = ("common/inc/op_kernel", "common/include/op_kernel")
_DEPTH = "1/2/3/4"  # A moved header is found through a folder this deep, so that its `..` have room.


class Includes(NamedTuple):
    files: tuple[Path, ...]  # the source and every header that it may include
    folders: tuple[Path, ...]


def find_includes(source: Path, user_folders: Sequence[Path]) -> Includes:
    home = next((each for each in source.parents if each.name == "op_kernel"), source.parent)
    searched = [source.parent, home, *(home / name for name in _ARCH_FOLDERS), *user_folders]
    searched = [folder for folder in dict.fromkeys(searched) if folder.is_dir()]
    files, moved = [source], {}
    for file in files:
        for name in _INCLUDE.findall(code_of(file)):
            found = _first_file(folder / name for folder in (file.parent, *searched))
            if found is None and (found := _first_file(_installed_places(name, file, home))):
                moved[os.path.normpath(f"{_DEPTH}/{name}")] = f'#include "{found}"\n'
            if found is not None and found not in files:
                files.append(found)
    moved = {name: text for name, text in moved.items() if not name.startswith(("..", "/"))}
    if moved:
        searched.append(cached_texts({**moved, f"{_DEPTH}/empty.h": ""}) / _DEPTH)
    return Includes(tuple(files), tuple(searched))


def _first_file(paths: Iterator[Path]) -> Path | None:
    return next((path.resolve() for path in paths if os.path.isfile(path)), None)


def _installed_places(name: str, includer: Path, home: Path) -> Iterator[Path]:
    """Once installed, each operator's op_kernel is a folder of the operator's name, beside all the others."""
    parts = [part for part in Path(name).parts if part not in ("..", "op_kernel", "/")]
    own = next((each for each in includer.parents if each.name == "op_kernel"), home)
    yield own.joinpath(*parts)
    if len(parts) < 2:
        return
    yield home.parent.parent.joinpath(parts[0], "op_kernel", *parts[1:])
    checkout = checkout_of(includer)
    if checkout is not None:
        if parts[0] == "inc":
            yield from (checkout.joinpath(folder, *parts[1:]) for folder in _SHARED_FOLDERS)
        for pattern in ("*", "*/*"):
            for folder in sorted(checkout.glob(f"{pattern}/{glob.escape(parts[0])}/op_kernel")):
                yield folder.joinpath(*parts[1:])
