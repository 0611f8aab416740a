"""With no oracle, opsim may have to guess a part of a call. A wrong guess must not pass for a bug."""

from opsim.contracts.checking import infer_outputs
from opsim.native.observations import Finding
from opsim_cases.model import tensors_in
from opsim_harness.judging.jobs import Job
from opsim_reports.model import FILE_PREFIX

# An output of the wrong shape, or an offset that makes no sense, makes a right kernel break these rules.
_RULES_IN_DOUBT = frozenset(
    (
        "gm-bounds",
        "ub-bounds",
        "undefined-output",
        "undefined-scalar",
        "core-race",
        "inferred-shape",
        "operands",
    )
)
REASONS_IN_DOUBT = ("nondeterministic", "out-of-bounds")


def is_in_doubt(finding: Finding) -> bool:
    return finding.rule in _RULES_IN_DOUBT


def what_was_guessed(job: Job) -> str:
    """Name the part of a generated call that nothing vouches for, if there is one."""
    call = job.call
    if not job.lacks_oracle or job.source.startswith(FILE_PREFIX):
        return ""
    for param, out in zip(call.signature.outputs, infer_outputs(call) or ()):
        if any(each.is_guessed for each in (out if isinstance(out, list) else [out])):
            return f"the shape of {param.name}"
    data_dtypes = {tensor.dtype for tensor in tensors_in(*call.outputs)}
    main = next(iter(call.signature.contract.dtypes))
    data_dtypes |= {tensor.dtype for tensor in tensors_in(call.args[main])}
    for position, (param, argument) in enumerate(zip(call.signature.inputs, call.inputs)):
        # Integers beside data of another dtype are likely to be lengths, offsets or labels.
        if job.op.input(position).range is None and any(
            tensor.dtype.kind == "int" and tensor.dtype.size >= 4 and tensor.dtype not in data_dtypes
            for tensor in tensors_in(argument)
            if tensor.values is None
        ):
            return f"the values of {param.name}"
    return ""


def doubt(guess: str, message: str) -> str:
    return f"opsim had to guess {guess}; give --reference or a case file to judge this. It saw: {message}"
