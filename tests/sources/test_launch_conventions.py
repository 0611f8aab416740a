"""Each op type that real host code may launch, with its operands as CANN's own L0 functions pass them."""

import numpy as np
import pytest

import opsim
from opsim.arrays import from_numpy, to_numpy
from opsim.dtypes import BY_NUMPY
from opsim.native.launches.conventions import CONVENTIONS
from opsim.native.launches.launcher import RealLauncher
from opsim.native.nodes import Node
from opsim.native.observations import take_observations
from opsim.nn.executor import Executor
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.registry import SIGNATURES
from opsim.runtime import machine
from opsim.runtime.errors import AclError


class NoHostCode:
    """A library with no OpDef, tiling or infershape, as for an L0 function of another operator."""

    def definitions(self):
        return {}

    def tile(self, *args):
        return None

    infer = tile


def floats(*values):
    return np.array(values, np.float32)


def ints(*values):
    return np.array(values, np.int32)


def bools(*values):
    return np.array(values, bool)


def operand(given):
    """A tuple or a number is a constant that the host holds."""
    if isinstance(given, list):
        return list(map(operand, given))
    if isinstance(given, tuple | int):
        tensor = Tensor(np.shape(given), BY_NUMPY[np.dtype(np.int64)])
        tensor.constant = np.array(given, np.int64)
        return tensor
    return given if given is None or isinstance(given, Tensor) else from_numpy(given)


def launch(op_type, inputs, attributes, expected, **details):
    """Return the outputs, which have the shapes and dtypes of those expected."""
    take_observations()
    outputs = [from_numpy(np.full_like(each, 77)) for each in expected]
    node = Node(
        op_type=op_type, inputs=list(map(operand, inputs)), outputs=outputs, attributes=attributes, **details
    )
    plan = Plan(machine.current(), SIGNATURES["aclnnNeg"], [None, None])
    RealLauncher(NoHostCode(), None).queue(plan, node)
    executor = Executor(plan)
    workspace = from_numpy(np.zeros(executor.workspace_size + 1, np.uint8))
    for task in executor.tasks(machine.current(), workspace.address):
        task()
    return list(map(to_numpy, outputs))


GRID = floats([1, 5, 2], [6, 3, 4])
PAIR = floats(-7, 7), floats(2, -2)
WHOLE_PAIR = ints(-7, 7), ints(2, -2)
ORDERED = floats(1, 2, 3), floats(2)
MASKS = bools(0, 0, 1, 1), bools(0, 1, 0, 1)
SQUARE, ROWS = floats([1, 2], [3, 4]), floats([1, 3], [0, 4])
NORMALIZED = floats([-1, 5], [-1, 5]), floats([2], [2]), floats([1], [0.5])

LAUNCHES = [
    ("Abs", [floats(-2, 3)], (), [floats(2, 3)]),
    ("Add", [np.float16([1, 2]), floats(0.5)], (), [floats(1.5, 2.5)]),
    ("ArgMaxV2", [GRID, -1], (), [ints(1, 0)]),
    ("ArgMin", [GRID, 0], (), [ints(0, 1, 0)]),
    ("Axpy", PAIR, (3.0,), [floats(-1, 1)]),
    ("AxpyV2", [*WHOLE_PAIR, ints(3)], (), [ints(-1, 1)]),
    ("BatchMatMulV3", [SQUARE[None], SQUARE, None], (False, True), [floats([[5, 11], [11, 25]])]),
    ("BitwiseXor", [ints(5), ints(3)], (), [ints(6)]),
    ("BroadcastTo", [floats(1, 2), (2, -1)], (), [floats([1, 2], [1, 2])]),
    ("Cast", [floats(1.9, -1.9)], (3,), [ints(1, -1)]),
    ("ClipByValueV2", [floats(0, 2, 9), floats(1), floats(3)], (), [floats(1, 2, 3)]),
    ("ComplexAbs", [np.complex64([3 + 4j])], (0,), [floats(5)]),
    ("ConcatD", [[GRID, GRID[:, :1]]], (-1,), [floats([1, 5, 2, 1], [6, 3, 4, 6])]),
    ("Cumsum", [GRID, 1], (True, True), [floats([7, 2, 0], [7, 4, 0])]),
    ("CumsumCube", [GRID], (1,), [floats([1, 6, 8], [6, 9, 13])]),
    ("Div", WHOLE_PAIR, (), [ints(-4, -4)]),
    ("Dot", PAIR, (), [np.float32(-28)]),
    ("DynamicQuant", [np.float16([[254, -2]]), None, None], (2,), [np.int8([[127, -1]]), floats(2)]),
    ("Embedding", [GRID, ints(1)], (), [floats([6, 3, 4])]),
    ("Exp", [floats(1, 2)], (2.0, 2.0, 1.0), [floats(8, 32)]),
    ("Fill", [(2, 1), floats(3)], (), [floats([3], [3])]),
    ("FloorDiv", PAIR, (), [floats(-4, -4)]),
    ("FloorMod", WHOLE_PAIR, (), [ints(1, -1)]),
    ("ForeachAddList", [[PAIR[0]], [PAIR[1]], floats(3)], (), [floats(-1, 1)]),
    ("ForeachMinimumScalar", [list(PAIR), floats(1)], (), [floats(-7, 1), floats(1, -2)]),
    ("GatherElements", [GRID, ints([2, 0])], (1,), [floats([2, 1])]),
    ("GatherV2", [GRID, ints(-1), 1], (0, True), [floats([2], [4])]),
    ("GemmV3", [SQUARE, SQUARE, floats(1, 0)], (2.0, 3.0, True, False), [floats([23, 28], [31, 40])]),
    ("GreaterEqual", ORDERED, (), [bools(0, 1, 1)]),
    ("LayerNormV3", [ROWS, floats(2, 2), floats(1, 3)], (1, 1, 0.0), NORMALIZED),
    ("LayerNormV4", [ROWS, (2,), floats(2, 2), floats(1, 3)], (0.0,), NORMALIZED),
    ("Less", ORDERED, (), [bools(1, 0, 0)]),
    ("Log", [floats(1, 3)], (2.0, 2.0, 2.0), [floats(2, 3)]),
    ("LogicalAnd", MASKS, (), [bools(0, 0, 0, 1)]),
    ("LogicalOr", MASKS, (), [bools(0, 1, 1, 1)]),
    ("MaskedFill", [floats(1, 2), bools(0, 1), floats(9)], (), [floats(1, 9)]),
    ("MatMulV2", [SQUARE, SQUARE, None, None], (True, False), [floats([10, 14], [14, 20])]),
    ("MatMulV3", [SQUARE, SQUARE, floats(1, 2), None], (False, False, 0, 1), [floats([8, 12], [16, 24])]),
    ("Mod", WHOLE_PAIR, (), [ints(-1, 1)]),
    ("Muls", [floats(1, 2)], (0.5,), [floats(0.5, 1)]),
    ("Pack", [list(PAIR)], (-1,), [floats([-7, 2], [7, -2])]),
    ("Pad", [floats(1), (1, 2)], (), [floats(0, 1, 0, 0)]),
    ("Pows", [floats(4, 9), floats(1.5)], (), [floats(8, 27)]),
    ("Range", [2, 9, 3], (), [ints(2, 5, 8)]),
    ("RealDiv", WHOLE_PAIR, (), [ints(-3, -3)]),
    ("RealDiv", WHOLE_PAIR, (), [floats(-3.5, -3.5)]),
    ("ReduceAny", [floats([0, 0], [0, 2]), (1,)], (False,), [bools(0, 1)]),
    ("ReduceMax", [GRID, ()], (False, False), [np.float32(6)]),
    ("ReduceMean", [GRID, (0,)], (True, True), [floats([3.5, 4, 3])]),
    ("ReduceMin", [GRID, (-1,)], (), [floats(1, 3)]),
    ("ReduceSum", [GRID, ()], (False, True), [GRID]),
    ("ReduceSum", [MASKS[0], (0,)], (), [np.int64(2)]),
    ("ReduceSum", [GRID[:0], (0,)], (), [floats(0, 0, 0)]),
    ("ReverseV2", [GRID, (1,)], (), [floats([2, 5, 1], [4, 3, 6])]),
    ("RmsNorm", [floats([2, -2]), floats(1, 3)], (0.0,), [floats([1, -3]), floats([0.5])]),
    ("SelectV2", [bools(1, 0), *PAIR], (), [floats(-7, -2)]),
    ("Slice", [GRID, (1, 1), (1, -1)], (), [floats([3, 4])]),
    ("SoftmaxV2", [floats([0, 5], [0, 5])], ((0,), False), [floats([0.5, 0.5], [0.5, 0.5])]),
    ("Sort", [GRID[0]], (-1, True, True), [floats(5, 2, 1), ints(1, 2, 0)]),
    ("SortWithIndex", [GRID[0], ints(7, 8, 9)], (-1, False), [floats(1, 2, 5), ints(7, 9, 8)]),
    ("SplitV", [GRID[0], (1, -1), 0], (2,), [floats(1), floats(5, 2)]),
    ("Swish", [floats(4)], (0.0,), [floats(2)]),
    ("Tile", [floats(1, 2), (2, 1)], (), [floats([1, 2], [1, 2])]),
    ("TopKV2", [GRID, 1], (True, 0, False), [floats([1, 3, 2]), ints([0, 1, 0])]),
    ("Transpose", [GRID, (1, 0)], (), [floats([1, 6], [5, 3], [2, 4])]),
    ("TruncateDiv", PAIR, (), [floats(-3, -3)]),
]


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "expected"), LAUNCHES, ids=[row[0] for row in LAUNCHES]
)
def test_a_launch_gives_its_values(op_type, inputs, attributes, expected):
    for got, wanted in zip(launch(op_type, inputs, attributes, expected), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-6)
    assert not take_observations().unsupported


def test_the_ai_cpu_takes_attributes_by_name():
    names = ("sorted", "largest", "dim")
    expected = [floats([1, 3, 2]), ints([0, 1, 0])]
    got = launch("TopK", [GRID, 1], (True, False, 0), expected, is_for_aicpu=True, attribute_names=names)
    np.testing.assert_array_equal(got[0], expected[0])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "output", "problem"),
    [
        ("Sub", [floats(1), ints(1)], (), floats(0), "its inputs must have one dtype"),
        ("Neg", [floats(1)], (), ints(0), "output 0 must be float32"),
        ("Neg", [floats(1, 2)], (), floats(0), r"the result has the shape \[2\], not \[1\]"),
        ("Add", [floats(1, 2), floats(1, 2, 3)], (), floats(0, 0), "do not broadcast"),
        ("Add", [floats(1), None], (), floats(0), "input 1 is missing"),
        ("Axpy", PAIR, (), floats(0, 0), "the attribute alpha is missing"),
        ("Cast", [floats(1)], (1,), ints(0), "output 0 must be float16"),
        ("ReduceSum", [GRID, (2,)], (), floats(0, 0), "has no axis 2"),
        ("SelectV2", [*PAIR, bools(1, 0)], (), floats(0, 0), "its first input must be bool"),
    ],
)
def test_a_wrong_launch_is_refused_and_not_repaired(op_type, inputs, attributes, output, problem):
    with pytest.raises(AclError, match=f"561002.*{problem}"):
        launch(op_type, inputs, attributes, [output], place="op.cpp:7")
    assert [(each.rule, each.place) for each in take_observations().findings] == [("operands", "op.cpp:7")]


@pytest.mark.parametrize(
    ("soc", "shows_strides", "expected"),
    [("ascend950", True, [2, 4]), ("ascend950", False, [2, 10]), ("ascend910b", True, [2, 10])],
)
def test_a_kernel_follows_only_the_strides_that_it_is_shown_and_reads(soc, shows_strides, expected):
    opsim.configure(soc=soc)
    stored = from_numpy(GRID)
    every_other = stored.view((2,), stored.dtype, (2,))
    every_other.shows_strides = shows_strides
    assert launch("Add", [every_other, every_other], (), [floats(0, 0)])[0].tolist() == expected


@pytest.mark.parametrize(("op_type", "inputs"), [("Conv2D", [GRID]), ("ReduceSum", [GRID, ints(0)])])
def test_what_we_cannot_compute_is_named_and_left_unwritten(op_type, inputs):
    assert launch(op_type, inputs, (), [floats(0, 0, 0)])[0].tolist() == [77, 77, 77]
    assert f"no kernel for {op_type}" in take_observations().unsupported[0]
    assert (op_type in CONVENTIONS) == (op_type == "ReduceSum")
