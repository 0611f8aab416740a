"""The SDK and users' programs, compiled with the system's compiler and kept in a cache."""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from opsim.cfront.sources import headers, library_source
from opsim_cases.errors import InputError
from opsim_harness.plugin_loading import installed_plugins
from opsim_harness.storage import OutputFolder
from opsim_harness.toolchain import cache_folder, cache_key, find_compiler
from opsim_reports.text import printable

LIBRARY = "libopsim.so"
CANN_LIBRARIES = ("ascendcl", "acl_rt", "nnopbase", "opapi", "opapi_math", "opapi_nn", "cust_opapi")
_KEPT_SECONDS = 30 * 24 * 3600


def source_with(plugins: Sequence[str]) -> str:
    """Without any, the library need not load the harness, and starts sooner."""
    if not plugins and not installed_plugins():
        return library_source()
    return library_source(["opsim_harness.programs.with_plugins", *map(os.path.abspath, plugins)])


def write_sdk(folder: Path, source: str, home: Path | None = None, more: Mapping[str, bytes] = {}) -> None:
    """include/ and lib64/, as under ASCEND_HOME_PATH. `home` is where they will be used, if not here."""
    files = {f"include/{path}": text.encode() for path, text in headers().items()} | dict(more)
    files[f"lib64/{LIBRARY}"] = _library(source, home or folder.resolve())
    with OutputFolder(folder) as output:
        output.write(files)
        output.link({f"lib64/lib{name}.so": LIBRARY for name in CANN_LIBRARIES})


def _library(source: str, home: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        for path, text in headers().items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_text(text)
        Path(scratch, "opsim.c").write_text(source)
        # With its whole path as its name, a program finds the library without LD_LIBRARY_PATH.
        name = ["-Xlinker", "-soname", "-Xlinker", str(home / "lib64" / LIBRARY)]
        command = [*find_compiler(is_c=True), "-shared", "-fPIC", "-pthread", *name, "opsim.c", "-o", LIBRARY]
        built = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
        if built.returncode:
            raise InputError(f"{command[0]} cannot build the simulator's C library: {built.stderr.strip()}")
        return Path(scratch, LIBRARY).read_bytes()


def cached_sdk() -> Path:
    """Built aside and renamed into place, so that concurrent runs see all of it or none."""
    source = library_source()
    home = cache_folder() / f"sdk-{cache_key(source, headers(), os.uname().machine)}"
    if not home.exists():
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            write_sdk(Path(scratch, "sdk"), source, home)
            try:
                Path(scratch, "sdk").rename(home)
            except OSError:
                if not home.exists():
                    raise
    return home


def compile_program(sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """The binary, from the cache unless the preprocessed text or the command has changed."""
    sdk = cached_sdk()
    compiler = find_compiler(is_c=all(source.suffix == ".c" for source in sources))
    command = [*compiler, *(f"-I{sdk / folder}" for folder in ("include", "include/aclnnop")), "-pthread"]
    command += [*(str(source.absolute()) for source in sources), *flags]
    text = _compile([*command, "-E"], sources)
    # A library named in the flags can change without the text doing so.
    is_cacheable = not any(flag.startswith(("-l", "-L")) or os.path.exists(flag) for flag in flags)
    stamp = os.stat(shutil.which(compiler[0]) or compiler[0]).st_mtime_ns if is_cacheable else time.time_ns()
    binary = cache_folder() / f"program-{cache_key(command, hashlib.sha256(text).digest(), stamp)}"
    if not binary.exists():
        with tempfile.TemporaryDirectory(dir=binary.parent) as scratch:
            _compile([*command, str(sdk / "lib64" / LIBRARY), "-lm", "-o", f"{scratch}/program"], sources)
            os.replace(f"{scratch}/program", binary)
        for old in binary.parent.glob("program-*"):
            with contextlib.suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink()
    os.utime(binary)
    return binary


def _compile(command: Sequence[str], sources: Sequence[Path]) -> bytes:
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    complaints = done.stderr.decode(errors="replace")
    if done.returncode or "-E" not in command:
        sys.stderr.write(printable(complaints, keep_lines=True))
    if done.returncode:
        raise InputError(f"{', '.join(map(str, sources))} did not compile{_what_is_lacking(complaints)}")
    return done.stdout


def _what_is_lacking(complaints: str) -> str:
    causes = re.findall(r"(?:error:|undefined reference to)(.*)", complaints)
    named = (
        name for cause in causes for name in re.findall(r"\baclnn_\w+\.h|\bacl(?:nn|rt|op)[A-Z]\w+", cause)
    )
    known = "".join([*headers(), *headers().values()])
    lacking = list(dict.fromkeys(name for name in named if name not in known))
    return f": opsim does not simulate {', '.join(lacking[:5])}; see `opsim-test list`" if lacking else ""
