"""The routes of the functions of one element. A tiler may take more dtypes than the API sends it."""

from opsim.dtypes import CORE_FLOATS, INT8, INT16, INT32, INT64, UINT8, WIDE_UNSIGNED
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER, ElementwiseTiler
from opsim.socs import Arch

_DATA_CACHE_BYTES = 32 << 10
_SIN_API_BYTES = 8 << 10

SIGN = Route(
    "Sign",
    (*CORE_FLOATS, INT32),
    {Arch.DAV_3510: (INT64,)},
    ElementwiseTiler((*CORE_FLOATS, INT32, INT64, INT8, INT16, UINT8, *WIDE_UNSIGNED)),
)
SIN = Route(
    "Sin",
    CORE_FLOATS,
    tiler=ElementwiseTiler(CORE_FLOATS, temporaries=2, reserved_ub=_DATA_CACHE_BYTES + _SIN_API_BYTES),
)
SQRT = Route("Sqrt", CORE_FLOATS, tiler=ElementwiseTiler(CORE_FLOATS))
SQRT_GRAD = Route("SqrtGrad", tiler=FLOAT_FUNCTION_TILER)
SQUARE = Route(
    "Square",
    (*CORE_FLOATS, INT32),
    {Arch.DAV_2201: (INT64,), Arch.DAV_3510: (INT64,)},
    ElementwiseTiler((*CORE_FLOATS, INT32, INT64)),
)
TANH = Route("Tanh", tiler=FLOAT_FUNCTION_TILER)
TRUNC = Route("Trunc", tiler=ElementwiseTiler((*CORE_FLOATS, INT8, UINT8, INT32)))
