"""The options that decide verdicts, which `run` and `replay` share, and their types."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from opsim.socs import DEFAULT_SOC, SOCS
from opsim_cases.errors import InputError

if TYPE_CHECKING:
    from opsim_reports.model import Settings

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
SOC = click.Choice(list(SOCS), case_sensitive=False)


class Number(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


PERCENT = Number(0, 100)


class SkipLimit(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "[REASON=]N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, int]:
        from opsim_reports.model import SKIP_REASONS

        reason, _, limit = (part.strip() for part in str(value).rpartition("="))
        if reason and reason not in SKIP_REASONS:
            self.fail(f"{reason!r} is not one of {', '.join(SKIP_REASONS)}.", param, ctx)
        if not limit.isdecimal():
            self.fail(f"{limit!r} is not a number of cases.", param, ctx)
        return reason, int(limit)


_SETTINGS = [
    click.option("--backend", type=click.Choice(["sim"]), help="The device to test.  [default: sim]"),
    click.option(
        "--soc",
        type=SOC,
        metavar="NAME",
        help=f"{', '.join(SOCS)}. A case's own SoC wins.  [default: {DEFAULT_SOC}]",
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="Of the input values.  [default: 0]"
    ),
    click.option(
        "--timeout",
        type=Number(0, 2e6, min_open=True),
        metavar="SECONDS",
        help="For each sync, and any other device call.  [default: 60]",
    ),
    click.option(
        "--tolerance",
        metavar="NAME|FILE",
        help="default, report, native, torch, mere-mare, mixed, or a TOML file.  [default: default]",
    ),
    click.option(
        "--fault",
        "faults",
        multiple=True,
        metavar="KIND[:KERNEL[:DTYPE]]",
        help="Make the simulator misbehave; `list --faults` shows the kinds. Repeatable.",
    ),
    click.option(
        "--binaries",
        type=click.Path(),
        multiple=True,
        metavar="FILE",
        help="Simulate only the kernel binaries of this binary_info_config.json. Repeatable.",
    ),
    click.option(
        "--max-elements",
        type=click.IntRange(0, 2**48),
        metavar="N",
        help="Skip cases with a larger tensor.  [default: 2^26]",
    ),
    click.option(
        "--no-precheck", is_flag=True, help="Judge every case, even if its kernel cannot be reached."
    ),
]


def settings_options(command: F) -> F:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def settings_from(base: Settings, options: dict[str, Any]) -> Settings:
    """`base` with the settings that are given in `options`, which are taken out of it."""
    import msgspec

    from opsim_cases.readers import read_text
    from opsim_harness.tolerance import BUILT_IN

    values = {name: options.pop(name) for name in base.__struct_fields__ if name in options}
    given = {name: value for name, value in values.items() if value not in (None, ())}
    if options.pop("no_precheck"):
        given["precheck"] = False
    if (tolerance := given.get("tolerance")) is not None:
        if tolerance not in BUILT_IN and not Path(tolerance).is_file():
            raise InputError(f"--tolerance {tolerance}: no such file, and not one of {', '.join(BUILT_IN)}")
        given["tolerance_text"] = None if tolerance in BUILT_IN else read_text(Path(tolerance))
    return msgspec.structs.replace(base, **given)
