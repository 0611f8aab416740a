"""A case that carries the outputs which some device gave for it."""

from collections.abc import Mapping

from opsim.params import ParamKind
from opsim.signatures import Signature
from opsim_cases.model import Case, TensorSpec, tensors_in


def with_given_outputs(case: Case, signature: Signature, got: Mapping[str, TensorSpec]) -> Case:
    """Describe the call's outputs by those that are given, or raise ValueError with the cause."""
    if not case.compares_values or case.null:
        raise ValueError("got cannot go with an expected refusal")
    for param in signature.inputs:
        if any(each.values is None and each.data is None for each in tensors_in(case.args[param.name])):
            raise ValueError(f"args.{param.name} needs values or a file, since the case has got")
    args = dict(case.args)
    for param in signature.outputs:
        is_list = param.kind is ParamKind.TENSOR_LIST
        names = [f"{param.name}[{at}]" for at in range(len(got))] if is_list else [param.name]
        specs = tuple(TensorSpec(got[name].dtype, got[name].shape) for name in names if name in got)
        if not specs and not param.is_optional:
            raise ValueError(f"got lacks {names[0]!r}, which {signature.name} writes")
        if not specs:
            args.setdefault(param.name, None)
        elif not param.is_sized_by_values:
            args.setdefault(param.name, specs if is_list else specs[0])
    return case.but(args=args, got=dict(got))
