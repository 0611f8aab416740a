"""How a failed call becomes a status, a log line and the text of `aclGetRecentErrMsg`."""

import os
import threading
from collections import deque
from typing import NamedTuple

from opsim.runtime.plog import LOG, Level, timestamp
from opsim.status import Status, describe_status

_TITLES = {
    "EZ1001": "AclNN_Parameter_Error",
    "EZ1008": "Execution_Error",
    "EZ1009": "Execution_Error",
    "EZ1013": "Config_Error",
    "EZ9903": "AclNN_Runtime_Error",
    "EZ9999": "AclNN_Inner_Error",
    "EE1001": "Invalid_Argument",
    "EE1002": "Execution_Error_Stream_Synchronize_Timeout",
    "EE9999": "Inner_Error",
    "EH0001": "Invalid_Argument",
    "EL0004": "Memory_Allocation_Failed",
}
# Keyed by a status's first three digits.
_DEFAULT_CODES = {100: "EH0001", 107: "EE1001", 161: "EZ1001", 361: "EZ9903", 561: "EZ9999"}
_MAX_MESSAGE_LENGTH = 1023
_MAX_UNREAD = 1000
_INDENT = " " * 8


class AclError(Exception):
    """A status other than success. CANN-named calls return it; only the numpy helpers let it escape."""

    def __init__(self, status: int, message: str, code: str | None = None, rule: str = "") -> None:
        super().__init__(status, message, code)
        self.rule = rule  # the name of the operator's rule that the call breaks, if it is one
        self.status = status
        self.message = message
        self.code = code or _DEFAULT_CODES.get(status // 1000, "EE9999")

    def __str__(self) -> str:
        return f"{describe_status(self.status)}: {self.message}"


class InvalidParam(AclError):
    """An aclnn argument outside the operator's contract."""

    def __init__(self, message: str, rule: str = "") -> None:
        super().__init__(Status.ACLNN_ERR_PARAM_INVALID, message, rule=rule)


class _Entry(NamedTuple):
    code: str
    time: str
    message: str

    def line(self) -> str:
        return f"[PID: {os.getpid()}] {self.time} {_TITLES[self.code]}({self.code}): "


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.entries: deque[_Entry] = deque(maxlen=_MAX_UNREAD)


class UnreadErrors:
    def __init__(self) -> None:
        self.is_per_process = False
        self._shared: deque[_Entry] = deque(maxlen=_MAX_UNREAD)
        self._per_thread = _PerThread()

    @property
    def entries(self) -> deque[_Entry]:
        return self._shared if self.is_per_process else self._per_thread.entries


UNREAD = UnreadErrors()


def keep_unread(error: AclError) -> str:
    """Keep `error` for `aclGetRecentErrMsg`, and return as much of its message as is kept."""
    message = error.message[:_MAX_MESSAGE_LENGTH]
    UNREAD.entries.append(_Entry(error.code, timestamp(), message))
    return message


def report(error: AclError, function: str, operator: str | None = None) -> int:
    """Log `error`, keep it for `aclGetRecentErrMsg`, and return its status."""
    message = keep_unread(error)
    source = f"[{function}][{threading.get_native_id()}] errno[{error.status:d}]"
    if operator:
        LOG.write(Level.ERROR, "OP", f"[NNOP]{source} OpName:[{operator}] {message}", _origin(error))
    else:
        LOG.write(Level.ERROR, "RUNTIME", f"{source} {message}", _origin(error))
    return error.status


def _origin(error: AclError) -> str:
    traceback = error.__traceback__
    if traceback is None:
        return ""
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    return f"{os.path.basename(traceback.tb_frame.f_code.co_filename)}:{traceback.tb_lineno}"


def aclGetRecentErrMsg() -> str | None:
    """This thread's errors since the last read, or None. Reading clears them."""
    entries = list(UNREAD.entries)
    UNREAD.entries.clear()
    if not entries:
        return None
    main = next((entry for entry in entries if not entry.code.endswith("9999")), None)
    if main is None:
        main = entries[0]
        lines = [f"{main.code}: Internal error!", f"{main.code}{main.line()} {main.message}"]
    else:
        lines = [main.line() + main.message]
    if len(entries) > 1 or main.code.endswith("9999"):
        lines.append(f"{_INDENT}TraceBack (most recent call last):")
    lines += [_INDENT + entry.message for entry in entries if entry is not main]
    return "\n".join(lines) + "\n"
