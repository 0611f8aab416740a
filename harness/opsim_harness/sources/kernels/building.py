"""Building one form of a kernel: its source, with one row of dtypes and one choice of template arguments."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opsim.native.kernel.library import KernelLibrary
from opsim.native.kernel.surface import surface
from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.compiling import Compiler, Unit
from opsim_harness.sources.finding import code_of
from opsim_harness.sources.kernels.entries import Entry
from opsim_harness.sources.kernels.launch_syntax import has_launches, without_launches

_KEY_SYMBOL = re.compile(r"TilingKeyIsIL[my](\d+)E")


class Variant(NamedTuple):
    """What differs between the builds of one kernel."""

    argument_count: int  # with the workspace and the tiling data
    macros: tuple[tuple[str, str], ...] = ()
    template_arguments: tuple[str, ...] | None = None
    declarations: str = ""  # C++ that the vendor's build would generate, such as the tiling data's struct


class Build(NamedTuple):
    library: KernelLibrary
    keys: frozenset[int]  # those that it tests with TILING_KEY_IS


class KernelBuilder:
    def __init__(self, compiler: Compiler, include_folders: Sequence[Path] = ()) -> None:
        self._compiler, self._include_folders = compiler, include_folders

    def build(self, entry: Entry, variant: Variant) -> KernelLibrary:
        """Compile, link and load it, or raise CompileError."""
        return self.build_with_keys(entry, variant).library

    def build_with_keys(self, entry: Entry, variant: Variant) -> Build:
        compiled = self._compiler.compile(self.unit(entry, variant))
        path = self._compiler.link([compiled.output, *self.runtime], ["--coverage"])
        keys = frozenset(map(int, _KEY_SYMBOL.findall(" ".join(compiled.defined))))
        return Build(KernelLibrary(path, entry.place), keys)

    def unit(self, entry: Entry, variant: Variant | None) -> Unit:
        """Describe the compilation. With no variant, the source is compiled without calling its entry."""
        # The user's file is named by a flag, since its path need not be valid in an #include line.
        lines = [f"#define {name} {value}" for name, value in variant.macros] if variant else []
        if variant and "TILING_KEY_VAR" in dict(variant.macros):
            lines += ["#undef TILING_KEY_IS", "#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))"]
        texts = {"variant.h": "\n".join([*lines, variant.declarations if variant else "", ""])}
        texts["kernel.cpp"] = _caller(entry, variant) if variant else ""
        if has_launches(code_of(entry.file)):
            texts["source.h"] = without_launches(entry.file)
        folder = cached_texts(texts)
        source = folder / "source.h" if "source.h" in texts else entry.file
        included = ("-include", str(folder / "variant.h"), "-include", str(source), f"-I{entry.file.parent}")
        return Unit(folder / "kernel.cpp", (*self._flags, *included))

    @functools.cached_property
    def headers(self) -> Path:
        return cached_texts(surface().headers)

    @functools.cached_property
    def _flags(self) -> tuple[str, ...]:
        compiler = self._compiler
        # Without exceptions, the branches that coverage counts are the kernel's own.
        shared = [*surface().flags, "-fno-exceptions", "-fvisibility=hidden", f"-I{self.headers}"]
        shared.append("-fdelayed-template-parsing" if compiler.is_clang else "-fpermissive")
        folders = (*self._include_folders, cached_texts(surface().fallback_headers))
        return (
            *shared,
            *compiler.precompile(f'#include "{surface().precompiled}"\n', shared),
            *(f"-I{folder}" for folder in folders),
            "--coverage",
            f"-fprofile-exclude-files={self.headers.name}",
        )

    @functools.cached_property
    def runtime(self) -> list[Path]:
        texts: Mapping[str, str] = surface().runtime
        flags = ("-O2", "-fno-exceptions", "-fvisibility=hidden", f"-I{self.headers}")
        return [self._compiler.compile(Unit(cached_texts(texts) / name, flags)).output for name in texts]


def _caller(entry: Entry, variant: Variant) -> str:
    template = "" if variant.template_arguments is None else f"<{', '.join(variant.template_arguments)}>"
    arguments = ", ".join(f"opsim_arguments[{index}]" for index in range(variant.argument_count))
    return (
        'extern "C" void opsim_kernel_entry(const opsim_kernel::Argument* opsim_arguments)\n'
        f"{{\n    ::{entry.name}{template}({arguments});\n}}\n"
    )
