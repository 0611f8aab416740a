"""The life of a queue's tensor: AllocTensor, EnQue, DeQue and FreeTensor, in that order and on one queue."""

from collections.abc import Sequence

from opsim.native.kernel.checks.reporting import (
    Check,
    Reporter,
    Rule,
    buffer_name,
    queue_name,
    scalar_call,
    short,
)
from opsim.native.kernel.events import NO_BUFFER, Access, Buffer, Core, Instruction, Queue

_EVENT_IDS = 8  # of each pair of pipes


class Queues(Check):
    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._queues: dict[Core, list[Queue]] = {}
        # The last place at which each buffer went through each step.
        self._allocated_at: dict[Buffer, str] = {}
        self._freed_at: dict[Buffer, str] = {}
        self._enqueued_at: dict[Buffer, str] = {}  # only while it is in the queue

    def buffers_initialized(self, core: Core, queue: Queue) -> None:
        if queue.kind == "TBuf":
            return
        queues = self._queues.setdefault(core, [])
        queues.append(queue)
        count = 0
        for other in queues:
            if other.source == queue.source and other.destination == queue.destination:
                count += len(other.buffers)
        if count > _EVENT_IDS:
            self.reporter.remark(
                queue.place, "The queues of this position have more buffers than their 8 event ids can serve."
            )

    def buffers_released(self, core: Core, place: str, queues: Sequence[Queue]) -> None:
        self._check_leftovers(queues)
        self._queues[core] = [queue for queue in self._queues.get(core, ()) if queue not in queues]

    def core_ended(self, core: Core) -> None:
        self._check_leftovers(self._queues.pop(core, ()))

    def tensor_allocated(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        if buffer is not None:
            self._allocated_at[buffer] = place
        elif not queue.buffers:
            self.reporter.finding(
                Rule.NO_BUFFER,
                place,
                "AllocTensor is called on a queue that has no buffers.",
                "Call InitBuffer for the queue first, with at least one buffer.",
            )
        else:
            taken_at = self._allocated_at.get(queue.buffers[0], "")
            self.reporter.finding(
                Rule.QUEUE_EXHAUSTED,
                place,
                f"AllocTensor waits for ever, since no buffer of {queue_name(queue)} is free. It has "
                f"{len(queue.buffers)}, and the tensor from {short(taken_at)} is still held.",
                "Call FreeTensor for each tensor when it has been used, or give the queue more buffers.",
                taken_at,
            )

    def tensor_enqueued(
        self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int
    ) -> None:
        if buffer is None or buffer.queue is not queue:
            self._report_wrong_queue("EnQue", place, queue, buffer)
            return
        if _is_stale(buffer, serial):
            self._report_use_after_free("EnQue", place, buffer)
        elif buffer in self._enqueued_at:
            self._report_missing_deque("EnQue", place, buffer)
        elif 0 < queue.depth <= len(queue.enqueued):
            self.reporter.finding(
                Rule.QUEUE_DEPTH,
                place,
                f"EnQue finds {queue_name(queue)} full: its depth is {queue.depth}.",
                "Call DeQue first, or raise the depth in the queue's template arguments.",
                queue.place,
            )
        self._enqueued_at[buffer] = place

    def tensor_dequeued(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        if buffer is not None:
            self._enqueued_at.pop(buffer, None)
            return
        self.reporter.finding(
            Rule.QUEUE_EMPTY,
            place,
            f"DeQue finds {queue_name(queue)} empty.",
            "Call EnQue on this queue once before each DeQue.",
        )

    def tensor_freed(self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int) -> None:
        if buffer is None or buffer.queue is not queue:
            self._report_wrong_queue("FreeTensor", place, queue, buffer)
        elif _is_stale(buffer, serial):
            freed_at = self._freed_at.get(buffer, "")
            self.reporter.finding(
                Rule.DOUBLE_FREE,
                place,
                f"FreeTensor frees a tensor of {queue_name(queue)} that {short(freed_at)} has already freed.",
                "Free each tensor once.",
                freed_at,
            )
        elif buffer in self._enqueued_at:
            self._report_missing_deque("FreeTensor", place, buffer)
        if buffer is not None:
            self._freed_at[buffer] = place

    def instruction(self, core: Core, instruction: Instruction) -> None:
        for accesses in (instruction.reads, instruction.writes):
            for access in accesses:
                buffer = access.buffer
                if buffer is not None and buffer.serial and _is_stale(buffer, access.serial):
                    self._report_use_after_free(instruction.operation.name, instruction.place, buffer)

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        buffer = access.buffer
        if buffer is not None and buffer.serial and _is_stale(buffer, access.serial):
            self._report_use_after_free(scalar_call(is_write), place, buffer)

    def _check_leftovers(self, queues: Sequence[Queue]) -> None:
        for queue in queues:
            for buffer in queue.buffers:
                allocated_at = self._allocated_at.pop(buffer, "")
                if enqueued_at := self._enqueued_at.pop(buffer, ""):
                    self.reporter.finding(
                        Rule.MISSING_DEQUE,
                        enqueued_at,
                        f"No DeQue takes this tensor out of {queue_name(queue)}, "
                        "so the flag that EnQue sets stays set for the next kernel.",
                        "Call DeQue once after each EnQue.",
                    )
                elif allocated_at and buffer.is_allocated:
                    self.reporter.remark(allocated_at, "This tensor is never freed.")

    def _report_wrong_queue(self, call: str, place: str, queue: Queue, buffer: Buffer | None) -> None:
        owner = "no queue" if buffer is None or buffer is NO_BUFFER else buffer_name(buffer)
        self.reporter.finding(
            Rule.WRONG_QUEUE,
            place,
            f"{call} of {queue_name(queue)} is given a tensor from {owner}.",
            "Give a queue only the tensors that its own AllocTensor gave out.",
            self._allocated_at.get(buffer or NO_BUFFER, ""),
        )

    def _report_use_after_free(self, call: str, place: str, buffer: Buffer) -> None:
        freed_at = self._freed_at.get(buffer, "")
        self.reporter.finding(
            Rule.USE_AFTER_FREE,
            place,
            f"{call} uses a tensor of {buffer_name(buffer)} after the FreeTensor at {short(freed_at)}.",
            "Move the FreeTensor after the last use.",
            freed_at,
        )

    def _report_missing_deque(self, call: str, place: str, buffer: Buffer) -> None:
        enqueued_at = self._enqueued_at.pop(buffer)
        self.reporter.finding(
            Rule.MISSING_DEQUE,
            place,
            f"{call} is given a tensor that is still in {buffer_name(buffer)} "
            f"from the EnQue at {short(enqueued_at)}.",
            "Call DeQue once after each EnQue.",
            enqueued_at,
        )


def _is_stale(buffer: Buffer, serial: int) -> bool:
    """Tell whether a tensor has been freed. If its queue has one buffer, the next AllocTensor revives it."""
    return not buffer.is_allocated or (serial != buffer.serial and len(buffer.queue.buffers) > 1)
