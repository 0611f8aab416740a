"""Everything that `--source` names: found, built and declared, before any case is selected."""

import functools
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from opsim.native.launches.rows import Binary
from opsim.socs import SOCS, Soc
from opsim_cases.errors import InputError
from opsim_harness.sources import cache
from opsim_harness.sources.binaries import listed_binaries
from opsim_harness.sources.building import Builder
from opsim_harness.sources.compiling import CompileError, Compiler
from opsim_harness.sources.declaring import declare_operators
from opsim_harness.sources.declaring.model import DeclaredEntryPoint
from opsim_harness.sources.finding import choose_soc, find_operator
from opsim_harness.sources.kernels.launching import UsersKernels, real_kernels
from opsim_harness.sources.model import BuiltOperator, OperatorFolder
from opsim_harness.sources.sanitizers import require_sanitizer
from opsim_harness.sources.stacks import build_stack_printer
from opsim_harness.sources.units import Units, find_opbase
from opsim_harness.toolchain import BuildError
from opsim_reports.model import Settings
from opsim_reports.text import count, printable, shown_path


@dataclass(frozen=True)
class Operator:
    built: BuiltOperator
    entry_points: Sequence[DeclaredEntryPoint]
    kernels: UsersKernels | str  # or why opsim's stand in
    binaries: Mapping[tuple[str, str], Sequence[Binary]]


@dataclass(frozen=True)
class Sources:
    soc: Soc
    compiler: Compiler
    operators: Sequence[Operator]
    stack_printer: Path

    @functools.cached_property
    def by_api(self) -> dict[str, tuple[Operator, DeclaredEntryPoint]]:
        return {
            each.signature.name: (operator, each)
            for operator in self.operators
            for each in operator.entry_points
        }

    @property
    def folders(self) -> list[Path]:
        return [operator.built.folder.path for operator in self.operators]

    def name_of(self, file: Path) -> str | None:
        """Give a user's file the name that reports and baselines have for it, wherever the folder lies."""
        for folder in (operator.built.folder for operator in self.operators):
            if file.is_relative_to(folder.path):
                return printable(file.relative_to(folder.checkout or folder.path.parent).as_posix())
        return None


def load_sources(settings: Settings, is_soc_given: bool) -> Sources:
    folders = list({folder.path: folder for folder in map(find_operator, settings.source_folders)}.values())
    soc = SOCS[settings.soc] if is_soc_given else choose_soc(folders)
    compiler = Compiler(settings.sanitize)
    if settings.sanitize:
        require_sanitizer(compiler)
    try:
        operators = [_load(folder, soc, compiler, settings) for folder in folders]
        sources = Sources(soc, compiler, operators, build_stack_printer(compiler))
    except CompileError as error:
        problem = f"{compiler.version} cannot build opsim's own {error.source.name}, which needs C++17"
        raise BuildError(f"{problem}:\n{error.output[:1500]}") from None
    for operator in operators:
        for name in (each.signature.name for each in operator.entry_points):
            if (other := sources.by_api[name][0]) is not operator:
                both = " and ".join(shown_path(each.built.folder.path) for each in (operator, other))
                raise InputError(f"{both} both define {name}; run them apart")
    return sources


def _load(folder: OperatorFolder, soc: Soc, compiler: Compiler, settings: Settings) -> Operator:
    units = Units(compiler, find_opbase(settings.opbase, folder.path))
    with _Progress(compiler, f"Building {printable(folder.name)} for {soc}"):
        built = Builder(folder, soc, compiler, units).build()
        runs_kernels = settings.backend == "source" and not settings.host_only
        kernels = real_kernels(built, compiler, settings) if runs_kernels else "--host-only was given"
    entry_points = declare_operators(built, settings.reference, soc)
    if not entry_points:
        raise InputError(f"--source {shown_path(folder.path)}: it defines no entry point that opsim can call")
    return Operator(built, entry_points, kernels, listed_binaries(folder))


class _Progress:
    """Says nothing if everything is in the cache."""

    def __init__(self, compiler: Compiler, title: str) -> None:
        self._compiler, self._title = compiler, title
        self._began, self._files = time.monotonic(), 0

    def __enter__(self) -> None:
        cache.size_bound()
        self._compiler.on_compile = self._show

    def __exit__(self, kind: object, *details: object) -> None:
        self._compiler.on_compile = lambda source: None
        if not self._files:
            return
        cache.trim()
        done = (
            ""
            if kind
            else f"Compiled {count(self._files, 'file')} in {time.monotonic() - self._began:.1f} s.\n"
        )
        sys.stderr.write(f"\r\x1b[K{done}" if sys.stderr.isatty() else done)

    def _show(self, source: Path) -> None:
        self._files += 1
        if sys.stderr.isatty():
            sys.stderr.write(f"\r\x1b[K{self._title}: file {self._files}, {printable(source.name)[:40]}")
        elif self._files == 1:
            sys.stderr.write(f"{self._title}.\n")
        sys.stderr.flush()
