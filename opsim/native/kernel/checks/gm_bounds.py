"""The bounds of each tensor in GM. The size that SetGlobalBuffer is given bounds nothing on the device."""

from opsim.native.kernel.checks.reporting import (
    Check,
    Reporter,
    Rule,
    bytes_text,
    owner_name,
    scalar_call,
    verb,
)
from opsim.native.kernel.events import BLOCK_BYTES, NO_BUFFER, Access, Core, Instruction, Pipe
from opsim.shapes import round_up


class GmBounds(Check):
    def __init__(self, reporter: Reporter, strict_padding: bool) -> None:
        super().__init__(reporter)
        self._strict_padding = strict_padding

    def instruction(self, core: Core, instruction: Instruction) -> None:
        if instruction.pipe is Pipe.V:
            return
        for is_write, accesses in ((True, instruction.writes), (False, instruction.reads)):
            for access in accesses:
                if access.memory is not core.ub:
                    self._check(core, instruction.operation.name, instruction.place, access, is_write)

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if access.memory is not core.ub:
            self._check(core, scalar_call(is_write), place, access, is_write)

    def impossible_access(self, core: Core, name: str, place: str, access: Access, is_write: bool) -> None:
        if access.memory is core.ub or access.buffer is NO_BUFFER:
            return
        if access.memory.name:
            self._report(core, name, place, access, is_write)
            return
        self.reporter.finding(
            Rule.GM_BOUNDS,
            place,
            f"{name} on core {core.index} {verb(is_write)} an address that is in no tensor of this launch.",
            "Check that the GlobalTensor has had SetGlobalBuffer, that its operand is not absent, "
            "and that no offset has wrapped around.",
        )

    def _check(self, core: Core, name: str, place: str, access: Access, is_write: bool) -> None:
        memory = access.memory
        if access.end > memory.size:
            # The allocator rounds each length up to a block, and adds another.
            allocated = round_up(memory.size, BLOCK_BYTES) + BLOCK_BYTES
            if access.end > allocated or (is_write and self._strict_padding):
                self._report(core, name, place, access, is_write)
            elif is_write:
                self.reporter.remark(
                    place,
                    f"{name} writes into the allocator's padding after {owner_name(access)}. "
                    "That is harmless unless the tensor is a view; --strict-padding makes it a failure.",
                )
        if is_write and memory.kind == "input":
            self.reporter.remark(place, f"{name} writes to {memory.name}, which the OpDef calls an input.")

    def _report(self, core: Core, name: str, place: str, access: Access, is_write: bool) -> None:
        memory = access.memory
        if access.start < 0:
            where = f"{bytes_text(-access.start)} before the start"
        else:
            where = f"up to {bytes_text(access.end - memory.size)} past the end"
        self.reporter.finding(
            Rule.GM_BOUNDS,
            place,
            f"{name} on core {core.index} {verb(is_write)} {where} of {owner_name(access)}, "
            f"which has {bytes_text(memory.size)}.",
            "Ask for a larger workspace in the tiling, or check this core's offset."
            if memory.kind == "workspace"
            else "Check this core's offset and length, and copy the last tile with its exact length.",
        )
