"""What a plugin file imports. The built-in operators are made of these same parts."""

from collections.abc import Callable
from typing import Any, TypeVar

from opsim.answers import BY_TILING, OVERLOOKED, REFUSED, TOLERATED
from opsim.contracts import declaring, forms
from opsim.contracts.declaring import by_arch
from opsim.contracts.forms import in_place, with_scalar
from opsim.contracts.rules import Out, broadcast_shape, like, like_first, require_axis, with_length
from opsim.contracts.violations import require
from opsim.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT8, INT32, INT64, DType
from opsim.host.routing import untiled
from opsim.kernels.launch import PLUGIN_KERNELS, Kernel
from opsim.kernels.untiled import on_whole_arrays
from opsim.nn.contract import check_contract
from opsim.nn.plan import Plan
from opsim.nn.registry import HOST_FUNCTIONS, HostFunction
from opsim.registry import add_plugin_operator
from opsim.runtime.errors import InvalidParam
from opsim.signatures import Signature
from opsim_cases.constructors.fused import Fused
from opsim_cases.constructors.shorthands import Promoting, Unary, declared
from opsim_cases.op import OPS, Op, derived, from_formula, only, usually
from opsim_cases.splits import BY_ELEMENT, BY_LIST_ENTRY, keeping_whole
from opsim_harness.golden_scripts import golden
from opsim_oracles.reference import Reference
from opsim_oracles.tracking import bounded

__all__ = [
    "BFLOAT16",
    "BOOL",
    "BY_ELEMENT",
    "BY_LIST_ENTRY",
    "BY_TILING",
    "FLOAT16",
    "FLOAT32",
    "INT8",
    "INT32",
    "INT64",
    "OVERLOOKED",
    "REFUSED",
    "TOLERATED",
    "DType",
    "Fused",
    "InvalidParam",
    "Op",
    "Out",
    "Promoting",
    "Reference",
    "Unary",
    "array_kernel",
    "bounded",
    "broadcast_shape",
    "by_arch",
    "check_contract",
    "declare",
    "derived",
    "foreach",
    "from_formula",
    "golden",
    "implements",
    "in_place",
    "keeping_whole",
    "launch",
    "like",
    "like_first",
    "only",
    "register",
    "require",
    "require_axis",
    "usually",
    "with_length",
    "with_scalar",
]
F = TypeVar("F", bound=Callable[..., Any])


def declare(name: str, parameters: str, **details: Any) -> Signature:
    """Declare an operator. One with a built-in's name replaces that for the run."""
    return add_plugin_operator(declaring.declare(name, parameters, **details))


def foreach(name: str, of: Signature | str, names: str = "", **details: Any) -> Signature:
    """Declare the operator that applies another to each entry of its lists."""
    return add_plugin_operator(forms.foreach(name, _signature(of), names, **details))


def register(op: Op) -> Op:
    """Give a declared operator its oracle and its suite."""
    for form in op.forms:
        if form.contract.rule is None or not form.contract.dtypes:
            raise ValueError(f"the declaration of {form.name} must give dtypes and a rule")
        OPS.override(form, op)
    return op


def implements(*operators: Signature | str) -> Callable[[F], F]:
    """Make `function(plan, *arguments)` the first phase of some entry points, and of their derived forms."""

    def add(function: F) -> F:
        for operator in operators:
            HOST_FUNCTIONS.override(_signature(operator), HostFunction(function))
        return function

    return add


def array_kernel(name: str) -> Callable[[F], F]:
    """Make a kernel of a function that gets the arguments in order, and returns the outputs in order."""

    def add(compute: F) -> F:
        PLUGIN_KERNELS[name] = Kernel(name, on_whole_arrays(compute), is_helper=False, is_elementwise=False)
        return compute

    return add


def launch(plan: Plan, kernel: str) -> None:
    """Queue a kernel on all the arguments of a host function's call."""
    if kernel not in PLUGIN_KERNELS:
        raise InvalidParam(f"There is no array_kernel called {kernel!r}.")
    untiled.launch(plan, kernel, PLUGIN_KERNELS[kernel])


def _signature(operator: Signature | str) -> Signature:
    return declared(operator) if isinstance(operator, str) else operator
