"""Giving out UB, and passing its buffers through queues."""

from opsim.native.kernel.core import KernelFault, Pool, RunningCore, Unsupported
from opsim.native.kernel.events import BLOCK_BYTES, NO_BUFFER, Buffer, Pipe, Queue
from opsim.native.kernel.forms import LEASE_BITS, form
from opsim.shapes import round_up

_VECTOR_POSITIONS = {"GM", "VECIN", "VECOUT", "VECCALC"}
_BUFFER_NUMBER = (1 << LEASE_BITS) - 1
# C++ makes a LocalTensor of these: its origin, its lease and its length.
Tensor = tuple[int, int, int]


def _pool(core: RunningCore, number: int) -> tuple[int, Pool]:
    """Find a pool. A TPipe has no number until it is first used, and then starts at the bottom of UB."""
    if not number:
        number = len(core.pools) + 1
        core.pools[number] = Pool(0, 0)
    return number, core.pools[number]


@form("detail::InitBuffer", "int64_t pool, QueueHandle queue, uint8_t num, uint32_t len")
def initialize_buffers(
    core: RunningCore, pool_number: int, given: Queue, count: int, asked: int
) -> tuple[int, ...]:
    for position in {given.source, given.destination} - _VECTOR_POSITIONS:
        raise Unsupported(f"a buffer at TPosition::{position}")
    pool_number, pool = _pool(core, pool_number)
    queue = Queue(given.kind, given.source, given.destination, given.depth, core.place)
    first, length = len(core.buffers), round_up(asked, BLOCK_BYTES)
    for _ in range(count):
        queue.buffers.append(Buffer(queue, pool.top, pool.top + length, asked))
        pool.top += length
    for hear in core.audience.buffers_initialized:
        hear(core, queue)
    core.buffers += queue.buffers
    pool.queues.append(queue)
    core.usage.peak_ub = max(core.usage.peak_ub, pool.top)
    # A queue is known by the number of its first buffer.
    if not count:
        return pool_number, 0, 0, 0, 0
    core.queues[first] = queue
    core.turns[queue] = (first, 0)
    return pool_number, first, queue.buffers[0].start, first, length


@form("detail::InitBufPool", "int64_t parent, uint32_t len, int64_t shared")
def initialize_pool(core: RunningCore, parent_number: int, length: int, shared: int) -> tuple[int, int]:
    parent_number, parent = _pool(core, parent_number)
    start = core.pools[shared].start if shared else parent.top
    if not shared:
        parent.top += round_up(length, BLOCK_BYTES)
    number = len(core.pools) + 1
    core.pools[number] = Pool(start, start)
    return parent_number, number


@form("detail::ResetPool", "int64_t pool, bool isDestroyed")
def reset_pool(core: RunningCore, number: int, is_destroyed: bool) -> None:
    if is_destroyed:
        core.tell("barrier", Pipe.ALL)
    if number:
        pool = core.pools[number]
        core.tell("buffers_released", pool.queues)
        pool.top, pool.queues = pool.start, []


@form("detail::FindFreeUb")
def find_free_ub(core: RunningCore) -> tuple[int, int]:
    top = max((pool.top for pool in core.pools.values()), default=0)
    return top, max(0, core.ub.size - top)


@form("detail::AllocTensor", "QueueHandle queue")
def allocate(core: RunningCore, queue: Queue) -> Tensor:
    buffers = queue.buffers
    first, turn = core.turns.get(queue, (0, 0))
    for _ in buffers:
        buffer = buffers[turn]
        if not buffer.is_allocated:
            for hear in core.audience.tensor_allocated:
                hear(core, core.place, queue, buffer)
            buffer.is_allocated = True
            buffer.serial += 1
            core.turns[queue] = (first, (turn + 1) % len(buffers))
            return buffer.start, buffer.serial << LEASE_BITS | first + turn, buffer.end - buffer.start
        turn = (turn + 1) % len(buffers)
    core.tell("tensor_allocated", queue, None)
    raise KernelFault("queue", core.place, "AllocTensor finds no free buffer in its queue.")


@form("detail::EnQue", "QueueHandle queue, int64_t lease")
def enqueue(core: RunningCore, queue: Queue, lease: int) -> None:
    for hear in core.audience.tensor_enqueued:
        hear(core, core.place, queue, core.buffers[lease & _BUFFER_NUMBER], lease >> LEASE_BITS)
    queue.enqueued.append(lease)


@form("detail::DeQue", "QueueHandle queue")
def dequeue(core: RunningCore, queue: Queue) -> Tensor:
    if not queue.enqueued:
        core.tell("tensor_dequeued", queue, None)
        raise KernelFault("queue", core.place, "DeQue finds its queue empty.")
    buffer = core.buffers[queue.enqueued[0] & _BUFFER_NUMBER] or NO_BUFFER
    for hear in core.audience.tensor_dequeued:
        hear(core, core.place, queue, buffer)
    return buffer.start, queue.enqueued.popleft(), buffer.end - buffer.start


@form("detail::EnQueBetween", "QueueHandle queue, TPosition source, TPosition destination, int64_t lease")
def enqueue_between(core: RunningCore, queue: Queue, source: str, destination: str, lease: int) -> None:
    own = queue.source, queue.destination
    queue.source, queue.destination = source, destination
    enqueue(core, queue, lease)
    queue.source, queue.destination = own


@form("detail::DeQueBetween", "QueueHandle queue, TPosition source, TPosition destination")
def dequeue_between(core: RunningCore, queue: Queue, source: str, destination: str) -> Tensor:
    own = queue.source, queue.destination
    queue.source, queue.destination = source, destination
    tensor = dequeue(core, queue)
    queue.source, queue.destination = own
    return tensor


@form("detail::FreeTensor", "QueueHandle queue, int64_t lease")
def free(core: RunningCore, queue: Queue, lease: int) -> None:
    buffer = core.buffers[lease & _BUFFER_NUMBER]
    for hear in core.audience.tensor_freed:
        hear(core, core.place, queue, buffer, lease >> LEASE_BITS)
    if buffer is not None:
        buffer.is_allocated = False


@form("detail::CountTensors", "QueueHandle queue")
def count_tensors(core: RunningCore, queue: Queue) -> tuple[int, int]:
    """Count the tensors that await a DeQue, and the buffers that are free."""
    return len(queue.enqueued), sum(not buffer.is_allocated for buffer in queue.buffers)
