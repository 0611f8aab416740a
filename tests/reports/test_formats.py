from xml.etree import ElementTree

import junitparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opsim_reports import markdown, text
from opsim_reports.model import Coverage, FileCoverage
from support import add_case

AWKWARD = ["</script><img src=x>", "[bold]red[/bold]", "a|b `c` *d*", "加法 用例", "esc\x1b[31m\nline"]


@pytest.fixture
def awkward_run(cli, case_file):
    cases = [add_case(name) for name in AWKWARD] + [add_case("parked") | {"disabled": "<b>why</b>"}]
    return cli("run", case_file(*cases, add_case("fine", size=8)), "--fault", "drop-tail", "-v")


def test_totals_are_weighted_as_in_the_published_report():
    figures = [
        (204, 303, 631, 359, 1546),
        (64, 77, 192, 109, 426),
        (33, 59, 60, 37, 264),
        (80, 93, 104, 65, 192),
    ]
    files = [
        FileCoverage("", (hit, lines), (ran, ways), (taken, ways)) for hit, lines, ran, taken, ways in figures
    ]
    assert list(map(text.percent, Coverage(files).total.figures)) == ["71.62%", "40.65%", "23.48%"]


@given(st.integers(1, 10**7), st.integers(1, 10**7))
def test_a_partial_figure_is_never_shown_as_none_or_all(part, rest):
    assert text.percent((part, part + rest)) not in ("0.00%", "100.00%")


def test_ids_stay_text_in_the_terminal_junit_and_markdown(awkward_run):
    shown = [*AWKWARD[:-1], "esc\\x1b[31m\\nline"]
    assert "\x1b" not in awkward_run.output
    assert all(f"START  {name}\n" in awkward_run.output for name in shown)
    suites = junitparser.JUnitXml.fromfile(str(awkward_run.folder / "junit.xml"))
    assert (suites.tests, suites.failures, suites.skipped) == (7, 5, 1)
    assert {case.name for suite in suites for case in suite if case.is_failure} == set(shown)
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse((awkward_run.folder / "report.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.content for child in inline if child.type == "code_inline"} >= set(shown)
    assert not [child for child in inline if child.type == "html_inline"]


@given(st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="@"), min_size=1, max_size=30))
def test_any_table_cell_stays_text(content):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown.table(["a", "b"], [[content, "x"]]))
    cell = [token for token in tokens if token.type == "inline"][2]
    assert [(child.type, child.content) for child in cell.children] == [("text", content)]


def test_cobertura_and_lcov_agree_with_the_summary(awkward_run):
    files = awkward_run.summary["coverage"]["files"]
    lines, taken = ([sum(file[kind][at] for file in files) for at in (0, 1)] for kind in ("lines", "taken"))
    assert 0 < lines[0] < lines[1]
    root = ElementTree.parse(awkward_run.folder / "coverage.xml").getroot()
    hits = [int(line.get("hits")) for line in root.iter("line")]
    assert [sum(hits), len(hits)] == lines == [int(root.get(f"lines-{key}")) for key in ("covered", "valid")]
    records = (awkward_run.folder / "lcov.info").read_text().splitlines()
    branches = [record.endswith(",1") for record in records if record.startswith("BRDA:")]
    assert [sum(branches), len(branches)] == taken


def test_a_missed_gate_shows_in_junit(cli, case_file):
    done = cli("run", case_file(add_case("x")), "--min-line", 100)
    assert junitparser.JUnitXml.fromfile(str(done.folder / "junit.xml")).failures == 1


def test_reports_render_again_from_stored_results(cli, awkward_run):
    names = ("report.md", "junit.xml", "coverage.xml", "lcov.info")
    first = [(awkward_run.folder / name).read_bytes() for name in names]
    for name in names:
        (awkward_run.folder / name).unlink()
    assert cli("report", "opsim-report").code == 0
    assert [(awkward_run.folder / name).read_bytes() for name in names] == first


def test_the_competition_report_names_an_operator_that_begins_like_another(cli):
    cli("run", "add", "addmm", "-k", "dtypes and float32")
    content = (cli("report", "opsim-report", "--competition").folder / "competition.md").read_text()
    assert 'operator_name: "Add, Addmm"' in content


def test_the_competition_report_has_its_front_matter_and_sections(cli):
    cli("run", "add", "-k", "scenario")
    content = (cli("report", "opsim-report", "--competition").folder / "competition.md").read_text()
    _, front, body = content.split("---\n", 2)
    keys = [line.split(":")[0] for line in front.splitlines() if not line.startswith(" ")]
    assert keys == ["team_name", "team_members", "operator_name", "operator_library", "report_date"]
    assert 'operator_name: "Add"' in front
    assert [line[3] for line in body.splitlines() if line.startswith("## ")] == list("一二三四五")
    assert "self = 1e10, other = 1, alpha = 1 | 1e+10 | 10000000001 | 1 | pass" in body
