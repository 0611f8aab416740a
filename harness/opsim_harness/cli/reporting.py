"""Commands that write a run's reports. One that is refused must not leave the last run's to be published."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from opsim_cases.errors import InputError
from opsim_harness.cli.config import configured_out
from opsim_harness.cli.options import DEFAULT_OUT


class ReportingCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except (click.ClickException, InputError):
            with _in_place_of_the_last_run(folder_in(self, given)):
                raise

    def invoke(self, ctx: click.Context) -> Any:
        with _in_place_of_the_last_run(ctx.params["out"] or DEFAULT_OUT):
            return super().invoke(ctx)


def folder_in(command: click.Command, args: list[str]) -> Path:
    """Find the output folder in a command line that may have a mistake elsewhere."""
    lenient = click.Context(command, resilient_parsing=True, ignore_unknown_options=True)
    given = command.make_parser(lenient).parse_args(args)[0]
    paths = {name: Path(given[name]) for name in ("out", "config") if isinstance(given.get(name), str)}
    with contextlib.suppress(InputError, OSError):
        return paths.get("out") or configured_out(paths.get("config")) or DEFAULT_OUT
    return DEFAULT_OUT


@contextlib.contextmanager
def _in_place_of_the_last_run(folder: Path) -> Iterator[None]:
    from opsim_harness.runs.publish import announce_refusal, withdraw_reports

    withdraw_reports(folder)
    try:
        yield
    except (click.ClickException, InputError, OSError) as error:
        announce_refusal(
            folder, error.format_message() if isinstance(error, click.ClickException) else str(error)
        )
        raise
