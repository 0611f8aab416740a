"""A call's tensors in one device allocation, with guard bytes around each."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.params import Param, ParamKind
from opsim.shapes import Shape, round_up
from opsim.socs import Soc
from opsim_cases.model import TensorSpec
from opsim_harness.backends.protocol import Outcome, PaddingWrite
from opsim_harness.backends.storage_views import (
    also_writable,
    dense_view,
    read_view,
    storage_size,
    write_view,
)

GUARD_BYTES = 512
COPY_BYTES = 1 << 20  # what is copied or compared at once stays in the cache
_BYTE = np.dtype(np.uint8)
_BLOCK_BYTES = 32


def padding_after(size: int, soc: Soc) -> int:
    """Count how many bytes aclrtMalloc promises past the end of `size` bytes."""
    if size == 0:
        return 0
    extra = 0 if soc.is_regbase else _BLOCK_BYTES
    return round_up(size, _BLOCK_BYTES) + extra - size


def fill_around_inputs(fill: int) -> int:
    """Choose a byte unlike the outputs' fill, or copying too many elements would change nothing."""
    return fill ^ 1


class Slot(msgspec.Struct, gc=False):
    name: str
    spec: TensorSpec
    start: int
    size: int  # of the storage, in bytes
    operand: int | None  # its place among the inputs
    entry: int | None  # and in its list
    is_output: bool
    is_sized_by_values: bool
    content: Array | None = None  # the bytes that the device should hold, if they are not the fill


class Arena:
    """Inputs come first, then the outputs. Of a large arena, the host holds no second copy."""

    def __init__(self, call: Call, fill: int) -> None:
        self._fill, self._soc = fill, call.soc
        self._whole: Array | None = None  # the image, if it is small
        self.slots: dict[str, Slot] = {}
        self.size = GUARD_BYTES
        signature = call.signature
        for position, param in enumerate(signature.inputs):
            if param.holds_tensors and not param.is_written:
                self._place(param, call.inputs[position], position)
        self.outputs_start = self.size
        for param, argument in zip(signature.outputs, call.outputs):
            self._place(param, argument, signature.positions[param.name] if param.is_read else None)

    def _place(self, param: Param, argument: Any, operand: int | None) -> None:
        if param.kind is ParamKind.TENSOR:
            self._add_slot(param, param.name, argument, operand, None)
        else:
            for index, spec in enumerate(argument or ()):
                self._add_slot(param, f"{param.name}[{index}]", spec, operand, index)

    def _add_slot(
        self, param: Param, name: str, spec: TensorSpec | None, operand: int | None, entry: int | None
    ) -> None:
        if spec is not None:
            size = storage_size(spec)
            self.slots[name] = Slot(
                name, spec, self.size, size, operand, entry, param.is_written, param.is_sized_by_values
            )
            self.size += size + -size % GUARD_BYTES + GUARD_BYTES

    def load(self, operands: Sequence[Any]) -> None:
        if self.size <= COPY_BYTES:
            self._whole = self._blank(0, self.size)
        for slot in self.slots.values():
            if slot.operand is not None:
                operand = operands[slot.operand]
                self._store(slot, slot.spec, operand if slot.entry is None else operand[slot.entry])

    def take_outputs(self, after: Array, shapes: Mapping[str, Shape]) -> list[Array]:
        """Return the outputs in `after`, the bytes from `outputs_start` on.

        `shapes` are those that the launch has set. From here on, the image differs from the device only
        where nothing should have been written.
        """
        outputs = []
        for slot in self.slots.values():
            if slot.is_output:
                start = slot.start - self.outputs_start
                values = read_view(after, start, slot.spec)
                self._store(slot, slot.spec, values)
                if slot.is_sized_by_values or slot.spec.dtype.bits < 8:
                    for spec in also_writable(slot.spec, slot.is_sized_by_values):
                        self._store(slot, spec, read_view(after, start, spec))
                    if slot.name in shapes:
                        values = read_view(after, start, dense_view(slot.spec, shapes[slot.name]))
                outputs.append(values)
        return outputs

    def image(self, start: int, stop: int) -> Array:
        """Return the bytes that the device should hold in this range."""
        if self._whole is not None:
            return self._whole[start:stop]
        image = self._blank(start, stop)
        for slot in self.slots.values():
            if slot.content is not None and slot.start < stop and start < slot.start + slot.size:
                at = slot.start - start
                image[max(at, 0) : at + slot.size] = slot.content[max(-at, 0) : stop - slot.start]
        return image

    def _blank(self, start: int, stop: int) -> Array:
        blank = np.empty(stop - start, _BYTE)
        inputs_end = max(self.outputs_start - start, 0)
        blank[:inputs_end].fill(fill_around_inputs(self._fill))
        blank[inputs_end:].fill(self._fill)
        return blank

    def _store(self, slot: Slot, spec: TensorSpec, values: Array) -> None:
        if self._whole is not None:
            write_view(self._whole, slot.start, spec, values)
        elif slot.spec.is_whole_storage and spec.dtype.bits >= 8:
            slot.content = values.ravel().view(_BYTE)
        else:
            if slot.content is None:
                slot.content = self._blank(slot.start, slot.start + slot.size)
            write_view(slot.content, 0, spec, values)

    def describe_changes(self, offsets: Array, outcome: Outcome) -> None:
        """Sort the offsets of the bytes that should not have changed into the outcome's findings."""
        is_stray = np.ones(offsets.size, bool)
        for slot in self.slots.values():
            end = slot.start + slot.size
            in_padding = (offsets >= end) & (offsets < end + padding_after(slot.size, self._soc))
            if in_padding.any():
                is_stray &= ~in_padding
                owner = "an output's storage" if slot.is_output else "an input's storage"
                write = PaddingWrite(owner, self._describe_write(offsets[in_padding]))
                outcome.padding_writes = [*outcome.padding_writes, write]
            inside = (offsets >= slot.start) & (offsets < end)
            if not slot.is_output and inside.any():
                is_stray &= ~inside
                elements = np.unique((offsets[inside] - slot.start) * 8 // slot.spec.dtype.bits)
                outcome.changed_input = outcome.changed_input or (
                    f"The input {slot.name} was changed: {elements.size:,} element(s) of its storage, "
                    f"the first at {elements[0]}."
                )
        if is_stray.any():
            outcome.stray_write = self._describe_write(offsets[is_stray])

    def _describe_write(self, offsets: Array) -> str:
        first = self._locate(int(offsets[0]))
        return f"{offsets.size:,} byte(s) were written outside the outputs, the first {first}."

    def _locate(self, offset: int) -> str:
        slot = min(
            self.slots.values(), key=lambda slot: max(slot.start - offset, offset - slot.start - slot.size)
        )
        if offset < slot.start:
            return f"{slot.start - offset} byte(s) before {slot.name}"
        if offset >= slot.start + slot.size:
            return f"{offset - slot.start - slot.size} byte(s) past the end of {slot.name}"
        element = (offset - slot.start) * 8 // slot.spec.dtype.bits
        return f"at element {element} of {slot.name}'s storage, which is not in its view"
