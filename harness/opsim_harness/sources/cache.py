"""The cache of builds. Each entry is a folder, named for a digest of what goes into it."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_harness.toolchain import cache_folder, cache_key

_SIZE_VARIABLE, _DEFAULT_MEGABYTES = "OPSIM_CACHE_MB", 2048
_FINISHED = "finished"
_held: dict[Path, int] = {}


def _root() -> Path:
    return cache_folder() / "builds"


@contextlib.contextmanager
def locked_entry(key: str) -> Iterator[Path]:
    """Give an entry's folder, which no other thread or process changes meanwhile."""
    entry = _root() / key
    _keep(entry)
    with (entry / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield entry


def cached_folder(key: str, fill: Callable[[Path], object]) -> Path:
    """Give the entry's folder, once `fill` has run on it to the end, now or in an earlier run."""
    with locked_entry(key) as entry:
        if not (entry / _FINISHED).exists():
            fill(entry)
            (entry / _FINISHED).touch()
    return entry


def cached_texts(texts: Mapping[str, str]) -> Path:
    """Give a folder that holds these files, by their relative paths."""

    def write(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

    return cached_folder(f"text-{cache_key(sorted(texts.items()))}", write)


def _keep(entry: Path) -> None:
    """Mark an entry as just used, and keep any other run from removing it while this process lives."""
    while entry not in _held:
        entry.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(entry, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            is_removed = os.fstat(descriptor).st_nlink == 0
            if is_removed or _held.setdefault(entry, descriptor) != descriptor:
                os.close(descriptor)
    os.utime(entry)


def trim() -> None:
    """Remove the entries that have gone unused for longest, until the cache is within its bound."""
    setting = os.environ.get(_SIZE_VARIABLE, str(_DEFAULT_MEGABYTES)).strip()
    if not setting.isdecimal():
        raise InputError(f"${_SIZE_VARIABLE} is {setting!r}, which is not a number of megabytes")
    entries = [(_last_use(entry), _size(entry), entry) for entry in _root().iterdir()]
    excess = sum(size for _, size, _ in entries) - (int(setting) << 20)
    for _, size, entry in sorted(entries):
        if excess > 0 and _remove_if_idle(entry):
            excess -= size


def _last_use(entry: Path) -> float:
    with contextlib.suppress(FileNotFoundError):
        return entry.stat().st_mtime
    return time.time()


def _size(entry: Path) -> int:
    size = 0
    for folder, _, names in os.walk(entry):
        with contextlib.suppress(FileNotFoundError):
            size += sum(os.stat(f"{folder}/{name}").st_size for name in names)
    return size


def _remove_if_idle(entry: Path) -> bool:
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        descriptor = os.open(entry, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # If the removal is cut short, what is left must not pass for a whole entry.
        for marker in entry.rglob(_FINISHED):
            marker.unlink()
        shutil.rmtree(entry)
        return True
    return False
