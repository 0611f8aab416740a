"""Unary and Promoting: a rule and an Op for a plugin's elementwise operator, said in one expression."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opsim.answers import OVERLOOKED
from opsim.contracts.elementwise import INEXACT, in_float32, promoting
from opsim.contracts.rules import like_first
from opsim.dtypes import NUMERIC, STANDARD, DType, dtype_named
from opsim.registry import SIGNATURES
from opsim.signatures import ALL_SOCS, Dtypes, Rule, Signature
from opsim.socs import Soc, soc_named
from opsim_cases.constructors.elementwise import elementwise, unary
from opsim_cases.errors import suggest
from opsim_cases.op import Op, from_operands
from opsim_cases.samples.elementwise import Elementwise
from opsim_oracles.reference import Reference


def Unary(
    suite: str,
    apis: Sequence[str],
    oracle: Callable[..., Reference],
    takes: Sequence[DType | str],
    is_inexact: bool = False,
    outputs: Sequence[DType | str] = INEXACT,
    socs: Collection[Soc | str] = ALL_SOCS,
    **options: Any,
) -> Op:
    """Test a function of one tensor. An inexact one computes integers in float32, and casts to any float."""
    forms = [declared(api) for api in apis]
    for form in forms:
        table = {form.inputs[0].name: dtypes_named(takes)}
        if is_inexact:
            out, allowed = form.outputs[0].name, dtypes_named(outputs)
            table[out] = [each for each in table.get(out, allowed) if each in allowed]
        give_rule(form, suite, in_float32 if is_inexact else like_first, table, socs, cast=OVERLOOKED)
    return unary(forms, from_operands(oracle), **options)


def Promoting(
    suite: str,
    apis: Sequence[str],
    oracle: Callable[..., Reference],
    takes: Sequence[DType | str],
    socs: Collection[Soc | str] = ALL_SOCS,
    keeps_sign_of_zero: bool = False,
    **options: Any,
) -> Op:
    """Test two operands that promote by the general rules and broadcast. Either may be a scalar."""
    forms = [declared(api) for api in apis]
    for form in forms:
        table: dict[str, Sequence[DType]] = {
            param.name: dtypes_named(takes) for param in form.inputs if param.holds_tensors
        }
        table |= {param.name: NUMERIC for param in form.inputs if not param.holds_tensors}
        table.setdefault(
            form.outputs[0].name, [*STANDARD, *(each for each in dtypes_named(takes) if each not in STANDARD)]
        )
        give_rule(form, suite, promoting, table, socs)
    return elementwise(forms, from_operands(oracle), Elementwise(2, keeps_sign_of_zero), **options)


def declared(api: str) -> Signature:
    if api not in SIGNATURES:
        raise ValueError(f"{api} is not declared; {suggest(api, SIGNATURES, 'call declare first')}")
    return SIGNATURES[api]


def dtypes_named(dtypes: Sequence[DType | str]) -> list[DType]:
    return [dtype_named(str(dtype)) for dtype in dtypes]


def give_rule(
    signature: Signature,
    suite: str,
    rule: Rule,
    table: Mapping[str, Dtypes],
    socs: Collection[Soc | str],
    **cann: Any,
) -> None:
    """Complete an entry point that was declared with its parameters alone."""
    if signature.derived:
        raise ValueError(
            f"{signature.name} has forms, so its declaration must give dtypes and a rule, for an Op"
        )
    stated = signature.contract
    signature.suite = suite
    signature.contract = replace(
        stated,
        rule=rule,
        dtypes={**table},
        socs=[soc_named(str(soc)) for soc in socs if soc_named(str(soc)) in stated.socs],
        cann={**cann, **stated.cann},
    )
