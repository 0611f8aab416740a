"""Declaring an operator once: its signature, its dtypes on each SoC, its rule and its forms."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from opsim.dtypes import DType
from opsim.params import parse_params
from opsim.signatures import ALL_SOCS, Answers, Contract, Dtypes, Rule, Signature
from opsim.socs import Arch, Soc

# It gets the forms so far, the main one first, and returns new ones.
Form = Callable[[Sequence[Signature]], list[Signature]]

IN, OUT, SCALAR = "const aclTensor*", "aclTensor*", "const aclScalar*"
INTS, LIST = "const aclIntArray*", "const aclTensorList*"


def declare(
    name: str,
    parameters: str,
    *,
    writes: str | None = None,
    updates: str = "",
    optional: str = "",
    sized_by_values: str = "",
    dtypes: Dtypes | Mapping[str, Dtypes] | None = None,
    socs: Collection[Soc] = ALL_SOCS,
    rule: Rule | None = None,
    cann: Answers | None = None,
    takes_any_rank: bool = False,
    forms: Sequence[Form] = (),
    suite: str = "",
    header: str = "",
    kernel: str = "",
    kernel_attributes: Mapping[str, str] | None = None,
) -> Signature:
    """Describe an operator from its C parameter list, and return its main entry point.

    `writes` names the outputs, by default `out`, and `updates` the operands that are read and written.
    `dtypes` lists those of the first tensor, or maps parameters' names, one or several, to such lists.
    """
    if writes is None:
        writes = "" if updates else "out"
    try:
        params = parse_params(
            parameters, writes=writes, updates=updates, optional=optional, sized_by_values=sized_by_values
        )
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if dtypes is not None and not isinstance(dtypes, Mapping):
        dtypes = {next(param.name for param in params if param.holds_tensors): dtypes}
    table = {each: listed for names, listed in (dtypes or {}).items() for each in names.split()}
    if unknown := table.keys() - {param.name for param in params}:
        raise ValueError(f"{name}: dtypes names {min(unknown)!r}, which is no parameter")
    signature = Signature(
        name,
        params,
        header=f"aclnn_{header or snake_case(name)}.h",
        suite=suite or snake_case(name),
        contract=Contract(rule, table, socs, cann or {}, takes_any_rank),
        kernel=kernel,
        kernel_attributes=kernel_attributes or {},
    )
    for form in forms:
        signature.derived += tuple(form(signature.forms))
    return signature


def by_arch(everywhere: Sequence[DType], more: Mapping[Arch, Sequence[DType]]) -> Dtypes:
    """List dtypes of which some exist only on certain architectures."""
    lists = {arch: (*everywhere, *more.get(arch, ())) for arch in Arch}
    return lambda soc: lists[soc.arch]


def snake_case(name: str) -> str:
    return "_".join(re.findall("[A-Z][a-z0-9]*", name.replace("Inplace", ""))).lower()
