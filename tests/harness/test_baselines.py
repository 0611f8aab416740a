import json
import shutil

import pytest

from support import add_case

pytestmark = pytest.mark.slow

HALF, BRAIN, PLAIN = add_case("half", "float16"), add_case("brain", "bfloat16"), add_case("plain")
KNOWN_FAULT = ("--fault", "truncating-cast:Add:float16")


def changes(done):
    return {change["subject"]: change["kind"] for change in done.summary["comparison"]["changes"]}


@pytest.fixture
def recorded(cli, case_file):
    cli("run", case_file(HALF, BRAIN, PLAIN), *KNOWN_FAULT)
    assert cli("baseline", "opsim-report", "-o", "base.jsonl", "--note", "rounds down").code == 0
    return ("run", "cases.jsonl", "--baseline", "base.jsonl")


def test_the_add_suite_against_its_own_baseline(cli):
    cli("run", "add")
    cli("baseline", "opsim-report", "-o", "base.jsonl")
    assert cli("run", "add", "--baseline", "base.jsonl").code == 0
    assert cli("run", "add", "-k", "scenario", "--baseline", "base.jsonl").code == 0
    done = cli("run", "add", "--baseline", "base.jsonl", "--fault", "no-output:Add:bfloat16")
    assert (done.code, set(changes(done).values())) == (1, {"newly skipped"})


def test_a_known_failure_passes_the_gate_and_nothing_else_does(cli, recorded):
    done = cli(*recorded, *KNOWN_FAULT)
    assert (done.code, changes(done)) == (0, {})
    for name in ("report.md", "index.html", "junit.xml"):
        assert "rounds down" in (done.folder / name).read_text()
    for fault, subject in (("truncating-cast", "brain"), ("drop-tail:Add:float16", "half")):
        done = cli(*recorded, "--fault", fault)
        assert (done.code, changes(done)) == (1, {subject: "newly failing"})


def test_fixed_entries_fail_only_a_strict_baseline(cli, recorded):
    done = cli(*recorded)
    assert (done.code, changes(done)) == (0, {"half": "fixed"})
    assert cli(*recorded, "--strict-baseline").code == 1


def test_new_changed_and_vanished_cases(cli, recorded, case_file):
    case_file(HALF, BRAIN, add_case("plain", size=5), add_case("extra"))
    done = cli(*recorded, *KNOWN_FAULT)
    assert (done.code, changes(done)) == (0, {"plain": "changed", "extra": "new"})
    case_file(HALF, PLAIN)
    done = cli(*recorded, *KNOWN_FAULT)
    assert (done.code, changes(done)) == (1, {"brain": "vanished"})
    assert cli(*recorded, *KNOWN_FAULT, "-k", "not brain").code == 0
    assert cli("diff", "base.jsonl", "opsim-report").code == 0


def test_grown_errors_and_dropped_coverage_are_regressions(cli, case_file):
    cli("run", case_file(HALF, add_case("scaled", alpha=2)), "--tolerance", "report", "--out", "old")
    done = cli(
        "run", case_file(HALF, add_case("scaled")), "--tolerance", "report", *KNOWN_FAULT, "--baseline", "old"
    )
    assert (done.code, done.summary["counts"]["pass"]) == (1, 2)
    assert (
        changes(done).items() >= {"half": "error grown", "opsim/host/api/add.py": "coverage dropped"}.items()
    )


@pytest.mark.parametrize("option", [("--soc", "ascend950"), ("--seed", "1"), ("--tolerance", "torch")])
def test_other_settings_are_never_compared_silently(cli, recorded, option):
    done = cli(*recorded, *option)
    assert (done.code, f"-> {option[1]}" in done.output) == (2, True)
    assert f"-> {option[1]}" in cli(*recorded, *option, "--allow-mismatch").output
    assert f"-> {option[1]}" in cli("diff", "base.jsonl", "opsim-report").output


def test_accept_updates_only_the_selected_rows(cli, recorded, tmp_path):
    before = (tmp_path / "base.jsonl").read_text().splitlines()
    cli(*recorded, "--fault", "overrun", "--strict-padding")
    assert (
        cli("baseline", "opsim-report", "-o", "base.jsonl", "--accept", "-k", "plain", "--note", "why").code
        == 0
    )
    (updated,) = set((tmp_path / "base.jsonl").read_text().splitlines()) - set(before)
    assert json.loads(updated).items() >= {"id": "plain", "reason": "out-of-bounds", "note": "why"}.items()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: text[: text.rindex("\n", 0, -1) + 1], "announces 3 cases, but it holds 2"),
        (lambda text: '{"name": "other tool"}', "not an opsim baseline"),
        (lambda text: text.replace('"format":1', '"format":9'), "format 9"),
        (lambda text: "", "empty"),
    ],
)
def test_a_truncated_or_foreign_baseline_exits_2(cli, recorded, tmp_path, damage, cause):
    path = tmp_path / "base.jsonl"
    path.write_text(damage(path.read_text()))
    done = cli(*recorded)
    assert (done.code, cause in done.output) == (2, True)


def test_recording_refuses_to_overwrite_another_file(cli, recorded):
    assert cli("baseline", "opsim-report", "-o", "cases.jsonl").code == 2
    assert cli("list", "cases.jsonl").output.split() == ["half", "brain", "plain"]


def test_each_missed_gate_gives_its_figure_and_limit(cli, case_file, tmp_path):
    files = case_file(PLAIN, HALF | {"disabled": "parked"})
    (tmp_path / "pyproject.toml").write_text(
        '[tool.opsim.files]\n"api/add.py" = {min-taken = 99}\n"absent.py" = {min-line = 1}'
    )
    done = cli(
        "run", files, "--min-line", 99.5, "--min-branch", 1, "--max-skips", "disabled=0", "--max-skips", 1
    )
    missed = [check["text"] for check in done.summary["gate"] if not check["passed"]]
    assert done.code == 1
    assert [text.split(":")[0][:36] for text in missed] == [
        "1 case skipped as disabled; the limi",
        "Lines",
        "Branches taken of opsim/host/api/add",
        "A gate names absent.py, but no such ",
    ]
    assert missed[1].endswith("the limit is 99.5%.")
    assert cli("run", files, "--no-cov").code == 2


def test_naming_a_parent_folder_does_not_hide_deleted_cases(cli, case_file, tmp_path):
    for folder in ("tests/cases", "tests/more", "other"):
        (tmp_path / folder).mkdir(parents=True)
        case_file(add_case(folder), name=f"{folder}/a.jsonl")
    case_file(PLAIN, name="tests/cases/b.jsonl")
    cli("run", "tests/cases", "tests/more/a.jsonl", "other")
    cli("baseline", "opsim-report", "-o", "base.jsonl")
    assert cli("run", "tests", "--baseline", "base.jsonl").code == 0
    (tmp_path / "tests/cases/a.jsonl").unlink()
    shutil.rmtree(tmp_path / "tests/more")
    done = cli("run", "tests", "--baseline", "base.jsonl")
    assert (done.code, changes(done)) == (1, {"tests/cases": "vanished", "tests/more": "vanished"})


def test_shards_may_hold_only_new_cases_and_merge_keeps_their_baseline(cli, recorded, case_file, tmp_path):
    case_file(HALF, PLAIN, *(add_case(f"new-{number}") for number in range(12)))
    shards = [
        cli(*recorded, *KNOWN_FAULT, "--shard", f"{number}/5", "--out", number) for number in range(1, 6)
    ]
    assert {
        done.code for done in shards if done.rows and not done.summary["comparison"]["before"]["verified"]
    } == {0}
    (tmp_path / "base.jsonl").unlink()
    merged = cli("merge", *range(1, 6))
    assert (merged.code, changes(merged)["brain"]) == (1, "vanished")
    assert merged.summary["comparison"]["known_failures"] == {"half": "rounds down"}


def edit_baseline(path, is_older, change_rows):
    header, *lines = map(json.loads, path.read_text().splitlines())
    files, rows = lines[: header["host_files"]], change_rows(lines[header["host_files"] :])
    header["cases"] = len(rows)
    if is_older:
        header["versions"] |= {"simulator": "older", "suites and judge": "older"}
    for file in files:
        file["lines"] = [1, 1]
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, *files, *rows)))


@pytest.mark.parametrize("is_older", [True, False])
def test_an_upgrade_alone_never_fails_the_gate(cli, tmp_path, is_older):
    run = (
        "run",
        "sqrt",
        "-k",
        "dtypes",
        "--fault",
        "truncating-cast:Sqrt:bfloat16",
        "--fault",
        "no-output:Sqrt:float16",
    )
    cli(*run)
    cli("baseline", "opsim-report", "-o", "base.jsonl")

    def as_an_older_release_had_them(rows):
        passing = [row for row in rows if row["verdict"] == "pass"]
        failing = next(row for row in rows if row["verdict"] == "fail")
        revised = failing | {"verdict": "pass", "reason": None, "fingerprint": "other"}
        return [*passing, revised, passing[0] | {"id": "aclnnSqrt/dtypes/withdrawn"}]

    edit_baseline(tmp_path / "base.jsonl", is_older, as_an_older_release_had_them)
    done = cli(*run, "--baseline", "base.jsonl", "--strict-baseline")
    assert done.code == (not is_older)
    if is_older:
        assert set(changes(done).values()) == {
            "added by upgrade",
            "changed by upgrade",
            "withdrawn by upgrade",
        }
        assert "FAIL. They count once the baseline is recorded again" in done.output
        assert cli(*run, "--baseline", "base.jsonl", "--fault", "drop-tail:Sqrt:float32").code == 1
        assert cli(*run, "-k", "dtypes or size", "--baseline", "base.jsonl").code == 1
