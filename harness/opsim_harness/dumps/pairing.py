"""Pairing the tensors of two files or folders, in the order in which they were computed."""

import contextlib
import fnmatch
import functools
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opsim.dtypes import DType, dtype_named
from opsim.shapes import Shape
from opsim_cases.errors import InputError
from opsim_cases.readers.tensor_files import SUFFIXES, Stored, natural_order, open_tensor, open_tensors
from opsim_harness.dumps.naming import Named

_MSPROBE_INDEX, _MSPROBE_DATA = "dump.json", "dump_tensor_data"
Files = dict[str, Named]  # by the name under which each is paired


@dataclass(frozen=True)
class Side:
    """One tensor of a pair, or why it cannot be read."""

    named: Named
    tensor: Stored | None = None
    problem: str = ""


@dataclass(frozen=True)
class Pair:
    name: str
    sides: tuple[Side | None, ...]  # what was got, what is expected, and any peer; None if it is missing


@dataclass(frozen=True)
class RawDefaults:
    """What --dtype and --shape say of files that do not say it themselves, by pattern of the name."""

    dtypes: Mapping[str, DType]
    shapes: Mapping[str, Shape]

    def for_name(self, name: str) -> tuple[DType | None, Shape | None]:
        def pick(by_pattern: Mapping[str, Any]) -> Any:
            patterns = sorted(by_pattern, key=lambda pattern: pattern == "*")
            matching = (each for each in patterns if fnmatch.fnmatchcase(f"/{name}", f"*/{each}"))
            return by_pattern.get(next(matching, ""))

        return pick(self.dtypes), pick(self.shapes)


def pair_files(sides: list[Named]) -> list[Pair]:
    """Pair lone tensors whatever their names, and those of archives by name."""
    opened = [_open(each) for each in sides]
    for side in (side for tensors in opened for side in tensors.values() if side.problem):
        raise InputError(side.problem)
    if all(len(tensors) == 1 for tensors in opened):
        name = ":".join(filter(None, [sides[0].path.name, *opened[0]]))
        return [Pair(name, tuple(next(iter(tensors.values())) for tensors in opened))]
    if any(list(tensors) == [""] for tensors in opened):
        many = next(each for each, tensors in zip(sides, opened) if len(tensors) != 1)
        raise InputError(f"{many.path} holds several tensors; name one, as in {many.path}:NAME")
    return list(_pair_by_name("", opened))


def pair_folders(folders: list[Files]) -> Iterator[Pair]:
    """Open one file of each folder at a time, since a dump may hold more files than a process may."""
    for name in _all_names(folders):
        opened = [_open(files[name]) if name in files else {} for files in folders]
        if all(len(tensors) == 1 for tensors in opened):
            yield Pair(name, tuple(next(iter(tensors.values())) for tensors in opened))
        elif problem := next((s for tensors in opened for s in tensors.values() if s.problem), None):
            yield Pair(name, (problem, problem))
        else:
            yield from _pair_by_name(name, opened)


def _all_names(sides: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for side in sides[:2] for name in side))


def _pair_by_name(prefix: str, opened: list[dict[str, Side]]) -> Iterator[Pair]:
    for key in _all_names(opened):
        yield Pair(":".join(filter(None, [prefix, key])), tuple(tensors.get(key) for tensors in opened))


def _open(named: Named) -> dict[str, Side]:
    try:
        if named.key is not None:
            return {named.key: Side(named, open_tensor(named.path, named.key))}
        if tensors := open_tensors(named.path):
            return {key: Side(named, tensor) for key, tensor in tensors.items()}
        raise ValueError(f"{named.path}: it holds no tensor")
    except ValueError as error:
        return {"": Side(named, problem=str(error))}


def list_folder(folder: Named) -> Files:
    """List a folder's tensor files: in msprobe's order where it gives one, and otherwise by name."""
    found: dict[Path, DType | None] = {}

    def refuse(error: OSError) -> None:
        raise error

    for parent, children, names in os.walk(folder.path, onerror=refuse):
        children[:] = sorted((each for each in children if not each.startswith(".")), key=natural_order)
        if _MSPROBE_INDEX in names:
            found |= _read_msprobe(Path(parent, _MSPROBE_INDEX))
        for name in sorted(names, key=natural_order):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                found.setdefault(Path(parent, name), None)
    if not found:
        raise InputError(f"{folder.path} holds no tensors ({', '.join(SUFFIXES)})")
    relative = functools.partial(_name_within, folder.path)
    stems = Counter(relative(path.with_suffix("")) for path in found)
    files = {}
    for path, dtype in found.items():
        stem = relative(path.with_suffix(""))
        files[stem if stems[stem] == 1 else relative(path)] = replace(
            folder, path=path, dtype=folder.dtype or dtype
        )
    return files


def _name_within(folder: Path, path: Path) -> str:
    return "/".join(part for part in path.relative_to(folder).parts if part != _MSPROBE_DATA)


def _read_msprobe(index: Path) -> dict[Path, DType | None]:
    """Read the files that an index lists, with their dtypes: MindSpore saves bfloat16 as float32."""
    try:
        document = json.loads(index.read_bytes())
        entries = list(_tensor_entries(document))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{index}: it is not valid JSON: {error}") from None
    files: dict[Path, DType | None] = {}
    for entry in entries:
        name, dtype = Path(str(entry["data_name"])).name, None
        with contextlib.suppress(ValueError):
            dtype = dtype_named(str(entry.get("dtype")).removeprefix("torch."))
        if name.endswith(SUFFIXES):
            files[index.parent / _MSPROBE_DATA / name] = dtype
    if not files and isinstance(document, dict) and document.get("task") == "statistics":
        raise InputError(f'{index} holds only statistics; dump again with "task": "tensor"')
    return files


def _tensor_entries(item: Any) -> Iterator[dict[str, Any]]:
    if isinstance(item, dict) and "data_name" in item:
        yield item
    elif isinstance(item, dict | list):
        for inner in item.values() if isinstance(item, dict) else item:
            yield from _tensor_entries(inner)


def split_sample_project(folder: Named) -> list[Files]:
    """Pair an Ascend C sample's outputs with the golden files beside them, as output_z.bin and golden.bin."""
    goldens: dict[Path, Files] = {}
    outputs: dict[Path, Files] = {}
    for name, named in list_folder(folder).items():
        if "golden" in named.path.stem.lower():
            goldens.setdefault(named.path.parent, {})[name] = named
        elif named.path.resolve().parent.name == "output" or named.path.stem.startswith("output"):
            outputs.setdefault(named.path.parent, {})[name] = named
    if not goldens:
        raise InputError(
            f"{folder.path} holds no golden file such as output/golden.bin; name a second folder"
        )
    expected: Files = {}
    for parent, files in goldens.items():
        beside = outputs.get(parent, {})
        by_tail = {_tail(named): name for name, named in beside.items()}
        for name, named in files.items():
            is_only_pair = len(files) == len(beside) == 1
            expected[next(iter(beside)) if is_only_pair else by_tail.get(_tail(named), name)] = named
    return [{name: named for files in outputs.values() for name, named in files.items()}, expected]


def _tail(named: Named) -> str:
    return re.sub(r"golden|output|_", "", named.path.stem.lower())
