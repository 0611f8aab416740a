"""One call of an entry point on a SoC."""

from collections.abc import Iterable
from typing import Any

import msgspec

from opsim.contracts.operands import Argument, tensors_in
from opsim.dtypes import DType
from opsim.signatures import Signature
from opsim.socs import Soc


class Call(msgspec.Struct, frozen=True, gc=False):
    """An in-place operand is both an input and an output. While outputs are inferred, there are none."""

    signature: Signature
    soc: Soc
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    vector_cores: int | None = None  # if the chip has another number than its SoC usually has

    @property
    def out(self) -> Any:
        return self.outputs[0]

    @property
    def out_dtype(self) -> DType | None:
        """Give the dtype of the first output, or None while that is being inferred."""
        return self.outputs[0].dtype if self.outputs else None

    @property
    def size(self) -> int:
        """Count the elements of its largest tensor."""
        return max((tensor.size for tensor in tensors_in(*self.inputs, *self.outputs)), default=0)

    @property
    def presence(self) -> str:
        """Spell 1 for each argument that is given and 0 for each that is null."""
        return "".join("0" if each is None else "1" for each in self.inputs + self.outputs)

    @property
    def given_outputs(self) -> list[int]:
        """List the positions of the outputs that are not null."""
        return [number for number, out in enumerate(self.outputs) if out is not None]

    @property
    def output_names(self) -> list[str]:
        """Name each output tensor that is not null."""
        names: list[str] = []
        for param, given in zip(self.signature.outputs, self.outputs):
            if type(given) is tuple:
                names += [f"{param.name}[{index}]" for index in range(len(given))]
            elif given is not None:
                names.append(param.name)
        return names

    @property
    def outputs_sized_by_values(self) -> list[int]:
        """List the positions, among the output tensors, of those whose shape the launch sets."""
        if not self.signature.has_outputs_sized_by_values:
            return []
        pairs = zip(self.signature.outputs, self.outputs)
        flags = [param.is_sized_by_values for param, given in pairs for _ in tensors_in(given)]
        return [position for position, flag in enumerate(flags) if flag]

    @property
    def args(self) -> dict[str, Argument]:
        given = self.inputs + self.outputs
        return {name: given[position] for name, position in self.signature.positions.items()}

    def name_of(self, operand: Argument) -> str:
        """Name the parameter or the list entry that holds this very tensor or scalar."""
        for param, argument in zip(
            self.signature.inputs + self.signature.outputs, self.inputs + self.outputs
        ):
            if argument is operand:
                return param.name
            for index, entry in enumerate(argument if type(argument) is tuple else ()):
                if entry is operand:
                    return f"{param.name}[{index}]"
        return "a tensor"

    def with_outputs(self, outputs: Iterable[Argument]) -> "Call":
        return Call(self.signature, self.soc, self.inputs, tuple(outputs))
