"""Mul: out = self * other."""

from typing import Any

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    DType,
)
from opsim.socs import ASCEND910B, ASCEND950, Arch
from opsim_cases.families.binary import Binary, is_double_on_integers, survives_in
from opsim_cases.families.kernel import Kernel
from opsim_cases.generators import values
from opsim_cases.generators.builder import scalar, tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import ScalarSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Unsupported, register
from opsim_oracles.arithmetic import multiply
from opsim_oracles.reference import Arithmetic, Reference


class Mul(Binary):
    suite = "mul"
    apis = ("aclnnMul", "aclnnMuls", "aclnnInplaceMul", "aclnnInplaceMuls")
    ignores_rank = apis[1:]
    bad_cast = Unsupported
    may_flush = False

    def scalar_dtype(self, call: Call, general: DType) -> DType:
        source, other = call.inputs
        if call.soc.is_regbase:
            return FLOAT32 if general in HALVES and not survives_in(general, other) else general
        is_bool_by_double = source.dtype is BOOL and other.dtype is FLOAT64
        if is_bool_by_double or is_double_on_integers(call) or source.dtype is general is BFLOAT16:
            return FLOAT32
        return general

    def numerics(self, call: Call) -> Numerics:
        source, other = call.inputs
        if call.soc.is_regbase:
            has_own_kernel = source.dtype in HALVES and other.dtype.kind == "float"
        else:
            has_own_kernel = source.dtype is BFLOAT16 and other.dtype is FLOAT64
        if has_own_kernel and type(other) is ScalarSpec:
            return Numerics("muls", FLOAT32, source.dtype, casts_to(FLOAT32, source, other))
        compute = self.compute_dtype(call)
        return Numerics(
            "mul", compute, compute, {} if compute.is_integral else casts_to(compute, source, other)
        )

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return multiply(arithmetic, *operands)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        for dtype in suite.dtypes("aclnnMuls", (*CORE_FLOATS, INT32, INT64)):
            for value in values.special_values(dtype):
                suite.valid(
                    "aclnnMuls", "special-scalar", tensor(dtype, 111), scalar(dtype, value), signed_zero=True
                )
            for value in (1e-8, 1.0001, 0.1, 7e4):
                suite.valid("aclnnMuls", "scalar", tensor(dtype, 111), scalar(FLOAT64, value))
        for soc in (ASCEND950, ASCEND910B):
            for dtype in (*HALVES, INT16, INT32, BOOL):
                for number in (scalar(FLOAT64, 0.1), scalar(INT64, 3), scalar(INT64, 2049)):
                    suite.valid("aclnnMuls", "routes", tensor(dtype, 111), number, soc=soc)
            suite.valid("aclnnMuls", "routes", tensor(INT32, 111), scalar(FLOAT64, 0.1), out=FLOAT32, soc=soc)
        # Each form checks the cast only on some SoCs.
        tensors = suite.control("aclnnMul", tensor(FLOAT16, 7), tensor(FLOAT16, 7), soc=ASCEND910B)
        suite.refused(tensors, "cast", out=tensor(INT32, 7))
        with_scalar = suite.control("aclnnMuls", tensor(FLOAT16, 7), scalar(FLOAT32, 2), soc=ASCEND950)
        suite.refused(with_scalar, "cast", out=tensor(INT32, 7))


MUL = Mul()
register(MUL)
register(
    Kernel(
        "mul",
        "Mul",
        (*CORE_FLOATS, INT32, INT64, INT8, UINT8, BOOL),
        like=MUL,
        more_on={Arch.DAV_2201: [COMPLEX64], Arch.DAV_3510: [COMPLEX64, INT16, FLOAT64]},
        broadcasts=True,
        mixes_halves=True,
    )
)
