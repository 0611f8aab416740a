"""The commands for C and C++ programs."""

import shlex
from pathlib import Path
from typing import Any

import click

from opsim_cases.errors import InputError
from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import (
    BASELINE,
    COVERAGE_GATES,
    PATH,
    SOURCE,
    request_from,
    settings_from,
    takes,
    target_from,
)
from opsim_harness.cli.reporting import ReportingCommand

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".C", ".asc")


class _WithProgramArguments(ReportingCommand):
    """What follows `--` is the program's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["arguments"] = args[split + 1 :]
        ctx.params["command"] = list(args)
        return rest


@cli.command("exec", cls=_WithProgramArguments)
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE.cpp... [-- ARGS]",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option(
    "--verify/--no-verify",
    default=True,
    help="Judge every launch against its oracle, and fail if there is none.  [default: verify]",
)
@click.option("--flags", default="", metavar="TEXT", help="For the compiler, as in '-std=c++20 -Iinclude'.")
@takes(
    f"{SOURCE} plugin soc fault binaries timeout tolerance max-elements {COVERAGE_GATES} "
    f"{BASELINE} max-skips out config"
)
def exec_(
    files: tuple[Path, ...],
    arguments: list[str],
    command: list[str],
    verify: bool,
    flags: str,
    **options: Any,
) -> int:
    """Compile a C or C++ program and run it on the simulator. Reports coverage and misuse."""
    from opsim_harness.programs.execute import Program, execute

    for file in files:
        if file.suffix not in _SOURCE_SUFFIXES:
            raise InputError(f"{file} is not a C or C++ source file; the program's own arguments follow --")
    try:
        words = shlex.split(flags)
    except ValueError as error:
        raise InputError(f"--flags {flags}: {error}") from None
    program = Program(files, flags=words, arguments=arguments, is_verified=verify, command=command)
    return execute(program, settings_from(options), request_from(options), may_choose_soc=not options["soc"])


@cli.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--unit-tests", is_flag=True, help="Also build the library that gtests of host code link.")
@takes("plugin config")
def sdk(folder: Path, unit_tests: bool, **options: Any) -> None:
    """Write the simulator's include/ and lib64/. They are laid out as under ASCEND_HOME_PATH."""
    from opsim_harness.programs.build import source_with, write_sdk
    from opsim_harness.sources.host_sdk import host_sdk_files
    from opsim_reports.terminal import Terminal

    write_sdk(folder, source_with(settings_from(options).plugins), more=host_sdk_files(unit_tests))
    home = shlex.quote(str(folder))
    Terminal().say(f"Wrote {folder}. Build a program against it as against CANN:")
    Terminal().say(f"g++ test.cpp -I{home}/include -L{home}/lib64 -lascendcl -lnnopbase -lopapi", indent=2)


@cli.command()
@click.option("-o", "--output", type=PATH, required=True, metavar="FILE.cpp", help="The program to write.")
@click.option("--covering", is_flag=True, help="Keep only a small set of cases with the same host coverage.")
@takes(
    "sources keyword source reference opbase plugin soc seed timeout tolerance "
    "max-elements strict-padding config"
)
def export(output: Path, covering: bool, **options: Any) -> None:
    """Write cases as one C++ program. It holds their inputs, expected values and bounds."""
    from opsim_harness.programs.export import export as export_cases
    from opsim_reports.terminal import Terminal

    for line in export_cases(target_from(options), output, covering, options["max_elements"] is not None):
        Terminal().say(line)
