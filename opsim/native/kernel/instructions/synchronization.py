"""Flags, barriers and SyncAll. Pipes run in program order here, so only SyncAll has an effect."""

from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import Access, Pipe
from opsim.native.kernel.forms import form
from opsim.native.kernel.vocabulary import ENUMERATIONS

_PIPES = {
    name: Pipe.__members__.get(name.removeprefix("PIPE_"), Pipe.OTHER) for name in ENUMERATIONS["pipe_t"]
}
_PAIRS = {
    name: tuple(Pipe.__members__.get(part, Pipe.OTHER) for part in name.partition("_")[::2])
    for name in ENUMERATIONS["HardEvent"]
}
_SOFT_SYNC = "const GlobalTensor<int32_t>& _gm, const LocalTensor<int32_t>& _ub, int32_t usedCores = 0"


@form("SetFlag", "HardEvent pipes := event, int32_t eventID", "HardEvent event")
def set_flag(core: RunningCore, event: str, event_id: int) -> None:
    core.tell("flag_set", *_PAIRS[event], event_id)


@form("WaitFlag", "HardEvent pipes := event, int32_t eventID", "HardEvent event")
def wait_flag(core: RunningCore, event: str, event_id: int) -> None:
    core.tell("flag_awaited", *_PAIRS[event], event_id)


@form("::set_flag", "pipe_t source, pipe_t destination, int32_t eventID")
def set_flag_between(core: RunningCore, source: str, destination: str, event_id: int) -> None:
    core.tell("flag_set", _PIPES[source], _PIPES[destination], event_id)


@form("::wait_flag", "pipe_t source, pipe_t destination, int32_t eventID")
def wait_flag_between(core: RunningCore, source: str, destination: str, event_id: int) -> None:
    core.tell("flag_awaited", _PIPES[source], _PIPES[destination], event_id)


@form("::pipe_barrier", "pipe_t pipe")
@form("PipeBarrier", "pipe_t given := pipe", "pipe_t pipe")
def barrier(core: RunningCore, pipe: str) -> None:
    for hear in core.audience.barrier:
        hear(core, core.place, _PIPES[pipe])


@form("DataSyncBarrier", "", "MemDsbT")
def wait_for_memory(core: RunningCore) -> None:
    core.tell("barrier", Pipe.ALL)


@form("SyncAll", "", "bool isAIVOnly = true")
@form("SyncAll", _SOFT_SYNC, "bool isAIVOnly = true")
def synchronize_cores(core: RunningCore, used_cores: int = 0) -> None:
    core.tell("barrier", Pipe.ALL)
    core.tell("sync_reached")
    core.run.wait_for_cores(core, used_cores or core.run.launch.block_count)


_CACHE_TEMPLATE = "typename T, CacheLine lines, DcciDst = DcciDst::CACHELINE_OUT"


@form("DataCacheCleanAndInvalid", "GlobalTensor<T> dst, CacheLine given := lines", _CACHE_TEMPLATE)
@form("DataCacheCleanAndInvalid", "LocalTensor<T> dst, CacheLine given := lines", _CACHE_TEMPLATE)
def clean_cache(core: RunningCore, tensor: Access, lines: str) -> None:
    core.tell("cache_cleaned", tensor.memory, tensor.origin if lines == "SINGLE_CACHE_LINE" else None)


def order_pipes(core: RunningCore, *pairs: tuple[Pipe, Pipe]) -> None:
    for source, destination in pairs:
        core.tell("pipes_ordered", source, destination)
