"""Outputs that a case carries: `got`, which is judged, and `golden`, which is trusted."""

from collections.abc import Mapping

from opsim.dtypes import Array
from opsim_cases.data import draw
from opsim_cases.model import TensorSpec, tensors_in
from opsim_harness.judging.jobs import Job

NOT_RUN = "The outputs came from `got`, so the back end did not run."
TRUSTED = "`golden` was taken as the right answer, and was not tested. Give a device's dump as `got`."
GOLDEN_MISSES = "The values in `golden` miss the oracle's bound. If they are a device's, give them as `got`."


def why_unusable(job: Job, got: Mapping[str, TensorSpec]) -> str | None:
    """Say why the given outputs cannot be those of the call."""
    if job.broken_rule:
        return f"The call cannot be judged: {job.broken_rule}."
    names = job.call.output_names
    if set(names) != set(got):
        return f"got holds {', '.join(got)}, but the call writes {', '.join(names)}."
    resized = {param.name for param in job.call.signature.outputs if param.is_sized_by_values}
    for name, wanted in zip(names, tensors_in(*job.call.outputs)):
        given = got[name]
        if given.dtype is not wanted.dtype or (given.shape != wanted.shape and name not in resized):
            return (
                f"got.{name} is {given.dtype}{list(given.shape)}, "
                f"but the call writes {wanted.dtype}{list(wanted.shape)}."
            )
    return None


def values_of(spec: TensorSpec) -> Array:
    return draw(spec, "", (0, 0))
