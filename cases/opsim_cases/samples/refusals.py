"""The calls that an operator must refuse. Each is checked to break one rule and no other."""

import itertools

from opsim.contracts.call import Call
from opsim.dtypes import BFLOAT16, BY_NUMPY, UINT16, UINT32, UINT64, DType
from opsim.formats import MAX_RANK, Format
from opsim.params import Param, ParamKind
from opsim.shapes import pad_to_rank
from opsim.socs import ASCEND310P, SOCS
from opsim.status import Status
from opsim_cases.binding import violations
from opsim_cases.model import Argument, Case, Expectation, NullPointer, TensorSpec, tensors_in
from opsim_cases.samples.layouts import expanded
from opsim_cases.samples.mutations import all_retyped, mutations, retyped, with_argument
from opsim_cases.samples.suite import Suite, sole_violation
from opsim_cases.samples.variations import with_tensors

_NULL = int(Status.ACLNN_ERR_PARAM_NULLPTR)
_NULL_POINTERS: dict[NullPointer, Expectation] = {
    "workspaceSize": Expectation(_NULL),
    "executor": Expectation(_NULL),
    "launch.workspace": Expectation(launch_status=_NULL),
    "launch.executor": Expectation(launch_status=_NULL),
}
_RARE_DTYPES = (UINT32, UINT64, UINT16, DType.STRING)
_TYPED_KINDS = (ParamKind.TENSOR, ParamKind.TENSOR_LIST, ParamKind.SCALAR, ParamKind.SCALAR_LIST)


def add_refusals(suite: Suite, call: Call) -> None:
    """Break a valid call in the ways that CANN is known to answer, and then search for the other rules."""
    control = suite.case_of(call)
    _add_null_pointers(suite, control)
    if not call.signature.is_kernel:
        _add_tensor_refusals(suite, control)
        _add_rare_dtype(suite, call)
    for soc in SOCS.values():
        if soc not in call.signature.contract.socs:
            suite.try_refusal(suite.call_of(control, soc), "soc")
    for param in call.signature.params:
        if param.kind in _TYPED_KINDS and call.args[param.name]:
            _add_each_dtype(suite, call, param)
    for changed in (*mutations(call), *_without_bfloat16(suite, control)):
        broken = sole_violation(changed)
        if broken and (control.api, broken.rule) not in suite.refused_rules:
            suite.add_refusal(changed, broken, is_confirmed=False)


def add_bfloat16_refusal(suite: Suite, control: Case | None) -> None:
    """Add a bfloat16 call on ascend310p, for an operator whose host code is known to check that."""
    for call in _without_bfloat16(suite, control) if control else ():
        suite.try_refusal(call, "no-bf16")


def _without_bfloat16(suite: Suite, control: Case) -> list[Call]:
    if ASCEND310P not in suite.forms[control.api].contract.socs:
        return []
    call = suite.call_of(control, ASCEND310P)
    main = call.args[next(iter(call.signature.contract.dtypes))]
    return [all_retyped(call, each.dtype, BFLOAT16, scalars=True) for each in tensors_in(main)[:1]]


def _add_null_pointers(suite: Suite, control: Case) -> None:
    """Pass each pointer of both phases as null in turn. A null stream is the default one, and is valid."""
    for param in suite.forms[control.api].params:
        if param.is_pointer and not param.is_optional:
            suite.refused(control, "null", **{param.name: None})
        if param.kind in (ParamKind.TENSOR_LIST, ParamKind.SCALAR_LIST) and control.args[param.name]:
            entries = (*control.args[param.name][1:], None)
            suite.refused(control, f"null-entry-of-{param.name}", **{param.name: entries})
    for pointer, expect in _NULL_POINTERS.items():
        suite.add(f"refused-null-{pointer}", control.but(null=pointer, expect=expect))
    suite.add("default-stream", control.but(null="launch.stream"))


def _add_tensor_refusals(suite: Suite, control: Case) -> None:
    """Add rank 9, a private format, an output that overlaps itself, and each output a little too long."""
    signature = suite.forms[control.api]
    tensors = {name: each for name, each in control.args.items() if type(each) is TensorSpec}
    deep = with_tensors(control, lambda each: each.but(shape=pad_to_rank(each.shape, MAX_RANK + 1))).args
    if signature.contract.takes_any_rank:
        suite.vary(control, "rank", **deep)
    else:
        _add_general_refusal(suite, control, "rank", deep)
    private = with_tensors(control, lambda each: each.but(format=Format.FRACTAL_NZ)).args
    _add_general_refusal(suite, control, "private-format", private)
    written = signature.outputs[0].name
    if written in tensors and tensors[written].shape[:1] > (1,):
        suite.try_refusal(
            suite.call_of(control, **{written: expanded(tensors[written])}), "overlapping-output"
        )
    for name in (param.name for param in signature.outputs if param.name in tensors and not param.is_read):
        shape = tensors[name].shape
        longer = tensors[name].but(shape=(*shape[:-1], shape[-1] + 1) if shape else (2,))
        suite.try_refusal(suite.call_of(control, **{name: longer}), "output-shape")


def _add_general_refusal(suite: Suite, control: Case, rule: str, changed: dict[str, Argument]) -> None:
    """Add a call for a rule of every entry point: with all tensors changed, or else with the first alone."""
    call = suite.call_of(control, **changed)
    first = next(param for param in call.signature.params if param.holds_tensors)
    alone = list(with_argument(suite.call_of(control), first, changed[first.name]))
    for candidate in itertools.chain([call], alone, mutations(alone[0])):
        if (broken := sole_violation(candidate)) and broken.rule == rule:
            suite.add_refusal(candidate, broken)
            return
    # An operator of matrices refuses rank 9 for a reason of its own too.
    suite.add_refusal(call, violations(call)[0], rule)


def _add_rare_dtype(suite: Suite, call: Call) -> None:
    """Give the first tensor a dtype that hardly any operator takes: alone, and with the other tensors."""
    main = next(iter(call.signature.contract.dtypes))
    param, argument = next(each for each in call.signature.params if each.name == main), call.args[main]
    for dtype in [each for each in _RARE_DTYPES if each not in call.signature.dtypes(call.soc)][:1]:
        together = (
            all_retyped(call, None, dtype),
            all_retyped(call, tensors_in(argument)[0].dtype, dtype, scalars=True),
        )
        for candidates in (with_argument(call, param, retyped(argument, dtype)), together):
            for changed in candidates:
                if (broken := sole_violation(changed)) and broken.rule == "dtype":
                    suite.add_refusal(changed, broken)
                    break


def _add_each_dtype(suite: Suite, call: Call, param: Param) -> None:
    """Give a parameter each dtype that it may not have: alone, or else with those that must match it."""
    argument = call.args[param.name]
    old = (argument[0] if type(argument) is tuple else argument).dtype
    for dtype in (each for each in BY_NUMPY.values() if each is not old):
        for changed in with_argument(call, param, retyped(argument, dtype)):
            broken = violations(changed)
            if not broken or suite.try_refusal(changed, is_confirmed=False):
                break
        else:
            if broken[0].rule == "dtype":
                _add_for_the_table(suite, all_retyped(call, old, dtype, scalars=True), changed)


def _add_for_the_table(suite: Suite, *calls: Call) -> None:
    """Add the first call that breaks only the table. Some dtypes cannot even be promoted or cast."""
    for call in calls:
        broken = violations(call)
        if {each.rule for each in broken} - {"promotion", "cast"} == {"dtype"}:
            suite.add_refusal(call, broken[0], is_confirmed=False)
            return
