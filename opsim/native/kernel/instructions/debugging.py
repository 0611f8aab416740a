"""Printing, assertions, and the calls that the runtime makes when a kernel goes wrong."""

import ctypes
import re
import struct

from opsim.dtypes import decode
from opsim.native.kernel.core import KernelFault, RunningCore, Unsupported
from opsim.native.kernel.events import NO_BUFFER, Access
from opsim.native.kernel.forms import LEASE_BITS, form

_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)[hlzjt]*([a-zA-Z%])")
_MOST_PRINTS = 2000  # The device's buffer for printing is bounded too.
_DUMPED = "uint32_t desc, uint32_t dumpSize"


def _text_at(address: int) -> str:
    return ctypes.string_at(address).decode(errors="replace")


def _print(core: RunningCore, text: str) -> None:
    if len(core.run.printed) < _MOST_PRINTS:
        core.run.printed.append((core.index, text))


@form("detail::Print", "const char* format, int64_t values, int64_t count")
def print_formatted(core: RunningCore, format_address: int, values_address: int, count: int) -> None:
    values = struct.iter_unpack("qq", ctypes.string_at(values_address, 16 * count))

    def convert(found: re.Match[str]) -> str:
        flags, letter = map(str, found.groups())
        if letter == "%":
            return "%"
        is_float, bits = next(values, (None, 0))
        if is_float is None:
            return found[0]
        value: float = struct.unpack("d", struct.pack("q", bits))[0] if is_float else bits
        if letter == "s":
            return f"%{flags}s" % (value if is_float or not bits else _text_at(bits))
        if letter in "fFeEgG":
            return f"%{flags}{letter}" % value
        if is_float:
            return str(value)
        unsigned = int(value) % (1 << 64)
        if letter == "c":
            return chr(unsigned % 256)
        if letter in "xXop":
            return f"%{flags}{letter}".replace("p", "#x") % unsigned
        return f"%{flags}d" % (unsigned if letter == "u" else value)

    _print(core, _CONVERSION.sub(convert, _text_at(format_address)))


@form("DumpTensor", f"LocalTensor<T> tensor, {_DUMPED}, const ShapeInfo& _shape = {{}}", "typename T")
@form("DumpTensor", f"GlobalTensor<T> tensor, {_DUMPED}, const ShapeInfo& _shape = {{}}", "typename T")
def dump_tensor(core: RunningCore, tensor: Access, label: int, count: int) -> None:
    # A dump is not announced, since looking at undefined data or past a buffer is no fault of the kernel.
    room = (len(tensor.memory.bytes) - tensor.start) // tensor.dtype.size
    is_readable = tensor.start >= 0 and tensor.buffer is not NO_BUFFER
    values = decode(tensor.take(max(0, min(count, room)) if is_readable else 0).values())
    heading = f"DumpTensor: desc={label}, data_type={tensor.dtype}, position={tensor.memory.name}"
    _print(core, f"{heading}\n[{', '.join(map(str, values))}]\n")


@form("detail::FailAssertion", "const char* condition")
def fail_assertion(core: RunningCore, condition: int) -> None:
    raise KernelFault(
        "assertion", core.place, f"The assertion {_text_at(condition)} fails on core {core.index}."
    )


@form("Trap ::trap")
def trap(core: RunningCore) -> None:
    raise KernelFault("assertion", core.place, f"Core {core.index} reaches Trap.")


@form("detail::Lack", "const char* name")
def lack(core: RunningCore, name: int) -> None:
    raise Unsupported(_text_at(name))


@form("runtime::ReadScalarLog")
def read_scalar_log(core: RunningCore) -> None:
    """Do nothing more, since the log is read ahead of every call."""


@form("runtime::TakeRawPointer", "int64_t lease")
def take_raw_pointer(core: RunningCore, lease: int) -> None:
    core.run.raw_pointer_place = core.run.raw_pointer_place or core.place
    core.tell("raw_pointer_taken", core.buffers[lease % (1 << LEASE_BITS)])


@form("runtime::MissLocalElement", "LocalTensor<T> tensor, int64_t index, bool isWrite")
@form("runtime::MissGlobalElement", "GlobalTensor<T> tensor, int64_t index, bool isWrite")
def miss_element(core: RunningCore, tensor: Access, index: int, is_write: bool) -> None:
    tensor.start += index * tensor.dtype.size
    core.refuse("SetValue" if is_write else "GetValue", tensor.take(1), bool(is_write))
