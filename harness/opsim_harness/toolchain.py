"""The system's compiler, and the folder in which opsim keeps what it builds."""

import hashlib
import os
import shlex
import shutil
from pathlib import Path

from opsim_cases.errors import InputError


class BuildError(InputError):
    """Its message quotes a compiler, over several lines."""


def find_compiler(is_c: bool = False) -> list[str]:
    variable, names = ("CC", ("cc", "gcc", "clang")) if is_c else ("CXX", ("g++", "c++", "clang++"))
    chosen = shlex.split(os.environ.get(variable, "")) or [next(filter(shutil.which, names), "")]
    if not shutil.which(chosen[0]):
        wanted = chosen[0] or f"{'C' if is_c else 'C++'} compiler ({', '.join(names)})"
        raise InputError(f"no {wanted} was found; install a compiler, or name one in ${variable}")
    return chosen


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opsim")
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
