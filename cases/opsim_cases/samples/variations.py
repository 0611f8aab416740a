"""Changing all the tensors of a call together, so that a valid call mostly stays valid."""

from collections.abc import Callable, Mapping

from opsim.registry import SIGNATURES
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.op import OPS
from opsim_cases.samples.layouts import LAYOUTS, Layout, dense

_MOST_REPEATED = 1 << 16


def with_tensors(case: Case, change: Callable[[TensorSpec], TensorSpec]) -> Case:
    def changed(argument: Argument) -> Argument:
        if type(argument) is tuple:
            return tuple(map(changed, argument))
        return change(argument) if type(argument) is TensorSpec else argument

    return case.but(args={name: changed(argument) for name, argument in case.args.items()})


def lengths_in(case: Case) -> list[int]:
    """List the distinct lengths past 1, longest first."""
    lengths = {length for tensor in tensors_in(*case.args.values()) for length in tensor.shape}
    return sorted(lengths - {0, 1}, reverse=True)


def with_lengths(case: Case, lengths: Mapping[int, int]) -> Case:
    op, params = OPS[case.api], enumerate(SIGNATURES[case.api].inputs)
    named = [param.name for at, param in params if op.input(at).holds_lengths and case.args[param.name]]
    case = case.but(
        args=case.args | {name: tuple(lengths.get(old, old) for old in case.args[name]) for name in named}
    )
    return with_tensors(case, lambda each: reshaped(each, tuple(lengths.get(old, old) for old in each.shape)))


def reshaped(spec: TensorSpec, shape: tuple[int, ...]) -> TensorSpec:
    """A view keeps its kind of layout, if that is one of the suites'. Values repeat or are cut."""
    if shape == spec.shape:
        return spec
    layout: Layout = dense
    if not spec.is_whole_storage and shape:
        layout = next((each for each in LAYOUTS.values() if each(dense(spec)) == spec), dense)
    result = layout(dense(spec).but(shape=shape))
    if spec.data:
        size = result.size * spec.dtype.size
        return result.but(data=(spec.data * (size // len(spec.data) + 1))[:size])
    if spec.values and len(spec.values) > 1:
        if result.size > max(len(spec.values), _MOST_REPEATED):
            return result.but(values=None, extras=spec.values)
        return result.but(values=(spec.values * (result.size // len(spec.values) + 1))[: result.size or 1])
    return result


def without_outputs(case: Case) -> Case:
    """Leave out the outputs, so that they are inferred."""
    inputs = {param.name for param in SIGNATURES[case.api].inputs}
    return case.but(args={name: argument for name, argument in case.args.items() if name in inputs})
