"""The generated functions that a hand-written wrapper calls, where CMake says `ACLNNTYPE aclnn_inner`.

Their C++ only launches an operator named like themselves. `InnerLauncher` then does the generated API's work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from opsim.contracts.declaring import snake_case
from opsim.native.generated.launching import launch_as_generated
from opsim.native.generated.signatures import api_signature, bind_to, versions
from opsim.native.nodes import Launcher, Node
from opsim.native.op_host.definitions import OpDef
from opsim.nn.plan import Plan
from opsim.params import ParamKind
from opsim.shapes import Shape
from opsim.signatures import Signature

PREFIX = "aclnnInner"
_FIRST_PHASE = (
    "aclnnStatus {name}GetWorkspaceSize({parameters}, uint64_t* workspaceSize, aclOpExecutor** made)"
)
_SECOND_PHASE = (
    "aclnnStatus {name}(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream)"
)
_HEADER = """#pragma once
#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {{
#endif
{declarations}
#ifdef __cplusplus
}}
#endif
"""
_SOURCE = """#include "{header}"
#include "opdev/make_op_executor.h"
#include "opdev/op_dfx.h"

OP_TYPE_REGISTER({op_type});
{definitions}"""
_DEFINITIONS = """
{first_phase}
{{
    if (workspaceSize == nullptr || made == nullptr) {{
        return ACLNN_ERR_PARAM_NULLPTR;
    }}
    auto owner = CREATE_EXECUTOR();
    aclOpExecutor* executor = owner.get();
    aclnnStatus status = ADD_TO_LAUNCHER_LIST_AICORE({op_type}, {groups});
    if (status != ACLNN_SUCCESS) {{
        return status;
    }}
    *workspaceSize = executor->GetWorkspaceSize();
    owner.ReleaseTo(made);
    return ACLNN_SUCCESS;
}}

{second_phase}
{{
    return CommonOpExecutorRun(workspace, size, executor, stream);
}}
"""
_NO_TENSOR = "static_cast<const aclTensor*>(nullptr)"
_NO_ATTRIBUTE = "static_cast<const aclIntArray*>(nullptr)"
_CONVERSIONS = {
    ParamKind.SCALAR: "{0}, {0}->GetDataType()",
    ParamKind.SCALAR_LIST: "{0}, {0}->Size() ? (*{0})[0]->GetDataType() : op::DataType::DT_FLOAT",
    ParamKind.INT_ARRAY: "{0}, op::DataType::DT_INT64",
    ParamKind.FLOAT_ARRAY: "{0}, op::DataType::DT_FLOAT",
    ParamKind.BOOL_ARRAY: "{0}, op::DataType::DT_BOOL",
}


class InnerLauncher:
    """A launcher for hand-written code that may call the generated functions."""

    def __init__(self, launcher: Launcher, definitions: Mapping[str, OpDef]) -> None:
        self._launcher = launcher
        self._by_inner_name = {PREFIX + op_type: each for op_type, each in definitions.items()}

    def queue(self, plan: Plan, node: Node) -> None:
        definition = self._by_inner_name.get(node.op_type)
        if definition is None:
            self._launcher.queue(plan, node)
            return
        node = replace(node, op_type=definition.op_type, place=definition.place)
        launch_as_generated(plan, definition, node, self._launcher)

    def infer_shapes(self, plan: Plan, node: Node) -> list[Shape]:
        return self._launcher.infer_shapes(plan, node)


def inner_api_files(definition: OpDef) -> dict[str, str]:
    """Return the header and the source of an operator's inner API, by their names."""
    stem, op_type = f"{PREFIX}_{snake_case(definition.op_type)}", PREFIX + definition.op_type
    if not op_type.isidentifier():
        raise ValueError(f"{definition.op_type!r} is not the name of an operator")
    declarations, definitions = "", ""
    for version in versions(definition):
        signature = api_signature(definition, version, PREFIX)
        # An OpDef's names are any text, so the parameters go by their positions.
        parameters = ", ".join(f"{param.c_type} p{at}" for at, param in enumerate(signature.params))
        first_phase = _FIRST_PHASE.format(name=signature.name, parameters=parameters)
        second_phase = _SECOND_PHASE.format(name=signature.name)
        declarations += f"{first_phase};\n{second_phase};\n"
        definitions += _DEFINITIONS.format(
            first_phase=first_phase,
            second_phase=second_phase,
            op_type=op_type,
            groups=_launch_groups(definition, signature),
        )
    return {
        f"{stem}.h": _HEADER.format(declarations=declarations),
        f"{stem}.cpp": _SOURCE.format(header=f"{stem}.h", op_type=op_type, definitions=definitions),
    }


def _launch_groups(definition: OpDef, signature: Signature) -> str:
    binding = bind_to(definition, signature)
    assert binding is not None

    def tensors(positions: Sequence[int | None]) -> str:
        return ", ".join(_NO_TENSOR if at is None else _as_tensor(signature, at) for at in positions)

    groups = f"OP_INPUT({tensors(binding.inputs)}), OP_OUTPUT({tensors(binding.outputs)})"
    attributes = [_NO_ATTRIBUTE if at is None else _as_attribute(signature, at) for at in binding.attributes]
    return f"{groups}, OP_ATTR({', '.join(attributes)})" if attributes else groups


def _as_tensor(signature: Signature, position: int) -> str:
    name, conversion = f"p{position}", _CONVERSIONS.get(signature.params[position].kind)
    if conversion is None:
        return name
    return f"({name} == nullptr ? {_NO_TENSOR} : executor->ConvertToTensor({conversion.format(name)}))"


def _as_attribute(signature: Signature, position: int) -> str:
    is_double = signature.params[position].kind is ParamKind.DOUBLE
    return f"static_cast<float>(p{position})" if is_double else f"p{position}"
