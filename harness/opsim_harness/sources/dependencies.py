"""Finding the source files that define what an operator's own files use."""

import ctypes
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from opsim.socs import Soc
from opsim_harness.sources.compiling import Compiled
from opsim_harness.sources.finding import (
    SOURCE_SUFFIXES,
    code_of,
    declared_dependencies,
    files_under,
    is_for_soc,
    kind_of,
    op_types_in,
)
from opsim_harness.sources.model import OperatorFolder
from opsim_harness.sources.units import Units

# The symbols of the standard library and of the compiler's own runtime.
_OF_THE_TOOLCHAIN = re.compile(
    r"_[^Z]|llvm_gc|_Z(n[wa]|d[la]|TI[a-zP]|(T[VIST])?N?K?R?(S[tasiod]|10__cxxabi|9__gnu_cxx))|atexit$"
)
_PROCESS = ctypes.CDLL(None)
_MOST_CANDIDATES = 4
_REGISTRATIONS = (r"IMPL_OP_INFERSHAPE\s*\(\s*{}\s*\)", r"IMPL_OP_OPTILING\s*\(\s*{}\s*\)")


def unresolved(objects: Sequence[Compiled]) -> dict[str, str]:
    """Give each symbol that these need and that the system lacks, with its readable name."""
    defined = {symbol for each in objects for symbol in each.defined}
    return {
        symbol: name
        for each in objects
        for symbol, name in each.undefined.items()
        if symbol not in defined and not _OF_THE_TOOLCHAIN.match(symbol) and not hasattr(_PROCESS, symbol)
    }


def scoped_name(readable: str) -> list[str]:
    """Turn a symbol such as `int a::B<int>::f(int) const` into its parts, `a`, `B` and `f`."""
    name = re.sub(r"\[abi:\w+\]|(?<=operator)\W.*", "", readable)
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.partition("(")[0].split()[-1].split("::")


class Providers:
    def __init__(self, folder: OperatorFolder, soc: Soc, units: Units) -> None:
        self._folder, self._soc, self._units = folder, soc, units

    def candidates(self, symbol: str, readable: str, users: Iterable[Compiled]) -> Iterator[Path]:
        """Yield the files that seem to define a symbol, the likeliest first."""
        headers = [Path(name) for each in users if symbol in each.undefined for name in each.inputs]
        defines, seen = _definition_test(readable, {each.stem for each in headers}), set()
        for file in self._files_to_search(headers):
            if file not in seen and defines(file) and kind_of(file) not in ("kernel", "other"):
                seen.add(file)
                yield file
                if len(seen) == _MOST_CANDIDATES:
                    return

    def registrations(self, objects: Sequence[Compiled]) -> list[Path]:
        """List the files elsewhere that register what these need. No symbol leads to them."""
        own_types, found = op_types_in(self._folder.host_files), []
        for pattern in (template.format(op_type) for template in _REGISTRATIONS for op_type in own_types):
            if not any(re.search(pattern, code_of(file)) for file in self._folder.host_files):
                found += [file for file in self._shared_host_files if re.search(pattern, code_of(file))][:1]
        for each in objects:
            if "INFER_SHAPE" in code_of(each.source) and not self._units.is_ours(each.source):
                home = each.source.parent.parent
                found += [
                    file
                    for file in (*_sources_in(home), *_sources_in(home / "op_host"))
                    if "IMPL_OP_INFERSHAPE" in code_of(file)
                ]
        return [file for file in dict.fromkeys(found) if not file.is_relative_to(self._folder.path)]

    @functools.cached_property
    def _shared_host_files(self) -> list[Path]:
        homes = declared_dependencies(self._folder.path)
        return [file for home in homes for file in _sources_in(home / "op_host")]

    def _files_to_search(self, headers: Sequence[Path]) -> Iterator[Path]:
        folder, units = self._folder, self._units
        yield from (file for file in _sources_under(folder.path) if is_for_soc(file, folder, self._soc))
        yield from units.built_in
        # A header's own source file nearly always lies beside it, which spares reading the whole checkout.
        beside = [
            file for parent in dict.fromkeys(each.parent for each in headers) for file in _sources_in(parent)
        ]
        stems = {header.stem for header in headers}
        yield from sorted(filter(_is_real, beside), key=lambda file: file.stem not in stems)
        if units.opbase:
            yield from _sources_under(units.opbase / "src/op_common/atvoss")
            yield from _sources_under(units.opbase / "src/op_common/op_host")
        if folder.checkout:
            # The other repositories declare the L0 functions of ops-math, but do not hold them.
            for checkout in dict.fromkeys((folder.checkout, folder.checkout.with_name("ops-math"))):
                files = filter(_is_real, _sources_under(checkout))
                yield from sorted(files, key=lambda file: "experimental" in file.parts)
        yield from units.last_resort


def _is_real(file: Path) -> bool:
    """A checkout's stubs compute nothing."""
    return not file.stem.endswith("_stub")


@functools.cache
def _sources_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.suffix in SOURCE_SUFFIXES)


@functools.cache
def _sources_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix in SOURCE_SUFFIXES]


@functools.cache
def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _definition_test(readable: str, header_stems: Collection[str]) -> Callable[[Path], bool]:
    parts = scoped_name(readable)
    name = re.escape(parts[-1])
    if " for " in readable.partition("(")[0]:  # the table of a class's virtual functions, or its type
        pattern = rf"\b{name}::~?\w+\s*\("
    elif parts[-1] == "operator":
        pattern = r"\boperator\b[^;{]*\{"
    elif "(" in readable or len(parts) == 1:
        pattern = rf"(?:\w\s+|[>*&]\s*|::){name}\s*(?:<[^;(]*>)?\([^;{{}}]*\)[^;{{}}]*\{{"
    else:
        pattern = rf"\b{name}\s*(?:\[[^;]*\])?\s*[=({{;]"
    words = [part.encode() for part in parts[-2:]]

    def defines(file: Path) -> bool:
        # A header's own source file may know the class by an alias.
        content, needed = _content(file), words[-1:] if file.stem in header_stems else words
        return all(word in content for word in needed) and bool(re.search(pattern, code_of(file)))

    return defines
