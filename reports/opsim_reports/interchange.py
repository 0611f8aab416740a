"""JUnit XML, Cobertura XML and LCOV, for CI systems and editors."""

from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from opsim_reports import text
from opsim_reports.digest import Digest
from opsim_reports.model import FileCoverage, Result, SourceCoverage

_JUNIT_TAGS = {"fail": "failure", "timeout": "error", "crash": "error", "error": "error", "skip": "skipped"}


def junit(digest: Digest) -> str:
    """A known failure is written as skipped, as pytest writes an expected one."""
    summary = digest.summary
    root = Element("testsuites", name="opsim-test", time=f"{summary.seconds:.3f}")
    suites: dict[str, Element] = {}
    for result in digest.results:
        if result.source not in suites:
            suites[result.source] = _suite(root, digest, result.source.removeprefix("file:"))
        _add_case(suites[result.source], digest, result)
    # A reader that sees only this file must not show green when the gate is red.
    missed = [check.text for check in summary.gate if not check.passed]
    if (missed or not summary.is_complete) and not any(not cause.is_known for cause in digest.causes):
        case = SubElement(_suite(root, digest, "gate"), "testcase", classname="opsim-test", name="gate")
        SubElement(case, "failure", message=text.printable("; ".join(missed) or "The run did not finish."))
    for element in (*root, root):
        for attribute, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    return _document(root)


def _suite(root: Element, digest: Digest, name: str) -> Element:
    suite = SubElement(root, "testsuite", name=text.printable(name), timestamp=digest.summary.started[:19])
    properties, settings = SubElement(suite, "properties"), digest.summary.settings
    for key, value in (
        ("backend", settings.backend),
        ("soc", settings.soc),
        ("device", text.device_line(settings)),
    ):
        SubElement(properties, "property", name=key, value=value)
    return suite


def _add_case(suite: Element, digest: Digest, result: Result) -> None:
    case = SubElement(
        suite, "testcase", {"classname": text.printable(result.api), "name": text.printable(result.id)}
    )
    if result.verdict == "pass":
        return
    tag, kind, message = _JUNIT_TAGS[result.verdict], result.reason or result.verdict, result.message
    if result.id in digest.known:
        tag, kind, message = "skipped", "known-failure", f"{digest.known[result.id]} {message}".lstrip()
    outcome = SubElement(
        case, tag, type=kind, message=text.printable(f"{kind}: {message}".partition("\n")[0])
    )
    if result.is_failing:
        outcome.text = text.printable(f"{result.message}\n{text.replay_command(digest.run, result.id)}", True)


def cobertura(digest: Digest) -> str:
    total = digest.summary.coverage.total
    root = Element("coverage", _rates(total), version=digest.summary.versions.get("opsim", ""))
    root.set("timestamp", str(int(datetime.fromisoformat(digest.summary.started).timestamp())))
    for noun, (part, whole) in (("lines", total.lines), ("branches", total.taken)):
        root.attrib |= {f"{noun}-covered": str(part), f"{noun}-valid": str(whole)}
    SubElement(SubElement(root, "sources"), "source").text = "."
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


def _rates(file: FileCoverage) -> dict[str, str]:
    # With nothing measured, the rate is 0: a run without coverage must not read as fully covered.
    rates = [part / whole if whole else float(file.lines[1] > 0) for part, whole in (file.lines, file.taken)]
    return {"line-rate": f"{rates[0]:.6g}", "branch-rate": f"{rates[1]:.6g}", "complexity": "0"}


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def lcov(digest: Digest) -> str:
    return "".join(f"{line}\n" for source in digest.run.sources for line in _lcov_record(source))


def _lcov_record(source: SourceCoverage) -> Iterator[str]:
    figures = source.summarise()
    yield from ("TN:", f"SF:{text.printable(source.path)}")
    for number, ran in sorted(source.lines.items()):
        yield f"DA:{number},{int(ran)}"
    for number, (taken, ways) in sorted(source.branches.items()):
        for way in range(ways):
            yield f"BRDA:{number},0,{way},{int(way < taken) if source.lines.get(number) else '-'}"
    yield from (f"BRF:{figures.taken[1]}", f"BRH:{figures.taken[0]}")
    yield from (f"LF:{figures.lines[1]}", f"LH:{figures.lines[0]}", "end_of_record")
