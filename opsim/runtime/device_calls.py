"""Initialisation, devices and contexts."""

import json
from pathlib import Path

from opsim.runtime import machine
from opsim.runtime.calls import acl_call, integer, invalid_param, live, rt_invalid_param
from opsim.runtime.enums import RunMode
from opsim.runtime.errors import UNREAD, AclError
from opsim.runtime.machine import Machine
from opsim.runtime.plog import LOG
from opsim.runtime.streams import Context
from opsim.status import Status


@acl_call()
def aclInit(state: Machine, configPath: str | Path | None = None) -> None:
    config = _read_config(configPath) if configPath else {}
    if state.init_count:
        state.init_count += 1
        raise AclError(Status.ACL_ERROR_REPEAT_INITIALIZE, "aclInit has already been called.")
    if state.init_config not in (None, config):
        raise invalid_param("The configuration differs from that of this process's first aclInit.")
    state.init_count, state.init_config, state.is_finalized = 1, config, False
    UNREAD.is_per_process = str(config.get("err_msg_mode")) == "1"
    LOG.read_environment()


def _read_config(path: str | Path) -> dict[str, object]:
    try:
        config = json.loads(Path(path).read_bytes().strip() or b"{}")
    except (OSError, TypeError) as error:
        raise AclError(Status.ACL_ERROR_INVALID_FILE, f"Cannot read {path}: {error}.") from error
    except ValueError as error:
        raise AclError(Status.ACL_ERROR_PARSE_FILE, f"{path} is not JSON: {error}.") from error
    if not isinstance(config, dict):
        raise AclError(Status.ACL_ERROR_PARSE_FILE, f"{path} must hold a JSON object.")
    return config


@acl_call()
def aclFinalize(state: Machine) -> None:
    _finalize(state)


@acl_call(outputs=1)
def aclFinalizeReference(state: Machine) -> int:
    if state.init_count > 1:
        state.init_count -= 1
    else:
        _finalize(state)
    return state.init_count


def _finalize(state: Machine) -> None:
    if state.is_finalized:
        raise AclError(Status.ACL_ERROR_REPEAT_FINALIZE, "aclFinalize has already been called.")
    state.init_count, state.is_finalized = 0, True


@acl_call()
def aclnnInit(state: Machine, configPath: str | Path | None = None) -> None:
    """Unlike aclInit, this may be repeated, and it accepts a file that is missing or malformed.

    The file can only turn on debug kernels, which check memory as the simulator always does.
    """
    LOG.read_environment()


@acl_call()
def aclnnFinalize(state: Machine) -> None:
    """CANN only drops caches here, of which the simulator has none. Devices and streams stay usable."""


def aclrtGetSocName() -> str:
    return machine.current().soc.full_name


@acl_call(outputs=1)
def aclrtGetRunMode(state: Machine) -> int:
    return RunMode.ACL_HOST


@acl_call(outputs=1)
def aclrtGetDeviceCount(state: Machine) -> int:
    return state.device_count


@acl_call(outputs=1)
def aclrtGetDevice(state: Machine) -> int:
    return state.context().device


@acl_call()
def aclrtSetDevice(state: Machine, deviceId: int) -> None:
    device = _device(state, deviceId)
    state.device_references[device] = state.device_references.get(device, 0) + 1
    state.thread.context = _default_context(state, device) or _new_context(state, device, is_default=True)


@acl_call()
def aclrtResetDevice(state: Machine, deviceId: int) -> None:
    _reset(state, _device(state, deviceId), force=False)


@acl_call()
def aclrtResetDeviceForce(state: Machine, deviceId: int) -> None:
    _reset(state, _device(state, deviceId), force=True)


def _reset(state: Machine, device: int, force: bool) -> None:
    context = _default_context(state, device)
    if context is None:
        raise AclError(Status.ACL_ERROR_RT_CONTEXT_NULL, f"Device {device} has not been set.")
    state.device_references[device] = 0 if force else state.device_references[device] - 1
    if state.device_references[device] == 0:
        _destroy(state, context, wait=not force)


@acl_call(outputs=1)
def aclrtCreateContext(state: Machine, deviceId: int) -> Context:
    context = state.thread.context = _new_context(state, _device(state, deviceId), is_default=False)
    return context


@acl_call()
def aclrtDestroyContext(state: Machine, context: Context) -> None:
    if live("context", context, Context).is_default:
        raise rt_invalid_param("A default context cannot be destroyed; call aclrtResetDevice instead.")
    _destroy(state, context, wait=True)


@acl_call()
def aclrtSetCurrentContext(state: Machine, context: Context) -> None:
    state.thread.context = live("context", context, Context, if_wrong=Status.ACL_ERROR_RT_CONTEXT_NULL)


@acl_call(outputs=1)
def aclrtGetCurrentContext(state: Machine) -> Context:
    return state.context()


def _device(state: Machine, device_id: object) -> int:
    device = integer("deviceId", device_id)
    if not 0 <= device < state.device_count:
        raise AclError(
            Status.ACL_ERROR_RT_INVALID_DEVICEID,
            f"deviceId must be in [0, {state.device_count - 1}], not {device}.",
        )
    return device


def _default_context(state: Machine, device: int) -> Context | None:
    return next((each for each in state.contexts if each.is_default and each.device == device), None)


def _new_context(state: Machine, device: int, is_default: bool) -> Context:
    state.contexts.append(Context(device, is_default))
    return state.contexts[-1]


def _destroy(state: Machine, context: Context, wait: bool) -> None:
    for stream in list(context.streams):
        if wait:
            state.wait(stream, stream.advance)
        stream.drop_tasks()
        stream.is_destroyed = True
    context.is_destroyed = True
    state.contexts = [each for each in state.contexts if each is not context]
    state.changed.notify_all()
