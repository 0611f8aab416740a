"""Each family of instructions against values worked out by hand or in plain Python. All are in one build."""

import math
import textwrap
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import pytest

from opsim.native.kernel.checks import listeners
from opsim.native.kernel.core import Unsupported
from opsim.native.kernel.memories import GlobalTensor
from opsim.native.observations import take_observations
from opsim.socs import ASCEND910B
from opsim_harness.sources.compiling import Compiler
from opsim_harness.sources.kernels.building import KernelBuilder, Variant
from opsim_harness.sources.kernels.entries import entries_in

pytestmark = pytest.mark.slow

TYPES = {
    "float": np.float32,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    **{
        f"{name}_t": np.dtype(name)
        for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")
    },
}
BYTES = 4096
KEPT = 99  # what the output holds before the probe runs
INF, RAMP = math.inf, list(range(512))
# A probe sees a and b, of type In, and y, of type Out, in UB; and the same in GM as gmA, gmB and gmY.
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

template <typename In, typename Out, typename Probe>
void Run(GM_ADDR first, GM_ADDR second, GM_ADDR result, bool isInGm, Probe probe)
{
    TPipe pipe;
    TBuf<> buffers[4];
    for (auto& buffer : buffers) {
        pipe.InitBuffer(buffer, 4096);
    }
    GlobalTensor<In> gmA, gmB;
    GlobalTensor<Out> gmY;
    gmA.SetGlobalBuffer((In*)first);
    gmB.SetGlobalBuffer((In*)second);
    gmY.SetGlobalBuffer((Out*)result);
    DataCopy(buffers[0].Get<In>(), gmA, 4096 / sizeof(In));
    DataCopy(buffers[1].Get<In>(), gmB, 4096 / sizeof(In));
    Duplicate(buffers[2].Get<int32_t>(), 0, 1024);
    for (uint32_t index = 0; index < 4096 / sizeof(Out); ++index) {
        buffers[2].Get<Out>().SetValue(index, 99);
    }
    PipeBarrier<PIPE_ALL>();
    probe(buffers[0].Get<In>(), buffers[1].Get<In>(), buffers[2].Get<Out>(), buffers[3].Get<uint8_t>(),
          gmA, gmY);
    PipeBarrier<PIPE_ALL>();
    if (!isInGm) {
        DataCopy(gmY, buffers[2].Get<Out>(), 4096 / sizeof(Out));
    }
}

extern "C" __global__ __aicore__ void probes(GM_ADDR a, GM_ADDR b, GM_ADDR y, GM_ADDR workspace, GM_ADDR)
{
PROBES
}
"""
PROBE = """
    if (TILING_KEY_IS({key})) {{
        using In = {given};
        using Out = {wanted};
        Run<In, Out>(a, b, y, {is_in_gm}, [&](LocalTensor<In> a, LocalTensor<In> b, LocalTensor<Out> y,
                     LocalTensor<uint8_t> bits, GlobalTensor<In> gmA, GlobalTensor<Out> gmY) {{
{code};
        }});
    }}"""


class Probe(NamedTuple):
    code: str
    a: Any
    expected: Any  # The output's other elements must be as they were.
    b: Any = ()
    types: str = "float"  # of the inputs, then of the output if that differs
    tolerance: float = 0
    cores: int = 1


def cast(mode: str, types: str, values: list[Any], expected: list[Any]) -> Probe:
    return Probe(f"Cast(y, a, RoundMode::CAST_{mode}, {len(values)})", values, expected, types=types)


def library(name: str, function: Any) -> Probe:
    values = [0.125, 0.5, 0.75]
    return Probe(f"{name}(y, a, 3)", values, list(map(function, values)), tolerance=2e-7)


def kept(count: int) -> list[int]:
    return [KEPT] * count


TIES = [-2.5, -1.5, -0.25, 0.5, 1.5, 2.5, 2.75]
# 2049 and 2051 lie halfway between two halves, which are 2 apart there.
BETWEEN_HALVES = [2049, 2051, -2049, 2048.5, 2048, 70000]

PROBES = {
    "add": Probe("Add(y, a, b, 3)", [1, 2, 3, 4], [11, 22, 33], [10, 20, 30, 40]),
    "sub": Probe("Sub(y, a, b, 2)", [1, 2], [-9, 5], [10, -3], "int32_t"),
    "mul in half": Probe("Mul(y, a, b, 2)", [683, 300], [2048, INF], [3, 300], "half"),
    "div": Probe("Div(y, a, b, 2)", [1, -1], [0.25, -INF], [4, 0]),
    "max and min": Probe("Max(y, a, b, 2); Min(y[8], a, b, 2)", [1, 5], [3, 5, *kept(6), 1, 2], [3, 2]),
    "scalars": Probe(
        "Adds(y, a, 1, 2); Muls(y, y, 3, 2); Maxs(y, y, 7, 2); Mins(y, y, 8, 2)", [1, 5], [7, 8]
    ),
    "abs and relu": Probe("Abs(y, a, 2); Relu(y[8], a, 2)", [-2, 3], [2, 3, *kept(6), 0, 3]),
    "leaky relu": Probe("LeakyRelu(y, a, 0.25f, 2)", [-2, 3], [-0.5, 3]),
    "exp": library("Exp", math.exp),
    "ln": library("Ln", math.log),
    "sqrt": library("Sqrt", math.sqrt),
    "rsqrt": library("Rsqrt", lambda value: value**-0.5),
    "reciprocal": library("Reciprocal", lambda value: 1 / value),
    "axpy": Probe("Axpy(y, a, 2, 2)", [1, 2], [101, 103], types="half float"),
    "mul add dst": Probe("MulAddDst(y, a, b, 1)", [2], [105], [3]),
    "fused mul add": Probe("FusedMulAdd(y, a, b, 1)", [2], [201], [3]),
    "and, or, not": Probe(
        "And(y, a, b, 1); Or(y[16], a, b, 1); Not(y[32], a, 1)",
        [12],
        [8, *kept(15), 14, *kept(15), -13],
        [10],
        "int16_t",
    ),
    "and counts 16-bit lanes": Probe("And(y, a, b, 2)", [0x30003, 7], [0x10001], [0x50005, 7], "int32_t"),
    "arithmetic shift": Probe(
        "ShiftRight(y, a, 2, 2); ShiftLeft(y[8], a, 31, 1)",
        [-7, 7],
        [-2, 1, *kept(6), -(2**31)],
        types="int32_t",
    ),
    "logical shift": Probe("ShiftRight(y, a, 1, 1)", [0xAAAA], [0x5555], types="uint16_t"),
    "rounding shift": Probe("ShiftRight(y, a, 5, 2, 1, {}, true)", [17, 15], [1, 0], types="int16_t"),
    "duplicate": Probe("Duplicate(y, 1.5, 3)", [], [1.5] * 3, types="bfloat16_t"),
    "index": Probe(
        "CreateVecIndex(y, 5, 3); ArithProgression<Out>(y[8], 1, -2, 3)",
        [],
        [5, 6, 7, *kept(5), 1, -1, -3],
        types="int32_t",
    ),
    "a count of zero": Probe(
        "Add(y, a, b, 0); Add(y, a, b, uint64_t(0), 1, {}); Add(y, a, b, 8, 0, {})", [], []
    ),
    "a mask of leading lanes": Probe("Adds(y, a, 0, 2, 2, {1, 1, 1, 8})", RAMP, [0, 1, *kept(6), 64, 65]),
    "a mask of bits": Probe(
        "uint64_t mask[] = {8, 2}; Adds(y, a, 0, mask, 1, {})",
        RAMP,
        [*kept(3), 3, *kept(61), 65],
        types="half",
    ),
    "a stride between blocks": Probe("Abs(y, a, 10, 1, {1, 3, 8, 8})", RAMP, [*range(8), 24, 25]),
    "repeats that accumulate": Probe("Add(y, a, y, 2, 3, {1, 1, 1, 0, 8, 0})", RAMP, [99 + 192, 99 + 195]),
    "a mask that counts": Probe(
        "SetMaskCount(); SetVectorMask<In, MaskMode::COUNTER>(66); "
        "Adds<In, false>(y, a, 0, MASK_PLACEHOLDER, 1, {1, 1, 8, 16}); SetMaskNorm(); ResetMask()",
        RAMP,
        [*range(64), 128, 129],
    ),
    "rint": cast("RINT", "float int32_t", TIES, [-2, -2, 0, 0, 2, 2, 3]),
    "round": cast("ROUND", "half int16_t", TIES, [-3, -2, 0, 1, 2, 3, 3]),
    "floor": cast("FLOOR", "float", TIES, [-3, -2, -1, 0, 1, 2, 2]),
    "ceil": cast("CEIL", "bfloat16_t int32_t", TIES, [-2, -1, 0, 1, 2, 3, 3]),
    "trunc": cast("TRUNC", "float int64_t", TIES, [-2, -1, 0, 0, 1, 2, 2]),
    "saturation": cast("RINT", "float int32_t", [3e9, -INF, math.nan], [2**31 - 1, -(2**31), 0]),
    "saturation of bytes": cast("NONE", "half uint8_t", [300, -4, 2.5], [255, 0, 2]),
    "saturation of integers": cast("NONE", "int32_t int16_t", [40000, -40000, 5], [32767, -32768, 5]),
    "to half": cast("NONE", "float half", BETWEEN_HALVES, [2048, 2052, -2048, 2048, 2048, INF]),
    "to half, away": cast("ROUND", "float half", BETWEEN_HALVES, [2050, 2052, -2050, 2048, 2048, INF]),
    "to half, down": cast("FLOOR", "float half", BETWEEN_HALVES, [2048, 2050, -2050, 2048, 2048, 65504]),
    "to half, odd": cast("ODD", "float half", BETWEEN_HALVES, [2050, 2050, -2050, 2050, 2048, 65504]),
    "to bfloat16, up": cast("CEIL", "float bfloat16_t", [256.5, -257.5], [258, -256]),
    "to float, inward": cast("TRUNC", "int64_t float", [2**60 - 1], [2**60 - 2**36]),
    "from half": cast("NONE", "half float", [6e-8, -INF, 65504], [2**-24, -INF, 65504]),
    "with a scale": Probe(
        "SetDeqScale(half(0.5)); Cast(y, a, RoundMode::CAST_NONE, 1)", [7], [3.5], types="int32_t half"
    ),
    "a cast with a mask": Probe(
        "Cast(y, a, RoundMode::CAST_NONE, 64, 2, {1, 1, 8, 4})", RAMP, RAMP[:128], types="half float"
    ),
    "to half bytes": Probe(
        "Cast(y.ReinterpretCast<int4b_t>(), a, RoundMode::CAST_RINT, 4)",
        [1, -2, 20, -9],
        [0xE1, 0x87],
        types="half uint8_t",
    ),
    "from half bytes": Probe(
        "Cast(y, a.ReinterpretCast<int4b_t>(), RoundMode::CAST_NONE, 2)",
        [0xE1],
        [1, -2],
        types="uint8_t half",
    ),
    "compare": Probe(
        "CompareScalar(y, a, 9, CMPMODE::LE, 64)", RAMP, [255, 3, *[0] * 6], types="float uint8_t"
    ),
    "compare ignores its mask": Probe(
        "Compare(y, a, b, CMPMODE::NE, 1, 1, {})",
        [0, 1, 0, 1] + [0] * 59 + [5],
        [10, *[0] * 6, 128],
        types="float uint8_t",
    ),
    "select": Probe(
        "Compare(bits, a, b, CMPMODE::GT, 64); Select(y, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 3)",
        [1, 5, 2],
        [4, 5, 3],
        [4, 4, 3],
    ),
    "select a scalar": Probe(
        "Compares(bits, a, 65, CMPMODE::EQ, 128); "
        "Select(y, bits, a, -1, SELMODE::VSEL_TENSOR_SCALAR_MODE, 67)",
        RAMP,
        [*[-1] * 65, 65, -1],
    ),
    "select by the first repeat": Probe(
        "Compares(bits, a, 1, CMPMODE::EQ, 128); Select(y, bits, a, b, SELMODE::VSEL_CMPMASK_SPR, 67)",
        RAMP,
        [0, 1, *[0] * 63, 65, 0],
    ),
    "gather by a pattern": Probe(
        "uint64_t count; GatherMask(y, a, 4, false, 0, {1, 2, 8, 0}, count); y.SetValue(32, count)",
        RAMP,
        [*range(1, 128, 4), 32],
    ),
    "gather by bits": Probe(
        "uint64_t count; GatherMask(y, a, b, true, 5, {1, 2, 4, 0}, count)",
        RAMP,
        [0, 3, 32, 35],
        [0b101001],
        "uint32_t",
    ),
    "gather": Probe("Gather(y, a, b, 4, 3)", RAMP, [3, 1, 101], [8, 0, 400], "uint32_t"),
    "brcb": Probe("Brcb(y, a, 2, {1, 8})", RAMP, [value for value in range(16) for _ in range(8)]),
    "broadcast": Probe(
        "const uint32_t to[] = {2, 8}, from[] = {2, 1}; Broadcast<In, 2, 1>(y, a, to, from)",
        [3, 4],
        [3] * 8 + [4] * 8,
    ),
    "transpose": Probe(
        "Transpose(y, a)",
        RAMP,
        [16 * row + column for column in range(16) for row in range(16)],
        types="half",
    ),
    "transpose of blocks": Probe(
        "LocalTensor<In> from[16], to[16]; "
        "for (int i = 0; i < 16; ++i) { from[i] = a[16 * i]; to[i] = y[8 * i]; } "
        "TransDataTo5HD(to, from, {false, false, 1, 0, 0})",
        RAMP,
        [16 * row + column for column in range(8) for row in range(16)],
    ),
    # Added one by one, each 1 would be lost beside 2048.
    "a sum is a tree": Probe("ReduceSum(y, a, b, 4)", [2048, 1, 1, 1], [2050], types="half"),
    "repeats add in order": Probe(
        "ReduceSum(y, a, b, 512)", [2048] + ([0] * 127 + [1]) * 3, [2048], types="half"
    ),
    "repeats add as a tree": Probe(
        "ReduceSum(y, a, b, 128, 4, 8)", [2048] + ([0] * 127 + [1]) * 3, [2050], types="half"
    ),
    "the first maximum": Probe(
        "ReduceMax(y, a, b, 100, true); y.SetValue(1, y.ReinterpretCast<uint32_t>().GetValue(1))",
        [0] * 70 + [4, 4],
        [4, 70],
    ),
    "minimum": Probe("ReduceMin(y, a, b, 3)", [5, 2, 3, -1], [2]),
    "of repeats": Probe("WholeReduceSum(y, a, 3, 2, 2, 1, 8)", RAMP, [3, KEPT, 195]),
    "of repeats, with indexes": Probe(
        "WholeReduceMax(y, a, 3, 2, 1, 1, 8); "
        "for (int i : {1, 3}) y(i) = y.ReinterpretCast<uint32_t>().GetValue(i)",
        RAMP,
        [2, 2, 66, 2],
    ),
    "of blocks": Probe("BlockReduceSum(y, a, 2, 10, 1, 1, 8)", RAMP, [28, 17, *kept(6), 540, 145]),
    "of pairs": Probe("PairReduceSum(y, a, 1, 6, 1, 1, 8)", RAMP, [1, 5, 9]),
    "of rows": Probe("Sum(y, a, {2, 8, 3})", RAMP, [3, 27]),
    **{
        name: library(name, getattr(math, name.lower()))
        for name in ("Sin", "Tan", "Acos", "Tanh", "Erf", "Log2")
    },
    "sigmoid": library("Sigmoid", lambda value: (1 + math.tanh(value / 2)) / 2),
    "power": Probe("Power(y, a, b, 3)", [2, -3, 2], [32, -27, 0], [5, 3, -1], "int32_t"),
    "library round": Probe("Round(y, a, bits, 7); Sign(y[8], a, 1)", TIES, [-2, -2, 0, 0, 2, 2, 3, KEPT, -1]),
    "rows of blocks": Probe("DataCopy(y, gmA, {2, 1, 2, 1})", RAMP, [*range(8), *kept(8), *range(24, 32)]),
    "padding": Probe(
        "DataCopyPad(y, gmA[1], {2, 12, 4, 0, 0}, {true, 1, 2, -1})",
        RAMP,
        [-1, 1, 2, 3, *[-1] * 5, 5, 6, 7, *[-1] * 4],
    ),
    "rows of bytes out": Probe("DataCopyPad(gmY[1], a, {2, 8, 1, 4, 0})", RAMP, [KEPT, 0, 1, KEPT, 16, 17]),
    "an instruction through a pointer": Probe(
        """void (*add)(const LocalTensor<In>&, const LocalTensor<In>&, const In&, const int32_t&) = Adds;
        void (*round)(const LocalTensor<In>&, const LocalTensor<In>&, uint32_t) = Floor<In, false>;
        add(b, a, 2, 2); round(y, b, 2)""",
        [0.5, 3.25],
        [2, 5],
    ),
    "scalar bfloat16": Probe("y.SetValue(0, Cast(a.GetValue(0)))", [1.5], [1.5], types="bfloat16_t float"),
    "copy with a mask": Probe("Copy(y, a, 64, 2, {1, 1, 8, 0})", RAMP, RAMP[:64] * 2),
    "copy counts the lanes of each repeat": Probe(
        "SetMaskCount(); Copy(y, a, 72, 2, {1, 1, 9, 0}); SetMaskNorm(); ResetMask()", RAMP, RAMP[:72] * 2
    ),
    "atomic add": Probe(
        "SetAtomicAdd<float>(); DataCopyPad(gmY, a, {1, 8, 0, 0, 0}); SetAtomicNone()",
        [1, 2],
        [104, 109],
        cores=5,
    ),
    "atomic max": Probe(
        "SetAtomicMax<half>(); DataCopyPad(gmY, a, {1, 4, 0, 0, 0}); SetAtomicNone()",
        [1, 200],
        [99, 200],
        types="half",
    ),
    "filling GM": Probe("InitGlobalMemory(gmY, 3, 7)", [], [7, 7, 7]),
    "cores meet": Probe(
        """GlobalTensor<float> shared;
        shared.SetGlobalBuffer((float*)GetUserWorkspace(workspace));
        DataCopy(shared[8 * GetBlockIdx()], a[8 * GetBlockIdx()], 8);
        SyncAll();
        DataCopy(y, shared[8 * ((GetBlockIdx() + 1) % GetBlockNum())], 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(gmY[8 * GetBlockIdx()], y, 8)""",
        RAMP,
        [*range(8, 24), *range(8)],
        cores=3,
    ),
    "queues keep their order": Probe(
        """TQue<TPosition::VECIN, 2> queue;
        GetTPipePtr()->InitBuffer(queue, 2, 20);
        for (int tile : {3, 1}) {
            auto tensor = queue.AllocTensor<In>();
            DataCopy(tensor, gmA[8 * tile], 8);
            queue.EnQue(tensor);
        }
        for (int tile : {0, 1}) {
            auto tensor = queue.DeQue<In>();
            Abs(y[8 * tile], tensor, tensor.GetSize());
            queue.FreeTensor(tensor);
        }""",
        RAMP,
        [*range(24, 32), *range(8, 16)],
    ),
    "scalars in a loop": Probe(
        "for (int i = 0; i < 4; ++i) y.SetValue(i, a.GetValue(3 * i) + (i ? y.GetValue(i - 1) : gmA(9)))",
        RAMP,
        [9, 12, 18, 27],
    ),
    "scalar halves": Probe(
        "for (int i = 0; i < 5; ++i) y.SetValue(i, half(a.GetValue(i)))",
        [2049, 2051, 65520, 2**-25, 1.5 * 2**-24],
        [2048, 2052, INF, 0, 2**-23],
    ),
    "scalar cast": Probe("y.SetValue(0, ScalarCast<float, int32_t, RoundMode::CAST_ROUND>(-2.5f))", [], [-3]),
}
# These break a rule, or end in some other way than with values.
OTHERS = {
    "short copy": Probe("DataCopy(y, gmA, 15)", RAMP, RAMP[:8]),
    "short compare": Probe("Compares(y, a, 0, CMPMODE::GE, 127)", RAMP, [255] * 8, types="float uint8_t"),
    "too many repeats": Probe("int repeats = 257; Abs(y, a, 64, repeats, {})", RAMP, RAMP[:64]),
    "a wide field": Probe(
        "DataCopyParams rows; rows.blockLen = 65537; DataCopy(y, gmA, rows)", RAMP, RAMP[:8]
    ),
    "filler": Probe("DataCopyPad(y, gmA[5], {1, 8, 0, 0, 0}, {true, 0, 0, -1})", RAMP, [5, 6, *[5] * 6]),
    "far out": Probe("DataCopy(y, gmA[1 << 20], 8)", [], []),
    "own table": Probe(
        "static __gm__ In table[8] = {1}; gmA.SetGlobalBuffer(table); DataCopy(y, gmA, 8)", [], []
    ),
    "lacking form": Probe("Compare(a, b, CMPMODE::EQ, 64, {})", [], []),
    "lacking": Probe("Sort32(y, a, b, 1)", [], []),
    "printing": Probe(
        'printf("%d|%5.2f|%s|%lu%%\\n", -3, a.GetValue(1), "text", 1UL << 40); DumpTensor(a, 7, 2)',
        [4, 0.5],
        [],
        types="half",
    ),
}
EVERY_PROBE = PROBES | OTHERS


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    branches = [
        PROBE.format(
            key=key,
            given=probe.types.split()[0],
            wanted=probe.types.split()[-1],
            is_in_gm=int("gmY" in probe.code),
            code=textwrap.indent(probe.code, " " * 12),
        )
        for key, probe in enumerate(EVERY_PROBE.values())
    ]
    source = tmp_path_factory.mktemp("kernel") / "probes.cpp"
    source.write_text(KERNEL.replace("PROBES", "".join(branches)))
    kernel = KernelBuilder(Compiler()).build(entries_in(source)[0], Variant(5))

    def run(name, checks=()):
        probe = EVERY_PROBE[name]
        given, wanted = (np.dtype(TYPES[probe.types.split()[at]]) for at in (0, -1))
        a, b = np.zeros((2, BYTES // given.itemsize), given)
        a[: len(probe.a)], b[: len(probe.b)] = probe.a, probe.b
        y = np.full(BYTES // wanted.itemsize, KEPT, wanted)
        tensors = [GlobalTensor("a", a), GlobalTensor("b", b), GlobalTensor("y", y, is_output=True)]
        key = list(EVERY_PROBE).index(name)
        take_observations()
        result = kernel.launch(
            tensors,
            b"",
            soc=ASCEND910B,
            block_count=probe.cores,
            key=key,
            workspace_bytes=BYTES,
            listeners=checks,
        )
        expected = [*probe.expected, *kept(len(y) - len(probe.expected))]
        np.testing.assert_allclose(y.astype(np.float64), expected, rtol=probe.tolerance)
        return result

    return run


@pytest.mark.parametrize("name", PROBES)
def test_an_instruction_gives_its_documented_values_and_breaks_no_rule(launch, name):
    run = launch(name, listeners())
    assert take_observations().findings == []
    assert run.stop is None


@pytest.mark.parametrize(
    "name", ["short copy", "short compare", "too many repeats", "a wide field", "filler"]
)
def test_the_hardware_silently_does_other_than_it_was_asked(launch, name):
    assert launch(name).stop is None


def test_an_access_far_outside_its_tensor_is_never_made(launch):
    assert str(launch("far out").stop) == "DataCopy reads bytes 4,194,304 to 4,194,336 of a."


@pytest.mark.parametrize(
    ("name", "words"), [("lacking", "Sort32"), ("lacking form", "Compare into the cmpMask register")]
)
def test_an_instruction_that_opsim_lacks_is_named(launch, name, words):
    stop = launch(name).stop
    assert isinstance(stop, Unsupported)
    assert str(stop) == words


def test_a_table_in_the_kernel_is_our_gap_and_no_overrun(launch):
    assert isinstance(launch("own table").stop, Unsupported)


def test_printing(launch):
    assert launch("printing").printed == [
        (0, "-3| 0.50|text|1099511627776%\n"),
        (0, "DumpTensor: desc=7, data_type=float16, position=UB\n[4.0, 0.5]\n"),
    ]


def test_only_functions_that_the_device_approximates_are_named(launch):
    assert launch("Sin").approximated == {"Sin"}
    assert launch("rsqrt").approximated == {"Rsqrt"}
    assert launch("sqrt").approximated == set()
