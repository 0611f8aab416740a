"""The commands that look for faults beyond the suites, and the one that scores the suites."""

import secrets
import sys
from typing import Any

import click

from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import (
    BASELINE,
    DEVICE,
    JUDGING,
    SECONDS,
    request_from,
    settings_from,
    takes,
    target_from,
)
from opsim_harness.cli.reporting import ReportingCommand

_FUZZ_SECONDS = 60.0


@cli.command(cls=ReportingCommand)
@click.argument("api")
@click.option(
    "--dtype", default="float16", show_default=True, metavar="D", help="float16, bfloat16 or float32."
)
@click.option(
    "--every", type=click.IntRange(1, 2**32 - 1), default=1, metavar="N", help="Only every Nth bit pattern."
)
@takes(f"{DEVICE} {JUDGING} jobs {BASELINE} max-skips repeat maxfail max-time out verbose config")
def sweep(api: str, dtype: str, every: int, **options: Any) -> int:
    """Run every value of a unary operator's input. The report plots the error."""
    from opsim_cases.sweeps import SWEEP_PREFIX
    from opsim_harness.commands import runner
    from opsim_harness.commands.sweeping import describe_sweep

    target = target_from(options | {"sources": (f"{SWEEP_PREFIX}{api}:{dtype}:{every}",)})
    return runner.run(target, request_from(options), describe_sweep)


@cli.command(cls=ReportingCommand)
@click.argument("sources", nargs=-1, metavar="[SUITE|API]...")
@click.option(
    "--time", "seconds", type=SECONDS, metavar="SECONDS", help=f"Stop then.  [default: {_FUZZ_SECONDS:g}]"
)
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after this many calls.")
@takes(f"{DEVICE} {JUDGING} jobs no-cov max-skips repeat maxfail out config")
def fuzz(seconds: float | None, count: int | None, **options: Any) -> int:
    """Draw calls, and shrink and save any that fail. Without --seed, each run differs."""
    from opsim_harness.commands.fuzzing import fuzz as run_fuzzer

    seed = secrets.randbelow(10**9) if options["seed"] is None else options["seed"]
    target = target_from(options | {"seed": seed})
    return run_fuzzer(target, request_from(options), count, seconds or (None if count else _FUZZ_SECONDS))


@cli.command()
@click.option("--markdown", is_flag=True, help="Print the tables as Markdown.")
@takes("sources keyword plugin soc fault seed tolerance max-elements jobs config")
def selfcheck(markdown: bool, **options: Any) -> int:
    """Show which injected faults the cases catch. Tries the catalogue, or each --fault. Exits 1 on a miss."""
    from opsim_harness.backends.simulator import SimulatorTarget
    from opsim_harness.commands.selfcheck import Selfcheck, score_tables
    from opsim_reports.terminal import Terminal

    settings, terminal = settings_from(options | {"backend": "sim"}), Terminal()
    check = Selfcheck(settings, request_from(options).workers_for(SimulatorTarget(settings)))
    with click.progressbar(
        check.scores(), len(check.faults), "Injecting faults", file=sys.stderr
    ) as progress:
        scores = [
            score
            for score in progress
            if score.cases or not (settings.sources or settings.keyword) or settings.faults
        ]
    terminal.tables(score_tables(check, scores), markdown)
    if left_out := len(check.faults) - len(scores):
        terminal.say(f"{left_out} more of the catalogue strike kernels that these cases do not reach.")
    return int(not scores or not all(score.cases and score.is_right(check.tables[0]) for score in scores))
