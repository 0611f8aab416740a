"""The hardware's rules. Each listener checks one kind of them, and knows no other."""

from opsim.native.kernel.checks.core_races import CoreRaces
from opsim.native.kernel.checks.dropped_tails import DroppedTails
from opsim.native.kernel.checks.element_types import ElementTypes
from opsim.native.kernel.checks.flags import Flags
from opsim.native.kernel.checks.gm_bounds import GmBounds
from opsim.native.kernel.checks.operands import Operands
from opsim.native.kernel.checks.pipe_hazards import PipeHazards
from opsim.native.kernel.checks.queues import Queues
from opsim.native.kernel.checks.reporting import Reporter
from opsim.native.kernel.checks.ub_bounds import UbBounds
from opsim.native.kernel.checks.undefined_data import UndefinedData
from opsim.native.kernel.events import Listener


def listeners(auto_sync: bool = True, strict_padding: bool = False) -> list[Listener]:
    """Make the listeners for one launch. Those that find causes come before those that find their effects."""
    reporter = Reporter()
    return [
        ElementTypes(reporter),
        Operands(reporter),
        Queues(reporter),
        UbBounds(reporter),
        GmBounds(reporter, strict_padding),
        Flags(reporter),
        PipeHazards(reporter, auto_sync),
        DroppedTails(reporter),
        CoreRaces(reporter),
        UndefinedData(reporter),
    ]
