"""Oracle, comparison and statistics of one Add. Prints the seconds, and the MiB needed beyond the tensors."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from opsim.dtypes import FLOAT32, dtype_named
from opsim_cases.model import Case
from opsim_cases.operands import draw_operands
from opsim_cases.samples.suite import scalar, tensor
from opsim_harness.backends.protocol import FixedOutcomeBackend, Outcome
from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.judging.jobs import prepare
from opsim_harness.judging.judge import Judge
from opsim_harness.selection import Selected
from opsim_reports.model import Settings


def memory(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


side, dtype = sys.argv[1], dtype_named(sys.argv[2])
operand = tensor(dtype, 1 << 24)
case = Case("add", "aclnnAdd", {"self": operand, "other": operand, "alpha": scalar(FLOAT32, 1)})
job = prepare(Selected(case, ""), SimulatorTarget(Settings()))
first, second, _ = operands = draw_operands(job.op, job.call, case, 0)
got = first + second
if side == "torch":
    import torch

    kind = getattr(torch, str(dtype))
    first, second, got = (torch.from_numpy(each.view(np.uint8)).view(kind) for each in (first, second, got))

before, began = memory("VmRSS"), time.perf_counter()
if side == "opsim":
    assert (
        Judge(Settings(), FixedOutcomeBackend(Outcome(0, 0, outputs=[got])))
        .try_job(job, operands)
        .result.verdict
        == "pass"
    )
elif side == "numpy":
    np.testing.assert_allclose(
        got.astype(np.float64), first.astype(np.float64) + second.astype(np.float64), 4e-3, 1e-7
    )
else:
    torch.testing.assert_close(got.double(), first.double() + second.double(), rtol=4e-3, atol=1e-7)
print(json.dumps([time.perf_counter() - began, memory("VmHWM") - before]))
