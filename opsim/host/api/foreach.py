"""Operators on tensor lists. ForeachMinimumScalar has a host file of its own."""

from opsim.host.api.untiled import untiled
from opsim.nn.registry import implements
from opsim.operators import foreach

implements(foreach.FOREACH_ADD_LIST_V2)(untiled)
