"""Binding a case to its entry point, and finding the rules that it breaks."""

from collections.abc import Mapping

from opsim.contracts import checking
from opsim.contracts.call import Call
from opsim.contracts.rules import Out
from opsim.contracts.violations import Violation
from opsim.dtypes import FLOAT32, DType
from opsim.params import Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.signatures import Signature
from opsim.socs import Soc
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.op import OPS


def bind(case: Case, soc: Soc) -> Call:
    """Return the case's call, with any output that it leaves out inferred."""
    return call_of(SIGNATURES[case.api], case.args, soc)


def call_of(signature: Signature, args: dict[str, Argument], soc: Soc) -> Call:
    inputs = tuple([args[param.name] for param in signature.inputs])
    if len(args) == len(signature.params):
        return Call(signature, soc, inputs, tuple([args[param.name] for param in signature.outputs]))
    call = Call(signature, soc, inputs, ())
    if outs := checking.infer_outputs(call):
        inferred = [tuple(map(_spec, out)) if isinstance(out, list) else _spec(out) for out in outs]
    else:
        # The call will be refused for its inputs, whatever the outputs are.
        inferred = [_guess(call, param) for param in signature.outputs]
    pairs = zip(signature.outputs, inferred, strict=True)
    return call.with_outputs([args.get(param.name, guess) for param, guess in pairs])


def with_output_dtypes(call: Call, dtypes: Mapping[str, DType]) -> Call:
    """Give some plain output tensors other dtypes, and the shapes that the rule then asks of them."""
    call = call_of(
        call.signature,
        call.args | {name: call.args[name].but(dtype=dtype) for name, dtype in dtypes.items()},
        call.soc,
    )
    outs = zip(call.signature.outputs, call.outputs, checking.infer_outputs(call) or call.outputs)
    return call.with_outputs(
        given.but(shape=out.shape) if param.name in dtypes and isinstance(out, Out) else given
        for param, given, out in outs
    )


def violations(call: Call) -> list[Violation]:
    """List the rules that a call breaks. The Op's limits count only for a call that breaks no other."""
    broken = checking.violations(call)
    if not broken and (op := OPS.of(call.signature)) and op.limits:
        return checking.run_check(op.limits, call)[1]
    return broken


def violation(call: Call) -> Violation | None:
    """Return the first rule that a call breaks."""
    return next(iter(violations(call)), None)


def violation_by_inputs(call: Call) -> Violation | None:
    """Return the first rule that the inputs break by themselves, whatever the outputs are."""
    _, broken = checking.run_check(lambda whole: checking.check_inputs(whole.with_outputs(())), call)
    return next(iter(broken), None)


def _spec(out: Out) -> TensorSpec:
    shape = out.shape if min(out.shape, default=0) >= 0 else (1,)
    return TensorSpec(out.dtype, shape, format=out.format)


def _guess(call: Call, param: Param) -> Argument:
    """Make up an output like the first input, in a dtype and of a length that give no further offence."""
    first = next(filter(tensors_in, call.inputs), None) or TensorSpec(FLOAT32, (1,))
    listed = (
        call.signature.dtypes(call.soc, param.name) if param.name in call.signature.contract.dtypes else []
    )
    guesses = tuple(
        TensorSpec(each.dtype if each.dtype in listed or not listed else listed[0], each.shape)
        for each in tensors_in(first)
    )
    return guesses[0] if param.kind is ParamKind.TENSOR else guesses
