"""Running the kernels that a program launches by itself. Each launch is a result."""

import enum
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opsim.cfront.accesses import Access, Region, Use
from opsim.cfront.program import Caller
from opsim.cfront.server import Server
from opsim.dtypes import Array
from opsim.native.kernel import checks
from opsim.native.kernel.library import KernelLibrary
from opsim.native.kernel.memories import Argument, GlobalTensor
from opsim.native.observations import Finding, observed, take_observations
from opsim.runtime.machine import Machine
from opsim_harness.judging.observed import describe_findings
from opsim_harness.sources.kernels.launching import record_run
from opsim_harness.sources.kernels.programs import KernelProgram
from opsim_reports.model import FILE_PREFIX, Result, Settings, Verdict
from opsim_reports.text import shown_path, storable

_MOST_BLOCKS = 65535


class _Passing(enum.IntEnum):
    """As in opsim/kernel/launching.h."""

    VALUE = 0
    POINTER = 1
    FUNCTION = 2


class _Block(NamedTuple):
    """Memory that a kernel may be given: from aclrtMalloc, or else from GmAlloc in the program."""

    address: int
    content: Array
    on_device: object | None


class KernelLaunches:
    def __init__(
        self,
        program: KernelProgram,
        machine: Machine,
        server: Server,
        settings: Settings,
        source: str,
        emit: Callable[[Result], object],
        errors: int,
    ) -> None:
        """`source` names the program in its results, and `errors` is its stderr."""
        self._library = KernelLibrary(program.library, "")
        self._machine, self._server, self._settings = machine, server, settings
        self._source, self._emit, self._errors = source, emit, errors
        self._host_blocks: dict[int, int] = {}  # the size of each, by its address
        self._count = 0
        server.extensions |= {
            b"launch": self._launch,
            b"GmAlloc": self._add_block,
            b"GmFree": self._drop_block,
        }

    def _add_block(self, caller: Caller, words: list[int]) -> None:
        self._host_blocks[words[0]] = words[1]

    def _drop_block(self, caller: Caller, words: list[int]) -> None:
        self._host_blocks.pop(words[0], None)

    def _launch(self, caller: Caller, words: list[int]) -> None:
        """Run it at once, after the work that its stream already holds."""
        name_at, file_at, line, block_count, stream_word, key, entry, *packed = words
        name, place = caller.read_text(name_at), f"{caller.read_text(file_at)}:{line}"
        stream = (
            self._machine.stream(self._server.handles.find(stream_word)) if self._machine.contexts else None
        )
        if stream is not None:
            stream.advance()
        take_observations()
        blocks: dict[int, _Block] = {}
        arguments: list[Argument] = [self._library.anchor + entry]
        for position, at in enumerate(range(0, len(packed), 3)):
            arguments.append(
                self._argument(caller, position, *packed[at : at + 3], blocks=blocks, place=place)
            )
        if not 0 < block_count <= _MOST_BLOCKS:
            _record(place, f"{name} is launched on {block_count:,} blocks.", f"Launch 1 to {_MOST_BLOCKS:,}.")
        if not observed().findings:
            before = {address: block.content.copy() for address, block in blocks.items()}
            self._run(arguments, place, block_count, key)
            changed = [
                each for each in blocks.values() if not np.array_equal(each.content, before[each.address])
            ]
            for block in changed:
                if block.on_device is None:
                    caller.transfer(block.address, block.content, is_write=True)
                elif stream is not None:
                    # The task keeps the stream busy, so that a copy which does not wait for it is noticed.
                    stream.tasks.append(lambda: None)
                    region = Region(block.address, block.address + len(block.content))
                    written = Access(f"an output of {name}", block.on_device, region, Use.WRITE)
                    self._server.checker.track(name, stream, [written])
        self._report(name)

    def _argument(
        self,
        caller: Caller,
        position: int,
        passing: int,
        word: int,
        size: int,
        *,
        blocks: dict[int, _Block],
        place: str,
    ) -> Argument:
        """Position 0 is the kernel itself."""
        name = f"argument {position}"
        if passing == _Passing.FUNCTION:
            return self._library.anchor + word
        if passing == _Passing.VALUE:
            return GlobalTensor(name, np.frombuffer(caller.read(word, size), np.uint8))
        block = self._block_at(caller, word, blocks)
        if block is not None:
            # Which of a kernel's pointers are its outputs is not known.
            return GlobalTensor(name, block.content, True, block.address, word - block.address, is_read=True)
        if word:
            _record(
                place,
                f"Argument {position} points to no memory of the device.",
                "Use aclrtMalloc or GmAlloc.",
            )
        return None

    def _block_at(self, caller: Caller, address: int, blocks: dict[int, _Block]) -> _Block | None:
        if allocation := self._machine.memory.find(address):
            start = allocation.address
            return blocks.setdefault(
                start, _Block(start, allocation.access(0, allocation.requested), allocation)
            )
        for start, size in self._host_blocks.items():
            if start <= address <= start + size:
                if start not in blocks:
                    blocks[start] = _Block(start, np.empty(size, np.uint8), None)
                    caller.transfer(start, blocks[start].content, is_write=False)
                return blocks[start]
        return None

    def _run(self, arguments: list[Argument], place: str, block_count: int, key: int) -> None:
        self._library.place = place
        listeners = checks.listeners(not self._settings.no_auto_sync, self._settings.strict_padding)
        soc = self._machine.soc
        run = self._library.launch(
            arguments, b"", soc=soc, block_count=block_count, key=key, listeners=listeners
        )
        record_run(run, has_findings=bool(observed().findings))
        os.write(self._errors, "".join(text for _, text in run.printed).encode())

    def _report(self, name: str) -> None:
        seen = take_observations()
        self._count += 1
        ruling: tuple[Verdict, str | None] = ("pass", None)
        message = ""
        if seen.findings:
            ruling, message = ("fail", "kernel-rule"), describe_findings(seen.findings)
        elif seen.unsupported:
            ruling, message = ("skip", "unsupported"), seen.unsupported[0]
        case_id = storable(f"{self._source.removeprefix(FILE_PREFIX)}/launch {self._count}/{name}")
        result = Result(
            case_id, storable(name), *ruling, None, 0, self._source, "", message=storable(message)
        )
        result.remarks, result.has_real_kernel = tuple(map(storable, seen.remarks)), True
        result.place = storable(shown_path(seen.findings[0].place)) if seen.findings else ""
        self._emit(result)


def _record(place: str, message: str, remedy: str) -> None:
    finding = Finding(reason="kernel-rule", rule="launch", place=place, message=message, remedy=remedy)
    observed().findings.append(finding)
