"""Where users' code was when its process died, from the stack that the process printed."""

import ctypes
import functools
import os
import re
import signal
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import opsim.native
from opsim_harness.sources.compiling import Compiler, Unit
from opsim_harness.sources.complaints import quote
from opsim_harness.toolchain import cache_folder
from opsim_reports.text import shown_path

_SIGNAL = re.compile(r"^opsim-signal (\d+) (\w+)$", re.MULTILINE)
_FRAME = re.compile(r"^opsim-frame (\w+) (\S+) (.*)$", re.MULTILINE)
_CHECKED_ARITHMETIC = re.compile(r"__(add|sub|mul|neg|abs)v[sd]i[23]")  # what -ftrapv calls
_SANITIZER = re.compile(r"runtime error: (.*)|ERROR: AddressSanitizer: (?:attempting )?([\w-]+)")
_NULL_PAGE = 1 << 16
_MOST_FRAMES, _MOST_PRINTED = 8, 600


class Frame(NamedTuple):
    function: str
    file: Path
    line: int


class Death(NamedTuple):
    place: str  # the innermost file and line in the user's folder
    text: str  # lines to add to the message


def build_stack_printer(compiler: Compiler) -> Path:
    source = Path(opsim.native.__file__).with_name("stacks.cpp")
    return compiler.link([compiler.compile(Unit(source, ())).output], ["-ldl"])


def print_stack_on(printer: Path, signals: Iterable[int]) -> None:
    """Make this process print its stack at these signals, and then exit with the signal's number."""
    library = ctypes.CDLL(str(printer))
    for number in signals:
        library.opsim_print_stack_on(int(number))


def explain_death(printed: str, folders: Sequence[Path]) -> Death | None:
    ending = _SIGNAL.search(printed)
    if ending is None:
        return None
    before, raw_frames = printed[: ending.start()], _FRAME.findall(printed)
    frames = [frame for offset, _, library in raw_frames if (frame := _resolve(library, offset))]
    cause = _cause(
        int(ending[1]), int(ending[2], 16), [symbol for _, symbol, _ in raw_frames], frames, before
    )
    shown = [each for each in dict.fromkeys(frames) if not _is_plumbing(each.file)]
    own = next((each for each in shown if any(map(each.file.is_relative_to, folders))), None)
    lines = [cause] if cause else []
    for frame in shown[:_MOST_FRAMES]:
        source = quote(frame.file, frame.line) if frame is own else ""
        lines.append(f"  {shown_path(frame.file)}:{frame.line} in {frame.function}{source}")
    if before.strip() and not _SANITIZER.search(before):
        lines.append(f"Printed: {before.strip()[-_MOST_PRINTED:]}")
    return Death(f"{shown_path(own.file)}:{own.line}" if own else "", "".join(f"\n{line}" for line in lines))


def _cause(number: int, address: int, symbols: list[str], frames: list[Frame], printed: str) -> str:
    if found := _SANITIZER.search(printed):
        return f"The sanitizer found: {found[1] or found[2]}."
    if any(_CHECKED_ARITHMETIC.match(name) for name in (*symbols, *(each.function for each in frames))):
        return "A signed integer overflowed:"
    if number == signal.SIGFPE:
        return "An integer was divided by zero:"
    if number in (signal.SIGILL, signal.SIGTRAP):
        return "A signed integer overflowed or was divided by zero, or a function ended with no return:"
    if number == signal.SIGSEGV and 0 <= address < _NULL_PAGE:
        return "A null pointer was dereferenced:"
    return ""


def _is_plumbing(file: Path) -> bool:
    """Tell whether a file is opsim's own or the standard library's."""
    return file.is_relative_to(cache_folder()) or "c++" in file.parts or not file.is_file()


@functools.cache
def _resolve(library: str, offset: str) -> Frame | None:
    if not Path(library).is_relative_to(cache_folder()):
        return None
    command = ["addr2line", "--functions", "--demangle", "--exe", library, offset]
    answer = os.fsdecode(subprocess.run(command, capture_output=True).stdout)
    found = re.match(r"(.*)\n(.*):(\d+|\?)", answer)
    if found is None:
        return None
    function = re.sub(r"(?<=\w)[(<].*", "", found[1])
    return Frame(function, Path(os.path.normpath(found[2])), int(found[3].replace("?", "0")))
