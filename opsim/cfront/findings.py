"""The kinds of misuse, their remedies, and those that a program has shown."""

from collections.abc import Callable
from dataclasses import dataclass

_SYNC_FIRST = "Call aclrtSynchronizeStream first."
_REMEDIES = {
    "freed-before-sync": _SYNC_FIRST,
    "read-before-sync": _SYNC_FIRST,
    "written-before-sync": _SYNC_FIRST,
    "buffer-too-small": "Allocate the number of elements times the size of the tensor's dtype.",
    "copy-past-allocation": "Copy no more than was allocated; check the size of the element type.",
    "workspace": "Allocate the workspaceSize that the first phase gave, and pass both.",
    "workspace-over-tensor": (
        "Give the workspace a block of its own; a pool may reuse a tensor's only after its last use."
    ),
    "workspace-shared": "Give each stream its own workspace, or order the two launches with an event.",
    "stream-race": (
        "Call aclrtRecordEvent after the first and aclrtStreamWaitEvent before the second, "
        "or synchronise the first stream."
    ),
    "host-pointer": "Allocate device memory with aclrtMalloc, and copy the data there with aclrtMemcpy.",
    "bad-host-pointer": "Check the pointer, and the size that goes with it.",
    "executor-reused": (
        "Run the first phase again, or call aclSetAclOpExecutorRepeatable before the first launch."
    ),
    "double-free": "Free each thing once. Destroying a list destroys its entries too.",
    "use-after-free": "Free it only after its last use.",
    "bad-handle": "Check the status of the call that should have made it.",
    "leak": "Free it before the program ends.",
    "unlaunched-executor": "Launch it, or free it with aclDestroyAclOpExecutor.",
}
_WARNINGS = ("leak", "unlaunched-executor")


@dataclass
class Misuse:
    kind: str
    call: str
    problem: str  # as it first happened
    times: int = 1

    @property
    def is_error(self) -> bool:
        return self.kind not in _WARNINGS

    def __str__(self) -> str:
        repeats = f" ({self.times:,} times)" if self.times > 1 else ""
        return f"{self.call}: {self.problem}{repeats}. {_REMEDIES[self.kind]}"


class Findings:
    def __init__(self, announce: Callable[[Misuse], None]) -> None:
        self.found: dict[tuple[str, str], Misuse] = {}
        self._announce = announce

    def note(self, kind: str, call: str, problem: str) -> None:
        if (kind, call) in self.found:
            self.found[kind, call].times += 1
        else:
            self._announce(self.found.setdefault((kind, call), Misuse(kind, call, problem)))
