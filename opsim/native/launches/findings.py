"""Recording a broken rule of a launch, and failing the launch as CANN does."""

from opsim.native.observations import Finding, observed
from opsim.runtime.errors import AclError


def record(finding: Finding) -> None:
    if finding not in observed().findings:
        observed().findings.append(finding)


def refusal(status: int, code: str, finding: Finding) -> AclError:
    """Record the finding, and return the error with which its launch fails."""
    record(finding)
    return AclError(status, finding.message, code)


def note(notes: list[str], text: str) -> None:
    if text not in notes:
        notes.append(text)


def own_place(registered: str, *places: str) -> str:
    """Choose the first place in the operator's own folder, or else where its function was registered.

    A tiling often does its work in a shared library, whose lines are not the ones to mend.
    """
    before, separator, _ = registered.rpartition("/op_host/")
    folder = before if separator else registered.rpartition("/")[0]
    return next((place for place in places if place.startswith(f"{folder}/")), registered)
