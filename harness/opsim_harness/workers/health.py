"""Keeping one wedged card, or one hanging kernel, from using up a whole run in timeouts."""

import math
from collections import Counter, defaultdict

from opsim_harness.backends.protocol import Target
from opsim_harness.judging.jobs import Job
from opsim_reports.model import Result

_SMALL_ENOUGH = 4096  # elements, for the case that is run again as a health check
_MOST_HANGS_OF_A_KIND = 3
_MOST_HANGS_BEFORE_ANY_PASS = 8


class Health:
    """A simulated device starts afresh in each worker, so its hangs are never held against it."""

    def __init__(self, target: Target) -> None:
        self.devices = list(target.devices) or [""]
        self.canary: Job | None = None
        self.news: list[str] = []
        self._target, self._device_count = target, len(self.devices)
        self._suspects: set[str] = set()
        self._hung_by_probe: defaultdict[str | None, set[Job]] = defaultdict(set)
        self._hangs_by_device: Counter[str] = Counter()

    def most_workers(self, wanted: int) -> int:
        """A retired device's workers do not move in with the others."""
        return -(-wanted * len(self.devices) // self._device_count)

    def note(self, device: str, job: Job, result: Result) -> None:
        """Take one try into account. A case that gets through on a later try does not count as hung."""
        if self._target.is_simulated:
            return
        if result.verdict == "timeout":
            self._suspects.add(device)
            self._hung_by_probe[job.probe_id].add(job)
            self._hangs_by_device[device] += 1
            if self.canary is None and self._hangs_by_device[device] >= _MOST_HANGS_BEFORE_ANY_PASS:
                self.retire(device, f"{_MOST_HANGS_BEFORE_ANY_PASS} calls hung, and none has passed")
        elif result.verdict == "pass" and result.checked:
            self._hung_by_probe[job.probe_id].discard(job)
            size = math.inf if self.canary is None else self.canary.elements
            if size > max(job.elements, _SMALL_ENOUGH):
                self.canary = job

    def take_suspicion(self, device: str) -> bool:
        """Tell whether the device has hung since it was last checked."""
        is_suspect = device in self._suspects
        self._suspects.discard(device)
        return is_suspect

    def retire(self, device: str, why: str) -> None:
        if device in self.devices:
            self.devices.remove(device)
            self.news.append(f"Device {device or self._target.settings.backend} was retired: {why}")

    def rules_out(self, job: Job) -> str | None:
        if not self.devices:
            return "no healthy device is left"
        hung = self._hung_by_probe.get(job.probe_id, ())
        if job.probe_id and len(hung) >= _MOST_HANGS_OF_A_KIND and job not in hung:
            return f"{_MOST_HANGS_OF_A_KIND} cases like {job.probe_id} have hung"
        return None
