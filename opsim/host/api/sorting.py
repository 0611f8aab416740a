"""Operators that put the elements along an axis in order."""

from opsim.host.api.untiled import untiled
from opsim.nn.registry import implements
from opsim.operators import sorting

implements(sorting.TOPK)(untiled)
