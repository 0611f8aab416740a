"""`opsim-test`. Only click loads before a command runs, so that `--help` is quick."""

import contextlib
import gc
import os
import sys
from typing import NoReturn

import click

from opsim_cases.errors import InputError
from opsim_harness.cli import dump_commands, program_commands, search_commands  # noqa: F401 (they add theirs)
from opsim_harness.cli.commands import cli
from opsim_harness.cli.streams import make_streams_forgiving
from opsim_harness.toolchain import BuildError

EXIT_BAD_INPUT, EXIT_INTERRUPTED = 2, 130


def main() -> NoReturn:
    # Workers are the parallelism; threads inside each would only fight over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Cases and results hold no cycles, and collecting among so many of them is slow.
    gc.set_threshold(200_000, 50, 100)
    make_streams_forgiving()
    status = _run()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    # Not sys.exit, which would wait for any worker that cannot be killed.
    os._exit(status)


def _run() -> int:
    try:
        return int(cli.main(prog_name="opsim-test", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return EXIT_BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        return EXIT_INTERRUPTED
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except InputError as error:
        return _refuse(str(error), keeps_lines=isinstance(error, BuildError))


def _refuse(message: str, keeps_lines: bool = False) -> int:
    from opsim_reports.text import printable

    click.echo(f"Error: {printable(message, keeps_lines)}", err=True)
    return EXIT_BAD_INPUT
