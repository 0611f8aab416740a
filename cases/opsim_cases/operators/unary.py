"""Mathematical functions of one element."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import CORE_FLOATS, FLOAT32, INT8, INT32, INT64, UINT8, Array
from opsim.operators import unary as declared
from opsim.signatures import Signature
from opsim.socs import ASCEND910B, ASCEND950, Arch
from opsim_cases.constructors.elementwise import (
    add_kernel_cases,
    compute_dtype,
    elementwise,
    kernel_of,
    unary,
)
from opsim_cases.op import Numerics, Op, from_operands, register
from opsim_cases.samples.elementwise import Elementwise
from opsim_cases.samples.suite import Suite, tensor
from opsim_oracles import unary as oracles
from opsim_oracles.reference import Arithmetic, Reference

# The vendor promises the accuracy on the AI Core only up to these sizes.
_SIN_DOMAINS = {Arch.DAV_2201: 1e7, Arch.DAV_2002: 65504.0}
_COS_DOMAINS = {**_SIN_DOMAINS, Arch.DAV_1001: 1e7, Arch.DAV_3002: 65504.0}
_POSITIVE = (0, 100)


def _periodic(
    operator: Signature, function: Callable[..., Reference], domains: Mapping[Arch, float], torch: str
) -> Op:
    def oracle(call: Call, arithmetic: Arithmetic, angles: Array) -> Reference:
        reference = function(arithmetic, angles)
        if call.soc.arch in domains and compute_dtype(call) in CORE_FLOATS:
            size = np.abs(angles)
            reference.unjudged = (size > domains[call.soc.arch]) & (size < np.inf)
        return reference

    def add_large_angles(suite: Suite) -> None:
        edge = domains.get(suite.soc(suite.main).arch, 1e9)
        suite.valid(suite.main, "domain-edge", tensor(FLOAT32, 4099, magnitude=(edge / 100, edge)))
        turns = tuple(turn * math.pi / 2 for turn in range(-512, 513))
        suite.valid(suite.main, "multiples-of-half-pi", tensor(FLOAT32, len(turns), values=turns))

    def is_past_domain(call: Call) -> bool:
        angles = call.inputs[0]
        is_huge = (angles.magnitude or (0,))[0] > 1e9 or (angles.bits == "random" and angles.dtype is INT64)
        return is_huge and call.soc.arch in domains and compute_dtype(call) in CORE_FLOATS

    return unary(operator, oracle, groups=[add_large_angles], shows_nothing=is_past_domain, torch=torch)


def _add_truncations(suite: Suite) -> None:
    for dtype in (INT8, UINT8, INT32):
        suite.valid(suite.main, "integers", tensor(dtype, 111, bits="random"), soc=ASCEND950)
    floats = suite.control(suite.main, tensor(FLOAT32, 7), soc=ASCEND910B)
    suite.refused(floats, "integers", self=tensor(INT32, 7), out=tensor(INT32, 7))
    suite.valid(suite.main, "past-int32", tensor(FLOAT32, 1021, magnitude=(2.0**20, 2.0**66)))


def _sqrt_grad(call: Call, arithmetic: Arithmetic, root: Array, gradient: Array) -> Reference:
    return oracles.sqrt_grad(arithmetic, root, gradient, may_flush=call.soc.flushes_subnormals)


register(unary(declared.ABS, from_operands(oracles.absolute), torch="abs"))
register(_periodic(declared.COS, oracles.cos, _COS_DOMAINS, torch="cos"))
register(unary(declared.EXP, from_operands(oracles.exp), input_range=(-10, 10), torch="exp"))
register(unary(declared.LOG, from_operands(oracles.log), input_range=_POSITIVE, torch="log"))
register(unary(declared.NEG, from_operands(oracles.negative), keeps_sign_of_zero=False, torch="neg"))
register(unary(declared.RSQRT, from_operands(oracles.rsqrt), input_range=_POSITIVE, torch="rsqrt"))
SIGN = register(unary(declared.SIGN, from_operands(oracles.sign), keeps_sign_of_zero=False, torch="sgn"))
register(kernel_of(SIGN, declared.SIGN_KERNEL))
SIN = register(_periodic(declared.SIN, oracles.sin, _SIN_DOMAINS, torch="sin"))
register(kernel_of(SIN, declared.SIN_KERNEL))
SQRT = register(unary(declared.SQRT, from_operands(oracles.sqrt), input_range=_POSITIVE, torch="sqrt"))
register(kernel_of(SQRT, declared.SQRT_KERNEL))
SQUARE = register(unary(declared.SQUARE, from_operands(oracles.square), may_flush=False, torch="square"))
register(kernel_of(SQUARE, declared.SQUARE_KERNEL))
TRUNC = register(
    unary(
        declared.TRUNC,
        from_operands(oracles.trunc),
        input_range=(-20, 20),
        groups=[_add_truncations],
        torch="trunc",
    )
)
register(kernel_of(TRUNC, declared.TRUNC_KERNEL))

_GRADIENTS = Elementwise(operand_count=2, keeps_sign_of_zero=False)
register(
    elementwise(
        declared.SQRT_GRAD_KERNEL,
        _sqrt_grad,
        _GRADIENTS,
        [partial(add_kernel_cases, _GRADIENTS)],
        # Half of the gradient may underflow or overflow float32.
        numerics=lambda call: Numerics("kernel", call.out.dtype, call.out.dtype, {"half": FLOAT32}),
        may_flush=False,
    )
)
