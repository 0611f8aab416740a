"""The commands. Each imports what it needs when it runs, and returns the exit status."""

import os
from pathlib import Path
from typing import Any

import click

from opsim.socs import SOCS
from opsim_cases.errors import InputError
from opsim_harness.cli.config import configured_out
from opsim_harness.cli.options import (
    BASELINE,
    COVERAGE_GATES,
    DEFAULT_OUT,
    DEVICE,
    JUDGING,
    PATH,
    request_from,
    settings_from,
    stored_settings,
    takes,
    target_from,
)
from opsim_harness.cli.reporting import ReportingCommand


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="opsim")
def cli() -> None:
    """Test CANN operators against float64 oracles, on a simulator of the aclnn API.

    Exit status: 0 all is well; 1 a verdict or a gate failed; 2 bad usage or input; 130 interrupted.
    """


@cli.command(cls=ReportingCommand)
@takes(
    f"sources keyword {DEVICE} {JUDGING} jobs gcov gcov-tool {COVERAGE_GATES} "
    f"{BASELINE} max-skips repeat maxfail max-time shard resume ray out verbose config"
)
def run(**options: Any) -> int:
    """Run suites and case files. With none named, every suite of --source runs, or every built-in one."""
    from opsim_harness.commands import runner
    from opsim_harness.runs.stored_runs import load_summary
    from opsim_harness.storage import SUMMARY

    request = request_from(options)
    is_stored = request.resumes and (request.out / SUMMARY).exists()
    if is_stored:
        summary = load_summary(request.out)
        request.shard = request.shard or summary.shard
        request.measure_as(summary, request.out)
    return runner.run(target_from(options, stored_settings(request.out) if is_stored else None), request)


@cli.command(cls=ReportingCommand)
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="DIR...")
@takes(f"gcov gcov-tool {COVERAGE_GATES} {BASELINE} max-skips out config")
def merge(folders: tuple[Path, ...], **options: Any) -> int:
    """Join the shards of a run. The gates are applied to the whole."""
    from opsim_harness.commands.merging import merge as merge_shards

    return merge_shards(folders, request_from(options))


@cli.command("list")
@takes("sources keyword source reference opbase plugin soc config")
@click.option("--ids", is_flag=True, help="The ids of every built-in case.")
@click.option("--matrix", is_flag=True, help="Only the dtypes that each entry point takes on each SoC.")
@click.option("--faults", is_flag=True, help="The kinds that --fault takes.")
@click.option("--classes", is_flag=True, help="The classes of call that the cases cover and lack.")
@click.option("--markdown", is_flag=True, help="Print tables as Markdown.")
def list_(ids: bool, matrix: bool, faults: bool, classes: bool, markdown: bool, **options: Any) -> None:
    """List cases, suites or faults. With nothing named, also the support matrix."""
    from opsim_harness.commands import listing
    from opsim_harness.selection import select, unread_files
    from opsim_reports.terminal import Terminal
    from opsim_reports.text import printable

    target = target_from(options | {"host_only": bool(options["source_folders"])})
    settings, offered = target.settings, target.suites
    if faults or matrix:
        tables = [listing.fault_table() if faults else listing.support_matrix(settings.sources)]
    elif classes:
        tables = listing.class_tables((each.case for each in select(settings, offered)), SOCS[settings.soc])
    elif settings.sources or settings.keyword or settings.source_folders or ids:
        selected = select(settings, offered)
        click.echo("\n".join(printable(each.case.id) for each in selected))
        for mention in unread_files(settings.sources):
            click.echo(f"Warning: {printable(mention)}", err=True)
        return
    else:
        tables = [listing.suite_table(SOCS[settings.soc]), listing.support_matrix()]
    Terminal().tables(tables, markdown)


@cli.command()
@click.argument("case_id", metavar="ID")
@click.option(
    "--out", type=PATH, metavar="DIR", help=f"The run whose settings to use.  [default: {DEFAULT_OUT}]"
)
@click.option("--dump", type=PATH, metavar="DIR", help="Save inputs, actual and expected as .npy and .bin.")
@click.option("--shrink", is_flag=True, help="Save the smallest case that fails in the same way.")
@takes(f"sources {DEVICE} {JUDGING} repeat")
def replay(case_id: str, out: Path | None, dump: Path | None, shrink: bool, **options: Any) -> int:
    """Run one case again, under its run's settings. Shows its kernels, tiling and worst elements."""
    from opsim_harness.commands import replay as replaying
    from opsim_harness.runs.stored_runs import load_summary
    from opsim_harness.selection import relocate
    from opsim_harness.storage import SUMMARY
    from opsim_harness.targets import find_target
    from opsim_reports.terminal import Terminal

    folder, terminal = out or configured_out() or DEFAULT_OUT, Terminal()
    is_stored = bool(out) or (folder / SUMMARY).exists()
    settings = settings_from(options, stored_settings(folder) if is_stored else None)
    # The run's back end, and the ids of its cases, may depend on the folder in which it was started.
    home = Path(settings.working_folder or ".")
    if home != Path() and home.is_dir() and not options["backend"]:
        folder, dump = folder.resolve(), dump and dump.resolve()
        settings = relocate(settings, Path(), home)
        os.chdir(home)
    if is_stored and (summary := load_summary(folder)).program:
        return _execute_again(summary.program, summary.command, folder)
    if is_stored and settings.backend == "compare":
        words = ["compare", "--out", str(folder / "replay"), *summary.command]
        return int(cli.main(words, prog_name="opsim-test", standalone_mode=False))
    target = find_target(settings, is_soc_given=bool(options["soc"]) or is_stored)
    how = replaying.ReplayOptions(options["repeat"] or 1, dump, shrink_into=folder if shrink else None)
    result = replaying.replay(case_id, target, how, terminal)
    if is_stored and (why := replaying.why_not_reproduced(folder, result, target)):
        terminal.say(why, "yellow")
    return int(result.verdict != "pass")


def _execute_again(program: str, command: list[str], folder: Path) -> int:
    """A launch cannot be taken out of its program, so the whole of it runs again."""
    if not command:
        raise InputError(f"the run in {folder} does not say how {program} was run; give it to `exec` again")
    end = command.index("--") if "--" in command else len(command)
    words = ["exec", *command[:end], "--out", str(folder / "replay"), *command[end:]]
    return int(cli.main(words, prog_name="opsim-test", standalone_mode=False))


@cli.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--competition", is_flag=True, help="Also write competition.md, the contest's report to fill in."
)
@takes("gcov gcov-tool min-line min-branch min-taken")
def report(folder: Path, competition: bool, **options: Any) -> int:
    """Render a run's reports again. With --gcov, coverage comes from your own .gcda files."""
    from opsim_harness.commands.rendering import render_again

    return render_again(folder, competition, request_from(options))


@cli.command()
@takes(f"sources {DEVICE} jobs config")
def doctor(**options: Any) -> int:
    """Say what is installed, and probe which kernels can be reached. Exits 1 if there is a gap."""
    from opsim_harness.backends.libraries import installed_libraries
    from opsim_harness.commands.doctor import examine
    from opsim_reports.terminal import Terminal

    if not any(options[name] for name in ("backend", "faults", "binaries", "source_folders")) and (
        options["libraries"] or installed_libraries()
    ):
        options["backend"] = "acl"
    target = target_from(options | {"timeout": options["timeout"] or 10.0})
    return examine(target, request_from(options).workers_for(target), Terminal())


@cli.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("-o", "--output", type=PATH, required=True, metavar="PATH", help="The baseline to write.")
@click.option("--digest", is_flag=True, help="Write a folder of small files that sum up the passing cases.")
@click.option("--accept", is_flag=True, help="Update only the rows that -k selects in an existing baseline.")
@takes("keyword")
@click.option("--note", metavar="TEXT", help="Why these failures are known; reports show it.")
@click.option("--intermittent", is_flag=True, help="With --accept: let these cases pass or fail.")
def baseline(
    folder: Path,
    output: Path,
    digest: bool,
    accept: bool,
    keyword: str | None,
    note: str | None,
    intermittent: bool,
) -> None:
    """Record a run's verdicts, error levels and coverage."""
    from opsim_harness.commands import recording
    from opsim_reports.terminal import Terminal

    if accept != (keyword is not None):
        raise InputError("--accept and -k go together; without them the whole run is recorded")
    if accept and (digest or output.is_dir()):
        raise InputError("--accept is for a baseline file; record a digest from a whole run")
    if intermittent and not accept:
        raise InputError("--intermittent needs --accept and -k, which say which cases it is for")
    Terminal().say(
        recording.record(folder, output, note, as_digest=digest)
        if keyword is None
        else recording.accept(folder, output, keyword, note, intermittent)
    )


@cli.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@takes("strict-baseline")
def diff(old: Path, new: Path, strict_baseline: bool) -> int:
    """Show what changed from OLD to NEW. Each is a baseline or an output folder. Exits 1 on a regression."""
    from opsim_harness.runs.gates import check_verdicts
    from opsim_harness.runs.loading import load_snapshot
    from opsim_harness.runs.regression import compare_snapshots
    from opsim_reports.model import GateCheck
    from opsim_reports.terminal import Terminal

    before, after, terminal = load_snapshot(old), load_snapshot(new), Terminal()
    comparison = compare_snapshots(before, after)
    checks = check_verdicts(list(after.rows.values()), comparison, strict_baseline)
    checks += [
        GateCheck(False, f"The run in {side.name} did not finish.")
        for side in (before, after)
        if not side.is_complete
    ]
    for label, side in (("Old", before), ("New", after)):
        terminal.say(f"{label}: {side.name} (back end {side.header.backend}, SoC {side.header.soc})")
    terminal.comparison(comparison, most=None)
    terminal.gate(checks)
    return int(not all(check.passed for check in checks))


@cli.command()
@click.argument("name")
@click.option(
    "--header",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the signature from here.",
)
@click.option(
    "--golden",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the formula from this golden script, which is run.",
)
@click.option("-o", "--output", type=PATH, metavar="FILE.py", help="[default: NAME.py, in snake case]")
def new(name: str, header: Path | None, golden: Path | None, output: Path | None) -> None:
    """Write the plugin file for an operator of your own."""
    from opsim_harness.commands.scaffold import write_plugin
    from opsim_reports.terminal import Terminal

    Terminal().say(write_plugin(name, header, golden, output))
