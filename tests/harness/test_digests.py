"""A baseline as a digest folder."""

import json
import shutil

import pytest

from support import add_case

pytestmark = pytest.mark.slow

HALF, PLAIN, MORE = add_case("half", "float16"), add_case("plain"), add_case("more", size=7)
BRAIN = add_case("brain", "bfloat16")
KNOWN_FAULT = ("--fault", "truncating-cast:Add:float16")
RUN = ("run", "cases.jsonl", "--baseline", "digest", *KNOWN_FAULT)
FLOATS = "aclnnAdd float32 of file:cases.jsonl"
SILU = ("run", "silu", "-k", "dtypes")


def changes(done):
    return {change["subject"]: change["kind"] for change in done.summary["comparison"]["changes"]}


def edit(path, change):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    change(*lines)
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


@pytest.fixture
def recorded(cli, case_file, tmp_path):
    cli("run", case_file(HALF, BRAIN, PLAIN, MORE), *KNOWN_FAULT)
    assert cli("baseline", "opsim-report", "--digest", "-o", "digest", "--note", "rounds down").code == 0
    return tmp_path / "digest"


def test_passes_are_summed_up_and_failures_are_listed(cli, recorded):
    text = (recorded / "cases-jsonl.jsonl").read_text()
    assert ("plain" in text, "half" in text) == (False, True)
    done = cli(*RUN, "--strict-baseline")
    assert (done.code, changes(done)) == (0, {})
    comparison = done.summary["comparison"]
    assert (comparison["known_failures"], comparison["compared"]) == ({"half": "rounds down"}, 4)
    assert (comparison["before"]["verified"], bool(comparison["coverage_before"])) == (3, True)
    assert cli("diff", "digest", "opsim-report").code == 0
    assert cli("baseline", "opsim-report", "--digest", "-o", "digest").code == 0
    assert (recorded / "cases-jsonl.jsonl").read_text() == text


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("drop-tail:Add:bfloat16", "newly failing"), ("no-binary:Add:bfloat16", "newly skipped")],
)
def test_a_case_that_stops_passing_is_named(cli, recorded, fault, kind):
    done = cli(*RUN, "--fault", fault)
    assert (done.code, changes(done)["brain"]) == (1, kind)


@pytest.mark.parametrize(
    ("cases", "kind"),
    [([PLAIN], "cases changed"), ([PLAIN, add_case("more", size=8)], "cases changed"), ([], "vanished")],
)
def test_a_group_with_other_cases_fails_and_says_what_to_do(cli, case_file, recorded, cases, kind):
    case_file(HALF, BRAIN, *cases)
    done = cli(*RUN)
    assert (done.code, changes(done)[FLOATS]) == (1, kind)
    assert FLOATS in done.missed
    assert "--digest -o digest" in done.missed


def test_parts_of_a_run_compare_what_they_can(cli, case_file, recorded):
    case_file(HALF, BRAIN, PLAIN)
    done = cli(*RUN, "-k", "plain or brain")
    assert (done.code, changes(done)) == (0, {})
    assert "1 group of the digest cannot be checked" in done.output
    for shard in "12":
        assert cli(*RUN, "--shard", f"{shard}/2", "--out", f"shard{shard}").code == 0
    shutil.rmtree(recorded)
    done = cli("merge", "shard1", "shard2")
    assert (done.code, changes(done)) == (1, {FLOATS: "cases changed"})


def test_a_file_is_found_again_through_its_folder(cli, recorded, tmp_path):
    done = cli("run", tmp_path, "--baseline", "digest", *KNOWN_FAULT)
    assert (done.code, changes(done), len(done.rows)) == (0, {}, 4)


def test_a_group_whose_worst_error_grows(cli, case_file):
    run = ("run", case_file(HALF), "--tolerance", "report")
    cli(*run)
    cli("baseline", "opsim-report", "--digest", "-o", "digest")
    done = cli(*run, "--baseline", "digest", *KNOWN_FAULT)
    assert done.summary["counts"]["fail"] == 0
    assert (done.code, set(changes(done).values())) == (1, {"error grown"})


@pytest.mark.parametrize(
    ("recorded_as", "kind"),
    [
        ({"routes": {"Silu:aicpu": 1}}, "rerouted"),
        ({"ids": "other"}, "cases changed"),
        ({"dtype": "int4"}, "vanished"),
        ({"verified": 999}, "no longer verified"),
    ],
)
def test_what_an_upgrade_changed_counts_only_on_request(cli, tmp_path, recorded_as, kind):
    cli(*SILU)
    cli("baseline", "opsim-report", "--digest", "-o", "digest")
    edit(tmp_path / "digest/silu.jsonl", lambda _, group, *rest: group.update(recorded_as))
    edit(tmp_path / "digest/_settings.jsonl", lambda head, *_: head["versions"].update(simulator="older"))
    strictly = (*SILU, "--baseline", "digest", "--strict-baseline")
    assert cli(*strictly).code == 0
    done = cli(*strictly, "--count-upgrades")
    assert (done.code, kind in changes(done).values()) == (1, True)


def test_only_a_digest_s_own_files_are_replaced(cli, case_file, recorded):
    (recorded / "other-jsonl.jsonl").write_text("mine")
    record = ("baseline", "opsim-report", "--digest", "-o", "digest")
    cli("run", case_file(PLAIN, name="other.jsonl"))
    assert "not part of a digest" in cli(*record).output
    cli("run", case_file(PLAIN, name="third.jsonl"))
    assert cli(*record).code == 0
    names = {path.name for path in recorded.iterdir()}
    assert names == {"_settings.jsonl", "other-jsonl.jsonl", "third-jsonl.jsonl"}


def test_a_misused_or_damaged_digest_is_refused(cli, recorded):
    def refusal(*args):
        done = cli(*args)
        assert done.code == 2
        return done.output

    assert "name its folder" in refusal("diff", "digest/cases-jsonl.jsonl", "opsim-report")
    assert "only be the older" in refusal("diff", "opsim-report", "digest")
    assert "add --digest" in refusal("baseline", "opsim-report", "-o", "digest")
    edit(recorded / "cases-jsonl.jsonl", lambda head, *_: head.update(format=3))
    assert "has baseline format 3" in refusal(*RUN)
    (recorded / "cases-jsonl.jsonl").unlink()
    assert "is missing" in refusal(*RUN)
