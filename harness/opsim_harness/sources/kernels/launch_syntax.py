"""`kernel<<<blocks, l2, stream>>>(...)` is not C++, so a file that has it is compiled from a changed copy."""

import re
from collections.abc import Callable
from pathlib import Path

from opsim.cfront.sources import c_string

_TEMPLATE_ARGUMENTS = r"<(?:[^<>;]|<[^<>;]*>)*>"
_LAUNCH = re.compile(
    rf"(?<![\w:])(?P<kernel>[\w:]+(?:\s*{_TEMPLATE_ARGUMENTS})?)\s*<<<(?P<setup>[^;<][^;]*?)>>>(?=\s*\()"
)


def has_launches(code: str) -> bool:
    return "<<<" in code and bool(_LAUNCH.search(code))


def without_launches(file: Path) -> str:
    """Leave the launches out, for a build that enters the kernel by itself."""
    return _rewritten(file, lambda kernel, setup: "[](auto...) {}")


def with_launches_as_calls(file: Path) -> str:
    return _rewritten(
        file,
        lambda kernel, setup: (
            f"::opsim_kernel::Launcher([](auto... given) {{ {kernel}(given...); }}, "
            f"{c_string(' '.join(kernel.split()))}, ::opsim_kernel::Site::Here(), {setup})"
        ),
    )


def _rewritten(file: Path, replace: Callable[[str, str], str]) -> str:
    """Every line keeps its file and its number."""

    def substitute(found: re.Match[str]) -> str:
        text = replace(found["kernel"], found["setup"])
        return text + "\n" * (found[0].count("\n") - text.count("\n"))

    text = _LAUNCH.sub(substitute, file.read_text("utf-8-sig", errors="replace"))
    return f"#line 1 {c_string(str(file))}\n{text}"
