"""The built-in operators' declarations and Ops, held against each other and against the simulator."""

import functools
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import opsim.operators
from opsim.dtypes import BY_NUMPY
from opsim.registry import SIGNATURES, suites
from opsim.socs import SOCS
from opsim_cases.binding import bind, violations
from opsim_cases.model import tensors_in
from opsim_cases.precisions import PRECISIONS
from opsim_cases.suites import suite_cases
from opsim_harness.backends.simulator import Simulator, SimulatorTarget
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.precheck import probe_for
from opsim_harness.selection import Selected
from opsim_reports.model import Settings

DEFAULT = "ascend910_93"
# Rules about calls that the simulator takes too, so that there is nothing to refuse.
ONLY_UNJUDGED = {"empty-row", "short-row"}


@functools.cache
def built_in_cases(soc):
    built_in = [name for name, apis in suites().items() if SIGNATURES[apis[0]].family]
    return [case for name in built_in for case in suite_cases(name, SOCS[soc])]


@functools.cache
def refusals():
    """Each refusal's call, and the rules that it breaks."""
    calls = [
        (case, bind(case, SOCS[case.soc or DEFAULT]))
        for case in built_in_cases(DEFAULT)
        if case.expect.status and not case.null
    ]
    return [(case, call, {each.rule for each in violations(call)}) for case, call in calls]


@pytest.mark.slow
def test_a_refusal_breaks_one_rule():
    # Rank 9 is no matrix either, and some dtypes cannot even be promoted or cast.
    inseparable = [
        {"rank", "factor-rank"},
        {"rank", "leading-axes"},
        {"dtype", "promotion"},
        {"dtype", "cast"},
    ]
    several = {case.id: rules for case, _, rules in refusals() if len(rules) != 1}
    assert {name: rules for name, rules in several.items() if rules not in inseparable} == {}


def test_each_named_rule_has_a_refusal():
    for path in Path(opsim.operators.__file__).parent.glob("[a-z]*.py"):
        text = " ".join(path.read_text().split())
        named = set(re.findall(r'(?:Violation\(|refuse\(|require\(.*?,) ?"([a-z0-9-]+)",', text))
        broken = {
            rule for _, call, rules in refusals() if call.signature.family == path.stem for rule in rules
        }
        assert named - broken - ONLY_UNJUDGED == set(), path.name


def test_each_dtype_outside_the_table_has_a_refusal():
    tried = {
        (case.api, name, tensor.dtype)
        for case, _, rules in refusals()
        if "dtype" in rules
        for name, argument in case.args.items()
        for tensor in tensors_in(argument)
    }
    lacking = []
    for api, signature in SIGNATURES.items():
        soc = (
            SOCS[DEFAULT] if SOCS[DEFAULT] in signature.contract.socs else next(iter(signature.contract.socs))
        )
        for param in signature.params:
            if signature.family and param.holds_tensors and param.name in signature.contract.dtypes:
                outside = set(BY_NUMPY.values()) - set(signature.dtypes(soc, param.name))
                lacking += [
                    (api, param.name, each) for each in outside if (api, param.name, each) not in tried
                ]
    assert lacking == []


def test_only_the_family_that_a_run_needs_is_loaded():
    script = (
        "import sys, numpy, opsim\n"
        "from opsim_cases.suites import suite_cases\n"
        "from opsim.socs import DEFAULT_SOC\n"
        "suite_cases('silu', DEFAULT_SOC)\n"
        "opsim.call('aclnnSilu', numpy.ones(3, 'f4'), numpy.ones(3, 'f4'))\n"
        "print(*sys.modules)\n"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    for package in ("opsim.host.api", "opsim.kernels", "opsim_cases.operators"):
        assert f"{package}.activation" in loaded.split()
        assert f"{package}.matmul" not in loaded.split()


@pytest.mark.slow
@pytest.mark.parametrize("soc", [DEFAULT, "ascend950", "ascend310p"])
def test_probe_classes_and_allowed_roundings_match_the_simulator_s_plans(soc):
    settings = Settings(soc=soc)
    simulator = Simulator(settings, lambda call: None, lambda host_code: host_code())

    def steps(job):
        return simulator.execute(job.call, None, 0, None).steps

    def binaries(planned):
        return {
            (each.kernel.name, each.engine, *sorted(map(str, {*each.dtypes})))
            for each in planned
            if not each.kernel.is_helper
        }

    probes, target = {}, SimulatorTarget(settings)
    prepared = (prepare(Selected(case, ""), target) for case in built_in_cases(soc))
    jobs = [job for job in prepared if isinstance(job, Job) and job.probe_id]
    assert len(jobs) > 10_000
    for job in jobs:
        if job.probe_id not in probes:
            probes[job.probe_id] = binaries(steps(probe_for(job)))
        planned = steps(job)
        assert binaries(planned) == probes[job.probe_id], job.case.id
        allowed = {job.numerics.result, *job.numerics.allowed_roundings.values()}
        allowed |= {tensor.dtype for step in planned[-1:] for tensor in step.outputs}
        for step in planned:
            dtype = step.outputs[0].dtype
            if not step.kernel.is_helper and dtype in PRECISIONS and dtype.size == 2:
                assert dtype in allowed, job.case.id


def test_ids_are_safe_in_a_shell():
    """The whole runs of the slow tier check this on the other SoCs."""
    assert [case.id for case in built_in_cases(DEFAULT) if shlex.quote(case.id) != case.id] == []
