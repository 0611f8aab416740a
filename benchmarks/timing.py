"""Timing a command."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
OPSIM = [Path(sys.executable).with_name("opsim-test")]
ONE_CORE = [*OPSIM, "run", "-j", "1", "--no-cov"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir=."]


def measure(command):
    """Seconds, and the MiB of the largest process. A program that times itself prints both first instead."""
    # A child's peak starts from its parent's size, so a small process stands between.
    done = subprocess.run([sys.executable, "-S", __file__, *command], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}")
    return json.loads(done.stdout.splitlines()[0 if done.stdout.startswith("[") else -1])


def write_cases(name, cases):
    with open(name, "w") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases)
    return name


if __name__ == "__main__":
    began = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True)
    print(
        f"\n[{time.perf_counter() - began}, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024}]"
    )
