"""Coverage as Cobertura XML and LCOV, for CI systems and editors."""

import importlib.util
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from opsim_reports import text
from opsim_reports.digest import Digest
from opsim_reports.model import FileCoverage, SourceCoverage


def cobertura(digest: Digest) -> str:
    total = digest.summary.coverage.total
    root = Element("coverage", _rates(total), version=digest.summary.versions.get("opsim", ""))
    root.set("timestamp", str(int(datetime.fromisoformat(digest.summary.started).timestamp())))
    for noun, (part, whole) in (("lines", total.lines), ("branches", total.taken)):
        root.attrib |= {f"{noun}-covered": str(part), f"{noun}-valid": str(whole)}
    folders = SubElement(root, "sources")
    for folder in dict.fromkeys(_folder_of(source, digest) for source in digest.run.sources):
        SubElement(folders, "source").text = text.printable(str(folder))
    classes = SubElement(
        SubElement(SubElement(root, "packages"), "package", _rates(total), name="host"), "classes"
    )
    for source in digest.run.sources:
        name = text.printable(source.path)
        file = SubElement(classes, "class", _rates(source.summarise()), name=name, filename=name)
        SubElement(file, "methods")
        lines = SubElement(file, "lines")
        for number, ran in sorted(source.lines.items()):
            line = SubElement(lines, "line", number=str(number), hits=str(int(ran)), branch="false")
            if number in source.branches:
                taken, ways = source.branches[number]
                line.attrib |= {
                    "branch": "true",
                    "condition-coverage": f"{100 * taken // ways}% ({taken}/{ways})",
                }
    return _document(root)


def _folder_of(source: SourceCoverage, digest: Digest) -> Path:
    """Finds the folder in which the file's name starts on this machine, which may not be that of the run."""
    folders = [Path.cwd()]
    if digest.summary.gcov_build:
        folders += Path(digest.run.folder, digest.summary.gcov_build).resolve().parents
    for source_folder in digest.summary.settings.source_folders:
        folders[:0] = Path(digest.run.folder, source_folder).resolve().parents
    simulator = importlib.util.find_spec("opsim")
    if simulator and simulator.origin:
        folders.append(Path(simulator.origin).parents[1])
    return next((folder for folder in folders if (folder / source.path).is_file()), folders[0])


def _rates(file: FileCoverage) -> dict[str, str]:
    # With nothing measured, the rate is 0: a run without coverage must not read as fully covered.
    rates = [part / whole if whole else float(file.lines[1] > 0) for part, whole in (file.lines, file.taken)]
    return {"line-rate": f"{rates[0]:.6g}", "branch-rate": f"{rates[1]:.6g}", "complexity": "0"}


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def lcov(digest: Digest) -> str:
    records = (_lcov_record(source, _folder_of(source, digest)) for source in digest.run.sources)
    return "".join(f"{line}\n" for record in records for line in record)


def _lcov_record(source: SourceCoverage, folder: Path) -> Iterator[str]:
    figures = source.summarise()
    yield from ("TN:", f"SF:{text.printable(str((folder / source.path).resolve()))}")
    for number, ran in sorted(source.lines.items()):
        yield f"DA:{number},{int(ran)}"
    for number, (taken, ways) in sorted(source.branches.items()):
        for way in range(ways):
            yield f"BRDA:{number},0,{way},{int(way < taken) if source.lines.get(number) else '-'}"
    yield from (f"BRF:{figures.taken[1]}", f"BRH:{figures.taken[0]}")
    yield from (f"LF:{figures.lines[1]}", f"LH:{figures.lines[0]}", "end_of_record")
