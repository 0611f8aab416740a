"""From suite names, files, folders and `-k` to the cases of a run."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from opsim.registry import SIGNATURES, suites
from opsim.socs import SOCS, Soc
from opsim_cases.errors import InputError, suggest
from opsim_cases.model import Case, first_tensor
from opsim_cases.readers import read_cases
from opsim_cases.readers.folders import find_case_files, find_unread_files
from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_cases.suites import suite_cases
from opsim_cases.sweeps import SWEEP_PREFIX, sweep_cases
from opsim_harness.keyword import Keyword
from opsim_harness.plugin_loading import load_plugins
from opsim_reports.model import FILE_PREFIX, Settings
from opsim_reports.text import storable

PATH_SETTINGS = ("binaries", "libraries", "plugins", "source_folders")


class Selected(msgspec.Struct, frozen=True, gc=False):
    case: Case
    source: str


class Suites:
    """The generated cases that a run can have."""

    def names(self) -> list[str]:
        """List the suites that run if none is named."""
        return list(suites())

    def cases(self, name: str, soc: Soc) -> Iterable[Case]:
        return suite_cases(name, soc)

    def lacks_oracle(self, api: str) -> bool:
        return False


def main_dtype(case: Case) -> str:
    tensor = first_tensor(*case.args.values())
    return str(tensor.dtype) if tensor else ""


def select(settings: Settings, offered: Suites | None = None) -> list[Selected]:
    """Every source is read and checked before anything runs."""
    places: dict[str, str] = {}
    found = []
    for selected, place in _load(settings, offered or Suites()):
        name = selected.case.id
        if name in places:
            raise InputError(f"{place}: duplicate id {name!r}, first used at {places[name]}")
        if name.startswith(PROBE_PREFIX):
            raise InputError(f"{place}: ids that begin with {PROBE_PREFIX!r} are kept for the pre-check")
        places[name] = place
        found.append(selected)
    if not found:
        raise InputError(f"{', '.join(settings.sources)}: there is no case, only a header")
    if settings.keyword is not None:
        keyword = Keyword(settings.keyword, places)
        found = [
            each
            for each in found
            if keyword.matches(each.case.id, each.case.api, main_dtype(each.case), each.source)
        ]
        if not found:
            raise InputError(f"-k {settings.keyword!r} selects none of the {len(places):,} cases")
    return found


def _load(settings: Settings, offered: Suites) -> Iterator[tuple[Selected, str]]:
    known, read = suites(), set()
    names = dict.fromkeys(settings.sources or offered.names())
    files = {name: _files(Path(name)) for name in names if not _is_generated(name)}
    stems = Counter(path.stem for path in {path.resolve() for found in files.values() for path, _ in found})
    for name in names:
        if name in known:
            for case in offered.cases(name, SOCS[settings.soc]):
                yield Selected(case, name), f"the suite {name}"
            continue
        if name.startswith(SWEEP_PREFIX):
            yield from ((Selected(case, name), name) for case in sweep_cases(name, SOCS[settings.soc]))
            continue
        for path, source in files[name]:
            if path.resolve() not in read:
                read.add(path.resolve())
                label = path.stem if stems[path.stem] < 2 else path.as_posix()
                for case, place in read_cases(path, storable(label)):
                    yield Selected(_on_one_soc(case, settings.soc), source), place


def _on_one_soc(case: Case, usual: str) -> Case:
    """As in the suites, a vendor's case for an operator that the run's SoC lacks moves to one that has it."""
    if case.may_be_invalid and not case.socs:
        case = case.but(socs=tuple(soc.name for soc in SIGNATURES[case.api].contract.socs))
    return case.but(socs=None, soc=None if usual in case.socs else case.socs[0]) if case.socs else case


def _files(path: Path) -> list[tuple[Path, str]]:
    if not path.exists():
        hint = suggest(str(path), suites(), f"the suites are {', '.join(suites())}")
        raise InputError(f"{path} is no suite, file or folder; {hint}")
    name = path.resolve().name
    if not path.is_dir():
        return [(path, _source_named(name))]
    try:
        files = find_case_files(path)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    if not files:
        none = f"{path} holds no case files (*.jsonl, *.toml, atk_*.json, or TTK's *.csv and *.xlsx)"
        raise InputError(". ".join([none, *unread_files([str(path)])]))
    return [(file, _source_named(f"{name}/{file.relative_to(path).as_posix()}")) for file in files]


def unread_files(sources: Sequence[str]) -> list[str]:
    """Mention each file in the searched folders that looks like cases, but that the search does not read."""
    paths = [Path(name) for name in sources if not _is_generated(name)]
    named = {path.resolve() for path in paths}
    return [
        f"{file} looks like cases, but was not read: {why}."
        for folder in filter(Path.is_dir, paths)
        for file, why in find_unread_files(folder)
        if file.resolve() not in named
    ]


def _source_named(name: str) -> str:
    return FILE_PREFIX + storable(name)


def _is_generated(source: str) -> bool:
    return source in suites() or source.startswith(SWEEP_PREFIX)


def scope(settings: Settings) -> list[str]:
    """List the run's sources as its rows name them. Empty means every built-in suite."""
    return [
        name if _is_generated(name) else _source_named(Path(name).resolve().name) for name in settings.sources
    ]


def covers(scope: list[str], source: str) -> bool:
    """Tell whether a run of this scope reads the suite or file that a row came from."""
    if not source.startswith(FILE_PREFIX):
        return not scope or source in scope
    return any(FILE_PREFIX + part in scope for part in source.removeprefix(FILE_PREFIX).split("/"))


def named_paths(sources: Sequence[str], scope: list[str], base: Path) -> list[Path]:
    """The files and folders among a stored run's sources, which are relative to `base`."""
    return [(base / name).resolve() for name, named in zip(sources, scope) if named.startswith(FILE_PREFIX)]


def named_suites(sources: Sequence[str]) -> dict[str, list[str]]:
    """List the entry points of each suite among the sources."""
    known = suites()
    return {f"the suite {name}": known[name] for name in sources if name in known}


def relocate(settings: Settings, old_base: Path, new_base: Path) -> Settings:
    """The same settings, with paths that were relative to one folder made relative to another."""

    def move(path: str) -> str:
        moved = os.path.relpath((old_base / path).resolve(), new_base.resolve())
        return f"./{moved}" if moved in suites() else moved

    load_plugins([str(old_base / path) for path in settings.plugins])  # their suites are no paths

    def is_suite(name: str) -> bool:
        # The suites of a source folder are not known until it is built.
        return _is_generated(name) or bool(
            settings.source_folders and name.isidentifier() and not (old_base / name).exists()
        )

    script, _, function = (settings.reference or "").rpartition(":")
    return msgspec.structs.replace(
        settings,
        sources=tuple(name if is_suite(name) else move(name) for name in settings.sources),
        working_folder=settings.working_folder and move(settings.working_folder),
        opbase=settings.opbase and move(settings.opbase),
        reference=f"{move(script)}:{function}" if script.endswith(".py") else settings.reference,
        **{name: tuple(map(move, getattr(settings, name))) for name in PATH_SETTINGS},
    )


def with_absolute_sources(settings: Settings) -> Settings:
    sources = tuple(name if _is_generated(name) else os.path.abspath(name) for name in settings.sources)
    return msgspec.structs.replace(settings, sources=sources)
