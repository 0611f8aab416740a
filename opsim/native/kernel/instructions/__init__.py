"""What each instruction does. Importing a module adds its rows to the table."""

from opsim.native.kernel.forms import FORMS
from opsim.native.kernel.instructions import (
    arithmetic,
    casts,
    copies,
    debugging,
    functions,
    lanes,
    queues,
    rearranging,
    reductions,
    selection,
    synchronization,
)

__all__ = [
    "FORMS",
    "arithmetic",
    "casts",
    "copies",
    "debugging",
    "functions",
    "lanes",
    "queues",
    "rearranging",
    "reductions",
    "selection",
    "synchronization",
]
