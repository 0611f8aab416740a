"""A call's tensors in one device allocation, with guard bytes around each."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from opsim.dtypes import Array
from opsim_cases.data import strided_view
from opsim_cases.model import TensorSpec
from opsim_cases.record import Call

GUARD_BYTES = 512
COPY_BYTES = 1 << 20  # what is copied or compared at once stays in the cache
_BYTE = np.dtype(np.uint8)


class Slot(msgspec.Struct, gc=False):
    name: str
    spec: TensorSpec
    start: int
    size: int  # of the storage, in bytes
    operand: int | None  # its place among the inputs
    entry: int | None  # and in its list
    is_output: bool
    content: Array | None = None  # the bytes that the device should hold, if they are not the fill


class Arena:
    """Inputs come first, then the outputs. Of a large arena, the host holds no second copy."""

    def __init__(self, call: Call, fill: int) -> None:
        self._fill = fill
        self._whole: Array | None = None  # the image, if it is small
        self.slots: dict[str, Slot] = {}
        self.size = GUARD_BYTES
        signature = call.signature
        for position, param in enumerate(signature.inputs):
            if param.holds_tensors and not param.is_written:
                self._place(param.name, call.inputs[position], position, None, False)
        self.outputs_start = self.size
        for param, argument in zip(signature.outputs, call.outputs):
            self._place(
                param.name, argument, signature.positions[param.name] if param.is_read else None, None, True
            )

    def _place(self, name: str, spec: Any, operand: int | None, entry: int | None, is_output: bool) -> None:
        if type(spec) is TensorSpec:
            size = math.prod(spec.storage) * spec.dtype.size
            self.slots[name] = Slot(name, spec, self.size, size, operand, entry, is_output)
            self.size += size + -size % GUARD_BYTES + GUARD_BYTES
        else:
            for index, item in enumerate(spec or ()):
                self._place(f"{name}[{index}]", item, operand, index, is_output)

    def load(self, operands: Sequence[Any]) -> None:
        if self.size <= COPY_BYTES:
            self._whole = np.empty(self.size, _BYTE)
            self._whole.fill(self._fill)
        for slot in self.slots.values():
            if slot.operand is not None:
                operand = operands[slot.operand]
                self._store(slot, operand if slot.entry is None else operand[slot.entry])

    def take_outputs(self, after: Array) -> list[Array]:
        """The outputs in `after`, the bytes from `outputs_start` on. From here on, the image differs from
        the device only where nothing should have been written."""
        outputs = []
        for slot in self.slots.values():
            if slot.is_output:
                outputs.append(strided_view(after, slot.start - self.outputs_start, slot.spec))
                self._store(slot, outputs[-1])
        return outputs

    def image(self, start: int, stop: int) -> Array:
        """The bytes that the device should hold in this range."""
        if self._whole is not None:
            return self._whole[start:stop]
        image = np.full(stop - start, self._fill, _BYTE)
        for slot in self.slots.values():
            if slot.content is not None and slot.start < stop and start < slot.start + slot.size:
                at = slot.start - start
                image[max(at, 0) : at + slot.size] = slot.content[max(-at, 0) : stop - slot.start]
        return image

    def _store(self, slot: Slot, values: Array) -> None:
        if self._whole is not None:
            strided_view(self._whole, slot.start, slot.spec)[...] = values
        elif slot.spec.is_whole_storage:
            slot.content = values.ravel().view(_BYTE)
        else:
            slot.content = np.full(slot.size, self._fill, _BYTE)
            strided_view(slot.content, 0, slot.spec)[...] = values

    def describe_changes(self, offsets: Array) -> tuple[str | None, str | None]:
        """A stray write and a changed input, from the offsets of the bytes that should not have changed."""
        stray = changed = None
        is_stray = np.ones(offsets.size, bool)
        for slot in self.slots.values():
            inside = (offsets >= slot.start) & (offsets < slot.start + slot.size)
            if not slot.is_output and inside.any():
                is_stray &= ~inside
                elements = np.unique((offsets[inside] - slot.start) // slot.spec.dtype.size)
                changed = changed or (
                    f"The input {slot.name} was changed: {elements.size:,} element(s) of its storage, "
                    f"the first at {elements[0]}."
                )
        if is_stray.any():
            count, first = np.count_nonzero(is_stray), self._locate(int(offsets[is_stray][0]))
            stray = f"{count:,} byte(s) were written outside the outputs, the first {first}."
        return stray, changed

    def _locate(self, offset: int) -> str:
        slot = min(
            self.slots.values(), key=lambda slot: max(slot.start - offset, offset - slot.start - slot.size)
        )
        if offset < slot.start:
            return f"{slot.start - offset} byte(s) before {slot.name}"
        if offset >= slot.start + slot.size:
            return f"{offset - slot.start - slot.size} byte(s) past the end of {slot.name}"
        element = (offset - slot.start) // slot.spec.dtype.size
        return f"in a gap of {slot.name}'s view, at element {element} of its storage"
