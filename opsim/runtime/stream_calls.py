"""Streams and events."""

from opsim.runtime.calls import acl_call, integer, invalid_param, live, rt_invalid_param
from opsim.runtime.enums import EventRecordedStatus, FailureMode, StreamStatus
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Event, Milestone, Stream
from opsim.status import Status


@acl_call(outputs=1)
def aclrtCreateStream(state: Machine) -> Stream:
    context = state.context()
    in_use = sum(len(each.streams) for each in state.contexts if each.device == context.device)
    if in_use >= state.soc.max_streams:
        raise AclError(
            Status.ACL_ERROR_RT_NO_STREAM_RESOURCE, f"{state.soc} has only {state.soc.max_streams} streams."
        )
    context.streams.append(Stream(context))
    return context.streams[-1]


@acl_call()
def aclrtDestroyStream(state: Machine, stream: Stream) -> None:
    target = _explicit_stream(state, stream)
    state.wait(target, target.advance)
    _discard(state, target)


@acl_call()
def aclrtDestroyStreamForce(state: Machine, stream: Stream) -> None:
    _discard(state, _explicit_stream(state, stream))


def _explicit_stream(state: Machine, stream: Stream | None) -> Stream:
    if stream is None:
        raise invalid_param("stream must not be null: the default stream cannot be destroyed.")
    return state.stream(stream)


def _discard(state: Machine, stream: Stream) -> None:
    stream.drop_tasks()
    stream.is_destroyed = True
    stream.context.streams = [each for each in stream.context.streams if each is not stream]
    state.changed.notify_all()


@acl_call()
def aclrtStreamAbort(state: Machine, stream: Stream | None) -> None:
    state.stream(stream, must_be_ours=False).drop_tasks()
    state.changed.notify_all()


@acl_call()
def aclrtSetStreamFailureMode(state: Machine, stream: Stream | None, mode: int) -> None:
    if integer("mode", mode) not in tuple(FailureMode):
        raise rt_invalid_param(f"mode must be 0 or 1, not {mode}.")
    state.stream(stream).context.stops_on_failure = mode == FailureMode.ACL_STOP_ON_FAILURE


@acl_call(outputs=1)
def aclrtStreamQuery(state: Machine, stream: Stream | None) -> int:
    if state.stream(stream, must_be_ours=False).advance():
        return StreamStatus.ACL_STREAM_STATUS_COMPLETE
    return StreamStatus.ACL_STREAM_STATUS_NOT_READY


@acl_call()
def aclrtSynchronizeStream(state: Machine, stream: Stream | None) -> None:
    _synchronize(state, state.stream(stream, must_be_ours=False), -1)


@acl_call()
def aclrtSynchronizeStreamWithTimeout(state: Machine, stream: Stream | None, timeout: int) -> None:
    """`timeout` is in milliseconds, and -1 waits forever. Expiry cancels nothing."""
    milliseconds = _timeout(timeout)
    _synchronize(state, state.stream(stream, must_be_ours=False), milliseconds)


@acl_call()
def aclrtSynchronizeDevice(state: Machine) -> None:
    for stream in list(state.context().streams):
        _synchronize(state, stream, -1)


@acl_call()
def aclrtSynchronizeDeviceWithTimeout(state: Machine, timeout: int) -> None:
    for stream in list(state.context().streams):
        _synchronize(state, stream, _timeout(timeout))


def _timeout(timeout: object) -> int:
    milliseconds = integer("timeout", timeout)
    if milliseconds == 0 or not -1 <= milliseconds < 2**31:
        raise rt_invalid_param(f"timeout must be -1 or a positive int32 of milliseconds, not {milliseconds}.")
    return milliseconds


def _synchronize(state: Machine, stream: Stream, timeout_ms: int) -> None:
    if not state.wait(stream, stream.advance, timeout_ms):
        raise AclError(
            Status.ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
            f"The stream did not finish within {timeout_ms} ms; {len(stream.tasks)} task(s) still wait.",
            "EE1002",
        )
    error, stream.error = stream.error or stream.context.stopped_by, None
    if error is not None:
        raise error


@acl_call(outputs=1)
def aclrtCreateEvent(state: Machine) -> Event:
    state.context()
    return Event()


@acl_call()
def aclrtDestroyEvent(state: Machine, event: Event) -> None:
    live("event", event, Event).is_destroyed = True


@acl_call()
def aclrtRecordEvent(state: Machine, event: Event, stream: Stream | None) -> None:
    live("event", event, Event)
    target = state.stream(stream)
    event.milestone = Milestone(target)
    target.tasks.append(event.milestone)


@acl_call()
def aclrtResetEvent(state: Machine, event: Event, stream: Stream | None) -> None:
    live("event", event, Event)
    state.stream(stream)
    event.milestone = None


@acl_call()
def aclrtStreamWaitEvent(state: Machine, stream: Stream | None, event: Event) -> None:
    milestone = live("event", event, Event).milestone
    target = state.stream(stream)
    if milestone is not None:
        target.tasks.append(milestone.hold_until_reached)


@acl_call(outputs=1)
def aclrtQueryEventStatus(state: Machine, event: Event) -> int:
    milestone = live("event", event, Event).milestone
    if milestone is None or milestone.reach():
        return EventRecordedStatus.ACL_EVENT_RECORDED_STATUS_COMPLETE
    return EventRecordedStatus.ACL_EVENT_RECORDED_STATUS_NOT_READY


@acl_call()
def aclrtSynchronizeEvent(state: Machine, event: Event) -> None:
    _await_event(state, event, -1)


@acl_call()
def aclrtSynchronizeEventWithTimeout(state: Machine, event: Event, timeout: int) -> None:
    _await_event(state, event, _timeout(timeout))


def _await_event(state: Machine, event: Event, timeout_ms: int) -> None:
    milestone = live("event", event, Event).milestone
    if milestone is None:
        return
    if not state.wait(milestone.stream, milestone.reach, timeout_ms):
        raise AclError(
            Status.ACL_ERROR_RT_EVENT_SYNC_TIMEOUT, f"The event was not reached within {timeout_ms} ms."
        )
    if milestone.stream.error is not None:
        raise milestone.stream.error


@acl_call(outputs=1)
def aclrtEventElapsedTime(state: Machine, start: Event, end: Event) -> float:
    """Milliseconds that the simulation took, which say nothing of a real device."""
    return (_reached_at("end", end) - _reached_at("start", start)) * 1000


def _reached_at(name: str, event: Event) -> float:
    milestone = live(name, event, Event).milestone
    if milestone is None or milestone.reached_at is None:
        raise AclError(
            Status.ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
            f"Event {name} must be recorded and synchronised first.",
        )
    return milestone.reached_at
