"""One build of a kernel, loaded: it runs the cores and answers their calls."""

import contextvars
import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from greenlet import getcurrent, greenlet

from opsim.dtypes import BY_CODE, Array
from opsim.native.kernel.core import Audience, KernelFault, Run, RunningCore
from opsim.native.kernel.events import POISON, Access, Launch, Listener, Memory, StopKernel
from opsim.native.kernel.forms import local_tensor
from opsim.native.kernel.instructions import FORMS
from opsim.native.kernel.memories import Argument, GlobalMemory
from opsim.socs import Soc

LIMITS = {"kMostWords": 64, "kMostGroups": 256, "kMostRuns": 1 << 15}

# These are the positions of the words of `Exchange`, in runtime/kernel.cpp.
_FORM, _GROUP_COUNT, _FILE, _LINE, _WORDS = range(5)
_RUN_COUNT = _WORDS + LIMITS["kMostWords"]
_GROUPS, _GROUP_WORDS = _RUN_COUNT + 1, 11
_RUNS, _RUN_WORDS = _GROUPS + _GROUP_WORDS * LIMITS["kMostGroups"], 3
_END = _RUNS + _RUN_WORDS * LIMITS["kMostRuns"]

_spare_ubs: list[tuple[Array, int]] = []


class KernelLibrary:
    def __init__(self, path: Path, place: str) -> None:
        """`place` is the file and line of the entry."""
        self.place = place
        self._library = library = ctypes.CDLL(str(path), os.RTLD_LOCAL)
        library.opsim_kernel_exchange.restype = ctypes.c_void_p
        library.opsim_kernel_run_core.argtypes = ctypes.c_int64, ctypes.c_void_p
        exchange = (ctypes.c_int64 * _END).from_address(library.opsim_kernel_exchange())
        # launching.h gives a program's kernel as its distance from this address.
        self.anchor = ctypes.cast(library.opsim_kernel_exchange, ctypes.c_void_p).value or 0
        self._words = memoryview(exchange).cast("B").cast("q")
        self._runs = np.frombuffer(self._words, np.int64)[_RUNS:].reshape(-1, _RUN_WORDS)
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int)(self._answer)
        self._callback_address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self._places: dict[tuple[int, int], str] = {}
        self._core: RunningCore
        self._scheduler: greenlet
        self._waiting: list[tuple[RunningCore, greenlet, int]] = []

    def launch(
        self,
        arguments: Sequence[Argument],
        tiling: bytes,
        *,
        soc: Soc,
        block_count: int,
        key: int = 0,
        workspace_bytes: int = 0,
        vector_cores: int | None = None,
        listeners: Sequence[Listener] = (),
    ) -> Run:
        """Run every core, and write the outputs. If the kernel was stopped, the result's `stop` says why.

        The entry gets these arguments, the workspace and the tiling data. The workspace is the user's part.
        """
        memory = GlobalMemory(arguments, workspace_bytes, tiling)
        launch = Launch(
            soc=soc,
            vector_cores=vector_cores or soc.vector_cores,
            block_count=block_count,
            memories=memory.memories,
            place=self.place,
        )
        run = Run(launch=launch, memory=memory, audience=Audience(listeners), wait_for_cores=self._wait)
        regions = [
            0,
            soc.ub_bytes,
            *(word for each in memory.memories for word in (each.address, len(each.bytes))),
        ]
        argument_words, region_words = _array(memory.addresses), _array(regions)
        pointers = self._callback_address, ctypes.addressof(argument_words), ctypes.addressof(region_words)
        facts = len(regions) // 2, block_count, soc.ub_bytes, memory.workspace.address, key
        self._library.opsim_kernel_begin(_array([*pointers, *facts]))
        try:
            with np.errstate(all="ignore"):
                self._run_cores(run)
                if run.stop is not None and not isinstance(run.stop, StopKernel):
                    raise run.stop
                for hear in run.audience.launch_ended:
                    hear(launch, run.stop is not None)
        finally:
            self._library.opsim_kernel_end()
            memory.finish()
        return run

    def _run_cores(self, run: Run) -> None:
        unstarted = list(reversed(range(run.launch.block_count)))

        def run_in_turn() -> None:
            while unstarted and run.stop is None:
                self._run_core(run, unstarted.pop())

        self._scheduler = getcurrent()
        try:
            for hear in run.audience.launch_started:
                hear(run.launch)
            # A core that waits keeps its greenlet, and the cores after it get a new one.
            while unstarted and run.stop is None:
                runner = greenlet(run_in_turn)
                runner.gr_context = contextvars.copy_context()
                runner.switch()
            while self._waiting and run.stop is None:
                self._pass_sync(run)
        except BaseException as stop:
            run.stop = stop
        self._resume_all()

    def _run_core(self, run: Run, index: int) -> None:
        size = run.launch.soc.ub_bytes
        held, address = _spare_ubs.pop() if _spare_ubs and len(_spare_ubs[-1][0]) == size else _new_ub(size)
        held.fill(POISON)
        self._core = core = RunningCore(index, Memory("UB", "ub", size, held, address), run)
        run.usage.append(core.usage)
        try:
            for hear in run.audience.core_started:
                hear(core)
            self._library.opsim_kernel_run_core(index, address)
            if run.stop is None:
                if self._words[_GROUP_COUNT]:
                    self._announce_scalar_accesses(core)
                for hear in run.audience.core_ended:
                    hear(core)
        except BaseException as stop:
            run.stop = stop
        _spare_ubs.append((held, address))

    def _wait(self, core: RunningCore, core_count: int) -> None:
        self._waiting.append((core, getcurrent(), core_count))
        self._scheduler.switch()
        self._core = core
        if core.run.stop is not None:
            raise core.run.stop
        for hear in core.audience.core_resumed:
            hear(core)

    def _pass_sync(self, run: Run) -> None:
        first, _, awaited = self._waiting[0]
        if len(self._waiting) < awaited:
            places = {core.index: core.place for core, _, _ in self._waiting}
            for hear in run.audience.sync_deadlocked:
                hear(run.launch, places)
            message = f"Only {len(places)} of {awaited} cores reach this SyncAll, so they wait for ever."
            raise KernelFault("deadlock", first.place, message)
        for hear in run.audience.sync_passed:
            hear(run.launch)
        self._resume_all()

    def _resume_all(self) -> None:
        resumed, self._waiting = self._waiting, []
        for _, runner, _ in resumed:
            runner.switch()

    def _answer(self) -> int:
        """Run the call that C++ has packed. An exception cannot pass through C++, so 1 asks it to stop."""
        core, exchange = self._core, self._words
        try:
            if exchange[_GROUP_COUNT]:
                self._announce_scalar_accesses(core)
            _, _, _, handler, layout, word_count = FORMS[exchange[_FORM]]
            site = exchange[_FILE], exchange[_LINE]
            core.place = self._places.get(site) or self._place_of(site)
            core.truncations = ()
            words = exchange[_WORDS : _WORDS + word_count].tolist()
            results = handler(
                core, *[decode(core, words, at) if decode else words[at] for at, decode in layout]
            )
            if results:
                for at, word in enumerate(results, _WORDS):
                    exchange[at] = word
        except BaseException as stop:
            core.run.stop = stop
            return 1
        return 0

    def _place_of(self, site: tuple[int, int]) -> str:
        if site not in self._places:
            self._places[site] = f"{os.path.normpath(os.fsdecode(ctypes.string_at(site[0])))}:{site[1]}"
        return self._places[site]

    def _announce_scalar_accesses(self, core: RunningCore) -> None:
        exchange, logged = self._words, []
        for number in range(exchange[_GROUP_COUNT]) if core.audience.scalar_accesses else ():
            at = _GROUPS + number * _GROUP_WORDS
            group = exchange[at : at + _GROUP_WORDS].tolist()
            file, line, region, lease, dtype, is_write, origin, start, end, run_count, _ = group
            if region:
                access = Access(core.run.memory.memories[region - 1], BY_CODE[dtype], start, end, origin)
            else:
                access = local_tensor(core, [origin, lease, dtype], 0)
                access.start, access.end = start, end
            if run_count > 1:
                runs = self._runs[: exchange[_RUN_COUNT]]
                access.offsets = _lanes_of_runs(runs[runs[:, 0] == number], access.dtype.size)
            logged.append((self._place_of((file, line)), access, bool(is_write)))
        self._library.opsim_kernel_clear_log()
        for place, access, is_write in sorted(logged, key=lambda entry: entry[2]):
            for hear in core.audience.scalar_accesses:
                hear(core, place, access, is_write)


def _lanes_of_runs(runs: Array, lane_bytes: int) -> Array:
    starts, counts = runs[:, 1], (runs[:, 2] - runs[:, 1]) // lane_bytes
    lanes_before = np.cumsum(counts) - counts
    lanes: Array = np.repeat(starts - lanes_before * lane_bytes, counts)
    return lanes + np.arange(len(lanes)) * lane_bytes


def _array(words: Sequence[int]) -> ctypes.Array[ctypes.c_uint64]:
    return (ctypes.c_uint64 * len(words))(*words)


def _new_ub(size: int) -> tuple[Array, int]:
    # The margins take what a raw pointer writes just outside UB, which would otherwise be Python's heap.
    held = np.empty(3 * size, np.uint8)
    held = held[size - held.ctypes.data % 512 :][:size]
    return held, held.ctypes.data
