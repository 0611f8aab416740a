"""The names of the rules, and the words that findings share."""

import enum
import linecache
import os
import re

from opsim.native.kernel.events import Access, Buffer, Listener, Queue
from opsim.native.observations import Finding, observed


class Rule(enum.StrEnum):
    UB_CAPACITY = "ub-capacity"
    BUFFER_COUNT = "buffer-count"
    SELECT_SCRATCH = "select-scratch"
    UB_BOUNDS = "ub-bounds"
    NO_BUFFER = "no-buffer"
    GM_BOUNDS = "gm-bounds"
    ALIGNMENT = "alignment"
    FIELD_RANGE = "field-range"
    OVERLAP = "overlap"
    DTYPE = "dtype"
    CAST_MODE = "cast-mode"
    DROPPED_TAIL = "dropped-tail"
    UNDEFINED_OUTPUT = "undefined-output"
    UNDEFINED_SCALAR = "undefined-scalar"
    QUEUE_EMPTY = "queue-empty"
    QUEUE_EXHAUSTED = "queue-exhausted"
    QUEUE_DEPTH = "queue-depth"
    WRONG_QUEUE = "wrong-queue"
    DOUBLE_FREE = "double-free"
    USE_AFTER_FREE = "use-after-free"
    MISSING_DEQUE = "missing-deque"
    FLAG_NEVER_SET = "flag-never-set"
    FLAG_SET_TWICE = "flag-set-twice"
    FLAG_LEFT_SET = "flag-left-set"
    PIPE_HAZARD = "pipe-hazard"
    SYNC_DEADLOCK = "sync-deadlock"
    CORE_RACE = "core-race"
    CACHE_LINE = "cache-line"


class Reporter:
    """Records each finding once for its rule and line, and each remark once for its topic and line."""

    def __init__(self) -> None:
        self._given: set[tuple[str, str]] = set()

    def has_given(self, rule: Rule, place: str) -> bool:
        return (rule, place) in self._given

    def finding(self, rule: Rule, place: str, message: str, remedy: str, other_place: str = "") -> None:
        if (rule, place) not in self._given:
            self._given.add((rule, place))
            finding = Finding(
                reason="kernel-rule",
                rule=rule.value,
                place=place,
                other_place=other_place,
                message=message,
                remedy=remedy,
            )
            observed().findings.append(finding)

    def remark(self, place: str, message: str) -> None:
        """Mention what breaks no rule. The message must suit every case, since runs list each one once."""
        if (message, place) not in self._given:
            self._given.add((message, place))
            observed().remarks.append(f"{short(place)}: {message}")


class Check(Listener):
    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter


def short(place: str) -> str:
    return os.path.basename(place)


def bytes_text(count: int) -> str:
    return "1 byte" if count == 1 else f"{count:,} bytes"


def verb(is_write: bool) -> str:
    return "writes" if is_write else "reads"


def scalar_call(is_write: bool) -> str:
    return "SetValue" if is_write else "GetValue"


def queue_name(queue: Queue) -> str:
    """Give the name of the user's variable, as the line of its InitBuffer spells it."""
    path, _, line = queue.place.rpartition(":")
    text = linecache.getline(path, int(line)) if line.isdigit() else ""
    if call := re.search(r"InitBuffer\s*\(\s*(?:this->)?([\w.]+)\s*,", text):
        return call[1]
    return f"the {queue.kind} from {short(queue.place)}" if queue.place else f"a {queue.kind}"


def buffer_name(buffer: Buffer) -> str:
    return queue_name(buffer.queue)


def owner_name(access: Access) -> str:
    """Name the buffer or the tensor in GM that an operand lies in."""
    if access.buffer is not None:
        return buffer_name(access.buffer)
    return "the workspace" if access.memory.kind == "workspace" else access.memory.name
