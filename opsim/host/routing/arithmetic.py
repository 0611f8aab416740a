"""The routes of add, multiply and power."""

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
)
from opsim.host.routing.route import Route
from opsim.host.tiling.broadcast import BroadcastTiler
from opsim.host.tiling.split import SYSTEM_WORKSPACE
from opsim.socs import Arch

_EVERYWHERE = (FLOAT32, FLOAT16, INT32, INT8, UINT8)
_NEWER = (BFLOAT16, COMPLEX64)

ADD = Route("Add", (*_EVERYWHERE, INT64, BOOL), {Arch.DAV_2201: _NEWER, Arch.DAV_3510: _NEWER})
AXPY = Route("Axpy")
AXPY_V2 = Route("AxpyV2")
MUL = Route("Mul", ADD.aicore, {Arch.DAV_2201: _NEWER, Arch.DAV_3510: (*_NEWER, INT16, FLOAT64)})
MULS = Route("Muls")
POW = Route(
    "Pow",
    _EVERYWHERE,
    {Arch.DAV_2201: (BFLOAT16,), Arch.DAV_3510: (BFLOAT16, INT16)},
    BroadcastTiler(SYSTEM_WORKSPACE),
)
POWS = Route("Pows")
