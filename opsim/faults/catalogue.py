"""Every kind of fault."""

from opsim.faults import accumulation, device, host, layout, numerics, transformer  # noqa: F401 (they register theirs)
from opsim.faults.kinds import KINDS

__all__ = ["KINDS"]
