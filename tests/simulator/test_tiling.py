import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opsim as acl
from opsim.socs import SOCS

DTYPES = st.sampled_from([acl.ACL_FLOAT, acl.ACL_FLOAT16, acl.ACL_INT8, acl.ACL_INT32, acl.ACL_INT64])
LENGTHS = st.integers(1, 9) | st.integers(1, 700) | st.integers(1, 2_000_000)
SHAPES = st.lists(LENGTHS, min_size=1, max_size=4).filter(lambda shape: math.prod(shape) < 3_000_000)


def view(shape, dtype, strides=None):
    return acl.aclCreateTensor(shape, dtype, strides, 0, acl.ACL_FORMAT_ND, None, 0)


@st.composite
def calls(draw, api):
    """An entry point of each tiler. The first phase touches no memory, so there is none."""
    dtype, shape = draw(DTYPES), draw(SHAPES)
    whole, axis = view(shape, dtype), draw(st.integers(0, len(shape) - 1))
    partial = view([draw(st.sampled_from([1, length])) for length in shape], dtype)
    strided = view(shape, dtype, [0] * len(shape))
    rows, depth, columns = (draw(st.integers(1, 600)) for _ in range(3))
    product, two = view([rows, columns], dtype), acl.aclCreateScalar(2, dtype)
    entries = [view([draw(st.integers(0, 9000))], dtype) for _ in range(draw(st.integers(1, 5)))]
    reduced = view(shape[:axis] + shape[axis + 1 :], dtype)
    lists = acl.aclCreateTensorList(entries)
    factors = view([rows, depth], dtype), view([depth, columns], dtype)
    return {
        "SqrtGrad": (whole, whole, whole),
        "aclnnAdd": (whole, partial, two, whole),
        "aclnnMul": (strided, partial, whole),
        "aclnnCumsumV2": (whole, axis, False, False, whole),
        "aclnnReduceLogSum": (whole, acl.aclCreateIntArray([axis]), False, False, reduced),
        "aclnnAddmm": (product, *factors, two, two, product, 1),
        "aclnnForeachMinimumScalarV2": (lists, two, lists),
    }.get(api, (whole, whole))


@pytest.mark.parametrize(
    "api",
    [
        *("Sign", "Sin", "Sqrt", "Square", "Tanh", "Trunc", "SqrtGrad", "aclnnExp2", "aclnnAdd", "aclnnMul"),
        *("aclnnCumsumV2", "aclnnReduceLogSum", "aclnnAddmm", "aclnnForeachMinimumScalarV2"),
    ],
)
def test_every_tiling_covers_each_element_once_within_the_ub_and_the_cores(api):
    tiled = set()

    @given(st.sampled_from(list(SOCS.values())), calls(api))
    def check(soc, call):
        acl.configure(soc.name)
        status, _, executor = getattr(acl, f"{api}GetWorkspaceSize")(*call)
        for step in executor.plan.steps if status == 0 else ():
            tiling, boxes = step.tiling, step.tiling.payload
            visits = np.zeros(boxes.extent, np.uint8)
            for tile in boxes.tiles(tiling.block_count):
                visits[tile] += 1
                assert visits[tile].size <= math.prod(boxes.tile)
            assert (visits == 1).all()
            if step.kernel.name not in ("MatMulV3", "ForeachMinimumScalar"):
                assert visits.size == max(tensor.size for tensor in step.inputs + step.outputs)
            if step.engine.label == "aicore":
                is_cube = step.engine.name == "CUBE"
                assert tiling.block_count <= (soc.cube_cores if is_cube else soc.vector_cores)
                resident = math.prod(boxes.tile[:2] if is_cube else boxes.tile) * step.outputs[0].dtype.size
                assert resident <= boxes.ub_bytes <= soc.ub_bytes or not visits.size
                tiled.add(step.kernel.name)

    check()
    assert tiled
