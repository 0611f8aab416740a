"""The source of one op type's kernel, and the builds that have been made of it."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opsim.native.kernel.lacking import is_lacking, other_unit_in
from opsim.native.nodes import Node
from opsim.native.observations import Finding
from opsim.native.op_host.calling import HostCode
from opsim.native.op_host.definitions import OpDef
from opsim.native.op_host.templates import TemplateDeclaration
from opsim_harness.sources.compiling import CompileError, Compiler
from opsim_harness.sources.complaints import explain, is_slip
from opsim_harness.sources.finding import code_of, is_for_soc
from opsim_harness.sources.kernels import variants
from opsim_harness.sources.kernels.building import Build, KernelBuilder, Variant
from opsim_harness.sources.kernels.entries import Entry, entries_in
from opsim_harness.sources.kernels.includes import find_includes
from opsim_harness.sources.model import BuiltOperator

# Any of these needs the key when the kernel is compiled, and so a build for each key.
_CONSTANT_KEY = re.compile(r"\bTILING_KEY_VAR\b|(#\s*(el)?if|\bconstexpr\b)[^\n;]*\bTILING_KEY_IS\b")
# The vendor's build defines these unless an operator's configuration asks for another mode.
_MODE_MACROS = (("HIGH_PERFORMANCE", "1"), ("DETERMINISTIC_MODE", "0"))
_ERROR = re.compile(r"^(.+?):(\d+):\d+: (?:fatal )?error: (.*)$", re.MULTILINE)
_UNKNOWN_NAME = re.compile(
    r"'(\w+)' (?:was not declared|does not name a|has not been declared|is not a member|in namespace)"
    r"|(?:undeclared identifier|unknown type name|no (?:template|member|type) named) '(\w+)'"
    r"|no arguments to '(\w+)' that depend"
)


class OtherUnit(NamedTuple):
    """The kernel is for more than the vector unit, so opsim's own kernel stands in."""

    need: str


class Lacking(NamedTuple):
    reason: str


Outcome = Build | OtherUnit | Lacking | Finding


class KernelSource:
    def __init__(
        self, built: BuiltOperator, definition: OpDef, entries: Sequence[Entry], compiler: Compiler
    ) -> None:
        self.definition, self._built, self._compiler = definition, built, compiler
        self.entry = next((each for each in entries if each.takes_types), entries[0])
        self._plain_entry = next((each for each in entries if not each.takes_types), None)
        self.operands = definition.configs.get(built.soc.name, definition.operands)
        self.includes = find_includes(self.entry.file, built.include_folders)
        self._builder = KernelBuilder(compiler, self.includes.folders)
        self._outcomes: dict[Variant, Outcome] = {}
        self._structs: dict[int, str] = {}
        self._text = "\n".join(map(code_of, self.includes.files))
        self._needs_constant_key = bool(_CONSTANT_KEY.search(self._text))
        self._mode_macros = [each for each in _MODE_MACROS if each[0] in self._text]
        # Rows that differ only in macros that the kernel never names share a build.
        self._named_macros = tuple(
            each for each in ("DTYPE_", "ORIG_DTYPE_", "FORMAT_") if each in self._text
        )

    @property
    def has_sized_outputs(self) -> bool:
        return any(output.is_sized_by_values for output in self.operands.outputs)

    def other_unit(self) -> str | None:
        """Say what the kernel needs beyond the vector unit, if the code that needs it is for this chip."""
        own_files = (file for file in self.includes.files if "arch35" not in file.parts)
        if not any(other_unit_in(code_of(file)) for file in own_files):
            return None
        try:
            self._compiler.compile(self._builder.unit(self.entry, None))
        except CompileError as error:
            return _other_unit_behind(error)
        return None

    def declaration(self, host: HostCode) -> TemplateDeclaration | None:
        """Find the template arguments' declaration, among those that the kernel's own headers hold."""
        declarations = host.template_declarations() if self.entry.takes_types else []
        own = [each for each in declarations if _file_of(each.place) in self.includes.files]
        return next(iter(own or declarations), None)

    def build_for(
        self, node: Node, key: int, host: HostCode, declaration: TemplateDeclaration | None
    ) -> tuple[Variant, Outcome]:
        entry, arguments = self.entry, None
        refusal: Finding | Lacking | None = None
        if declaration is not None:
            values = declaration.arguments_of(key)
            arguments = variants.template_arguments(values or {}, entry.takes_types or ())
            if not values or declaration.objection(list(values.values())):
                refusal = unknown_key(entry, key, "no selected values of ASCENDC_TPL_ARGS_DECL give")
        elif self._plain_entry is not None:
            entry = self._plain_entry
        else:
            refusal = Lacking(
                f"{entry.name} is a template, but the host code includes no ASCENDC_TPL_ARGS_DECL for it"
            )
        macros = [
            each
            for each in variants.row_macros(node, self.operands)
            if each[0].startswith(self._named_macros)
        ]
        macros += self._mode_macros
        if self._needs_constant_key:
            macros.append(("TILING_KEY_VAR", f"{key}ULL"))
        if key not in self._structs:
            default = host.tiling_struct(node.op_type, key)
            self._structs[key] = variants.struct_declarations(
                list(host.tiling_structs().values()), default, self._text
            )
        count = len(self.operands.inputs) + len(self.operands.outputs) + self.has_sized_outputs + 2
        variant = Variant(count, tuple(macros), arguments, self._structs[key])
        if refusal is None and variant not in self._outcomes:
            self._outcomes[variant] = self._build(entry, variant)
        return variant, refusal or self._outcomes[variant]

    def _build(self, entry: Entry, variant: Variant) -> Outcome:
        try:
            return self._builder.build_with_keys(entry, variant)
        except CompileError as error:
            if need := _other_unit_behind(error):
                return OtherUnit(need)
            complaint = explain(error, self._built.folder.path)
            errors = _ERROR.findall(error.output)
            unknown = _UNKNOWN_NAME.search(errors[0][2]) if errors else None
            name = next(filter(None, unknown.groups())) if unknown else ""
            is_ours = is_lacking(name) or (bool(name) and self._is_foreign(name, errors[0][2]))
            if lacking := complaint.lacking or (name if is_ours else ""):
                first_line = complaint.text.partition(": ")[0]
                return Lacking(f"opsim lacks {lacking}, which {first_line} uses")
            return self._not_compiled(entry, variant, complaint.text)

    def _is_foreign(self, name: str, message: str) -> bool:
        """A name in Ascend C's style that the kernel never declares, and that is no slip, may well be its."""
        is_declared = re.search(
            rf"\b(?:struct|class|enum|using|define|void)\s+{name}\b|\b{name}\s*=", self._text
        )
        return name[0].isupper() and not is_declared and not is_slip(name, message)

    def _not_compiled(self, entry: Entry, variant: Variant, complaint: str) -> Finding:
        file, _, line = complaint.partition(": ")[0].rpartition(":")
        is_own = line.isdigit() and Path(file).resolve() in self.includes.files
        chosen = [f"{name}={value}" for name, value in variant.macros if name.startswith("DTYPE_")]
        if variant.template_arguments:
            chosen.append(f"<{', '.join(variant.template_arguments)}>")
        remedy = "Mend it, or leave this row of dtypes out of the OpDef. --host-only tests the rest."
        if "no matching function" in complaint.partition("\n")[0]:
            remedy += " If Ascend C has that form of the call, this is opsim's gap, not your mistake."
        choice = f" with {', '.join(chosen)}" if chosen else ""
        return Finding(
            reason="kernel-rule",
            rule="does-not-compile",
            place=f"{Path(file).resolve()}:{line}" if is_own else entry.place,
            message=f"The kernel does not compile{choice}:\n{complaint}",
            remedy=remedy,
        )


def unknown_key(entry: Entry, key: int, why: str) -> Finding:
    return Finding(
        reason="tiling",
        rule="tiling-key",
        place=entry.place,
        message=f"The tiling sets the key {key}, which {why}. The device has no kernel for it.",
        remedy="Set a key that the kernel has, or add this one to the kernel.",
    )


def _file_of(place: str) -> Path:
    return _resolved(place.rpartition(":")[0])


@functools.cache
def _resolved(name: str) -> Path:
    return Path(name).resolve()


def _other_unit_behind(error: CompileError) -> str | None:
    """Look for another unit's names in the errors, and in the lines that have them."""
    for file, line, message in _ERROR.findall(error.output):
        lines = Path(file).read_text("utf-8", errors="replace").split("\n") if os.path.isfile(file) else []
        code = "".join(lines[int(line) - 1 : int(line)]).partition("//")[0]
        if need := other_unit_in(f"{message.partition('; did you mean')[0]} {code}"):
            return need
    return None


def find_entries(built: BuiltOperator, definition: OpDef) -> list[Entry]:
    """Find the definitions of the entry that the vendor's build would use for an op type."""
    folder = built.folder
    named = definition.kernel_files.get(built.soc.name, definition.op_type)
    # A file whose name ends in _apt is the kernel of the register-based chips.
    files = [file for file in folder.kernel_files if is_for_soc(file, folder, built.soc)]
    files = [file for file in files if not file.stem.endswith("_apt") or file.stem == named]
    entries = [entry for file in files for entry in entries_in(file)]
    in_file = [entry for entry in entries if _letters(entry.file.stem) == _letters(named)]
    by_name = [entry for entry in in_file or entries if _letters(entry.name) == _letters(definition.op_type)]
    # Where a folder defines one op type, any entry in it is that op type's.
    entries = by_name or in_file or (entries if len(built.definitions) == 1 else [])
    return [entry for entry in entries if (entry.file, entry.name) == (entries[0].file, entries[0].name)]


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
