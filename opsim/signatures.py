"""An entry point: its parameters, its contract, and the other forms of its operator."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from opsim.answers import Answer
from opsim.dtypes import BFLOAT16, DType
from opsim.params import Param
from opsim.socs import SOCS, Soc

Dtypes = Sequence[DType] | Callable[[Soc], Sequence[DType]]
# It gets a Call and then the inputs in order, and returns an Out for each output.
Rule = Callable[..., Any]
# By the name of a rule. A function gets the Call.
Answers = Mapping[str, Answer | Callable[[Any], Answer]]
ALL_SOCS = tuple(SOCS.values())


@dataclass(frozen=True)
class Contract:
    """Which calls are valid, and what outputs they have."""

    rule: Rule | None = None  # A plugin may give it later, with its oracle.
    dtypes: Mapping[str, Dtypes] = field(default_factory=dict)  # by parameter
    socs: Collection[Soc] = ALL_SOCS
    cann: Answers = field(default_factory=dict)  # where CANN does not answer a rule in the usual way
    takes_any_rank: bool = False
    # It was inferred from the operator's source, which may well refuse a call that it allows.
    is_inferred: bool = False
    unsupported: str = ""  # why no call of it can be made


@dataclass(eq=False)
class Signature:
    """The parameters of `<name>GetWorkspaceSize`, before `workspaceSize` and `executor`."""

    name: str
    params: tuple[Param, ...]
    header: str  # of the C API, under aclnnop/
    suite: str
    contract: Contract
    # The kernel behind it, if that has another name, and what the kernel calls its attributes.
    kernel: str = ""
    kernel_attributes: Mapping[str, str] = field(default_factory=dict)
    kernel_inputs: tuple[str, ...] = ()  # the parameters behind the kernel's inputs, if some are no tensors
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of the attributes, where an OpDef gives them
    source: "Signature | None" = None  # the form from which this one is derived
    derived: tuple["Signature", ...] = ()
    family: str = ""  # the name of its file in each package; empty for a plugin's operator

    @property
    def forms(self) -> tuple["Signature", ...]:
        """List this entry point and those that are derived from it."""
        return (self, *self.derived)

    def form(self, name: str) -> "Signature":
        return next(form for form in self.forms if form.name == name)

    @cached_property
    def inputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.is_read)

    @cached_property
    def outputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.is_written)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Map each parameter's name to its index in `inputs + outputs`."""
        listed = self.inputs + self.outputs
        return {param.name: listed.index(param) for param in self.params}

    @cached_property
    def is_in_place(self) -> bool:
        """Tell whether some operand is both read and written."""
        return any(param.is_read for param in self.outputs)

    @cached_property
    def has_outputs_sized_by_values(self) -> bool:
        return any(param.is_sized_by_values for param in self.outputs)

    @cached_property
    def is_kernel(self) -> bool:
        """Tell whether it is a kernel launched by name, which CANN's public API does not offer."""
        return not self.name.startswith("aclnn")

    def dtypes(self, soc: Soc, name: str | None = None) -> list[DType]:
        """List the dtypes that a tensor may have on a SoC: by default, the table's first one."""
        table = self.contract.dtypes
        if soc not in self.contract.socs or not table:
            return []
        listed = dtypes_on(soc, table[name or next(iter(table))])
        return [dtype for dtype in listed if dtype is not BFLOAT16 or soc.has_bfloat16]


def dtypes_on(soc: Soc, dtypes: Dtypes) -> Sequence[DType]:
    return dtypes(soc) if callable(dtypes) else dtypes
