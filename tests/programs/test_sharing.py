import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import OPSIM_TEST, program

SHARING = Path(__file__).with_name("sharing.cpp")
CORRECT = re.findall(
    r'^ {8}\{"(.*?)"', SHARING.read_text().partition("// Correct programs.")[2], re.MULTILINE
)
QUEUED = "while that work is still queued. Call aclrtSynchronizeStream first."
OWN_BLOCK, EVENT = "Give the workspace a block of its own", "Call aclrtRecordEvent after the first"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs scenarios in a program that is built once against the SDK."""
    folder, compiler = tmp_path_factory.mktemp("sharing"), program("g++")
    subprocess.run([*OPSIM_TEST, "sdk", "."], cwd=folder, check=True, capture_output=True)
    flags = ["-Iinclude", "-Llib64", "-lascendcl", "-pthread"]
    subprocess.run([compiler, SHARING, *flags, "-o", "sharing"], cwd=folder, check=True)
    return lambda *names: subprocess.run([folder / "sharing", *names], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("scenario", "start", "remedy"),
    [
        ("source-freed", "aclrtFreeHost: src of aclrtMemcpyAsync is freed", QUEUED),
        ("destination-freed", "aclrtFreeHost: dst of aclrtMemcpyAsync is freed", QUEUED),
        ("source-changed", "aclrtMemcpyAsync: the program changes the host memory at src", QUEUED),
        ("source-refilled", "aclrtMemcpyAsync: the program changes the host memory at src", QUEUED),
        ("source-copied-over", "aclrtMemcpy: src of aclrtMemcpyAsync is overwritten", QUEUED),
        ("destination-changed", "aclrtMemcpyAsync: the program changes the host memory at dst", QUEUED),
        ("short-destination-changed", "aclrtMemcpyAsync: the program changes the host memory at dst", QUEUED),
        ("destination-read", "aclrtMemcpyAsync: the program uses the host memory at dst", QUEUED),
        ("small-destination-read", "aclrtMemcpyAsync: the program uses the host memory at dst", QUEUED),
        ("destination-copied-on", "aclrtMemcpy: dst of aclrtMemcpyAsync is read", QUEUED),
        ("destination-made-a-scalar", "aclCreateScalar: dst of aclrtMemcpyAsync is read", QUEUED),
        ("copy-past-pinned", "aclrtMemcpyAsync: src needs 32 bytes, but 8", "Copy no more"),
        ("workspace-is-input", "aclnnNeg: the workspace overlaps self", OWN_BLOCK),
        ("workspace-is-output", "aclnnNeg: the workspace overlaps out", OWN_BLOCK),
        ("workspace-is-later-input", "aclnnNeg: self (float32[2, 4]) of aclnnNeg is read after", OWN_BLOCK),
        ("workspace-is-accumulator", "aclnnInplaceAddmm: self", OWN_BLOCK),
        ("workspace-is-result", "aclrtMemcpy: src is read after the workspace of aclnnNeg", OWN_BLOCK),
        ("workspace-is-other-stream's-tensor", "aclnnNeg: the workspace of aclnnNeg is used", EVENT),
        ("workspace-on-two-streams", "aclnnNeg: the workspace", "Give each stream its own workspace"),
        ("write-read", "aclnnNeg: self (float32[2, 4]) of aclnnNeg is read", EVENT),
        ("read-write", "aclrtMemsetAsync: dst", EVENT),
        ("write-write", "aclrtMemcpyAsync: dst", EVENT),
        ("strided-views-meet", "aclnnNeg: out", EVENT),
        ("pinned-on-two-streams", "aclrtMemcpyAsync: src", EVENT),
        ("pageable-on-other-stream", "aclrtMemcpyAsync: src", EVENT),
        ("event-too-early", "aclnnNeg: self", EVENT),
        ("event-of-other-stream", "aclnnNeg: self", EVENT),
        ("wrong-stream-synchronised", "aclnnNeg: self", EVENT),
    ],
)
def test_each_mistake_is_reported_once_with_its_remedy(run, scenario, start, remedy):
    done = run(scenario)
    _, message = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (0, "")
    assert message.startswith(f"opsim: error: {start}")
    assert remedy in message


def test_correct_programs_are_not_blamed(run):
    done = run(*CORRECT)
    assert len(CORRECT) > 10
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.splitlines() == [f"scenario {name}" for name in CORRECT]


@pytest.mark.parametrize(("scenario", "code"), [("segfault", -signal.SIGSEGV), ("own-handler", 9)])
def test_a_guarded_destination_leaves_other_faults_to_the_program(run, scenario, code):
    done = run(scenario)
    assert (done.returncode, "opsim: error" in done.stderr) == (code, False)


@pytest.mark.slow
def test_exec_fails_for_each_kind_and_for_nothing_else(cli, monkeypatch, tmp_path_factory):
    program("g++")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    done = cli("exec", SHARING, "--", *CORRECT)
    assert (done.code, done.outcomes, done.summary["warnings"]) == (0, {("pass", None)}, [])
    mistakes = {
        "source-freed": "freed-before-sync",
        "source-changed": "written-before-sync",
        "destination-read": "read-before-sync",
        "workspace-is-result": "workspace-over-tensor",
        "workspace-on-two-streams": "workspace-shared",
        "write-write": "stream-race",
    }
    done = cli("exec", SHARING, "--", *mistakes)
    assert (done.code, done.outcomes) == (
        1,
        {("pass", None), *(("error", kind) for kind in mistakes.values())},
    )
