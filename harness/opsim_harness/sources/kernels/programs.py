"""Building a program that holds kernels of its own, and launches them with `<<<>>>` or ICPU_RUN_KF."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opsim.native.kernel.surface import surface
from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.compiling import CompileError, Compiler, Unit
from opsim_harness.sources.complaints import explain
from opsim_harness.sources.finding import code_of
from opsim_harness.sources.kernels.building import KernelBuilder
from opsim_harness.sources.kernels.launch_syntax import has_launches, with_launches_as_calls
from opsim_harness.sources.stacks import build_stack_printer
from opsim_harness.toolchain import BuildError

_LINKER_FLAGS = ("-l", "-L", "-Wl,", "-pthread")


class KernelProgram(NamedTuple):
    """The whole program is a shared library, so that the simulator can load it to run its kernels."""

    library: Path
    folders: tuple[Path, ...]  # of its sources
    stack_printer: Path


def launches_kernels(sources: Sequence[Path]) -> bool:
    codes = [code_of(source) for source in sources if source.is_file()]
    return any(has_launches(code) or "ICPU_RUN_KF" in code for code in codes)


def build_kernel_program(
    sources: Sequence[Path], flags: Sequence[str], includes: Sequence[Path], runtime: Path
) -> KernelProgram:
    """`includes` and `runtime` are the headers and the library of the simulator's C interface."""
    compiler, sources = Compiler(), [source.resolve() for source in sources]
    builder = KernelBuilder(compiler)
    linking = [_absolute(flag) for flag in flags if flag.startswith(_LINKER_FLAGS) or os.path.isfile(flag)]
    compiling = [*surface().flags, "-x", "c++", f"-I{builder.headers}", *(f"-I{each}" for each in includes)]
    compiling += [_absolute(flag) for flag in flags if _absolute(flag) not in linking]
    compiling.append(f"-idirafter{cached_texts(surface().fallback_headers)}")
    if not any(has_launches(code_of(source)) for source in sources):
        # The vendor's samples and unit tests keep their launches for the CPU under these.
        compiling += ["-DASCENDC_CPU_DEBUG=1", "-D__CCE_KT_TEST__"]
    objects = []
    try:
        for source in sources:
            unit = Unit(source, tuple(compiling))
            if has_launches(code_of(source)):
                copy = cached_texts({"source.cpp": with_launches_as_calls(source)}) / "source.cpp"
                extra = f"-iquote{source.parent}", "-include", "opsim/kernel/launching.h"
                unit = Unit(copy, (*compiling, *extra))
            objects.append(compiler.compile(unit).output)
        library = compiler.link([*objects, *builder.runtime, runtime], [*linking, "-pthread"])
    except CompileError as error:
        raise BuildError(f"the program does not compile:\n{explain(error, sources[0].parent).text}") from None
    return KernelProgram(library, tuple(source.parent for source in sources), build_stack_printer(compiler))


def _absolute(flag: str) -> str:
    """The compiler runs in a folder of the cache, so a path in a flag must not be relative."""
    prefix = flag[:2] if flag.startswith(("-I", "-L")) else ""
    path = flag.removeprefix(prefix)
    return prefix + os.path.abspath(path) if os.path.exists(path) else flag
