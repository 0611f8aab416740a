"""The functions of runtime/calls.cpp, and the one callback through which that runtime asks Python."""

import ctypes
import os
import platform
import struct
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int, c_int64, c_void_p
from typing import Any

from opsim.native.op_api.messages import MOST_WORDS, REAL_REGISTERS
from opsim.native.op_host.base import LibraryBase
from opsim.shapes import Shape
from opsim.status import Status

# A word, or the eight bytes of a real.
Argument = int | bytes
Server = Callable[[int, bytes], int]

MAX_RANK = 25
_WORD_REGISTERS = 6 if platform.machine() == "x86_64" else 8
_WORD_MASK = 2**64 - 1
_SEQUENCES = ("int_array", "float_array", "bool_array", "tensor_list", "scalar_list")


class ApiLibrary:
    def __init__(self, library: ctypes.CDLL) -> None:
        def function(name: str, result: Any, *parameters: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *parameters)((f"opsim_api_{name}", library))

        self.base = LibraryBase(library)
        self.new_owner = function("new_owner", c_void_p)
        self.delete = function("delete", None, c_void_p)
        self.new_tensor = function("tensor", c_void_p, c_void_p, c_char_p)
        self.new_scalar = function("scalar", c_void_p, c_void_p, c_char_p, c_int64)
        self.new_sequence = {
            name: function(name, c_void_p, c_void_p, c_char_p, c_int64) for name in _SEQUENCES
        }
        self._shape = function("shape", ctypes.POINTER(c_int64), c_void_p)
        self._resize = function("resize", None, c_void_p, c_char_p, c_int64)
        self._call = function("call", c_int, c_void_p, c_char_p, c_char_p)
        self._take_place = function("take_place", c_char_p, c_void_p)
        self._server: Server | None = None
        self._escaped: BaseException | None = None
        self._callback = ctypes.CFUNCTYPE(c_int64, c_int, c_char_p)(self._answer)
        function("connect", None, c_void_p)(self._callback)

    def call(self, function: int, arguments: Sequence[Argument], server: Server) -> int:
        """Call a phase, while `server` answers its requests. What the server raises is raised here."""
        self._server = server
        try:
            status: int = self._call(function, *_lay_out(arguments))
        finally:
            escaped, self._escaped, self._server = self._escaped, None, None
        if escaped is not None:
            raise escaped
        return status

    def take_place(self) -> str:
        """Return the line at which the last phase named itself, if it did."""
        line = c_int64()
        file = self._take_place(ctypes.byref(line))
        return f"{os.fsdecode(file)}:{line.value}" if line.value else ""

    def shape_of(self, tensor: int) -> Shape:
        words = self._shape(tensor)
        return tuple(words[1 : 1 + min(words[0], MAX_RANK)])

    def resize(self, tensor: int, shape: Shape) -> None:
        self._resize(tensor, struct.pack(f"{len(shape)}q", *shape), len(shape))

    def _answer(self, request: int, details: bytes) -> int:
        # No exception can pass through C++, so the first is kept until the phase returns.
        if self._server is not None and self._escaped is None:
            try:
                return self._server(request, details)
            except BaseException as error:
                self._escaped = error
        return Status.ACLNN_ERR_INNER


def _lay_out(arguments: Sequence[Argument]) -> tuple[bytes, bytes]:
    """Return the reals that go in registers, and the words: those for registers, and then the stack."""
    reals: list[bytes] = []
    words: list[int] = []
    stack: list[int] = []
    for argument in arguments:
        if isinstance(argument, int):
            (words if len(words) < _WORD_REGISTERS else stack).append(argument & _WORD_MASK)
        elif len(reals) < REAL_REGISTERS:
            reals.append(argument)
        else:
            stack.append(int.from_bytes(argument, "little"))
    words += [0] * (_WORD_REGISTERS - len(words)) + stack
    if len(words) > MOST_WORDS:
        raise ValueError(f"opsim cannot call an entry point of {len(arguments)} parameters")
    packed = struct.pack(f"{len(words)}Q", *words)
    return b"".join(reals).ljust(8 * REAL_REGISTERS, b"\0"), packed.ljust(8 * MOST_WORDS, b"\0")
