"""Calls for real host code that go no further than the first phase, and so may be of any size."""

import itertools
from collections.abc import Iterator, Mapping

from opsim.answers import REFUSED
from opsim.contracts.call import Call
from opsim.socs import Soc
from opsim_cases.binding import call_of, violation
from opsim_cases.model import Case, Expectation, NullPointer
from opsim_cases.op import OPS, Op
from opsim_cases.samples.pick import Choices, Exactly, Pick
from opsim_cases.samples.suite import Suite

# Sizes in elements. The first two take 2^31 bytes in float32 and in float16. Some are 0 in 32 bits.
_HUGE_LENGTHS = (2**29 + 3, 2**30 + 3, 2**31, 2**31 + 4099, 2**32, 2**32 + 4099)
_HUGE_SIDES = ((2**16, 2**16), (46_349, 46_351), (2**16 + 1, 2**16 + 3))  # Only their products overflow.
_MOST_AXES, _MOST_DTYPES = 4, 3


def host_cases(api: str, soc: Soc) -> list[Case]:
    """Return calls of an entry point with sizes past 32 bits, and with lengths of 0."""
    op = OPS.get(api)
    if op is None or op.forms[0].contract.unsupported:
        return []
    suite = Suite(op, soc)
    signature = suite.forms[api]
    for group, call in _extreme_calls(op, Pick(op, signature, suite.soc(api))):
        # A declared rule is tested by its own refusals, and CANN may well crash on those that it overlooks.
        if signature.contract.is_inferred or violation(call) is None:
            add_first_phase(suite, group, call)
    return list(suite.cases.values())


def add_first_phase(suite: Suite, group: str, call: Call) -> None:
    """Add a call that seems valid. Host code that refuses it is listed, and code that breaks on it fails."""
    case = suite.case_of(call).but(expect=Expectation(is_first_phase_only=True))
    suite.add(f"first-phase-{group}", case, may_repeat=True)


def add_doubtful(suite: Suite, group: str, call: Call, null: NullPointer | None = None) -> None:
    """Add a call that may well be invalid. Host code may answer as it likes, but must not crash or hang."""
    case = suite.case_of(call).but(expect=Expectation(REFUSED.status, is_first_phase_only=True), null=null)
    suite.add(f"first-phase-{group}", case, may_repeat=True)


def _extreme_calls(op: Op, usual: Pick) -> Iterator[tuple[str, Call]]:
    op.samples(usual)
    names = list(usual.lengths)[-_MOST_AXES:]
    dtypes = usual.options.get("dtype", [""])[:_MOST_DTYPES]

    def call(lengths: Mapping[str, int], dtype: str = dtypes[0]) -> Call:
        wanted: Choices = {"dtype": dtype, **{name: Exactly(length) for name, length in lengths.items()}}
        inputs = op.samples(Pick(op, usual.signature, usual.soc, wanted))
        args = {param.name: each for param, each in zip(usual.signature.inputs, inputs)}
        return call_of(usual.signature, args, usual.soc)

    ones = dict.fromkeys(usual.lengths, 1)
    for name in names:
        for length, dtype in itertools.product(_HUGE_LENGTHS, dtypes if name == names[-1] else dtypes[:1]):
            yield "huge", call({**ones, name: length}, dtype)
        yield "empty", call({name: 0})
    for pair, sides in itertools.product(itertools.pairwise(names), _HUGE_SIDES):
        yield "huge", call(ones | dict(zip(pair, sides)))
    if names:
        yield "empty", call(dict.fromkeys(names, 0))
