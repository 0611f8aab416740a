"""Output folders. opsim overwrites or deletes a file only if it still holds what opsim wrote there."""

import fcntl
import functools
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, TypeVar

import msgspec

from opsim_cases.errors import InputError

T = TypeVar("T")
RESULTS, SUMMARY, SOURCES, LOGS = "results.jsonl", "summary.json", "coverage.json", "logs"
ARCS = "arcs.jsonl"  # the coverage so far, which merge and --resume need
COUNTERS = "counters.json"  # the same for gcov, once the run has ended or been stopped
SHARD_BASELINE = "shard-baseline.jsonl"  # a shard's part of its baseline, for merge
_MANIFEST = "opsim-files.json"
_GROWING = "growing"  # in place of a digest, for a file that is being appended to


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    sha256: dict[str, list[str]]  # more than one while a file is being replaced


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class OutputFolder:
    """Locked while it is open, so that two runs cannot share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path} is in use by another opsim-test; choose another with --out") from None
        # A worker that cannot be killed must not hold the lock for ever.
        os.register_at_fork(after_in_child=self._unlock)
        manifest = path / _MANIFEST
        self._digests = (
            decode_file(manifest, _Manifest, "opsim's list of its files").sha256 if manifest.exists() else {}
        )

    def __enter__(self) -> "OutputFolder":
        return self

    def __exit__(self, *exception: object) -> None:
        self._unlock()

    def _unlock(self) -> None:
        if self._lock >= 0:
            os.close(self._lock)
        self._lock = -1

    def clear(self, names: Iterable[str]) -> None:
        """Remove an earlier run, so that none of its reports can be taken for this one's."""
        logs = [name for name in self._digests if name.startswith(f"{LOGS}/") and ".." not in name]
        for name in self.claim([*names, *filter(self._is_ours, logs)]):
            (self.path / name).unlink(missing_ok=True)
            self._digests.pop(name, None)
        self._save()

    def withdraw(self, names: Iterable[str]) -> None:
        """Remove those of the files that still hold what opsim wrote."""
        for name in filter(self._is_ours, names):
            (self.path / name).unlink()

    def write(self, contents: Mapping[str, bytes]) -> None:
        digests = {name: hashlib.sha256(contents[name]).hexdigest() for name in self.claim(contents)}
        for name, digest in digests.items():
            self._digests.setdefault(name, []).append(digest)
        self._save()
        for name, content in contents.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path / name, content)
        self._digests |= {name: [digest] for name, digest in digests.items()}
        self._save()

    def link(self, targets: Mapping[str, str]) -> None:
        for name, target in targets.items():
            path = self.path / name
            if not path.is_symlink() or os.readlink(path) != target:
                self.claim([name])
                path.symlink_to(target)

    def create(self, name: str, start: Iterable[bytes]) -> BinaryIO:
        """Create a file to append to, which `adopt` seals."""
        self._digests[self.claim([name])[0]] = [_GROWING]
        self._save()
        write_atomically(self.path / name, start)
        return (self.path / name).open("ab")

    def logs(self) -> set[str]:
        return {
            path.relative_to(self.path).as_posix() for path in (self.path / LOGS).glob("*/plog/plog-*.log")
        }

    def adopt(self, names: Iterable[str]) -> None:
        self._digests |= {name: [_digest(self.path / name)] for name in names}
        self._save()

    def claim(self, names: Iterable[str]) -> list[str]:
        """Refuses a name behind which there is a file of the user's."""
        listed = list(names)
        for name in listed:
            if os.path.lexists(self.path / name) and not self._is_ours(name):
                raise InputError(
                    f"{self.path / name} was not written by opsim, or has been edited since; "
                    "move it away, or choose another folder"
                )
        return listed

    def _is_ours(self, name: str) -> bool:
        path, digests = self.path / name, self._digests.get(name, [])
        return path.is_file() and not path.is_symlink() and (_GROWING in digests or _digest(path) in digests)

    def _save(self) -> None:
        write_atomically(self.path / _MANIFEST, msgspec.json.encode(_Manifest(1, self._digests)))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_digest(path: str) -> str:
    return f"sha256 {_digest(Path(path))[:12]}"


@functools.cache
def source_digest(*packages: ModuleType) -> str:
    """Digest the packages' source, since opsim is installed from commits that share a version number."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"sha256 {digest.hexdigest()[:12]}"


def encode_document(content: object, indent: int | None = None) -> bytes:
    """Encode as JSON. Unlike msgspec's, the standard encoder keeps file names that are not UTF-8."""
    separators = None if indent else (",", ":")
    return json.dumps(msgspec.to_builtins(content), indent=indent, separators=separators).encode() + b"\n"


def decode_document(text: str | bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind, str_keys=True)


def decode_file(path: Path, kind: type[T], what: str) -> T:
    try:
        return decode_document(path.read_bytes(), kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not {what}: {error}") from None
