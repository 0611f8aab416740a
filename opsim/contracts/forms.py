"""The forms that follow from an operator's declaration: in place, with a scalar, and for each of a list."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, SCALAR, Form, declare
from opsim.contracts.operands import Argument
from opsim.contracts.rules import Out, like, require_alike, require_same_dtype
from opsim.contracts.violations import Violation
from opsim.dtypes import NUMERIC, DType
from opsim.params import ParamKind
from opsim.signatures import Answers, Dtypes, Signature, dtypes_on
from opsim.socs import Soc


def with_scalar(
    operand: str,
    name: str = "",
    *,
    header: str = "",
    dtypes: Mapping[str, Dtypes] | None = None,
    cann: Answers | None = None,
    has_const_output: bool = False,
) -> Form:
    """Derive the form in which one operand is a scalar. Its name is the operator's and an `s`."""

    def derive(forms: Sequence[Signature]) -> list[Signature]:
        main, params = forms[0], []
        for param in main.params:
            if param.name == operand:
                param = replace(param, kind=ParamKind.SCALAR, c_type=SCALAR)
            elif param.is_written and has_const_output:
                param = replace(param, c_type=IN)
            params.append(param)
        # The table begins with a tensor.
        table = {each: listed for each, listed in main.contract.dtypes.items() if each != operand}
        table |= {operand: NUMERIC, **(dtypes or {})}
        return [
            Signature(
                name or f"{main.name}s",
                tuple(params),
                header=f"aclnn_{header}.h" if header else main.header,
                suite=main.suite,
                contract=replace(main.contract, dtypes=table, cann={**main.contract.cann, **(cann or {})}),
                source=main,
            )
        ]

    return derive


def in_place(
    *, suffix: str = "Ref", is_const: bool = False, but: Collection[str] = (), cann: Answers | None = None
) -> Form:
    """Derive from each form so far one that has no output, and overwrites its first tensor.

    The first parameter's name gains `suffix`. `but` names the forms that have no such twin.
    """

    def derive_one(plain: Signature) -> Signature:
        (out,) = plain.outputs
        updated = next(param for param in plain.inputs if param.holds_tensors)
        names = {param.name: param.name for param in plain.inputs}
        names[plain.inputs[0].name] += suffix
        params = [
            replace(param, name=names[param.name])
            if param is not updated
            else replace(param, name=names[param.name], is_written=True, c_type=IN if is_const else OUT)
            for param in plain.inputs
        ]
        listed = plain.contract.dtypes
        table = {names[name]: dtypes for name, dtypes in listed.items() if name != out.name}
        if out.name in listed:
            table[names[updated.name]] = _in_both(listed[updated.name], listed[out.name])
        return Signature(
            plain.name.replace("aclnn", "aclnnInplace", 1),
            tuple(params),
            header=plain.header,
            suite=plain.suite,
            contract=replace(plain.contract, dtypes=table, cann={**plain.contract.cann, **(cann or {})}),
            source=plain,
        )

    return lambda forms: [derive_one(plain) for plain in forms if plain.name not in but]


def foreach(name: str, of: Signature, names: str = "", **details: Any) -> Signature:
    """Declare the operator that applies `of` to each entry of its lists, with no promotion or broadcasting.

    `names` renames the parameters, in order. `details` are those of `declare`.
    """
    renamed = dict(zip((param.name for param in of.params), names.split()))
    parameters = [
        f"{param.c_type.replace('aclTensor*', 'aclTensorList*')} {renamed.get(param.name, param.name)}"
        for param in of.params
    ]
    writes = " ".join(renamed.get(param.name, param.name) for param in of.outputs)
    return declare(name, ", ".join(parameters), writes=writes, **{"rule": like_each_entry, **details})


def like_each_entry(call: Call, first: Argument, *others: Argument) -> list[Out]:
    """Be the rule of an operator on lists whose matching entries have one dtype and shape."""
    lists = [each for param, each in zip(call.signature.inputs[1:], others) if param.holds_tensors]
    if any(len(each) != len(first) for each in lists):
        raise Violation("list-length", "the lists must be equally long")
    for entries in zip(first, *lists):
        require_same_dtype(call, first[0], entries[0])
        require_alike(call, *entries)
    return [like(entry) for entry in first]


def _in_both(first: Dtypes, second: Dtypes) -> Dtypes:
    def on(soc: Soc) -> list[DType]:
        allowed = dtypes_on(soc, second)
        return [dtype for dtype in dtypes_on(soc, first) if dtype in allowed]

    return cache(on)
