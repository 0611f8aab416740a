"""The table of op types. Each entry is a function that reads a launch and says what work it is."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from opsim.dtypes import DType
from opsim.native.launches.conventions.work import NotModelled, Work, WrongLaunch
from opsim.native.launches.operands import tensors_of
from opsim.native.nodes import Node
from opsim.nn.objects import Tensor
from opsim.socs import Soc

F = TypeVar("F", bound=Callable[..., Work])


class Site(NamedTuple):
    """What a convention may need beside the inputs and the attributes."""

    op_type: str
    soc: Soc
    outputs: list[Tensor]

    @property
    def out_dtype(self) -> DType:
        return self.outputs[0].dtype


class Convention:
    """Its function takes a Site, then the inputs, then the attributes by keyword, in the OpDef's order."""

    def __init__(self, function: Callable[..., Work], reads_strides: bool) -> None:
        self._function = function
        self.reads_strides = reads_strides  # of the kernel for DAV_3510; those for other chips never do
        _, *parameters = inspect.signature(function).parameters.values()
        self._inputs = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
        self._attributes = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}

    def work(self, node: Node, soc: Soc) -> Work:
        outputs = tensors_of(node.outputs)
        if not outputs:
            raise WrongLaunch("it has no output")
        self._check_inputs(node)
        site = Site(node.op_type, soc, outputs)
        return self._function(site, *node.inputs[: len(self._inputs)], **self._read_attributes(node))

    def _check_inputs(self, node: Node) -> None:
        if any(extra is not None for extra in node.inputs[len(self._inputs) :]):
            raise NotModelled(f"with {len(node.inputs)} inputs")
        for position, parameter in enumerate(self._inputs):
            operand = node.inputs[position] if position < len(node.inputs) else None
            if operand is None:
                if parameter.default is not None:
                    raise WrongLaunch(f"input {position} is missing")
            elif isinstance(operand, list) != (parameter.annotation == list[Tensor]):
                raise NotModelled(f"with this kind of input {position}")

    def _read_attributes(self, node: Node) -> dict[str, Any]:
        names = node.attribute_names if node.is_for_aicpu else self._attributes
        given = {
            name: value
            for name, value in zip(names, node.attributes)
            if name in self._attributes and value is not None
        }
        for name, parameter in self._attributes.items():
            if name not in given:
                if parameter.default is parameter.empty:
                    raise WrongLaunch(f"the attribute {name} is missing")
            elif not isinstance(given[name], _ATTRIBUTE_TYPES[parameter.annotation]):
                raise NotModelled(f"with {given[name]!r} for {name}")
        return given


_ATTRIBUTE_TYPES: dict[object, type | tuple[type, ...]] = {
    bool: int,
    int: int,
    float: (int, float),
    str: str,
    tuple[int, ...]: tuple,
}
CONVENTIONS: dict[str, Convention] = {}


def convention(*op_types: str, reads_strides: bool = False) -> Callable[[F], F]:
    def register(function: F) -> F:
        for op_type in op_types:
            CONVENTIONS[op_type] = Convention(function, reads_strides)
        return function

    return register
