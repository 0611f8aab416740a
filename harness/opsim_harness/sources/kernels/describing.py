"""What `replay` shows of a launch of the user's kernel."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from opsim.dtypes import Array
from opsim.native.kernel.core import Usage
from opsim.native.kernel.vocabulary import C_TYPES
from opsim.native.observations import TilingRecord
from opsim.native.op_host.results import TilingStruct
from opsim.shapes import round_up
from opsim_harness.sources.finding import code_of

_NUMPY_TYPES = {c_type: dtype.numpy for dtype, c_type in C_TYPES.items()}
_NUMPY_TYPES |= {"int": np.dtype(np.int32), "size_t": np.dtype(np.uint64), "char": np.dtype(np.int8)}
_STRUCT_NAME = re.compile(
    r"(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA\w*_WITH_STRUCT)\s*\(\s*(?:\w+::)*(\w+)"
)
_MEMBER = re.compile(r"\s*(?:\w+::)*(\w+)\s+(\w+)\s*(?:\[\s*(\w+)\s*\])?\s*(?:=.*|\{.*\})?\s*", re.DOTALL)
_MOST_ELEMENTS = 16


@dataclass(frozen=True, kw_only=True)
class KernelLaunch:
    """Every case makes one, so the work of describing it waits for `str`."""

    name: str  # the entry, with its template arguments
    tiling: TilingRecord
    struct: TilingStruct | None  # if the host declares the tiling data
    files: Sequence[Path]
    ub_bytes: int
    usage: Sequence[Usage]
    printed: Sequence[tuple[int, str]]

    def __str__(self) -> str:
        tiling = self.tiling
        lines = [f"{self.name}, the source's own kernel: key {tiling.key}, {tiling.block_count} block(s)"]
        lines.append(f"Tiling data, {len(tiling.data):,} bytes:")
        lines += (f"  {name} = {_shown(values)}" for name, values in self._fields())
        lines += self._usage()
        for core, texts in itertools.groupby(self.printed, key=lambda entry: entry[0]):
            lines.append(f"Core {core} printed:")
            lines += (f"  {line}" for line in "".join(text for _, text in texts).splitlines())
        return "\n  ".join(lines)

    def _fields(self) -> Iterator[tuple[str, Array]]:
        data = self.tiling.data
        fields = _host_fields(self.struct) if self.struct else _plain_fields(self.files, len(data))
        for name, dtype, offset, length in fields:
            if offset + length * dtype.itemsize <= len(data):
                yield name, np.frombuffer(data, dtype, length, offset)

    def _usage(self) -> Iterator[str]:
        if not self.usage:
            return
        peak = max(core.peak_ub for core in self.usage)
        yield f"Peak UB: {peak:,} of {self.ub_bytes:,} bytes"
        read, written = sum(core.bytes_in for core in self.usage), sum(core.bytes_out for core in self.usage)
        instructions = sum(core.instructions for core in self.usage)
        yield f"Copied {read:,} bytes from GM and {written:,} to GM, in {instructions:,} instructions"
        moved = [core.bytes_in + core.bytes_out for core in self.usage]
        if len(moved) > 1 and max(moved):
            share = sum(moved) * 100 // (len(moved) * max(moved))
            yield (
                f"Balance: each core copies {min(moved):,} to {max(moved):,} bytes. "
                f"The mean is {share}% of the most, and {moved.count(0)} copy nothing"
            )


# A field's name, the type of its elements, its offset, and their number.
Field = tuple[str, np.dtype[np.generic], int, int]


def _shown(values: Array) -> str:
    if len(values) == 1:
        return str(values[0])
    rest = f", and {len(values) - _MOST_ELEMENTS:,} more" if len(values) > _MOST_ELEMENTS else ""
    return f"[{', '.join(map(str, values[:_MOST_ELEMENTS]))}{rest}]"


def _host_fields(struct: TilingStruct, prefix: str = "", start: int = 0) -> Iterator[Field]:
    for field in struct.fields:
        if field.struct is not None:
            yield from _host_fields(field.struct, f"{prefix}{field.name}.", start + field.offset)
        else:
            dtype = _NUMPY_TYPES.get(field.c_type, np.dtype(np.uint8))
            yield prefix + field.name, dtype, start + field.offset, field.size // dtype.itemsize


def _plain_fields(files: Sequence[Path], size: int) -> list[Field]:
    """Read the kernel's struct from its text. If no reading of it has the data's size, give plain words."""
    text = "\n".join(map(code_of, files))
    for name in _STRUCT_NAME.findall(text):
        layout = _layout_of(name, text)
        if layout is not None and size in (layout.itemsize, round_up(layout.itemsize, 8)):
            return list(_flattened(layout))
    words = [(at, min(_MOST_ELEMENTS, (size - at) // 4)) for at in range(0, size - 3, 4 * _MOST_ELEMENTS)]
    return [(f"uint32 from byte {at}", np.dtype(np.uint32), at, length) for at, length in words]


def _layout_of(name: str, text: str) -> np.dtype[np.generic] | None:
    body = re.search(rf"\b(?:struct|class)\s+{name}\s*\{{(.*?)\n\s*\}}\s*;", text, re.DOTALL)
    members = []
    for statement in re.sub(r"\bpublic:", "", body[1]).split(";")[:-1] if body else ():
        member = _MEMBER.fullmatch(statement)
        if member is None or member[1] == name:
            return None
        dtype = _NUMPY_TYPES[member[1]] if member[1] in _NUMPY_TYPES else _layout_of(member[1], text)
        length = _constant(member[3] or "1", text)
        if dtype is None or length is None:
            return None
        members.append((member[2], dtype, (length,)))
    return np.dtype(members, align=True) if members else None


def _constant(spelled: str, text: str) -> int | None:
    if spelled.isdigit():
        return int(spelled)
    found = re.search(rf"(?:#\s*define\s+{spelled}\s+|\b{spelled}\s*=\s*)(\d+)[uUlL]*\s*[;\n]", text)
    return int(found[1]) if found else None


def _flattened(layout: np.dtype[np.generic], prefix: str = "", start: int = 0) -> Iterator[Field]:
    for name, (array, offset, *_) in (layout.fields or {}).items():
        if array.base.names is None:
            yield prefix + name, array.base, start + offset, array.shape[0]
            continue
        for index in range(array.shape[0]):
            label = f"{prefix}{name}[{index}]." if array.shape[0] > 1 else f"{prefix}{name}."
            yield from _flattened(array.base, label, start + offset + index * array.base.itemsize)
