"""Telling a missing kernel binary from the other failures to which CANN gives the same statuses."""

import enum
import re
from typing import NamedTuple

from opsim.status import Status


class Gap(enum.Enum):
    PACKAGE = "no installed kernel package holds the operator"
    DTYPE = "no kernel binary was built for these dtypes and formats"


class MissingBinary(NamedTuple):
    gap: Gap
    evidence: str  # the line of the device's message that shows it, if there is one


# A hand-written API turns every inner failure into one of these, the second if it comes to light at launch.
GENERAL_STATUSES = (Status.ACLNN_ERR_INNER_NULLPTR, Status.ACLNN_ERR_INNER)
_NO_PACKAGE_STATUSES = (
    Status.ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND,
    Status.ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND,
)
# A generated API answers with these when it has no list of the operator's binaries.
_NO_LIST_STATUSES = (Status.ACLNN_ERR_PARAM_NULLPTR, Status.ACLNN_ERR_INNER_LOAD_JSON_FAILED)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_LIST = _any_of(r"binary_info_config\.json", "package.* not installed")
_NO_PACKAGE = _any_of(
    "EZ1013",  # only the first lookup of an operator in a process says this
    "EZ1003",  # a listed kernel's file cannot be opened
    "not ha(s|ve) any binary",
    "cannot find and bin",
    "kernel not found",
    "parse ?(dynamic ?kernel|KernelLibInfos)",
    "kernel config.*(fail|missing|not (be )?found|not exist)",
    "AddConfig",  # the operator was not built for this SoC
    "package.* (not|is) installed",
)
_NO_MATCH = _any_of(
    r"(cannot|can not|could not|failed to) find .{0,20}\bbin(ary)?\b",
    r"\bbin(ary)? .{0,30}(not found|not exist|missing)",
    r"\bno .{0,40}\bbinary\b",
    "EZ1009",
)
_FAILED_TILING_OR_SHAPES = _any_of("EZ1008", "EZ1014")
# EZ1009 is a general code, which these refusals have too.
_REFUSAL = _any_of("EZ1009.*(non-contiguous|null pointer|dim number)")
_PROCESS_AND_TIME = re.compile(r"^.*\[PID: ?\d+\] [\d:.-]+")


def find_missing_binary(status: int, message: str) -> MissingBinary | None:
    """Reads a status of either phase, and the text of `aclGetRecentErrMsg` that came with it."""
    no_package, no_match = _line_with(_NO_PACKAGE, message), _line_with(_NO_MATCH, message)
    if status in _NO_PACKAGE_STATUSES:
        return MissingBinary(Gap.PACKAGE, no_package)
    if status in _NO_LIST_STATUSES and (no_list := _line_with(_NO_LIST, message)):
        return MissingBinary(Gap.PACKAGE, no_list)
    if status != Status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR:
        has_other_cause = _FAILED_TILING_OR_SHAPES.search(message) or _REFUSAL.search(message)
        if status not in GENERAL_STATUSES or has_other_cause or not (no_package or no_match):
            return None
    return MissingBinary(Gap.PACKAGE, no_package) if no_package else MissingBinary(Gap.DTYPE, no_match)


def _line_with(pattern: re.Pattern[str], message: str) -> str:
    line = next(filter(pattern.search, message.splitlines()), "")
    return _PROCESS_AND_TIME.sub("", line).strip()
