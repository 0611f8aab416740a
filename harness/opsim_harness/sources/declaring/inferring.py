"""A contract and an Op for an undeclared entry point, from its folder, its own code and some oracle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from opsim.nn.registry import HOST_FUNCTIONS, HostFunction
from opsim.signatures import Contract, Signature
from opsim_cases.op import OPS, Op
from opsim_cases.samples.sampling import each_option
from opsim_harness.sources.declaring.answers import Answers
from opsim_harness.sources.declaring.examples import Arguments
from opsim_harness.sources.declaring.real_host import RealHost
from opsim_harness.sources.declaring.rows import main_param
from opsim_harness.sources.declaring.samples import Samples
from opsim_harness.sources.declaring.subject import Subject
from opsim_harness.sources.declaring.trials import Trial, Trials


@dataclass
class Inference:
    oracle: Answers = field(default_factory=Answers)
    unusable: list[Answers] = field(default_factory=list)  # the oracles that answered no call


def infer_operator(subject: Subject, oracles: Iterable[Answers], examples: Sequence[Arguments]) -> Inference:
    """Complete the signature and register its Op, with the first oracle that answers some call."""
    host, inference = RealHost(subject), Inference()
    try:
        for answers in oracles:
            trials = Trials(subject, host, answers, examples)
            if (start := trials.best()) and start.is_answered:
                inference.oracle = answers
                break
            inference.unusable.append(answers)
        else:
            trials = Trials(subject, host, inference.oracle, examples)
            start = trials.best()
        if start is None:
            register_unsupported(
                subject.signature, "its OpDef has no row of dtypes and formats that opsim can fill"
            )
        else:
            _register(subject, host, trials, start, inference.oracle, examples)
    finally:
        host.close()
    return inference


def register_unsupported(signature: Signature, why: str) -> None:
    """Give an entry point one case, which says why it cannot be tested."""
    answers = Answers()
    signature.contract = Contract(
        lambda *arguments: (), is_inferred=True, unsupported=f"{signature.name}: {why}"
    )
    OPS.override(signature, Op(signature, answers.oracle, lambda pick: ()))


def _register(
    subject: Subject,
    host: RealHost,
    trials: Trials,
    start: Trial,
    answers: Answers,
    examples: Sequence[Arguments],
) -> None:
    signature = subject.signature
    found = trials.variations(start)
    trials.rule.rows = found.rows
    names = [main_param(signature).name, *(param.name for param in signature.params if param.holds_tensors)]
    signature.contract = Contract(
        trials.rule,
        {name: list(dict.fromkeys(row[name].dtype for row in found.rows)) for name in names},
        socs=[subject.soc],
        is_inferred=True,
    )
    samples = Samples(subject, host, trials, found, examples)
    options = answers.options()
    options["inputs"] = samples.limits_of_indices() | options.get("inputs", {})
    groups = [samples.add_examples, samples.add_doubtful_calls]
    op = Op(signature, answers.oracle, samples.sample, groups, probes=samples.probes, **options)
    OPS.override(signature, op)
    if not any(each_option(op, signature, subject.soc)):
        register_unsupported(signature, "opsim found no call of it to start from")
    elif answers.host_function:
        HOST_FUNCTIONS.add(signature, HostFunction(answers.host_function))
