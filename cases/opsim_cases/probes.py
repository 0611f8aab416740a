"""The pre-check's calls: one small, benign call that stands for all cases of its kind."""

import sys

from opsim_cases.contract import bind, violation
from opsim_cases.model import Case, TensorSpec, first_tensor
from opsim_cases.record import Call, Numerics, Record

SMALL_SIDE, LARGE_SIDE = 16, 256
PROBE_PREFIX = "precheck/"


def probe_id(call: Call, numerics: Numerics) -> str:
    """The same for all valid calls that need the same binaries."""
    tensors = map(first_tensor, call.inputs + call.outputs)
    dtypes = ",".join([tensor.dtype.short for tensor in tensors if tensor])
    route = f"{numerics.probe_class}:{numerics.compute.short}"
    return sys.intern(f"{PROBE_PREFIX}{call.signature.name}/{dtypes}/{route}@{call.soc.name}")


def probe_case(record: Record, call: Call, side: int) -> Case:
    """A call with the same probe id as `call`, on plain tensors of `side` by `side` elements."""
    wanted, signature = probe_id(call, record.numerics(call)), call.signature
    for inputs in record.probe_inputs(call, side):
        args = {param.name: argument for param, argument in zip(signature.inputs, inputs)}
        probe = bind(record, Case(wanted, signature.name, args), call.soc)
        if not signature.is_in_place:
            pairs = zip(probe.outputs, call.outputs)
            outputs = (
                new.but(dtype=old.dtype) if type(old) is TensorSpec else old and new for new, old in pairs
            )
            probe = probe.with_outputs(outputs)
        if violation(record, probe) is None and probe_id(probe, record.numerics(probe)) == wanted:
            return Case(wanted, signature.name, probe.args, call.soc.name)
    raise LookupError(f"the record of {signature.name} offers no probe for {wanted}")
