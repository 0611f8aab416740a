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


class Slot(msgspec.Struct, gc=False):
    name: str
    spec: TensorSpec
    start: int
    size: int  # of the storage, in bytes
    operand: int | None  # its place among the inputs
    entry: int | None  # and in its list
    is_output: bool


class Arena:
    """Inputs come first, so that one range of bytes must come back unchanged; then the outputs."""

    def __init__(self, call: Call) -> None:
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

    def image(self, operands: Sequence[Any], fill: int) -> Array:
        """The bytes before the launch."""
        image = np.empty(self.size, np.uint8)
        image.fill(fill)
        for slot in self.slots.values():
            if slot.operand is not None:
                values = operands[slot.operand] if slot.entry is None else operands[slot.operand][slot.entry]
                strided_view(image, slot.start, slot.spec)[...] = values
        return image

    def take_outputs(self, after: Array, image: Array) -> list[Array]:
        """The outputs in `after`, the bytes from `outputs_start` on. Copying them into `image` leaves
        it differing from the device only where nothing should have been written."""
        outputs = []
        for slot in self.slots.values():
            if slot.is_output:
                outputs.append(strided_view(after, slot.start - self.outputs_start, slot.spec))
                strided_view(image, slot.start, slot.spec)[...] = outputs[-1]
        return outputs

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
