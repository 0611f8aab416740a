"""Every option that more than one command takes, and the Settings and Request that they make."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from opsim.socs import DEFAULT_SOC, SOCS
from opsim_cases.errors import InputError
from opsim_harness.cli.config import FILE_GATES, apply_config

if TYPE_CHECKING:
    from opsim_harness.backends.protocol import Target
    from opsim_harness.runs.request import Request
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
SECONDS = Number(0, 2e6, min_open=True)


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


class Shard(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "I/N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, int]:
        found = re.fullmatch(r" *(\d{1,6}) */ *(\d{1,6}) *", str(value))
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            self.fail(f"{value!r} is not I/N with I from 1 to N, such as 2/4.", param, ctx)
        return int(found[1]), int(found[2])


DEFAULT_OUT = Path("opsim-report")


def _option(metavar: str | None, text: str, *names: str, **details: Any) -> Callable[[F], F]:
    return click.option(*names, metavar=metavar, help=text, **details)


def _flag(name: str, text: str, *more: str) -> Callable[[F], F]:
    return click.option(*more, name, is_flag=True, help=text)


_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "sources": click.argument("sources", nargs=-1, metavar="[SUITE|FILE|FOLDER]..."),
    "keyword": _option("EXPR", "Select by id, as in: 'bf16 and not broadcast'.", "-k", "--keyword"),
    "source": _option(
        "DIR",
        "Build and test the operator in this folder. Repeatable.",
        "--source",
        "source_folders",
        type=click.Path(),
        multiple=True,
    ),
    "reference": _option(
        "REF", "Its oracle: an entry point such as aclnnSqrt, FILE.py:NAME or MODULE:NAME.", "--reference"
    ),
    "opbase": _option("DIR", "A checkout of opbase, for atvoss tilings.", "--opbase", type=click.Path()),
    "host-only": _flag("--host-only", "Use opsim's kernel in place of the source's."),
    "no-auto-sync": _flag("--no-auto-sync", "Check the kernel as if it were compiled without auto-sync."),
    "sanitize": _flag("--sanitize", "Build the source's host code with ASan and UBSan."),
    "backend": _option("NAME", "sim, acl, torch or MODULE:NAME.  [default: sim]", "--backend"),
    "lib": _option(
        "PATH",
        "For acl: use exactly these libraries. Repeatable.",
        "--lib",
        "libraries",
        type=click.Path(exists=True, dir_okay=False),
        multiple=True,
    ),
    "plugin": _option(
        "FILE.py",
        "Add the operators that this file registers. Repeatable.",
        "--plugin",
        "plugins",
        type=click.Path(exists=True, dir_okay=False),
        multiple=True,
    ),
    "device": _option(
        "ID",
        "A number for acl; cpu, cuda or npu for torch. Repeatable.",
        "--device",
        "devices",
        multiple=True,
    ),
    "gcov": _option(
        "BUILD_DIR",
        "Measure the C++ host files of this --coverage build.",
        "--gcov",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
    ),
    "gcov-tool": _option(
        "COMMAND", "The gcov of the compiler that built them.  [default: gcov]", "--gcov-tool"
    ),
    "max-time": _option("SECONDS", "Stop then, with the reports written.", "--max-time", type=SECONDS),
    "soc": _option("NAME", f"{', '.join(SOCS)}.  [default: {DEFAULT_SOC}]", "--soc", type=SOC),
    "seed": _option("N", "Of the input values.  [default: 0]", "--seed", type=click.IntRange(0, 2**63 - 1)),
    "timeout": _option(
        "SECONDS",
        "For each sync and any other device call; in exec, for the program.  [default: 60]",
        "--timeout",
        type=SECONDS,
    ),
    "tolerance": _option(
        "NAME|FILE", "default, report, native, torch, mere-mare, mixed, or a TOML file.", "--tolerance"
    ),
    "fault": _option(
        "KIND[:KERNEL[:DTYPE]]",
        "Make the simulator misbehave; see `list --faults`. Repeatable.",
        "--fault",
        "faults",
        multiple=True,
    ),
    "binaries": _option(
        "FILE",
        "Simulate only the binaries of this binary_info_config.json. Repeatable.",
        "--binaries",
        type=click.Path(),
        multiple=True,
    ),
    "max-elements": _option(
        "N",
        "Skip cases with a larger tensor.  [default: 2^27]",
        "--max-elements",
        type=click.IntRange(0, 2**48),
    ),
    "no-precheck": _flag("--no-precheck", "Judge every case, even if its kernel cannot be reached."),
    "strict-padding": _flag("--strict-padding", "Fail a write into the padding past the end of a storage."),
    "jobs": _option(
        "N",
        "Worker processes.  [default: one a device, or a core]",
        "-j",
        "--jobs",
        type=click.IntRange(1, 1024),
    ),
    "no-cov": _flag("--no-cov", "Do not measure the host files' coverage."),
    "baseline": _option(
        "PATH", "Let its known failures through, and fail on regressions.", "--baseline", type=PATH
    ),
    "strict-baseline": _flag("--strict-baseline", "Also fail on what is now fixed, or runs other kernels."),
    "count-upgrades": _flag("--count-upgrades", "Do not excuse what a change to opsim itself caused."),
    "allow-mismatch": _flag(
        "--allow-mismatch", "Use a baseline of another SoC, back end, seed or tolerance."
    ),
    "min-line": _option("P", "Fail under this percentage of lines.", "--min-line", type=PERCENT),
    "min-branch": _option("P", "The same for branches executed.", "--min-branch", type=PERCENT),
    "min-taken": _option("P", "The same for branches taken.", "--min-taken", type=PERCENT),
    "max-skips": _option(
        None,
        "Fail past this many skips; with a reason, accept that many. Repeatable.",
        "--max-skips",
        type=SkipLimit(),
        multiple=True,
    ),
    "repeat": _option(
        "N", "Run each case up to N times, to find intermittent failures.", "--repeat", type=click.IntRange(1)
    ),
    "maxfail": _option("N", "Stop after this many failures.", "--maxfail", type=click.IntRange(1)),
    "out": _option("DIR", f"For results and reports.  [default: {DEFAULT_OUT}]", "--out", type=PATH),
    "shard": _option(
        None, "Run only this part of the cases; `merge` joins the parts.", "--shard", type=Shard()
    ),
    "resume": _flag("--resume", "Finish the run in --out, keeping its results."),
    "ray": _option("ADDRESS", "Run on this Ray cluster; `local` starts one.", "--ray"),
    "verbose": _flag("--verbose", "Print each case's start and verdict.", "-v"),
    "config": _option(
        "FILE",
        "Read [tool.opsim] here, not in the nearest pyproject.toml.",
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        callback=apply_config,
        is_eager=True,
        expose_value=False,
    ),
}
SOURCE = "source reference opbase host-only no-auto-sync sanitize"
DEVICE = f"{SOURCE} plugin backend lib device soc fault binaries timeout"
JUDGING = "seed tolerance max-elements no-precheck strict-padding"
COVERAGE_GATES = "no-cov min-line min-branch min-taken"
BASELINE = "baseline strict-baseline count-upgrades allow-mismatch"


def takes(names: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for name in reversed(names.split()):
            command = _OPTIONS[name](command)
        return command

    return decorate


def request_from(options: dict[str, Any]) -> Request:
    from opsim_harness.runs.gates import CoverageFloor, Gates
    from opsim_harness.runs.request import Request

    given = options.get
    file_gates = click.get_current_context().meta.get(FILE_GATES, {})
    gates = Gates(
        total=CoverageFloor(given("min_line"), given("min_branch"), given("min_taken")),
        files={
            pattern: CoverageFloor(*limits) for pattern, limits in file_gates.items() if "min_line" in options
        },
        max_skips=dict(given("max_skips", ())),
        strict_baseline=given("strict_baseline", False),
        counts_upgrades=given("count_upgrades", False),
    )
    return Request(
        out=given("out") or DEFAULT_OUT,
        workers=given("jobs"),
        measures_coverage=not given("no_cov", True),
        is_verbose=given("verbose", False),
        max_failures=given("maxfail"),
        gates=gates,
        baseline=given("baseline"),
        allows_mismatch=given("allow_mismatch", False),
        gcov_build=given("gcov"),
        gcov_tool=given("gcov_tool") or "gcov",
        max_seconds=given("max_time"),
        shard=given("shard"),
        resumes=given("resume", False),
        ray_address=given("ray"),
        repeats=given("repeat") or 1,
    )


def stored_settings(folder: Path) -> Settings:
    from opsim_harness.runs.stored_runs import load_summary
    from opsim_harness.selection import relocate

    return relocate(load_summary(folder).settings, folder, Path())


def target_from(options: dict[str, Any], base: Settings | None = None) -> Target:
    from opsim_harness.targets import find_target

    return find_target(settings_from(options, base), is_soc_given=bool(options.get("soc") or base))


def settings_from(options: dict[str, Any], base: Settings | None = None) -> Settings:
    """`base` with the settings that are given in `options`."""
    import msgspec

    from opsim_cases.readers.documents import read_text
    from opsim_harness.judging.tolerance import BUILT_IN, load_table
    from opsim_harness.plugin_loading import load_plugins
    from opsim_reports.model import Settings

    base = base or Settings()
    values = {name: options[name] for name in base.__struct_fields__ if name in options}
    given = {name: value for name, value in values.items() if value not in (None, ()) and value is not False}
    if given.get("source_folders", base.source_folders) and given.get("backend", base.backend) == "sim":
        given["backend"] = "source"
    if given.get("backend", base.backend) != base.backend:
        given = dict.fromkeys(("libraries", "devices", "faults", "binaries"), ()) | given
    if options.get("no_precheck"):
        given["precheck"] = False
    if "max_elements" in given:
        given["is_max_elements_chosen"] = True
    if (tolerance := given.get("tolerance")) is not None:
        if tolerance not in BUILT_IN and not Path(tolerance).is_file():
            raise InputError(f"--tolerance {tolerance}: no such file, and not one of {', '.join(BUILT_IN)}")
        given["tolerance_text"] = None if tolerance in BUILT_IN else read_text(Path(tolerance))
    settings = msgspec.structs.replace(base, **given)
    if settings.sanitize and settings.source_folders and "pytest" not in sys.modules:
        from opsim_harness.sources.sanitizers import restart_with_sanitizer

        restart_with_sanitizer()
    load_plugins(settings.plugins)
    load_table(settings.tolerance, settings.tolerance_text)
    return settings
