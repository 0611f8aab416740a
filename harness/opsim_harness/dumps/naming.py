"""How a command line names a tensor: FILE[:KEY][:DTYPE][:SHAPE]."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from opsim.dtypes import DType, dtype_named
from opsim.shapes import Shape

_SHAPE = re.compile(r"[\[(]?\s*(\d{1,19}(\s*[x,]\s*\d{1,19})*,?)?\s*[\])]?", re.ASCII)


@dataclass(frozen=True)
class Named:
    path: Path
    key: str | None = None
    dtype: DType | None = None
    shape: Shape | None = None


def parse_shape(text: str) -> Shape:
    """Read 5x37, 5,37 or [5, 37]; [] is the shape of a scalar."""
    if not text.strip() or not _SHAPE.fullmatch(text.strip()):
        raise ValueError(f"{text!r} is not a shape such as 5x37")
    return tuple(map(int, re.findall(r"\d+", text)))


def parse_named(text: str) -> Named:
    """Take the longest start of the text that exists as the file, since its name may hold colons too."""
    parts = text.split(":")
    length = next((n for n in range(len(parts), 0, -1) if os.path.exists(":".join(parts[:n]))), 1)
    path, rest = Path(":".join(parts[:length])), parts[length:]
    dtype = shape = None
    # A lone number after an archive is the name of one of its tensors.
    if len(rest) > 1 or (rest and path.suffix not in (".npz", ".pt", ".pth", ".safetensors")):
        with contextlib.suppress(ValueError):
            shape, rest = parse_shape(rest[-1]), rest[:-1]
    if rest:
        try:
            dtype, rest = dtype_named(rest[-1]), rest[:-1]
        except ValueError as error:
            if path.suffix in (".bin", ".raw", ".npy"):
                raise ValueError(f"{path}: {error}") from None
    return Named(path, ":".join(rest) if rest else None, dtype, shape)
