"""An entry point that opsim has no declaration of, with what its folder says about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from opsim.native.generated.signatures import Binding, operands_on
from opsim.native.op_host.definitions import OpDef, OperandDef, Operands
from opsim.params import Param, ParamKind
from opsim.signatures import Signature
from opsim.socs import Soc
from opsim_harness.declaring.headers import loosely
from opsim_harness.sources.model import BuiltOperator

_NUMBERS = (
    ParamKind.INT64,
    ParamKind.INT32,
    ParamKind.INT,
    ParamKind.INT8,
    ParamKind.FLOAT,
    ParamKind.DOUBLE,
)
_KINDS_OF_ATTRIBUTES = {
    "bool": (ParamKind.BOOL,),
    "int": (*_NUMBERS[:4], ParamKind.DTYPE),
    "float": (ParamKind.FLOAT, ParamKind.DOUBLE, ParamKind.SCALAR),
    "string": (ParamKind.STRING,),
    "bools": (ParamKind.BOOL_ARRAY,),
    "ints": (ParamKind.INT_ARRAY,),
    "floats": (ParamKind.FLOAT_ARRAY,),
}
_SAME_NAMES = {"dim": "axis", "dims": "axis", "axes": "axis", "eps": "epsilon", "keepdim": "keepdims"}


@dataclass(frozen=True, kw_only=True)
class Subject:
    signature: Signature
    operator: BuiltOperator
    soc: Soc
    is_hand_written: bool
    # For a hand-written entry point these two are a guess, if there is one to make.
    definition: OpDef | None = None
    binding: Binding | None = None

    @property
    def operands(self) -> Operands | None:
        return operands_on(self.definition, self.soc) if self.definition else None

    @property
    def operands_by_param(self) -> dict[str, OperandDef]:
        if self.operands is None or self.binding is None:
            return {}
        pairs = zip(self.operands.inputs + self.operands.outputs, self.binding.inputs + self.binding.outputs)
        params = self.signature.params
        return {params[at].name: operand for operand, at in reversed(list(pairs)) if at is not None}

    @property
    def is_just_the_kernel(self) -> bool:
        """Tell whether its name and parameters say that it computes what its OpDef's kernel does."""
        if not self.is_hand_written:
            return True
        if self.definition is None or self.binding is None:
            return False
        binding = self.binding
        bound = {*binding.inputs, *binding.attributes, *binding.outputs}
        is_complete = bound >= set(range(len(self.signature.params))) and None not in binding.outputs
        return is_complete and _operator_stem(self.signature.name) == _operator_stem(self.definition.op_type)


def stem(name: str) -> str:
    """Reduce a parameter's name to what its spellings in an API, an OpDef and a script share."""
    plain = re.sub(r"(optional|ref)+$", "", name.replace("_", "").lower())
    return _SAME_NAMES.get(plain, plain)


def guess_binding(definition: OpDef, signature: Signature) -> Binding | None:
    """Match a hand-written entry point to an OpDef: by name where the names agree, and then in order."""
    params, operands = signature.params, definition.operands
    free = [at for at, param in enumerate(params) if param.is_read]
    wanted = [
        *((each.name, _kinds_of(each)) for each in operands.inputs),
        *((each.name, _KINDS_OF_ATTRIBUTES.get(each.kind, ())) for each in definition.attributes),
    ]
    matched = _match(wanted, params, free)
    inputs, attributes = matched[: len(operands.inputs)], matched[len(operands.inputs) :]
    if any(at is None and each.presence != "optional" for each, at in zip(operands.inputs, inputs)):
        return None
    if any(at is None and each.is_required for each, at in zip(definition.attributes, attributes)):
        return None
    written = [at for at, param in enumerate(params) if param.is_written]
    outputs = _match([(each.name, _kinds_of(each)) for each in operands.outputs], params, written)
    return Binding(tuple(inputs), tuple(attributes), tuple(outputs))


def _match(
    wanted: Sequence[tuple[str, Sequence[ParamKind]]], params: Sequence[Param], free: list[int]
) -> list[int | None]:
    matched: list[int | None] = [None] * len(wanted)
    for is_by_name in (True, False):
        for number, (name, kinds) in enumerate(wanted):
            fitting = [at for at in free if params[at].kind in kinds]
            if is_by_name:
                fitting = [at for at in fitting if stem(params[at].name) == stem(name)]
            if fitting and matched[number] is None:
                matched[number] = fitting[0]
                free.remove(fitting[0])
    return matched


def _kinds_of(operand: OperandDef) -> Sequence[ParamKind]:
    if operand.passed_as == "values":
        return (ParamKind.INT_ARRAY, ParamKind.FLOAT_ARRAY, ParamKind.BOOL_ARRAY, ParamKind.SCALAR, *_NUMBERS)
    if operand.passed_as == "scalar list":
        return (ParamKind.SCALAR_LIST,)
    if operand.presence == "dynamic":
        return (ParamKind.TENSOR_LIST,)
    return (ParamKind.TENSOR, ParamKind.SCALAR)


def _operator_stem(name: str) -> str:
    return re.sub(r"v\d$", "", loosely(name)).replace("inplace", "")
