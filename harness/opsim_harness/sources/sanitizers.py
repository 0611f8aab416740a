"""`--sanitize`. AddressSanitizer works only if its runtime was loaded as the process started."""

import ctypes
import os
import platform
import shlex
import sys

from opsim_cases.errors import InputError
from opsim_harness.sources.compiling import Compiler

# Python frees little at its end. Aborting hands over to the handler that prints the stack.
_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1:symbolize=0:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "abort_on_error=1:symbolize=0",
}
_PRELOAD = "LD_PRELOAD"
_RESTARTED = "OPSIM_RESTARTED_FOR_SANITIZER"


def restart_with_sanitizer() -> None:
    """Run this command again with the runtime loaded, unless it is."""
    if os.environ.pop(_RESTARTED, None):
        os.environ.pop(_PRELOAD, None)  # Compilers and users' programs have no use for it.
    elif not _is_loaded():
        environment = os.environ | _environment(Compiler()) | {_RESTARTED: "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def require_sanitizer(compiler: Compiler) -> None:
    if not _is_loaded():
        settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in _environment(compiler).items())
        raise InputError(f"--sanitize needs the sanitizer in this process. Start the command with {settings}")


def _is_loaded() -> bool:
    return hasattr(ctypes.CDLL(None), "__asan_init")


def _environment(compiler: Compiler) -> dict[str, str]:
    name = f"libclang_rt.asan-{platform.machine()}.so" if compiler.is_clang else "libasan.so"
    runtime = compiler.file_of_toolchain(name)
    if runtime is None:
        raise InputError(f"--sanitize: {compiler.command[0]} has no {name}; install its sanitizer package")
    # The sanitizer takes over C++'s throw only if the standard library is there at the start too.
    return _OPTIONS | {_PRELOAD: f"{runtime}:{compiler.file_of_toolchain('libstdc++.so') or ''}"}
