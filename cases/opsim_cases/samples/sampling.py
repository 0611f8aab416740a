"""Running an operator's sample generator: once, for every option of its choices, or for simpler calls."""

from collections.abc import Iterator

import msgspec

from opsim.contracts.call import Call
from opsim.registry import SIGNATURES
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.socs import Soc
from opsim_cases.binding import call_of, violation, with_output_dtypes
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.op import OPS, Op
from opsim_cases.samples.layouts import dense
from opsim_cases.samples.pick import Choices, Exactly, Pick

MOST_ELEMENTS = 1 << 19  # of one argument of a sample


def sample(pick: Pick, most: int = MOST_ELEMENTS) -> Call | None:
    """Return the call that these choices give, with its outputs, or None if it is invalid or too large."""
    signature, inputs = pick.signature, pick.op.samples(pick)
    if any(sum(tensor.size for tensor in tensors_in(each)) > most for each in inputs):
        return None
    if pick.row_axes:
        inputs = [_placed_along(each, pick.row_axes) for each in inputs]
    call = call_of(
        signature, {param.name: each for param, each in zip(signature.inputs, inputs, strict=True)}, pick.soc
    )
    call = call.with_outputs(
        [
            out if param.is_read else _output(pick, call, param.name, param.is_optional)
            for param, out in zip(signature.outputs, call.outputs)
        ]
    )
    return call if call.size <= most and violation(call) is None else None


def each_option(op: Op, signature: Signature, soc: Soc) -> Iterator[tuple[Pick, Call]]:
    """Yield a call for each option of each choice. One that opens further choices is tried with each."""
    pending: list[dict[str, str | Exactly]] = [{}]
    seen: set[tuple[str, str]] = set()
    for wanted in pending:
        for is_frugal in (False, True):
            pick = Pick(op, signature, soc, wanted, is_frugal)
            if call := sample(pick):
                yield pick, call
                break
        for name, labels in pick.options.items():
            pending += [
                {**wanted, name: label}
                for label in labels[1:]
                if (name, label) not in seen and name not in wanted
            ]
        seen.update((name, label) for name, labels in pick.options.items() for label in labels)


def usual_call(op: Op, signature: Signature, soc: Soc) -> Call:
    """Return the generator's first valid call, which the refusals then break."""
    for _, call in each_option(op, signature, soc):
        return call
    inputs = op.samples(Pick(op, signature, soc))
    first = call_of(signature, {param.name: each for param, each in zip(signature.inputs, inputs)}, soc)
    if (broken := violation(first)) and broken.__cause__:
        raise broken.__cause__  # It is a formula's own error, which has a line to show.
    raise ValueError(
        f"{signature.name} takes none of its samples: {violation(first) or 'they are too large'}"
    )


def simpler_samples(case: Case, soc: Soc) -> Iterator[Case]:
    """Yield the generator's calls with one choice of the case made usual, or one length made shorter."""
    if case.choices is None or case.expect.status:
        return
    op, signature, made = OPS[case.api], SIGNATURES[case.api], case.choices
    current = Pick(op, signature, soc, made)
    op.samples(current)
    candidates: list[Choices] = [
        {name: each for name, each in made.items() if name != left_out}
        for left_out in made
        if left_out not in current.lengths
    ]
    for name, length in current.lengths.items():
        shorter = sorted({1, 2, length // 2, length - 1})
        candidates += [{**made, name: Exactly(each)} for each in shorter if 0 < each < length]
    size = sum(tensor.size for tensor in tensors_in(*case.args.values()))
    for wanted in candidates:
        pick = Pick(op, signature, soc, wanted)
        call = sample(pick)
        if call and sum(tensor.size for tensor in tensors_in(*call.args.values())) <= size:
            yield case.but(args=call.args, choices=choices_of(pick))


def choices_of(pick: Pick) -> dict[str, str | Exactly]:
    """Return the choices that give a Pick's call again."""
    return pick.unusual | {name: Exactly(length) for name, length in pick.lengths.items()}


def _placed_along(argument: Argument, axes: Shape) -> Argument:
    """A generator may choose its axes after its tensors, so their rows are known only now."""
    if type(argument) is tuple:
        return tuple(_placed_along(each, axes) for each in argument)
    if type(argument) is TensorSpec and argument.placed:
        return argument.but(placed=msgspec.structs.replace(argument.placed, axes=axes))
    return argument


def _output(pick: Pick, call: Call, name: str, is_optional: bool) -> Argument:
    natural = call.args[name]
    if type(natural) is TensorSpec and name in pick.signature.contract.dtypes:
        others = [dtype for dtype in pick.signature.dtypes(pick.soc, name) if dtype is not natural.dtype]
        options = {"natural": natural.dtype} | {dtype.short: dtype for dtype in others}
        natural = with_output_dtypes(call, {name: pick.one(f"dtype of {name}", options)}).args[name]
    layout = pick.layout(name)
    laid_out = [(layout if each.shape else dense)(each) for each in tensors_in(natural)]
    out = tuple(laid_out) if type(natural) is tuple else laid_out[0]
    return pick.optional(name, out) if is_optional else out
