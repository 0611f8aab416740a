"""Compiling and linking through the cache. A file is compiled again only if it or a header has changed."""

import functools
import hashlib
import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.sources.cache import FINISHED, cached_folder, cached_texts, locked_entry
from opsim_harness.toolchain import cache_key, find_compiler

_MOST_SECONDS = 300
_LIBRARY, _ARCHIVE = "library.so", "library.a"
_DEPENDENCY = re.compile(r"(?:\\[ #]|\S)+")


class CompileError(Exception):
    """The compiler or the linker refused. Its own words are in `output`."""

    def __init__(self, source: Path, output: str) -> None:
        super().__init__(output)
        self.source, self.output = source, output


class Unit(NamedTuple):
    source: Path
    flags: tuple[str, ...]
    context: str = ""  # anything else on which the result depends


class Compiled(NamedTuple):
    source: Path
    output: Path  # the object file, with gcov's notes beside it if the unit is instrumented
    inputs: dict[str, str]  # a digest of each file that was read, by its path
    # Each symbol, with its readable name.
    defined: dict[str, str]
    undefined: dict[str, str]


class _Record(msgspec.Struct):
    inputs: dict[str, str]
    defined: dict[str, str]
    undefined: dict[str, str]


class Compiler:
    """Its methods may be called from several threads, and from several processes."""

    def __init__(self, sanitizes: bool = False) -> None:
        self.command, self.sanitizes = find_compiler(), sanitizes
        self.version = _run([*self.command, "--version"], Path(self.command[0])).partition("\n")[0]
        self.is_clang = "clang" in self.version
        # -O0 keeps every line for coverage and stacks. The rest give the same arithmetic on every machine.
        flags = [
            "-std=gnu++17",
            "-O0",
            "-g1",
            "-gdwarf-4",
            "-fPIC",
            "-w",
            "-fsigned-char",
            "-ffp-contract=off",
        ]
        flags += [] if self.is_clang else ["-fno-gnu-unique"]
        self.flags = tuple(flags)
        self.on_compile: Callable[[Path], None] = lambda source: None  # for a file that is not in the cache
        self._identity = cache_key(self.command, self.version, platform.machine(), self.flags)

    @property
    def checking_flags(self) -> tuple[str, ...]:
        """Give the flags that make host code stop at undefined behaviour."""
        if self.sanitizes:
            # Casts between the contexts' classes are what CANN's own interface asks for.
            return "-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover=all"
        if platform.machine() == "x86_64":
            return ("-ftrapv",)
        # Other processors answer a division by zero with 0.
        return "-ftrapv", "-fsanitize=integer-divide-by-zero", "-fsanitize-undefined-trap-on-error"

    def file_of_toolchain(self, name: str) -> Path | None:
        found = Path(_run([*self.command, f"-print-file-name={name}"], Path(name)).strip())
        return found if found.is_absolute() else None

    def coverage_tool(self) -> list[str]:
        """Give the command that reads this compiler's counters."""
        name = "llvm-cov" if self.is_clang else "gcov"
        driver = Path(self.command[-1])
        beside = driver.with_name(re.sub(r"(clang|g|c)\+\+", name, driver.name))
        own = _run([*self.command, f"-print-prog-name={name}"], driver).strip()
        tool = next(filter(shutil.which, (str(beside), own, name) if beside != driver else (own, name)), None)
        if tool is None:
            raise InputError(f"{name} was not found; install it, or run with --no-cov")
        return [tool, "gcov"] if self.is_clang else [tool]

    def precompile(self, text: str, flags: Sequence[str]) -> tuple[str, ...]:
        """Precompile a header, and return the flags that include it. It must include only cached files."""
        header = cached_texts({"prefix.h": text}) / "prefix.h"

        def build(folder: Path) -> None:
            self.on_compile(header)
            shutil.copy(header, folder)
            command = [
                *self.command,
                *self.flags,
                *flags,
                "-x",
                "c++-header",
                "prefix.h",
                "-o",
                "prefix.h.gch",
            ]
            _run(command, header, folder)

        folder = cached_folder(f"header-{cache_key(self._identity, text, tuple(flags))}", build)
        return "-include", str(folder / "prefix.h")

    def compile(self, unit: Unit) -> Compiled:
        """Return the unit's object file, or raise CompileError."""
        key = cache_key(self._identity, str(unit.source), _digest(str(unit.source)), unit.flags, unit.context)
        with locked_entry(f"object-{key}") as entry:
            # There is one variant for each state of the headers.
            for path in entry.glob(f"*/{FINISHED}"):
                record = msgspec.json.decode(path.read_bytes(), type=_Record)
                inputs = {os.fsdecode(bytes.fromhex(name)): digest for name, digest in record.inputs.items()}
                if all(_digest(name) == digest for name, digest in inputs.items()):
                    return Compiled(
                        unit.source, path.parent / "unit.o", inputs, record.defined, record.undefined
                    )
            return self._compile_anew(unit, Path(tempfile.mkdtemp(dir=entry)))

    def _compile_anew(self, unit: Unit, folder: Path) -> Compiled:
        self.on_compile(unit.source)
        output, began = folder / "unit.o", time.time_ns()
        command = [*self.command, *self.flags, *unit.flags, "-MMD", "-MT", "unit", "-MF", "inputs"]
        try:
            _run([*command, "-c", str(unit.source), "-o", str(output)], unit.source, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        listed = _DEPENDENCY.findall(os.fsdecode((folder / "inputs").read_bytes()).replace("\\\n", " "))[1:]
        names = [os.path.normpath(re.sub(r"\\([ #])|\$(\$)", r"\1\2", name)) for name in listed]
        compiled = Compiled(unit.source, output, {name: _digest(name) for name in names}, *_symbols(output))
        # A file that was saved meanwhile may have been read before that, so the result is not kept.
        if not any(began < os.stat(name).st_mtime_ns <= time.time_ns() for name in names):
            inputs = {os.fsencode(name).hex(): digest for name, digest in compiled.inputs.items()}
            (folder / "record").write_bytes(msgspec.json.encode(_Record(inputs, *compiled[3:])))
            (folder / "record").rename(folder / FINISHED)
        return compiled

    def link(self, objects: Sequence[Path], flags: Sequence[str] = ()) -> Path:
        """Return a shared library that keeps to its own symbols and lacks none, or raise CompileError."""
        flags = ["-shared", "-Wl,-Bsymbolic", *flags]
        if not self.sanitizes:  # clang leaves the sanitizers' functions to the process.
            flags.append("-Wl,-z,defs")

        def build(folder: Path) -> None:
            _run([*self.command, *map(str, objects), *flags, "-o", _LIBRARY], objects[0], folder)

        return cached_folder(f"library-{cache_key(self._identity, tuple(objects), flags)}", build) / _LIBRARY

    def archive(self, objects: Sequence[Path]) -> Path:
        def build(folder: Path) -> None:
            _run(["ar", "qcsD", _ARCHIVE, *map(str, objects)], objects[0], folder)

        return cached_folder(f"archive-{cache_key(tuple(objects))}", build) / _ARCHIVE


def _digest(path: str) -> str:
    try:
        status = os.stat(path)
        return _digest_at(path, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return ""


@functools.cache
def _digest_at(path: str, modified: int, changed: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:20]


def _symbols(output: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Return the symbols that an object file defines, and those that it needs."""
    command = ["nm", "--extern-only", "--no-sort", str(output)]
    plain, readable = (_run(command + more, output).splitlines() for more in ([], ["--demangle"]))
    defined: dict[str, str] = {}
    undefined: dict[str, str] = {}
    for line, readable_line in zip(plain, readable):
        kind, symbol = line.split()[-2:]
        name = readable_line[line.rindex(symbol) :]
        if kind == "U":
            undefined[symbol] = name
        elif kind not in "wv":
            # Only an entry point's name is ever shown, and the names of templates are long.
            defined[symbol] = name if kind == "T" else ""
    return defined, undefined


def _run(command: Sequence[str], subject: Path, folder: Path | None = None) -> str:
    if not shutil.which(command[0]):
        raise InputError(f"{command[0]} was not found; install the compiler's binutils")
    with subprocess.Popen(
        [os.path.abspath(shutil.which(command[0]) or ""), *command[1:]],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"LC_ALL": "C"},
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            printed, complaints = process.communicate(timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired:
            _kill_with_children(process.pid)
            raise InputError(f"{subject}: {command[0]} did not finish within {_MOST_SECONDS} s") from None
    if process.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if process.returncode:
        raise CompileError(subject, complaints)
    return printed


def _kill_with_children(pid: int) -> None:
    import psutil

    driver = psutil.Process(pid)
    for process in (*driver.children(recursive=True), driver):
        process.kill()
