"""Faults in casts."""

import numpy as np

from opsim.dtypes import CORE_FLOATS
from opsim.faults.effects import run_on
from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch, widen


@fault("Cast:int32", only="Cast", dtypes=CORE_FLOATS)
def _cast_rounds_to_integer(run: KernelFunction, launch: Launch) -> None:
    """A float that becomes an integer is rounded, not truncated."""
    run_on(run, launch, lambda x: np.rint(widen(x)) if launch.outputs[0].dtype.kind == "i" else x)
