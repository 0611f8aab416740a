"""`--backend acl`: any implementation of the public C API. Only child processes load it."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim.cfront.prototypes import public_signatures
from opsim.contracts.call import Call
from opsim.socs import SOCS, soc_of_chip
from opsim.status import Status, describe_status
from opsim_cases.errors import InputError
from opsim_cases.model import Case
from opsim_harness.backends.binding import Binding
from opsim_harness.backends.driver import Driver
from opsim_harness.backends.isolation import isolated
from opsim_harness.backends.libraries import installed_libraries
from opsim_harness.backends.loading import Libraries
from opsim_harness.backends.protocol import Backend, HostRunner, Target, Watch
from opsim_harness.storage import short_digest
from opsim_reports.model import Settings

_ESSENTIAL = ("aclrtSetDevice", "aclrtCreateStream", "aclrtMalloc", "aclrtMemcpy", "aclCreateTensor")


class _Findings(NamedTuple):
    chip: str | None
    providers: dict[str, str]
    warnings: list[str]


class LibraryTarget(Target):
    def __init__(self, settings: Settings, is_soc_given: bool) -> None:
        self._paths = list(settings.libraries) or [str(path) for path in installed_libraries()]
        if not self._paths:
            raise InputError("no CANN was found; source its set_env.sh, or name the libraries with --lib")
        if not all(device.isdecimal() and int(device) < 2**31 for device in settings.devices):
            raise InputError(
                f"--device takes a number on the acl back end, not {', '.join(settings.devices)}"
            )
        super().__init__(settings)
        self.devices = [str(int(device)) for device in dict.fromkeys(settings.devices or "0")]
        findings = isolated(self._inspect, settings.timeout, f"loading {', '.join(self._paths)}")
        found = soc_of_chip(findings.chip or "")
        if found is None and not is_soc_given:
            told = f"returned {findings.chip!r}" if findings.chip else "gave no name"
            raise InputError(
                f"aclrtGetSocName {told}; say with --soc which of {', '.join(SOCS)} it behaves like"
            )
        if found and is_soc_given and found.name != settings.soc:
            raise InputError(
                f"--soc is {settings.soc}, but the device is an {findings.chip}, which is {found}"
            )
        self.settings = msgspec.structs.replace(settings, soc=found.name if found else settings.soc)
        self.providers, self.warnings = findings.providers, findings.warnings
        self.versions = {"chip": findings.chip or "unknown"} | {
            Path(path).name: short_digest(path) for path in dict.fromkeys(self.providers.values())
        }

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        if call.signature.is_kernel:
            return "unsupported", "the public API cannot launch a kernel by name"
        if call.soc.name != self.settings.soc:
            return "unsupported", f"the case names {call.soc}, but the device is {self.settings.soc}"
        if case.api not in self.providers:
            return "missing-binary", f"no library exports {case.api} and {case.api}GetWorkspaceSize"
        return (
            ("unsupported", "CANN is not known to enforce this rule, and may crash on the call")
            if case.expect.is_simulator_only
            else None
        )

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        watch("dlopen")
        acl = Binding(Libraries(self._paths))
        watch("aclInit")
        _initialise(acl)
        return Driver(acl, self.settings.timeout, watch, int(device))

    def _inspect(self) -> _Findings:
        libraries = Libraries(self._paths)
        acl, warnings = Binding(libraries), self._check_loading(libraries)
        if lacking := [name for name in _ESSENTIAL if not acl.provider(name)]:
            problem = f"nothing exports {', '.join(lacking)}; add the runtime with --lib"
            raise InputError("\n".join([f"{', '.join(self._paths)}: {problem}", *warnings]))
        _initialise(acl)
        for device in self.devices:
            if status := acl.aclrtSetDevice(int(device)):
                raise InputError(f"aclrtSetDevice({device}) returned {describe_status(status)}")
        names = ["aclrtMalloc", "aclCreateTensor", *(signature.name for signature in public_signatures())]
        providers = {name: _shown(path) for name in names if (path := acl.provider(name))}
        chip = acl.aclrtGetSocName() if acl.provider("aclrtGetSocName") else None
        return _Findings(chip, providers, warnings)

    def _check_loading(self, libraries: Libraries) -> list[str]:
        """Return warnings. Only a library that the user named must load."""
        warnings = []
        for path, problem in libraries.problems.items():
            if path in libraries.loaded:
                warnings.append(f"{path} lacks a function, so a call that needs it will crash: {problem}")
            elif self.settings.libraries:
                raise InputError(f"{path} cannot be loaded: {problem}")
            else:
                warnings.append(f"{path} cannot be loaded, so nothing in it is tested: {problem}")
        return warnings


def _initialise(acl: Binding) -> None:
    status = acl.aclInit(None) if acl.provider("aclInit") else 0
    if status not in (0, Status.ACL_ERROR_REPEAT_INITIALIZE):
        raise InputError(f"aclInit returned {describe_status(status)}")


def _shown(path: str) -> str:
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path
