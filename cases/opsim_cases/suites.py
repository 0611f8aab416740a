"""The cases of a suite: each Op's own groups, its samples, its refusals and its inner views."""

from opsim.registry import suites
from opsim.socs import Soc
from opsim_cases.model import Case
from opsim_cases.op import OPS, Op
from opsim_cases.samples.crossing import crossed_samples
from opsim_cases.samples.inner_views import add_inner_views
from opsim_cases.samples.pick import Kind, Pick
from opsim_cases.samples.refusals import add_refusals
from opsim_cases.samples.sampling import choices_of, usual_call
from opsim_cases.samples.suite import Suite


def suite_cases(name: str, soc: Soc) -> list[Case]:
    ops = dict.fromkeys(OPS[api] for api in suites()[name] if api in OPS)
    return [case for op in ops for case in op_cases(op, soc)]


def op_cases(op: Op, soc: Soc) -> list[Case]:
    main = op.forms[0]
    if main.contract.unsupported:
        return [Case(f"{main.name}/unsupported", main.name, {}, unsupported=main.contract.unsupported)]
    suite = Suite(op, soc)
    controls = [usual_call(op, suite.forms[api], suite.soc(api)) for api in suite.apis]
    for group in op.groups:
        group(suite)
    _add_samples(suite)
    # Nobody knows which calls an inferred contract must refuse.
    for control in () if main.contract.is_inferred else controls:
        add_refusals(suite, control)
    add_inner_views(suite)
    return [case for case in suite.cases.values() if not _shows_nothing(suite, case)]


def _shows_nothing(suite: Suite, case: Case) -> bool:
    is_idle = suite.op.shows_nothing
    return is_idle is not None and case.compares_values and is_idle(suite.call_of(case))


def _add_samples(suite: Suite) -> None:
    """Add the generator's crossed choices, unless a group has made the same call."""
    known = {case.fingerprint() for case in suite.cases.values()}
    for api in suite.apis:
        for pick, call in crossed_samples(suite.op, suite.forms[api], suite.soc(api)):
            case = suite.case_of(call).but(choices=choices_of(pick))
            if (fingerprint := case.fingerprint()) not in known:
                known.add(fingerprint)
                suite.add(_group_of(pick), case, may_repeat=True)


def _group_of(pick: Pick) -> str:
    """Name what the rest of a sample's id does not show, and a layout that several tensors share once."""
    layouts = [pick.unusual[name] for name in pick.unusual if pick.kinds[name] is Kind.LAYOUT]
    if len(layouts) == len(pick.unseen) > 1 and len(set(layouts)) == 1:
        return f"{layouts[0]}-all"
    is_reshaped = any(pick.kinds[name] in (Kind.FORM, Kind.LENGTH) for name in pick.unusual)
    return "-".join(pick.unseen) or ("shape" if is_reshaped else "sample")
