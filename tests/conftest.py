import importlib.util
import json
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

import opsim
from support import OPSIM_TEST, Finished, optional

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path, cli_elsewhere):
    """Runs `opsim-test` in the test's own folder."""
    return partial(cli_elsewhere, cwd=tmp_path)


@pytest.fixture(scope="session")
def cli_elsewhere():
    """Runs `opsim-test` in the folder `cwd`, for a run that several tests share."""

    def run(*args, cwd):
        words = [str(arg) for arg in args]
        done = subprocess.run([*OPSIM_TEST, *words], cwd=cwd, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        folder = words[words.index("--out") + 1] if "--out" in words else "opsim-report"
        return Finished(done.returncode, done.stdout + done.stderr, cwd / folder)

    return run


@pytest.fixture
def case_file(tmp_path):
    def write(*cases, name="cases.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
        return name

    return write


@pytest.fixture(autouse=True)
def fresh_device(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_PROCESS_LOG_PATH", str(tmp_path / "device-logs"))
    opsim.configure()
    opsim.aclGetRecentErrMsg()


@pytest.fixture
def run_pytest(tmp_path):
    def run(*args):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *args]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def cluster(monkeypatch):
    """Two Ray nodes on loopback, and the second of them, which claims an NPU."""
    optional(importlib.util.find_spec("ray"), "ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    from ray.cluster_utils import Cluster

    loopback = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "object_store_memory": 100 << 20}
    nodes = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, **loopback})
    yield nodes, nodes.add_node(**loopback, resources={"NPU": 1})
    nodes.shutdown()
