"""Each planted mistake is found at its line, and the same scene without it is silent."""

import re

import pytest
from planted import FOLDER, scenes

from opsim.native.kernel.checks.reporting import Rule
from support import program, tensor

SCENES = scenes()


def case(scene, is_wrong):
    args = {"x": tensor("float32", 250), "scene": scene.name, "isWrong": is_wrong, "blocks": scene.blocks}
    return {"id": f"{scene.name}/{'wrong' if is_wrong else 'right'}", "api": "aclnnMistakes", "args": args}


def is_found(scene, row):
    """Tell whether the case's first finding has the scene's rule and lines."""
    first = row["message"].splitlines()[0] if row["reason"] == "kernel-rule" else ""
    place, _, text = first.partition(": ")
    return place.endswith(scene.place) and scene.other_place in first and text.endswith(f"[{scene.rule}]")


def test_every_rule_has_a_planted_mistake_and_a_row_in_the_manual():
    page = (FOLDER.parents[2] / "docs/kernels.md").read_text()
    assert {scene.rule for scene in SCENES} == set(Rule)
    assert set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE)) == set(Rule)


@pytest.mark.slow
@pytest.mark.parametrize(("compiler", "has_auto_sync"), [("g++", True), ("clang++", False)])
def test_scenes(cli, case_file, monkeypatch, compiler, has_auto_sync):
    monkeypatch.setenv("CXX", program(compiler))
    cases = case_file(*(case(scene, is_wrong) for scene in SCENES for is_wrong in (False, True)))
    options = ["--reference", f"{FOLDER}/reference.py:doubled", "--no-precheck", "-j", "1"]
    done = cli("run", cases, "--source", FOLDER, *options, *([] if has_auto_sync else ["--no-auto-sync"]))
    rows, missed, alarms = done.rows, {}, {}
    for scene in SCENES:
        right, wrong = rows[f"{scene.name}/right"], rows[f"{scene.name}/wrong"]
        is_mended_by_the_compiler = has_auto_sync and scene.needs_no_auto_sync
        for row in [right, wrong] if is_mended_by_the_compiler else [right]:
            if row["verdict"] != "pass":
                alarms[row["id"]] = row["message"]
        if not is_mended_by_the_compiler and not is_found(scene, wrong):
            missed[scene.name] = wrong["message"]
    assert (missed, alarms) == ({}, {})


@pytest.mark.slow
def test_a_write_into_the_padding_fails_only_on_request(cli, case_file, monkeypatch):
    monkeypatch.setenv("CXX", program("g++"))
    scene = next(scene for scene in SCENES if scene.name == "WritePastTheOutput")
    options = ["--reference", f"{FOLDER}/reference.py:doubled", "--no-precheck", "--strict-padding"]
    done = cli("run", case_file(case(scene, False)), "--source", FOLDER, *options)
    assert is_found(scene, *done.rows.values())
