"""The table of instructions. A row is one C++ overload, with the Python function that runs it.

A row's parameters are written as in C++. The function gets the core and then each parameter, but for those
whose name starts with an underscore. `type name := expression` is for the function only, and C++ computes it.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opsim.dtypes import BY_CODE, DType
from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import Access, Queue, Truncation
from opsim.native.kernel.vocabulary import ENUMERATIONS, STRUCTS

# What it returns is handed back to C++.
Handler = Callable[..., Sequence[int] | None]
AnyHandler = TypeVar("AnyHandler", bound=Handler)
Decoder = Callable[[RunningCore, list[int], int], Any]

_PARAMETER = re.compile(r"(?P<type>.+?) (?P<name>\w+)(?: = (?P<default>.+)| := (?P<computed>.+))?")
_INTEGER = re.compile(r"(u?)int(\d+)_t")
_QUEUE_KINDS = ("TQue", "TQueBind", "TBuf")
_LOW_64 = (1 << 64) - 1
LEASE_BITS = 20  # A lease is the serial of an AllocTensor, above the number of its buffer.


class Mask(NamedTuple):
    """The `mask` of a call that also has a number of repeats."""

    is_given: bool  # False if the call asks for the mask that is set already.
    is_bits: bool
    value: int


class Kind(NamedTuple):
    """How C++ declares and packs one type of parameter, and how Python reads it. `{}` is its name."""

    declarations: tuple[str, ...]  # Several make as many overloads.
    words: tuple[str, ...]
    decode: Decoder | None = None  # None for a word that is used as it is


class Parameter(NamedTuple):
    name: str
    kind: Kind
    default: str | None
    computed: str | None


class Form(NamedTuple):
    name: str  # with its namespace, if that is not AscendC
    template: str
    parameters: tuple[Parameter, ...]
    handler: Handler
    layout: tuple[tuple[int, Decoder | None], ...]  # where each of the handler's arguments begins
    word_count: int


FORMS: list[Form] = []


def form(names: str, parameters: str = "", template: str = "") -> Callable[[AnyHandler], AnyHandler]:
    """Add a row for each of the names, which spaces separate."""

    def add(handler: AnyHandler) -> AnyHandler:
        parsed = tuple(_parameter(text) for text in re.split(r", (?![^<(]*[>)])", parameters) if text)
        layout, position = [], 0
        for parameter in parsed:
            if not parameter.name.startswith("_"):
                layout.append((position, parameter.kind.decode))
                position += len(parameter.kind.words)
        FORMS.extend(Form(name, template, parsed, handler, tuple(layout), position) for name in names.split())
        return handler

    return add


@functools.cache
def _parameter(text: str) -> Parameter:
    found = _PARAMETER.fullmatch(text)
    assert found, text
    name = found["name"]
    kind = Kind((f"{found['type']} {{}}",), ()) if name.startswith("_") else _kind(found["type"], name)
    return Parameter(name, kind, found["default"], found["computed"])


def _kind(c_type: str, name: str) -> Kind:
    element = c_type.partition("<")[2].removesuffix(">")
    by_value, by_reference = (f"{c_type} {{}}",), (f"const {c_type}& {{}}",)
    if c_type.startswith("LocalTensor<"):
        return Kind(by_reference, ("{}.origin", "{}.lease", f"kDType<{element}>"), local_tensor)
    if c_type.startswith("GlobalTensor<"):
        return Kind(by_reference, ("{}.origin", "{}.base", f"kDType<{element}>"), global_tensor)
    if c_type.startswith("Scalar<"):
        return Kind((f"Exactly<{element}> {{}}",), ("BitsOf({})", f"kDType<{element}>"), _scalar)
    if c_type.startswith("Mask<"):
        declarations = ("uint64_t {}", "const uint64_t* {}")
        return Kind(declarations, (element, "IsBits({})", "LowWord({})", "HighWord({})"), _mask)
    if c_type in ENUMERATIONS:
        members = ENUMERATIONS[c_type]
        return Kind(by_value, ("int64_t({})",), lambda core, words, at: members[words[at]])
    if c_type in STRUCTS:
        return Kind(by_reference, tuple(_member_words(c_type)), functools.partial(_struct, c_type))
    if c_type == "QueueHandle":
        fields = ("number", "kind", "source", "destination", "depth")
        return Kind(by_reference, tuple(f"{{}}.{each}" for each in fields), _queue)
    if c_type == "DType":
        return Kind(("int {}",), ("{}",), lambda core, words, at: BY_CODE[words[at]])
    if is_narrow_integer(c_type):
        return Kind(("int64_t {}",), ("{}",), _narrowing(c_type, name))
    return Kind(by_value, ("(int64_t){}",))


def is_narrow_integer(c_type: str) -> bool:
    return bool(_INTEGER.fullmatch(c_type)) and "64" not in c_type


def local_tensor(core: RunningCore, words: list[int], at: int) -> Access:
    """Return an access that has no lanes yet."""
    origin, lease = words[at], words[at + 1]
    buffer = core.buffers[lease % (1 << LEASE_BITS)]
    return Access(core.ub, BY_CODE[words[at + 2]], origin, origin, origin, buffer, lease >> LEASE_BITS)


def global_tensor(core: RunningCore, words: list[int], at: int) -> Access:
    memory = core.run.memory.near(words[at + 1])
    if not memory.name:
        # The base may be far outside its tensor, with an offset that leads back in.
        memory = core.run.memory.near(words[at])
    origin = words[at] - memory.address
    return Access(memory, BY_CODE[words[at + 2]], origin, origin, origin)


def _scalar(core: RunningCore, words: list[int], at: int) -> Any:
    return scalar_from_bits(words[at], BY_CODE[words[at + 1]])


@functools.lru_cache(1024)
def scalar_from_bits(bits: int, dtype: DType) -> Any:
    return np.frombuffer((bits & _LOW_64).to_bytes(16, "little"), dtype.numpy, 1)[0]


def bits_of(scalar: Any) -> int:
    return int.from_bytes(np.asarray(scalar).tobytes(), "little", signed=True)


def _mask(core: RunningCore, words: list[int], at: int) -> Mask:
    return Mask(
        bool(words[at]), bool(words[at + 1]), words[at + 2] & _LOW_64 | (words[at + 3] & _LOW_64) << 64
    )


def _queue(core: RunningCore, words: list[int], at: int) -> Queue:
    queue = core.queues.get(words[at])
    if queue is not None:
        return queue
    kind: Any = _QUEUE_KINDS[words[at + 1]]
    positions = ENUMERATIONS["TPosition"]
    return Queue(kind, positions[words[at + 2]], positions[words[at + 3]], words[at + 4], "")


@functools.cache
def _range_of(c_type: str) -> tuple[int, int]:
    found = _INTEGER.fullmatch(c_type)
    assert found, c_type
    count = 1 << int(found[2])
    return (0, count) if found[1] else (-count // 2, count // 2)


def _wrapped(given: int, c_type: str) -> int:
    lowest, end = _range_of(c_type)
    return (given - lowest) % (end - lowest) + lowest


def _narrowing(c_type: str, name: str) -> Decoder:
    lowest, end = _range_of(c_type)

    def decode(core: RunningCore, words: list[int], at: int) -> int:
        given = words[at]
        if lowest <= given < end:
            return given
        core.truncations = (*core.truncations, Truncation(name, given, _wrapped(given, c_type)))
        return _wrapped(given, c_type)

    return decode


def _member_words(struct: str) -> list[str]:
    return [
        f"{{}}.{member.name}.given" if is_narrow_integer(member.c_type) else f"BitsOf({{}}.{member.name})"
        for member in STRUCTS[struct]
    ]


def _struct(struct: str, core: RunningCore, words: list[int], at: int) -> dict[str, int]:
    """Return the members by name. The dictionary is shared, so it must not be changed."""
    members, truncations = _members(struct, *words[at : at + len(STRUCTS[struct])])
    if truncations:
        core.truncations = (*core.truncations, *truncations)
    return members


@functools.lru_cache(1024)
def _members(struct: str, *words: int) -> tuple[dict[str, int], list[Truncation]]:
    members, truncations = {}, []
    for member, given in zip(STRUCTS[struct], words):
        members[member.name] = kept = (
            _wrapped(given, member.c_type) if is_narrow_integer(member.c_type) else given
        )
        if kept != given:
            truncations.append(Truncation(member.name, given, kept))
    return members, truncations
