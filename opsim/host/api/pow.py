"""out = self ** exponent, and 2 ** self."""

import math

from opsim.contracts.elementwise import acts_as
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    DType,
)
from opsim.host.api import binary
from opsim.host.api.checks import check_cast, check_dtype, check_shape
from opsim.host.routing.arithmetic import POW, POWS
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.unary import SQUARE
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import power
from opsim.promotion import promote
from opsim.runtime.errors import InvalidParam
from opsim.socs import Arch

_SIMPLE_EXPONENTS = (0.5, 2, 3, -0.5, -1, -2)
_SQUARED_ON_REGBASE = (*CORE_FLOATS, INT64, *COMPLEXES)


@implements(power.POW)
def pow_tensor_tensor(plan: Plan, self: Tensor, exponent: Tensor, out: Tensor) -> None:
    dtype = binary.check_tensors(self, exponent, out)
    _check_not_bool(dtype)
    if out.size == 0:
        return
    store(plan, POW(plan, load(plan, self, dtype), load(plan, exponent, dtype), shape=out.shape), out)


@implements(power.POW.form("aclnnPowTensorScalar"))
def pow_tensor_scalar(plan: Plan, self: Tensor, exponent: Scalar, out: Tensor) -> None:
    dtype = _check_scalar_form(plan, self, exponent, out, exponent.dtype)
    if out.size == 0:
        return
    if plan.soc.is_regbase:
        _check_exponent(exponent, dtype)
    store(plan, _raise_to(plan, load(plan, self, dtype), exponent), out)


@implements(power.POW.form("aclnnPowScalarTensor"))
def pow_scalar_tensor(plan: Plan, self: Scalar, exponent: Tensor, out: Tensor) -> None:
    dtype = _check_scalar_form(plan, exponent, self, out, exponent.dtype)
    if out.size == 0:
        return
    if plan.soc.is_regbase and out.dtype.kind != "complex" and acts_as(self, 1, dtype):
        fill(plan, out, 1)
    else:
        store(
            plan,
            POW(plan, plan.constant(self.value, dtype), load(plan, exponent, dtype), shape=out.shape),
            out,
        )


@implements(power.POW_KERNEL)
def pow_kernel(plan: Plan, x1: Tensor, x2: Tensor, y: Tensor) -> None:
    binary.launch_by_name(plan, POW, x1, x2, y, mixes_halves=False)


@implements(power.EXP2)
def exp2(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS, BOOL))
    check_dtype(out, (*FLOATS, *COMPLEXES))
    check_shape(out, self.shape)
    if out.size == 0:
        return
    dtype = self.dtype
    if dtype is BFLOAT16 or dtype.is_integral:
        dtype = FLOAT32
    store(plan, POW(plan, plan.constant(2, dtype), load(plan, self, dtype), shape=out.shape), out)


def _check_scalar_form(plan: Plan, tensor: Tensor, scalar: Scalar, out: Tensor, exponent: DType) -> DType:
    check_dtype(scalar, STANDARD, "operand")
    if scalar.dtype is BFLOAT16 and not plan.soc.has_bfloat16:
        raise InvalidParam(f"The scalar is bfloat16, which {plan.soc} does not have.")
    dtype = binary.check_tensor_and_scalar(plan, tensor, scalar, out)
    _check_not_bool(dtype)
    check_cast(promote(tensor.dtype, scalar.dtype) or dtype, out)
    if not plan.soc.is_regbase and exponent is FLOAT64 and out.dtype is FLOAT32:
        return FLOAT32
    return dtype


def _check_not_bool(dtype: DType) -> None:
    if dtype is BOOL:
        raise InvalidParam("The base and the exponent cannot both be bool.")


def _check_exponent(exponent: Scalar, dtype: DType) -> None:
    value = exponent.value
    if dtype.is_integral and value < 0:
        raise InvalidParam(f"An {dtype} base cannot take the negative exponent {value}.")
    for part in (value.real, value.imag):
        if math.isfinite(part) and abs(part) > dtype.bounds[1]:
            raise InvalidParam(f"The exponent {value} overflows {dtype}.")


def _raise_to(plan: Plan, base: Tensor, exponent: Scalar) -> Tensor:
    dtype = base.dtype
    if dtype in CORE_FLOATS and plan.soc.arch in (Arch.DAV_2002, Arch.DAV_2201):
        for simple in _SIMPLE_EXPONENTS:
            if acts_as(exponent, simple, dtype):
                return POWS(plan, base, exponent=simple)
    if acts_as(exponent, 2, dtype) and (not plan.soc.is_regbase or dtype in _SQUARED_ON_REGBASE):
        if dtype.is_integral and dtype.size < 4:
            base = load(plan, base, INT32)
        return SQUARE(plan, base)
    if acts_as(exponent, 1, dtype) and not plan.soc.is_regbase:
        return base
    return POW(plan, base, plan.constant(exponent.value, dtype))
