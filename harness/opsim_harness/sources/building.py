"""From an operator's folder to a library of its host code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opsim.native.generated.inner import inner_api_files
from opsim.native.library import UserLibrary, stub_source
from opsim.native.op_host.definitions import OpDef
from opsim.socs import Soc
from opsim_harness.backends.isolation import isolated
from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.compiling import Compiled, CompileError, Compiler
from opsim_harness.sources.complaints import Complaint, explain
from opsim_harness.sources.dependencies import Providers, scoped_name, unresolved
from opsim_harness.sources.finding import code_of, is_for_soc, is_tiling, op_types_in
from opsim_harness.sources.model import BuiltOperator, OperatorFolder
from opsim_harness.sources.units import OPBASE_REMEDY, Units
from opsim_harness.toolchain import BuildError, cache_key, usable_cores
from opsim_reports.text import shown_path

_FIRST_PHASE = "GetWorkspaceSize"
_LOAD_SECONDS = 30


class Builder:
    def __init__(self, folder: OperatorFolder, soc: Soc, compiler: Compiler, units: Units) -> None:
        self._folder, self._soc, self._compiler, self._units = folder, soc, compiler, units
        self._providers = Providers(folder, soc, units)
        headers = [file for file in folder.headers if is_for_soc(file, folder, soc)]
        self._own_folders = list(dict.fromkeys(file.parent for file in headers))
        # A new header may hide another of its name, with no change to any file that was read before.
        self._context = cache_key(headers)
        self._objects: dict[Path, Compiled] = {}
        self._failures: dict[Path, Complaint] = {}
        self._left_out: dict[Path, str] = {}
        self._gaps: list[str] = []
        self._threads = ThreadPoolExecutor(usable_cores())

    def build(self) -> BuiltOperator:
        folder = self._folder
        try:
            own = self._own_files()
            list(self._threads.map(self._units.prefix, ("api", "host")))
            if any("aclnnInner" in code_of(file) for file in folder.api_files):
                self._generate_inner_api([file for file in own if file in folder.host_files])
            library = self._library_of(own)
        finally:
            self._threads.shutdown(cancel_futures=True)
        own_objects = [each for each in self._objects.values() if self._is_own(each.source)]
        inputs = {name: digest for each in self._objects.values() for name, digest in each.inputs.items()}
        return BuiltOperator(
            folder=folder,
            soc=self._soc,
            library=library,
            definitions=self._definitions(library),
            entry_points=self._entry_points(own_objects),
            include_folders=tuple(self._units.include_folders(own[0], self._own_folders)),
            files=tuple(each.source for each in own_objects),
            inference_files=self._registering(r"IMPL_OP_INFERSHAPE|InferShape\s*\(\s*[\w:]+\s*\)"),
            tiling_files=self._registering(r"IMPL_OP_OPTILING|SetTiling\s*\(|REGISTER_\w*TILING_TEMPLATE"),
            left_out=self._left_out,
            gaps=tuple(self._gaps),
            digest=cache_key(sorted(inputs[name] for name in inputs if not self._is_generated(name)))[:12],
        )

    def _library_of(self, own: Sequence[Path]) -> Path:
        self._add([*(file for file in own if file not in self._left_out), *self._units.runtime])
        self._deal_with_failures(own)
        self._add_dependencies()
        return self._link()

    def _generate_inner_api(self, host_files: Sequence[Path]) -> None:
        """Add the aclnnInner functions that a hand-written API calls. CANN makes them from the OpDef."""
        definitions = self._definitions(self._library_of(host_files)).values()
        texts = {name: text for each in definitions for name, text in inner_api_files(each).items()}
        generated = cached_texts(texts)
        self._own_folders.append(generated)
        self._add(generated / name for name in texts if name.endswith(".cpp"))

    def _is_own(self, source: Path) -> bool:
        return source.is_relative_to(self._folder.path)

    def _registering(self, pattern: str) -> tuple[Path, ...]:
        """List the linked files that register this for one of the folder's own op types."""
        op_types = op_types_in(self._folder.host_files)
        return tuple(
            source
            for source in self._objects
            if self._units.layer_of(source) == "host"
            and not self._units.is_ours(source)
            and re.search(pattern, code_of(source))
            and (self._is_own(source) or any(f"({name})" in code_of(source) for name in op_types))
        )

    def _is_generated(self, name: str) -> bool:
        return Path(name).is_relative_to(self._units.headers.parent)

    def _own_files(self) -> list[Path]:
        folder, soc, own = self._folder, self._soc, []
        is_configured = not folder.socs or soc in folder.socs
        for file in folder.host_files:
            if not is_configured and is_tiling(file):
                self._left_out[file] = f"the OpDef is configured for {', '.join(map(str, folder.socs))} only"
            elif is_for_soc(file, folder, soc):
                own.append(file)
        # Tilings take longest, so they start first.
        return [*sorted(own, key=is_tiling, reverse=True), *folder.api_files]

    def _add(self, sources: Iterable[Path]) -> None:
        new = [
            each
            for each in dict.fromkeys(sources)
            if each not in self._objects and each not in self._failures
        ]
        for source, outcome in zip(new, self._threads.map(self._compile, new)):
            if isinstance(outcome, Complaint):
                self._failures[source] = outcome
            else:
                self._objects[source] = outcome

    def _compile(self, source: Path) -> Compiled | Complaint:
        if self._is_own(source):
            unit = self._units.unit(source, self._own_folders, self._context)
        else:
            unit = self._units.unit(source)
        try:
            return self._compiler.compile(unit)
        except CompileError as error:
            if self._units.is_ours(source):
                raise
            return explain(error, self._folder.path if self._is_own(source) else source.parent)

    def _deal_with_failures(self, own: Sequence[Path]) -> None:
        """Refuse a file that does not compile, unless it is a tiling that only lacks a part of CANN."""
        failed = {file: self._failures[file] for file in own if file in self._failures}
        for file, complaint in sorted(failed.items(), key=lambda item: item[1].is_our_gap):
            needs_opbase = self._units.opbase is None and "atvoss/" in complaint.missing_header
            if not (
                is_tiling(file) and file in self._folder.host_files and (needs_opbase or complaint.is_our_gap)
            ):
                remedy = f"\nThat header is opbase's. {OPBASE_REMEDY}" if needs_opbase else ""
                raise BuildError(f"{shown_path(file)} does not compile:\n{complaint.text}{remedy}")
            if needs_opbase:
                self._leave_out_tilings(f"it needs atvoss, which is opbase's. {OPBASE_REMEDY}".rstrip("."))
            else:
                self._leave_out_tilings(f"opsim's headers lack {complaint.lacking}")
                self._gaps.append(f"{shown_path(file)} was not tested:\n{complaint.text}")

    def _leave_out_tilings(self, why: str) -> None:
        """They go together, since one that is left would choose among fewer templates than it really has."""
        for file in filter(is_tiling, self._folder.host_files):
            if is_for_soc(file, self._folder, self._soc):
                self._left_out.setdefault(file, why)
                self._objects.pop(file, None)

    def _add_dependencies(self) -> None:
        """Link the files that define what is missing, and then those that they need in their turn."""
        searches: dict[str, Iterator[Path]] = {}
        while True:
            objects = list(self._objects.values())
            missing, registering = unresolved(objects), self._providers.registrations(objects)
            candidates = [
                each for each in registering if each not in self._objects and each not in self._failures
            ]
            for symbol, name in missing.items():
                search = searches.setdefault(symbol, self._providers.candidates(symbol, name, objects))
                unusable = {*self._objects, *self._failures, *self._left_out}
                if found := next((each for each in search if each not in unusable), None):
                    candidates.append(found)
            if not candidates:
                return
            self._add(candidates)
            for source in dict.fromkeys(candidates):
                if source in self._failures and self._is_own(source):
                    raise BuildError(f"{shown_path(source)} does not compile:\n{self._failures[source].text}")
                is_of_use = source in self._objects and not missing.keys().isdisjoint(
                    self._objects[source].defined
                )
                if not is_of_use and source not in registering:
                    self._objects.pop(source, None)

    def _link(self) -> Path:
        objects = list(self._objects.values())
        if missing := unresolved(objects):
            reasons = {symbol: self._why_missing(symbol, name) for symbol, name in missing.items()}
            stubs = cached_texts({"stubs.cpp": stub_source(reasons)}) / "stubs.cpp"
            objects.append(self._compiler.compile(self._units.plain_unit(stubs)))
        # CANN keeps op_api and op_host in two libraries, so their files may well share a name.
        flags = ["--coverage", "-Wl,--allow-multiple-definition", *self._compiler.checking_flags]
        try:
            return self._compiler.link([each.output for each in objects], flags)
        except CompileError as error:
            raise BuildError(
                f"{shown_path(self._folder.path)} does not link:\n{error.output[-1500:]}"
            ) from None

    def _why_missing(self, symbol: str, readable: str) -> str:
        """Say why a case that calls this function cannot run, or refuse a folder that is at fault."""
        user = next(each for each in self._objects.values() if symbol in each.undefined)
        word = re.compile(rf"\b{re.escape(scoped_name(readable)[-1])}\b")
        headers = [Path(name) for name in user.inputs if name != str(user.source)]
        is_declared_elsewhere = any(word.search(code_of(each)) for each in headers if not self._is_own(each))
        is_declared_here = any(word.search(code_of(each)) for each in headers if self._is_own(each))
        is_users = (
            self._is_own(user.source)
            and not is_declared_elsewhere
            and (is_declared_here or not word.search(self._units.header_text))
        )
        if is_users and not self._left_out:
            raise BuildError(f"{shown_path(user.source)} uses {readable}, which no file defines")
        broken = [each for source, each in self._failures.items() if word.search(code_of(source))]
        why = f"Its file does not compile: {broken[0].text}" if broken else "opsim has none built in."
        return f"{'::'.join(scoped_name(readable))} is in no file that could be linked. {why}"

    def _definitions(self, library: Path) -> dict[str, OpDef]:
        def read() -> dict[str, OpDef]:
            return UserLibrary(library).host.definitions()

        found = isolated(read, _LOAD_SECONDS, f"loading the code of {shown_path(self._folder.path)}")
        own = op_types_in(self._folder.host_files)
        return {op_type: definition for op_type, definition in found.items() if op_type in own}

    def _entry_points(self, own_objects: Sequence[Compiled]) -> dict[str, Path]:
        """Find each exported first phase, and the header or else the source file that declares it."""
        found = {}
        for each in own_objects:
            for name in (name.partition("(")[0] for name in each.defined.values()):
                if name.startswith("aclnn") and name.endswith(_FIRST_PHASE):
                    if name not in each.defined:
                        raise BuildError(f'{shown_path(each.source)}: {name} is not declared extern "C"')
                    declaring = (
                        file for file in self._folder.headers if re.search(rf"\b{name}\b", code_of(file))
                    )
                    found[name.removesuffix(_FIRST_PHASE)] = next(declaring, each.source)
        return dict(sorted(found.items()))
