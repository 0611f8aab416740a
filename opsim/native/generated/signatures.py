"""The signature that CANN generates from an OpDef, and how a signature's parameters map back onto one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from opsim.contracts.declaring import snake_case
from opsim.dtypes import BOOL
from opsim.native.op_host.definitions import AttributeDef, OpDef, OperandDef, Operands
from opsim.params import Param, ParamKind
from opsim.signatures import Contract, Signature
from opsim.socs import Soc

# No generated API takes a list of lists.
_ATTRIBUTE_KINDS = {
    "bool": ParamKind.BOOL,
    "int": ParamKind.INT64,
    "float": ParamKind.DOUBLE,
    "string": ParamKind.STRING,
    "bools": ParamKind.BOOL_ARRAY,
    "ints": ParamKind.INT_ARRAY,
    "floats": ParamKind.FLOAT_ARRAY,
}


@dataclass(frozen=True)
class Binding:
    """For each of an OpDef's operands and attributes, its position among the parameters, if it has one."""

    inputs: tuple[int | None, ...]
    attributes: tuple[int | None, ...]
    outputs: tuple[int | None, ...]


def operands_on(definition: OpDef, soc: Soc) -> Operands:
    return definition.configs.get(soc.name, definition.operands)


def suite_of(op_type: str) -> str:
    return snake_case(op_type) or op_type.lower()


def versions(definition: OpDef) -> list[int]:
    operands = definition.operands
    parts: list[OperandDef | AttributeDef] = [*operands.inputs, *operands.outputs, *definition.attributes]
    return sorted({0, *(part.version for part in parts)})


def api_signature(definition: OpDef, version: int = 0, prefix: str = "aclnn") -> Signature:
    """Return the generated entry point, with a contract that says nothing yet."""
    operands, updated = definition.operands, _updated_names(definition)
    has_one_output = len(operands.outputs) == 1
    params = []
    for operand in _up_to(version, operands.inputs):
        suffix = "Ref" if operand.name in updated else _optional_suffix(operand)
        params.append(_input(_camel_case(operand.name) + suffix, operand, operand.name in updated))
    for attribute in _passed_attributes(definition, version):
        param = _attribute(_camel_case(attribute.name), attribute)
        params.append(_attribute(f"{param.name}Optional", attribute) if param.is_optional else param)
    for operand in _up_to(version, operands.outputs):
        if operand.name not in updated:
            name = "out" if has_one_output else f"{_camel_case(operand.name)}Out"
            params.append(_output(name + _optional_suffix(operand), operand))
    name = prefix + definition.op_type + (f"V{version}" if version else "")
    return _signature(name, params, definition)


def kernel_signature(definition: OpDef) -> Signature:
    """Return the signature of the kernel launched by name, whose parameters keep the OpDef's names."""
    operands, updated = definition.operands, _updated_names(definition)
    params = [
        *(_input(each.name, each, each.name in updated) for each in operands.inputs),
        *(_attribute(each.name, each) for each in _passed_attributes(definition, versions(definition)[-1])),
        *(_output(each.name, each) for each in operands.outputs if each.name not in updated),
    ]
    return _signature(definition.op_type, params, definition)


def bind_to(definition: OpDef, signature: Signature) -> Binding | None:
    """Match parameters by their order and kind. Attributes that a kernel's signature lacks stay default."""
    for version in versions(definition):
        if binding := _bind_version(definition, signature, version):
            return binding
    return None


def _bind_version(definition: OpDef, signature: Signature, version: int) -> Binding | None:
    operands, updated = definition.operands, _updated_names(definition)
    inputs = _up_to(version, operands.inputs)
    attributes = _passed_attributes(definition, version)
    outputs = [each for each in _up_to(version, operands.outputs) if each.name not in updated]
    read = [position for position, param in enumerate(signature.params) if param.is_read]
    written = [position for position, param in enumerate(signature.params) if not param.is_read]
    if signature.is_kernel and len(read) == len(inputs):
        attributes = [each for each in attributes if each.is_required]
    wanted = [
        *(_operand_kind(each) for each in inputs),
        *(_ATTRIBUTE_KINDS[each.kind] for each in attributes),
        *(_operand_kind(each) for each in outputs),
    ]
    if len(written) != len(outputs) or wanted != [signature.params[at].kind for at in read + written]:
        return None
    of_inputs = {each.name: at for each, at in zip(inputs, read)}
    of_attributes = {each.name: at for each, at in zip(attributes, read[len(inputs) :])}
    of_outputs = of_inputs | {each.name: at for each, at in zip(outputs, written)}
    return Binding(
        tuple(of_inputs.get(each.name) for each in operands.inputs),
        tuple(of_attributes.get(each.name) for each in definition.attributes),
        tuple(of_outputs.get(each.name) for each in operands.outputs),
    )


def _signature(name: str, params: Sequence[Param], definition: OpDef) -> Signature:
    suite = suite_of(definition.op_type)
    signature = Signature(name, tuple(params), f"aclnn_{suite}.h", suite, Contract())
    if binding := bind_to(definition, signature):
        parts: list[OperandDef | AttributeDef] = [*definition.operands.inputs, *definition.attributes]
        pairs = zip(parts, binding.inputs + binding.attributes)
        signature.kernel = definition.op_type
        signature.kernel_attributes = {params[at].name: part.name for part, at in pairs if at is not None}
        signature.kernel_inputs = tuple(params[at].name for at in binding.inputs if at is not None)
        signature.defaults = {
            params[at].name: attribute.default
            for attribute, at in zip(definition.attributes, binding.attributes)
            if at is not None and not attribute.is_required and attribute.default is not None
        }
    return signature


def _updated_names(definition: OpDef) -> set[str]:
    operands = definition.operands
    return {each.name for each in operands.inputs} & {each.name for each in operands.outputs}


def _up_to(version: int, operands: Sequence[OperandDef]) -> list[OperandDef]:
    return [each for each in operands if each.version <= version]


def _passed_attributes(definition: OpDef, version: int) -> list[AttributeDef]:
    attributes = definition.attributes
    return [each for each in attributes if each.version <= version and each.kind in _ATTRIBUTE_KINDS]


def _camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name[:1].lower() + name[1:])


def _optional_suffix(operand: OperandDef) -> str:
    return "Optional" if operand.presence == "optional" else ""


def _operand_kind(operand: OperandDef) -> ParamKind:
    if operand.passed_as == "scalar":
        return ParamKind.SCALAR
    if operand.passed_as == "scalar list":
        return ParamKind.SCALAR_LIST
    if operand.presence == "dynamic":
        return ParamKind.TENSOR_LIST
    if operand.passed_as == "tensor" or not operand.dtypes:
        return ParamKind.TENSOR
    if all(dtype is BOOL for dtype in operand.dtypes):
        return ParamKind.BOOL_ARRAY
    has_integers = all(dtype.is_integral for dtype in operand.dtypes)
    return ParamKind.INT_ARRAY if has_integers else ParamKind.FLOAT_ARRAY


def _input(name: str, operand: OperandDef, is_updated: bool) -> Param:
    kind = _operand_kind(operand)
    c_type = kind.value if is_updated else f"const {kind.value}"
    return Param(name, kind, c_type, True, is_updated, is_optional=operand.presence == "optional")


def _attribute(name: str, attribute: AttributeDef) -> Param:
    kind = _ATTRIBUTE_KINDS[attribute.kind]
    c_type = f"const {kind.value}" if kind.value.startswith("acl") else kind.value
    return Param(name, kind, c_type, True, False, c_type.endswith("*") and not attribute.is_required)


def _output(name: str, operand: OperandDef) -> Param:
    kind = ParamKind.TENSOR_LIST if operand.presence == "dynamic" else ParamKind.TENSOR
    c_type = kind.value if operand.is_sized_by_values else f"const {kind.value}"
    return Param(name, kind, c_type, False, True, operand.presence == "optional", operand.is_sized_by_values)
