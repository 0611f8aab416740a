"""One operator's library, loaded. Its code may crash or hang, so only a child process does this."""

import ctypes
import os
from collections.abc import Mapping
from pathlib import Path

from opsim.cfront.sources import c_string
from opsim.native.observations import observed
from opsim.native.op_host.calling import HostCode

_REPORTER = "opsim_report_missing_function"


class UserLibrary:
    def __init__(self, path: Path) -> None:
        self.functions = ctypes.CDLL(str(path), os.RTLD_NOW | os.RTLD_LOCAL)
        if hasattr(self.functions, _REPORTER):
            reporter = ctypes.c_void_p.in_dll(self.functions, _REPORTER)
            reporter.value = ctypes.cast(_REPORTING_CALLBACK, ctypes.c_void_p).value
        self.host = HostCode(self.functions)


def stub_source(reasons: Mapping[str, str]) -> str:
    """Define each symbol as a function that gives its reason and throws, which suits any result type.

    While the library loads there is nobody to tell. What is called then only registers something with CANN.
    """
    lines = [
        "#include <stdexcept>",
        f'extern "C" {{ void (*{_REPORTER})(const char*); }}',
        f"static void Stop(const char* why) {{ {_REPORTER}(why); throw std::runtime_error(why); }}",
    ]
    for number, (symbol, reason) in enumerate(reasons.items()):
        lines += [
            f"void stub{number}() __asm__({c_string(symbol)});",
            f"void stub{number}() {{ if ({_REPORTER}) Stop({c_string(reason)}); }}",
        ]
    return "\n".join([*lines, ""])


def _report_missing_function(reason: bytes) -> None:
    observed().unsupported.append(os.fsdecode(reason))
    observed().was_cut_short = True


_REPORTING_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(_report_missing_function)
