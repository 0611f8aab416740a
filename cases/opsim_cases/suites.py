"""The cases of a suite: each Op's own groups, its samples, its refusals and its inner views."""

from opsim.registry import suites
from opsim.socs import Soc
from opsim_cases.model import Case
from opsim_cases.op import OPS, Op
from opsim_cases.samples.inner_views import add_inner_views
from opsim_cases.samples.refusals import add_refusals
from opsim_cases.samples.sampling import choices_of, each_option, usual_call
from opsim_cases.samples.suite import Suite


def suite_cases(name: str, soc: Soc) -> list[Case]:
    ops = dict.fromkeys(OPS[api] for api in suites()[name] if api in OPS)
    return [case for op in ops for case in op_cases(op, soc)]


def op_cases(op: Op, soc: Soc) -> list[Case]:
    suite = Suite(op, soc)
    controls = [usual_call(op, suite.forms[api], suite.soc(api)) for api in suite.apis]
    for group in op.groups:
        group(suite)
    _add_samples(suite)
    for control in controls:
        add_refusals(suite, control)
    add_inner_views(suite)
    return list(suite.cases.values())


def _add_samples(suite: Suite) -> None:
    """Add each option of the generator's choices, unless a group has made the same call."""
    known = {case.fingerprint() for case in suite.cases.values()}
    for api in suite.apis:
        for pick, call in each_option(suite.op, suite.forms[api], suite.soc(api)):
            case = suite.case_of(call).but(choices=choices_of(pick))
            if case.fingerprint() not in known:
                known.add(case.fingerprint())
                suite.add("-".join(["sample", *pick.unseen]), case, may_share_name=True)
