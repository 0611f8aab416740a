"""The steps of optimizers, which update weights and their state in place."""

from opsim.host.api.untiled import untiled
from opsim.nn.registry import implements
from opsim.operators import optimizer

implements(optimizer.APPLY_ADAM_W)(untiled)
