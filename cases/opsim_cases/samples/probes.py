"""The pre-check's calls: one small, benign call that stands for all cases of its kind."""

import itertools
import sys
from collections.abc import Iterator

from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim_cases.binding import call_of, violation, with_output_dtypes
from opsim_cases.model import Argument, Case, TensorSpec, first_tensor, tensors_in
from opsim_cases.op import Inputs, Numerics, Op
from opsim_cases.samples.pick import Pick

SMALL_SIDE, LARGE_SIDE = 16, 256
PROBE_PREFIX = "precheck/"


def probe_id(call: Call, numerics: Numerics) -> str:
    """Return an id that is the same for all valid calls that need the same binaries."""
    tensors = map(first_tensor, call.inputs + call.outputs)
    dtypes = ",".join([tensor.dtype.short for tensor in tensors if tensor])
    route = f"{numerics.probe_class}:{numerics.compute.short}"
    return sys.intern(f"{PROBE_PREFIX}{call.signature.name}/{dtypes}/{route}@{call.soc.name}")


def probe_case(op: Op, call: Call, side: int) -> Case:
    """Return a call with the same probe id as `call`, on plain tensors of about `side` by `side` elements."""
    wanted, signature = probe_id(call, op.numerics(call)), call.signature
    for inputs in probe_inputs(op, call, side):
        probe = call_of(
            signature, {param.name: each for param, each in zip(signature.inputs, inputs)}, call.soc
        )
        probe = probe.with_outputs(
            new if param.is_read else in_dtypes_of(old, new)
            for param, new, old in zip(signature.outputs, probe.outputs, call.outputs)
        )
        if violation(probe):
            # The dtype of an output may decide its shape.
            plain = {
                param.name: out.dtype
                for param, out in zip(signature.outputs, probe.outputs)
                if type(out) is TensorSpec and not param.is_read
            }
            probe = with_output_dtypes(probe, plain)
        if violation(probe) is None and probe_id(probe, op.numerics(probe)) == wanted:
            return Case(wanted, signature.name, probe.args, call.soc.name)
    raise LookupError(f"the Op of {signature.name} offers no probe for {wanted}")


def probe_inputs(op: Op, call: Call, side: int) -> Iterator[Inputs]:
    """Yield benign inputs in a call's dtypes: the Op's own, its usual sample, and the call's shapes."""
    if op.probes:
        yield from op.probes(call, side)
    pick = Pick(op, call.signature, call.soc)
    usual = op.samples(pick)
    yield tuple(map(in_dtypes_of, call.inputs, usual))
    # An attribute may decide the route or the dtype of an output.
    holds_tensors = [param.holds_tensors for param in call.signature.inputs]
    yield tuple(
        in_dtypes_of(given, each) if is_tensor else given
        for is_tensor, given, each in zip(holds_tensors, call.inputs, usual)
    )
    yield tuple(map(in_dtypes_of, call.inputs, call.inputs))


def in_dtypes_of(given: Argument, example: Argument) -> Argument:
    """Give an example's plain tensors the dtypes of a call's argument. Null and a dtype stay as given."""
    if type(given) is TensorSpec:
        return example and TensorSpec(given.dtype, example.shape)
    if tensors_in(given):
        dtypes = itertools.cycle(dict.fromkeys(tensor.dtype for tensor in given))
        return tuple(TensorSpec(dtype, tensor.shape) for tensor, dtype in zip(example or given, dtypes))
    return given if given is None or isinstance(given, DType) else example
