"""The commands that judge tensors which have already been written."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from opsim_cases.errors import InputError
from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import request_from, settings_from, takes, target_from
from opsim_harness.cli.reporting import ReportingCommand

if TYPE_CHECKING:
    from opsim_harness.dumps.pairing import RawDefaults

_DTYPE = click.option(
    "--dtype", "dtypes", multiple=True, metavar="[NAME=]D", help="For files that do not say. Repeatable."
)
_SHAPE = click.option(
    "--shape", "shapes", multiple=True, metavar="[NAME=]5x37", help="For raw files. Repeatable."
)


@cli.command(cls=ReportingCommand)
@click.argument("words", nargs=-1, required=True, metavar="API NAME=FILE|VALUE... | CASE_FILE...")
@click.option("--got", multiple=True, metavar="NAME=FILE", help="An output to judge. Repeatable.")
@click.option("--reference", metavar="REF", help="The oracle: an entry point, FILE.py:NAME or MODULE:NAME.")
@_DTYPE
@_SHAPE
@takes("plugin soc keyword tolerance max-elements jobs max-skips out verbose config")
def check(
    words: tuple[str, ...],
    got: tuple[str, ...],
    reference: str | None,
    dtypes: tuple[str, ...],
    shapes: tuple[str, ...],
    **options: Any,
) -> int:
    """Judge outputs that were computed elsewhere against the oracle.

    A tensor is FILE[:KEY][:DTYPE][:SHAPE]. Repeat a name for the entries of a tensor list.
    """
    from opsim_harness.commands import checking, runner

    options["backend"], request = "dump", request_from(options)
    if not got and not reference and all(map(os.path.exists, words)):
        return runner.run(target_from(options | {"sources": words}), request)
    if not got:
        raise InputError("give the outputs with --got NAME=FILE, or name case files that exist")
    call = checking.GivenCall(
        api=words[0],
        inputs=checking.by_name(words[1:]),
        outputs=checking.by_name(got),
        defaults=_raw_defaults(dtypes, shapes),
        soc=settings_from(options).soc,
    )
    source, plugins = checking.write_case(call, reference, request.out)
    options |= {"sources": (source,), "plugins": (*options["plugins"], *plugins)}
    return runner.run(target_from(options), request)


@cli.command(cls=ReportingCommand)
@click.argument("got")
@click.argument("expected", required=False)
@click.option(
    "--peer", metavar="FILE", help="A trusted result of the same precision; the ratios then decide."
)
@click.option("--level", type=click.Choice(["L0", "L1", "L2"]), help="Of the ratio standard.  [default: L1]")
@click.option("--tolerance", metavar="NAME|FILE", help="The table that decides.  [default: mixed]")
@_DTYPE
@_SHAPE
@takes("out")
def compare(
    got: str,
    expected: str | None,
    peer: str | None,
    level: str | None,
    dtypes: tuple[str, ...],
    shapes: tuple[str, ...],
    **options: Any,
) -> int:
    """Compare two tensors, archives or folders, with no oracle.

    A tensor is FILE[:KEY][:DTYPE][:SHAPE]. One folder alone is an Ascend C sample with its golden files.
    """
    from opsim_harness.commands import comparing
    from opsim_harness.dumps.naming import parse_named
    from opsim_harness.dumps.verdicts import Comparer

    if level and not peer:
        raise InputError("--level needs --peer")
    if peer and (options["tolerance"] or expected is None):
        raise InputError("--peer needs both GOT and EXPECTED, and decides in place of --tolerance")
    texts = [each for each in (got, expected, peer) if each is not None]
    try:
        sides = [parse_named(each) for each in texts]
    except ValueError as error:
        raise InputError(str(error)) from None
    settings = settings_from({"backend": "compare", "tolerance": options["tolerance"] or "mixed"})
    comparer = Comparer(settings, _raw_defaults(dtypes, shapes), level or "L1", sides[0].path.resolve().name)
    given = {
        "peer": [peer],
        "level": [level],
        "tolerance": [options["tolerance"]],
        "dtype": dtypes,
        "shape": shapes,
    }
    command = [f"--{name}={value}" for name, values in given.items() for value in values if value]
    return comparing.compare(sides, comparer, request_from(options), [*command, "--", *texts[:2]])


def _raw_defaults(dtypes: Sequence[str], shapes: Sequence[str]) -> RawDefaults:
    from opsim.dtypes import dtype_named
    from opsim_harness.dumps.naming import parse_shape
    from opsim_harness.dumps.pairing import RawDefaults

    def by_pattern(option: str, texts: Sequence[str], parse: Callable[[str], Any]) -> dict[str, Any]:
        parts = [text.rpartition("=") for text in texts]
        try:
            return {pattern or "*": parse(value) for pattern, _, value in parts}
        except ValueError as error:
            raise InputError(f"{option}: {error}") from None

    return RawDefaults(by_pattern("--dtype", dtypes, dtype_named), by_pattern("--shape", shapes, parse_shape))
