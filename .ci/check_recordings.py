"""Hold a run of the recorded calls against what the simulator owes them: check_recordings.py CASES RUN"""

import json
import math
import sys
from pathlib import Path

# The calls that CANN accepts and its documents rule out. The operators' rules decide what is skipped,
# so the exact set is pinned: a wrong rule cannot hide among them.
SKIPPED = Path(__file__).with_name("skipped_recordings.txt")


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def took_a_wrong_shortcut(case):
    """CANN chose the route from a float32 of the last scalar, and let NaN pass for 1."""
    values = [each["value"] for each in case["args"].values() if isinstance(each, dict) and "value" in each]
    if not values or isinstance(values[-1], list):
        return False
    return math.isnan(float(values[-1])) or 0 < abs(float(values[-1]) - 1) < 2**-24


def main(cases_folder, run_folder):
    cases = [case for path in sorted(cases_folder.glob("*.jsonl")) for case in read(path)]
    results = {row["id"]: row for row in read(run_folder / "results.jsonl")}
    problems, skipped, matched, exempt = [], set(), 0, 0
    for case in cases:
        result, recorded = results[case["id"]], case.get("meta", {}).get("kernels", [])
        if result["verdict"] == "skip" and case["expect"]["status"] == 0:
            skipped.add(case["id"])
        elif result["verdict"] != "pass":
            problems.append(f"{case['id']}: {result['verdict']}: {result['message']}")
        elif case["expect"]["status"] or "Addmm" in case["api"]:  # Addmm's routes were not recorded
            continue
        elif result.get("kernels", []) == recorded:
            matched += 1
        elif took_a_wrong_shortcut(case):
            exempt += 1
        else:
            problems.append(f"{case['id']}: took {result.get('kernels')}, recorded {recorded}")
    pinned = set(SKIPPED.read_text().splitlines())
    problems += [f"{name}: skipped, but not in {SKIPPED.name}" for name in sorted(skipped - pinned)]
    problems += [f"{name}: in {SKIPPED.name}, but not skipped" for name in sorted(pinned - skipped)]
    print(f"{len(cases)} rows, {len(skipped):,} skipped; {matched} routes match, {exempt} are exempt")
    return "\n".join(problems[:50]) or None


sys.exit(main(*map(Path, sys.argv[1:])))
