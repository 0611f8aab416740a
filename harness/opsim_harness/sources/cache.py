"""The cache of builds. Each entry is a folder, named for a digest of what goes into it."""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_harness.toolchain import cache_folder, cache_key

FINISHED = "finished"
_SIZE_VARIABLE, _DEFAULT_MEGABYTES = "OPSIM_CACHE_MB", 2048


@contextlib.contextmanager
def locked_entry(key: str) -> Iterator[Path]:
    """Give an entry's folder, which no other thread or process changes meanwhile."""
    _join_users(cache_folder())
    entry = cache_folder() / "builds" / key
    while True:
        entry.mkdir(parents=True, exist_ok=True)
        with _lock(entry, fcntl.LOCK_EX) as is_locked:
            if is_locked:
                os.utime(entry)
                yield entry
                return


def cached_folder(key: str, fill: Callable[[Path], object]) -> Path:
    """Give the entry's folder, once `fill` has run on it to the end, now or in an earlier run."""
    with locked_entry(key) as entry:
        if not (entry / FINISHED).exists():
            fill(entry)
            (entry / FINISHED).touch()
    return entry


def cached_texts(texts: Mapping[str, str]) -> Path:
    """Give a folder that holds these files, by their relative paths."""

    def write(folder: Path) -> None:
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

    return cached_folder(f"text-{cache_key(sorted(texts.items()))}", write)


def size_bound() -> int:
    setting = os.environ.get(_SIZE_VARIABLE, str(_DEFAULT_MEGABYTES)).strip()
    if not setting.isdecimal():
        raise InputError(f"${_SIZE_VARIABLE} is {setting!r}, which is not a number of megabytes")
    return int(setting) << 20


def trim() -> None:
    """Remove the entries that have gone unused for longest, until the cache is within its bound."""
    sizes = {entry: _size(entry) for entry in (cache_folder() / "builds").iterdir()}
    excess, in_use_since = sum(sizes.values()) - size_bound(), _start_of_oldest_user()
    for entry in sorted(sizes, key=_last_use) if excess > 0 else ():
        with _lock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_locked:
            if excess > 0 and is_locked and _last_use(entry) < in_use_since:
                # If the removal is cut short, what is left must not pass for a whole entry.
                for marker in list(entry.rglob(FINISHED)):
                    marker.unlink()
                shutil.rmtree(entry, ignore_errors=True)
                excess -= sizes[entry]


@functools.cache
def _join_users(cache: Path) -> None:
    """Hold a file for as long as this process lives. No entry that is used after that is removed."""
    (cache / "users").mkdir(exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=cache)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    os.rename(name, cache / "users" / Path(name).name)


def _start_of_oldest_user() -> float:
    starts = []
    for user in (cache_folder() / "users").iterdir():
        with _lock(user, fcntl.LOCK_EX | fcntl.LOCK_NB) as has_ended:
            if has_ended:
                user.unlink()
            elif start := _last_use(user):
                starts.append(start)
    return min(starts, default=0)


@contextlib.contextmanager
def _lock(path: Path, how: int) -> Iterator[bool]:
    """Give whether the lock is held. It is not if the path has gone, or if `how` would not wait for it."""
    with contextlib.ExitStack() as stack:
        is_locked = False
        with contextlib.suppress(FileNotFoundError, BlockingIOError):
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, how)
            is_locked = os.path.samestat(os.fstat(descriptor), path.stat())
        yield is_locked


def _last_use(path: Path) -> float:
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0


def _size(entry: Path) -> int:
    size = 0
    for folder, _, names in os.walk(entry):
        with contextlib.suppress(FileNotFoundError):
            size += sum(os.stat(f"{folder}/{name}").st_size for name in names)
    return size
