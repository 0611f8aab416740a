"""Telling what a new release of opsim changed from what its user changed."""

import functools

from opsim_harness.keyword import Keyword
from opsim_harness.plugin_loading import is_built_in
from opsim_harness.runs.baseline import Header, Snapshot
from opsim_harness.runs.environment import MACHINE_KEYS, OPSIM_KEYS, SIMULATOR_KEY
from opsim_harness.selection import covers
from opsim_reports.model import Row

_SIMULATOR_FILES = "opsim/host/"


class Upgrade:
    """The way from the opsim that recorded a baseline to the one behind a later run."""

    def __init__(self, old: Snapshot, new: Header) -> None:
        before, now = old.header.versions, new.versions
        self._old, self._keyword = old.header, Keyword(old.header.keyword or "", old.rows)
        self._is_built_in = functools.cache(is_built_in)
        is_comparable = (old.header.backend, old.header.soc) == (new.backend, new.soc)
        self._excuses = not old.header.counts_upgrades
        is_other_opsim = any(before.get(key) != now.get(key) for key in OPSIM_KEYS)
        self._has_happened = self._excuses and is_comparable and is_other_opsim
        self.has_new_simulator = self._excuses and before.get(SIMULATOR_KEY) != now.get(SIMULATOR_KEY)
        changed = [
            key for key in before if before[key] != now.get(key) and key not in OPSIM_KEYS + MACHINE_KEYS
        ]
        self._has_same_plugins = not any(key.endswith(".py") for key in changed)
        # Nothing else that decides a verdict is known to have changed.
        self.is_alone = self._has_happened and not changed and old.header.faults == new.faults
        self.decides_values = self.is_alone and new.backend == "sim"

    def added(self, row: Row) -> bool:
        """Tell whether the baseline's run would have had this new case, had it existed."""
        was_selected = covers(self._old.scope, row.source) and self._keyword.matches(
            row.id, row.api, row.dtype, row.source
        )
        return was_selected and not self._old.is_narrowed and self.may_have_changed(row)

    def may_have_changed(self, row: Row) -> bool:
        """Tell whether the case is generated, and only opsim can have given it other arguments."""
        if not self._has_happened or row.is_from_file:
            return False
        return self._has_same_plugins or self._is_built_in(row.source)

    def withdrew(self, row: Row) -> bool:
        """Tell whether opsim took a case away. No user can delete one from a built-in suite."""
        return (self._excuses and self._is_built_in(row.source)) or self.may_have_changed(row)

    def rewrote(self, host_file: str) -> bool:
        return self.has_new_simulator and host_file.startswith(_SIMULATOR_FILES)
