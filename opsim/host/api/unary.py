"""Functions of one element, and their in-place forms."""

from collections.abc import Collection

from opsim.dtypes import (
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    DType,
)
from opsim.host.api.checks import check_cast, check_dtype, check_same_dtype, check_shape, check_soc
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.routing.unary import SIGN, SIN, SQRT, SQUARE, TANH, TRUNC
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam
from opsim.socs import ASCEND950


@implements("aclnnSign")
def sign(plan: Plan, self: Tensor, result: Tensor) -> None:
    _check_keeps_dtype(self, result, (*FLOATS, INT32, INT64, BOOL, *COMPLEXES))
    _apply(plan, SIGN, self, result, INT32 if self.dtype is BOOL else self.dtype)


@implements("aclnnSin", "aclnnInplaceSin")
def sin(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    _apply(plan, SIN, self, out, _check_inexact(self, out, STANDARD))


@implements("aclnnSqrt", "aclnnInplaceSqrt")
def sqrt(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = _check_inexact(self, out, STANDARD)
    _apply(plan, SQRT, self, out, FLOAT64 if self.dtype is INT64 else dtype)


@implements("aclnnSquare")
def square(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_soc(plan, [ASCEND950])
    _check_keeps_dtype(self, out, (*CORE_FLOATS, INT32, INT64))
    _check_same_format(self, out)
    _apply(plan, SQUARE, self, out, self.dtype)


@implements("aclnnTanh", "aclnnInplaceTanh")
def tanh(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = _check_inexact(self, out, (*CORE_FLOATS, *INTEGERS, BOOL))
    _check_same_format(self, out)
    _apply(plan, TANH, self, out, dtype)


@implements("aclnnTrunc", "aclnnInplaceTrunc")
def trunc(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    if plan.soc.is_regbase:
        _check_keeps_dtype(self, out, (*CORE_FLOATS, INT8, UINT8, INT32))
    else:
        _check_keeps_dtype(self, out, CORE_FLOATS)
    _apply(plan, TRUNC, self, out, self.dtype)


def _check_keeps_dtype(self: Tensor, out: Tensor, supported: Collection[DType]) -> None:
    check_dtype(self, supported)
    check_same_dtype(self, out)


def _check_inexact(self: Tensor, out: Tensor, supported: Collection[DType]) -> DType:
    """Check a function whose result is never an integer, and return the dtype in which it computes."""
    check_dtype(self, supported)
    check_dtype(out, supported)
    dtype = self.dtype
    if dtype.is_integral:
        dtype = FLOAT32
    check_cast(dtype, out)
    return dtype


def _check_same_format(self: Tensor, out: Tensor) -> None:
    if self.format is not out.format:
        raise InvalidParam(f"{out.name} must be in format {self.format} like {self.name}, not {out.format}.")


def _apply(plan: Plan, route: Route, self: Tensor, out: Tensor, dtype: DType) -> None:
    check_shape(out, self.shape)
    if out.size == 0:
        return
    store(plan, route(plan, load(plan, self, dtype)), out)
