"""Hypothesis strategies for calls: a valid case of an operator's suite, changed in every respect."""

import functools
import math
from collections.abc import Sequence

from hypothesis import assume
from hypothesis import strategies as st

from opsim.dtypes import FLOAT32, NUMERIC, STANDARD, DType
from opsim.params import ParamKind
from opsim.signatures import SIGNATURES
from opsim.socs import DEFAULT_SOC, SOCS, Soc
from opsim_cases.contract import bind, violation
from opsim_cases.generators import values
from opsim_cases.generators.builder import INVALID, NULLPTR, scalar
from opsim_cases.generators.layouts import LAYOUTS
from opsim_cases.model import Argument, Case, Expectation, ScalarSpec, TensorSpec, tensors_in
from opsim_cases.naming import describe_arguments
from opsim_cases.record import Record, Unsupported, records
from opsim_cases.variations import dense, lengths_in, reshaped, with_lengths, with_tensors, without_outputs

_MOST_ELEMENTS = 1 << 18
_LENGTHS = st.one_of(
    st.integers(1, 9), st.integers(0, 70), st.sampled_from(values.aligned_sizes(14)), st.integers(1, 70_000)
)


@functools.cache
def _starting_points(record: Record, soc: Soc) -> dict[str, list[Case]]:
    found: dict[str, list[Case]] = {}
    for case in record.cases(soc):
        if case.compares_values and not case.null and _elements(case) <= 1 << 14:
            found.setdefault(case.api, []).append(case.but(expect=Expectation()))
    return found


def _elements(case: Case) -> int:
    return sum(math.prod(filter(None, tensor.shape)) for tensor in tensors_in(*case.args.values()))


@st.composite
def calls(
    draw: st.DrawFn, apis: Sequence[str], soc: str = DEFAULT_SOC.name, valid: bool | None = None
) -> Case:
    """Cases for these entry points. An invalid one breaks one rule, and expects that rule's status."""
    api = draw(st.sampled_from(list(apis)))
    record = records()[api]
    start = draw(st.sampled_from(_starting_points(record, SOCS[soc])[api]))
    case, on = start, SOCS[start.soc or soc]
    for change in (_change_lengths, _change_dtypes, _change_values, _change_attributes, _change_layouts):
        if draw(st.integers(0, 3)):
            changed = change(draw, case)
            if _elements(changed) <= _MOST_ELEMENTS and not violation(
                record, call := bind(record, changed, on)
            ):
                case = changed.but(args=call.args) if call.size <= _MOST_ELEMENTS else case
    if valid is False or (valid is None and not SIGNATURES[api].is_kernel and draw(st.integers(0, 4)) == 4):
        broken = _break(draw, case)
        rule = violation(record, bind(record, broken, on))
        is_usable = rule is not None and not isinstance(rule, Unsupported)
        assume(is_usable or valid is None)
        case = broken if is_usable else case
    return case.but(id=f"{api}/fuzz/{describe_arguments(api, case.args)}/{case.fingerprint()}")


def _change_lengths(draw: st.DrawFn, case: Case) -> Case:
    lengths = {old: draw(_LENGTHS) for old in lengths_in(case)[:4]}
    shapes = ([lengths.get(old, old) for old in tensor.shape] for tensor in tensors_in(*case.args.values()))
    if sum(map(math.prod, shapes)) > _MOST_ELEMENTS:
        lengths = {old: new if old == max(lengths) else min(new, 4) for old, new in lengths.items()}
    return without_outputs(with_lengths(case, lengths))


def _change_dtypes(draw: st.DrawFn, case: Case) -> Case:
    present = dict.fromkeys(tensor.dtype for tensor in tensors_in(*case.args.values()))
    new = {old: draw(st.sampled_from(STANDARD)) for old in present}
    return with_tensors(case, lambda each: TensorSpec(new[each.dtype], each.shape, format=each.format))


def _change_values(draw: st.DrawFn, case: Case) -> Case:
    def filled(spec: TensorSpec) -> TensorSpec:
        plain = TensorSpec(spec.dtype, spec.shape, spec.strides, spec.offset, spec.storage_shape, spec.format)
        if 0 < spec.size <= 16:
            return plain.but(values=tuple(_scalar(draw, spec.dtype).value for _ in range(spec.size)))
        return plain.but(**draw(st.sampled_from([{}, *values.magnitudes(spec.dtype).values()])))

    params = SIGNATURES[case.api].inputs[:4]
    limited = records()[case.api].limited_inputs
    names = [
        each.name
        for each in params
        if each.kind is ParamKind.TENSOR and case.args[each.name] and each.name not in limited
    ]
    return case.but(args=case.args | {name: filled(case.args[name]) for name in names})


def _scalar(draw: st.DrawFn, dtype: DType) -> ScalarSpec:
    ordinary = st.integers(*dtype.bounds) if dtype.is_integral else st.floats(-100, 100)
    extreme = st.sampled_from(values.special_values(dtype))
    return scalar(dtype, draw(st.one_of(ordinary, extreme)))


def _change_attributes(draw: st.DrawFn, case: Case) -> Case:
    args = dict(without_outputs(case).args)
    for param in SIGNATURES[case.api].inputs:
        if param.holds_tensors or not draw(st.booleans()):
            continue
        if param.kind is ParamKind.SCALAR:
            args[param.name] = _scalar(
                draw, draw(st.sampled_from([args[param.name].dtype, FLOAT32, *STANDARD]))
            )
        elif param.kind is ParamKind.BOOL:
            args[param.name] = draw(st.booleans())
        elif param.kind in (ParamKind.INT64, ParamKind.INT8):
            args[param.name] = draw(st.integers(-8, 8))
        elif param.kind is ParamKind.INT_ARRAY:
            args[param.name] = tuple(draw(st.lists(st.integers(-4, 4), max_size=3)))
    return case.but(args=args)


def _change_layouts(draw: st.DrawFn, case: Case) -> Case:
    layouts = st.sampled_from([dense, *LAYOUTS.values()])
    is_short = len(tensors_in(*case.args.values())) < 20
    return with_tensors(case, lambda each: draw(layouts)(dense(each)) if each.shape and is_short else each)


def _break(draw: st.DrawFn, case: Case) -> Case:
    """Empty calls stay whole, since CANN leaves many of its checks out for them."""
    param = draw(st.sampled_from(SIGNATURES[case.api].params))
    argument: Argument = case.args[param.name]
    if param.is_pointer and not param.is_optional and draw(st.integers(0, 2)) == 0:
        return case.but(args=case.args | {param.name: None}, expect=Expectation(NULLPTR))
    if not all(tensor.size for tensor in tensors_in(*case.args.values())):
        return case
    if type(argument) is TensorSpec and argument.shape and draw(st.booleans()):
        argument = reshaped(argument, (*argument.shape[:-1], argument.shape[-1] + draw(st.integers(1, 3))))
    elif type(argument) is TensorSpec:
        argument = TensorSpec(draw(st.sampled_from(NUMERIC)), argument.shape)
    elif param.kind is ParamKind.INT64:
        argument = draw(st.integers(-(2**63), 2**63 - 1))
    return case.but(args=case.args | {param.name: argument}, expect=Expectation(INVALID))
