"""Ops for operators whose every output element depends on one element of each input."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.checking import first_output
from opsim.dtypes import COMPLEX128, FLOAT16, FLOAT32, INT32, DType
from opsim.formats import Format
from opsim.signatures import Signature
from opsim_cases.model import Range, ScalarSpec
from opsim_cases.op import Numerics, Op, Oracle, usually
from opsim_cases.precisions import casts_to
from opsim_cases.samples.elementwise import Elementwise
from opsim_cases.samples.layouts import stepped
from opsim_cases.samples.suite import Suite
from opsim_cases.splits import BY_ELEMENT
from opsim_cases.values import extreme_fills

Group = Callable[[Suite], None]


def compute_dtype(call: Call) -> DType:
    """Return the dtype in which, by the operator's rule, a valid call computes."""
    return first_output(call).cast_from or call.inputs[0].dtype


def leaves_operand_alone(call: Call) -> bool:
    """Tell whether a product, a quotient or a power in place has the scalar 1."""
    return call.signature.is_in_place and type(call.inputs[1]) is ScalarSpec and call.inputs[1].value == 1


def promoting_numerics(call: Call) -> Numerics:
    compute = compute_dtype(call)
    return Numerics("plain", compute, compute, casts_to(compute, *call.inputs), promotes=True)


def elementwise(
    operator: Signature | Sequence[Signature],
    oracle: Oracle,
    cases: Elementwise,
    groups: Sequence[Group] = (),
    **options: Any,
) -> Op:
    """Give an operator the cases of `Elementwise`, and some groups of its own. `options` are those of Op."""
    usual: dict[str, Any] = {
        "numerics": promoting_numerics,
        "probes": cases.probes,
        "fills": extreme_fills,
        "has_own_sweeps": True,
    }
    return Op(operator, oracle, cases.sample, [cases.add_cases, *groups], split=BY_ELEMENT, **usual | options)


def unary(
    operator: Signature | Sequence[Signature],
    oracle: Oracle,
    *,
    input_range: Range | None = None,
    keeps_sign_of_zero: bool = True,
    groups: Sequence[Group] = (),
    **options: Any,
) -> Op:
    """Do the same for a function of one tensor."""
    cases = Elementwise(keeps_sign_of_zero=keeps_sign_of_zero)
    op = elementwise(operator, oracle, cases, [partial(_add_unary_refusals, cases), *groups], **options)
    if input_range is None:
        return op
    return replace(op, inputs={op.forms[0].inputs[0].name: usually(input_range)})


def kernel_of(op: Op, kernel: Signature) -> Op:
    """Test a kernel that is launched by name with the oracle and the data of its public operator."""
    cases = Elementwise(len(kernel.inputs))
    return replace(
        op,
        operator=kernel,
        samples=cases.sample,
        groups=[partial(add_kernel_cases, cases)],
        inputs={param.name: op.input(position) for position, param in enumerate(kernel.inputs)},
        numerics=lambda call: Numerics("kernel", call.out.dtype, call.out.dtype, promotes=True),
        probes=cases.probes,
    )


def add_kernel_cases(cases: Elementwise, suite: Suite) -> None:
    name = suite.main
    for dtype in suite.dtypes(name):
        cases.add(suite, name, "kernel", dtype, (5003,))
    if cases.operand_count > 1:
        cases.add(suite, name, "kernel", FLOAT32, (5, 1), (7,))
        cases.add(suite, name, "kernel", (FLOAT16, FLOAT32))
    cases.add(suite, name, "kernel", FLOAT32, (0,))
    if control := suite.control(name, *cases.inputs(suite.forms[name], FLOAT32)[0]):
        first, *_, out = control.args
        like = control.args[first]
        suite.refused(control, "strided", **{first: stepped(like)})
        suite.refused(control, "dtype", **dict.fromkeys(control.args, like.but(dtype=COMPLEX128)))
        suite.refused(control, "output-dtype", **{out: like.but(dtype=FLOAT16)})
        suite.refused(control, "output-shape", **{out: like.but(shape=(like.size,))})
        suite.try_refusal(suite.call_of(control, **dict.fromkeys(control.args, like.but(shape=(0,)))))


def _add_unary_refusals(cases: Elementwise, suite: Suite) -> None:
    signature = suite.forms[suite.main]
    control = suite.control(suite.main, *cases.inputs(signature, FLOAT32, [(2, 3, 4, 5)])[0])
    if control is None or signature.is_in_place:
        return
    source, out = (param.name for param in signature.params)
    like = control.args[source]
    suite.try_refusal(suite.call_of(control, **{out: like.but(dtype=INT32)}), "output-dtype")
    if suite.try_refusal(suite.call_of(control, **{source: like.but(format=Format.NCHW)}), "format-differs"):
        suite.refused(
            control, "private-format", **dict.fromkeys(control.args, like.but(format=Format.NC1HWC0))
        )
