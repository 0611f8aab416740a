"""The records know each call's route from its arguments alone; here they are held against the simulator."""

import shlex

import pytest

from opsim.socs import SOCS
from opsim_cases.precisions import PRECISIONS
from opsim_harness.backends.simulator import Simulator, SimulatorTarget
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.precheck import probe_for
from opsim_harness.selection import select
from opsim_reports.model import Settings


@pytest.mark.parametrize("soc", ["ascend910_93", "ascend950", "ascend310p"])
def test_probe_classes_and_narrow_steps_match_the_simulator_s_plans(soc):
    settings = Settings(soc=soc)
    simulator = Simulator(settings, lambda call: None, lambda host_code: host_code())

    def steps(job):
        return simulator.execute(job.call, None, 0, None).steps

    def binaries(job):
        return [(s.kernel.name, s.engine, {*s.dtypes}) for s in steps(job) if not s.kernel.is_helper][:3]

    probes, target = {}, SimulatorTarget(settings)
    jobs = [
        job for each in select(settings) if isinstance(job := prepare(each, target), Job) and job.probe_id
    ]
    assert len(jobs) > 10_000
    for job in jobs:
        if job.probe_id not in probes:
            probes[job.probe_id] = binaries(probe_for(job))
        assert {repr(each) for each in binaries(job)} == {repr(each) for each in probes[job.probe_id]}, (
            job.case.id
        )
        numerics = job.numerics
        allowed = (
            {numerics.result, *numerics.narrow.values(), *(tensor.dtype for tensor in steps(job)[-1].outputs)}
            if steps(job)
            else set()
        )
        for step in steps(job):
            dtype = step.outputs[0].dtype
            if not step.kernel.is_helper and dtype in PRECISIONS and dtype.size == 2:
                assert dtype in allowed, job.case.id


@pytest.mark.parametrize("soc", SOCS)
def test_ids_are_safe_in_a_shell(soc):
    ids = [each.case.id for each in select(Settings(soc=soc))]
    assert [name for name in ids if shlex.quote(name) != name] == []
