"""A compiler's complaint in few lines: the user's own line, and whether the fault is theirs or opsim's."""

import difflib
import os
import re
from pathlib import Path
from typing import NamedTuple

from opsim_harness.sources.compiling import CompileError
from opsim_reports.text import shown_path

_LINE = re.compile(r"^(?:In file included from | +from )?(.+?):(\d+)[:,](?:\d+[:,])? *(.*)$", re.MULTILINE)
_MISSING_HEADER = re.compile(r"error: '?([^\s':]+)'?(?:: No such file or directory| file not found)")
# As g++ and as clang++ say that a name is not known.
_MISSING_NAME = [
    re.compile(pattern)
    for pattern in (
        r"'(?P<name>\w+)' is not a member of '(?P<owner>[^']+)'",
        r"'(?:const )?(?:class |struct )?(?P<owner>[^']+)'(?: \{aka '[^']*'\})? "
        r"has no member named '(?P<name>\w+)'",
        r"'(?P<name>\w+)' in (?:namespace )?'(?:class |struct )?(?P<owner>[^']+)' does not name a",
        r"'(?P<owner>[\w:]+)::(?P<name>\w+)' has not been declared",
        r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?P<owner>[^']+)'",
        r"'(?P<name>\w+)' (?:was not declared in this scope|does not name a type|has not been declared)",
        r"(?:undeclared identifier|unknown type name|no template named) '(?P<name>\w+)'",
    )
]
_CANN_SCOPE = re.compile(
    r"(op|ge|gert|fe|platform_ascendc|matmul_tiling|AscendC|Ops::Base)\b|acl[A-Z]|ops::Op"
)
_CANN_NAME = re.compile(r"(OP_|ACL|acl(nn|rt)?[A-Z]|ASCENDC_|IMPL_OP|L[02]_DFX|ADD_TO_LAUNCHER|TILING_DATA_)")
_CANN_HEADER = re.compile(
    r"(acl|aclnn|aclnn_kernels|opdev|register|graph|exe_graph|tiling|platform|op_common|log|util|base|runtime"
    r"|ascendc|adv_api|lib|kernel_tiling|toolchain|external)/"
)
_MOST_ERRORS = 3


class Complaint(NamedTuple):
    text: str
    lacking: str = ""  # the name or header of CANN's that opsim lacks, if that is the cause
    missing_header: str = ""

    @property
    def is_our_gap(self) -> bool:
        return bool(self.lacking)


def explain(error: CompileError, folder: Path) -> Complaint:
    """Quote the first errors, each at the last line in `folder` that led to it."""
    lines = [
        (Path(os.path.normpath(file)), int(line), rest) for file, line, rest in _LINE.findall(error.output)
    ]
    errors = [at for at, (_, _, rest) in enumerate(lines) if re.match("(fatal )?error: ", rest)]
    if not errors:
        return Complaint(f"{shown_path(error.source)} cannot be built:\n{error.output.strip()[-1500:]}")
    quoted: dict[tuple[Path, int], str] = {}
    for number, at in enumerate(errors):
        # g++ names the user's line before an error in a template, and after one in a macro.
        after = lines[at : errors[number + 1] if number + 1 < len(errors) else None]
        nearby = (lines[at], *reversed(lines[errors[number - 1] + 1 if number else 0 : at]), *after)
        file, line, _ = next((each for each in nearby if each[0].is_relative_to(folder)), lines[at])
        elsewhere = "" if lines[at][:2] == (file, line) else f" (at {lines[at][0].name}:{lines[at][1]})"
        quoted.setdefault(
            (file, line), f"{shown_path(file)}:{line}: {lines[at][2]}{elsewhere}{quote(file, line)}"
        )
    first = lines[errors[0]][2]
    header = found[1] if (found := _MISSING_HEADER.search(first)) else ""
    lacking = (header if _CANN_HEADER.match(header) else "") or _lacking_name(first)
    parts = list(quoted.values())[: 1 if lacking else _MOST_ERRORS]
    if lacking:
        parts.append(
            f"opsim's headers lack {lacking}. If CANN has it, that is opsim's gap, not your mistake."
        )
    return Complaint("\n".join(parts), lacking, header)


def quote(file: Path, line: int) -> str:
    """Give a source line, to go under a message."""
    texts = file.read_text("utf-8-sig", errors="replace").split("\n") if file.is_file() else []
    return f"\n    {texts[line - 1].strip()[:200]}" if 0 < line <= len(texts) else ""


def _lacking_name(message: str) -> str:
    found = next(filter(None, (pattern.search(message) for pattern in _MISSING_NAME)), None)
    if found is None:
        return ""
    name, owner = found["name"], found.groupdict().get("owner") or ""
    if is_slip(name, message):
        return ""
    if _CANN_SCOPE.match(owner):
        return f"{owner}::{name}"
    return name if not owner and _CANN_NAME.match(name) else ""


def is_slip(name: str, message: str) -> bool:
    """A name that is one or two letters from a known one was mistyped, unless a number is the difference."""
    suggested = re.search(r"did you mean '(?:\w+::)*(\w+)'", message)
    if suggested is None:
        return False
    changes = [line[2:] for line in difflib.ndiff(name, suggested[1]) if line[0] in "+-"]
    return len(changes) <= 2 and not any(map(str.isdigit, changes))
