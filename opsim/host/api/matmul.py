"""Matmul, Mm and BatchMatMul. Addmm has a host file of its own."""

from opsim.dtypes import FLOAT32
from opsim.host.api import cube
from opsim.host.routing.movement import fill, store
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import matmul


@implements(matmul.MATMUL, matmul.MM, matmul.BATCH_MATMUL)
def multiply(plan: Plan, self: Tensor, mat2: Tensor, out: Tensor, math_type: int) -> None:
    check_contract(plan)
    if out.size and self.size:
        math_type = matmul.math_in_force(self.dtype, mat2.dtype, math_type)
        dtype = matmul.cube_dtype(plan.soc, self.dtype, mat2.dtype, math_type)
        result = FLOAT32 if out.dtype is FLOAT32 else dtype
        store(plan, cube.multiply(plan, self, mat2, dtype, math_type, result, out.shape), out)
    elif out.size:
        fill(plan, out, 0)
