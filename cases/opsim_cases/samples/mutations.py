"""Small changes to a valid call, some of which break one of its rules."""

from collections.abc import Iterator

from opsim.contracts.call import Call
from opsim.dtypes import DType, quantize
from opsim.formats import Format
from opsim.params import INTEGER_BOUNDS, Param, ParamKind
from opsim_cases.arguments import scalar_for
from opsim_cases.binding import call_of
from opsim_cases.model import Argument, ScalarSpec, TensorSpec
from opsim_cases.samples.layouts import stepped


def mutations(call: Call) -> Iterator[Call]:
    """Yield the call with one argument changed in some way other than its dtype."""
    for param in call.signature.params:
        argument = call.args[param.name]
        for changed in () if argument is None else _changes(param, argument):
            yield from with_argument(call, param, changed)


def with_argument(call: Call, param: Param, argument: Argument) -> Iterator[Call]:
    """Yield the call with one argument replaced: first with outputs to match, then with the old ones."""
    args = call.args | {param.name: argument}
    if param.is_read:
        yield call_of(
            call.signature, {each.name: args[each.name] for each in call.signature.inputs}, call.soc
        )
    yield call_of(call.signature, args, call.soc)


def retyped(argument: Argument, dtype: DType) -> Argument:
    """Give a tensor, a scalar or each entry of a list another dtype."""
    if type(argument) is tuple:
        return tuple(retyped(entry, dtype) for entry in argument)
    if type(argument) is ScalarSpec:
        return ScalarSpec(dtype, quantize(1, dtype))
    return argument.but(dtype=dtype) if type(argument) is TensorSpec else argument


def all_retyped(call: Call, old: DType | None, new: DType, scalars: bool = False) -> Call:
    """Change one dtype, or with None every tensor's, wherever it stands. Scalars may follow their tensors."""

    def change(argument: Argument) -> Argument:
        if type(argument) is tuple:
            return tuple(map(change, argument))
        if type(argument) is TensorSpec:
            return argument.but(dtype=new) if old in (None, argument.dtype) else argument
        if type(argument) is ScalarSpec and scalars:
            return scalar_for(new, argument.value)
        return new if isinstance(argument, DType) and scalars and old in (None, argument) else argument

    return call_of(call.signature, {name: change(each) for name, each in call.args.items()}, call.soc)


def _changes(param: Param, argument: Argument) -> Iterator[Argument]:
    kind = param.kind
    if kind is ParamKind.TENSOR:
        yield from _changed_tensors(argument)
    elif kind is ParamKind.TENSOR_LIST and argument:
        yield from ((*argument[:-1], changed) for changed in _changed_tensors(argument[-1]))
        yield (*argument[:-1], argument[-1].but(dtype=DType.FLOAT16))
    elif kind in INTEGER_BOUNDS:
        low, high = INTEGER_BOUNDS[kind]
        yield from (each for each in (100, -100, -1, 0) if low <= each <= high)
    elif kind in (ParamKind.FLOAT, ParamKind.DOUBLE):
        yield from (-1.0, 0.0, 1e6)
    elif kind is ParamKind.BOOL:
        yield not argument
    elif kind is ParamKind.STRING:
        yield "unknown"
    elif kind is ParamKind.DTYPE:
        yield from (DType.INT32, DType.BOOL, DType.COMPLEX64)
    elif kind is ParamKind.INT_ARRAY and argument:
        yield from ((*argument[:-1], 100), (*argument[:-1], -100))
    if type(argument) is tuple and argument:
        yield from ((*argument, argument[-1]), argument[:-1], ())


def _changed_tensors(spec: TensorSpec) -> Iterator[TensorSpec]:
    shape, plain = spec.shape, TensorSpec(spec.dtype, spec.shape)
    shapes = [(*shape[:-1], shape[-1] + 1), (shape[0] + 1, *shape[1:])] if shape else []
    for changed in (*shapes, (2, *shape), shape[1:], (), (*shape[:-1], 0), (0, *shape[1:])):
        yield plain.but(shape=changed)
    yield plain.but(format=Format.NCHW)
    if shape:
        yield stepped(plain)
