"""Each family through each interface, beside numpy: `python benchmarks/interfaces.py [FAMILY...]`."""

import functools
import os
import sys
import tempfile
import timeit
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from families import FAMILIES, case
from timing import HERE, ONE_CORE, OPSIM, PYTEST, measure, write_cases

import opsim
from opsim.dtypes import DType
from opsim.socs import DEFAULT_SOC
from opsim_cases.binding import bind
from opsim_cases.model import ScalarSpec, TensorSpec
from opsim_cases.op import OPS
from opsim_cases.operands import draw_operands
from opsim_cases.readers.native import parse_case
from opsim_reports.markdown import table

SIZES = {"small": (7, 45, 2000), "large": (2051, 4099, 3)}  # rows, columns and calls
JUDGED = {
    "run": ONE_CORE,
    "pytest": [*PYTEST, "--opsim-no-cov"],
    "acl": [*ONE_CORE, "--backend", "acl", "--lib", "sdk/lib64/libopsim.so"],
}


@functools.cache
def start_up(interface):
    file = write_cases("one.jsonl", [case("relu", 0, 1, 1)])
    return min(measure([*JUDGED[interface], file])[0] for _ in range(3))


def best(function, calls):
    return min(timeit.repeat(function, number=calls // 3, repeat=3)) / (calls // 3)


def numpy_floors(family, operands, calls):
    """The call alone; and with drawing, a float64 reference and `allclose`, but no guards or statistics."""
    listed = [each for operand in operands for each in (operand if isinstance(operand, list) else [operand])]
    tensors = [each for each in listed if isinstance(each, np.ndarray) and each.ndim]
    random = np.random.default_rng(0)

    def compute(inputs, wide):
        results = family.numpy(*(x.astype(wide, copy=False) if x.dtype.kind in "fV" else x for x in inputs))
        is_stored = wide is np.float32 and family.dtype.endswith("float16")
        return results.astype(family.dtype) if is_stored else results

    def judge():
        inputs = [random.uniform(0.5, 4, each.shape).astype(each.dtype) for each in tensors]
        assert np.allclose(compute(inputs, np.float32), compute(inputs, np.float64), 0.01, 0.01)

    return best(judge, calls), best(lambda: compute(tensors, np.float32), calls)


def blank(out):
    return list(map(blank, out)) if isinstance(out, tuple) else np.empty(out.shape, out.dtype.numpy)


def from_python(call, operands, calls):
    given = dict(zip((param.name for param in call.signature.inputs), operands))
    values = [given[name] if name in given else blank(spec) for name, spec in call.args.items()]
    values = [value.code if isinstance(value, DType) else value for value in values]
    return best(lambda: opsim.call(call.signature.name, *values), calls)


def in_cpp(argument, is_output, is_entry=False):
    if isinstance(argument, TensorSpec):
        shape = ", ".join(map(str, argument.shape))
        made = f"create({argument.dtype.c_name}, {{{shape}}}, {int(is_output)})"
        return made if is_entry else f"tensor({made})"
    if isinstance(argument, ScalarSpec):
        return f"scalar({argument.value})"
    if isinstance(argument, tuple):
        maker = "tensors" if isinstance(argument[0], TensorSpec) else "integers"
        return f"{maker}({{{', '.join(in_cpp(each, is_output, True) for each in argument)}}})"
    return argument.c_name if isinstance(argument, DType) else str(argument).lower()


def from_cpp(call, calls):
    signature = call.signature
    arguments = ", ".join(in_cpp(call.args[param.name], param.is_written) for param in signature.params)
    Path("call.h").write_text(
        f'#include "aclnnop/{signature.header}"\n#define LAUNCH {signature.name}\n'
        f"#define PLAN(...) {signature.name}GetWorkspaceSize({arguments}, __VA_ARGS__)\n"
    )
    return measure([*OPSIM, "exec", HERE / "calls.cpp", "--flags=-I.", "--no-cov", "--", str(calls)])[0]


def row(name, rows, columns, calls):
    cases = [case(name, number, rows, columns) for number in range(calls)]
    file, parsed = write_cases("cases.jsonl", cases), parse_case(cases[0])
    call = bind(parsed, DEFAULT_SOC)
    operands = draw_operands(OPS[parsed.api], call, parsed, 0)
    judged = [(measure([*command, file])[0] - start_up(name)) / calls for name, command in JUDGED.items()]
    judging, computing = numpy_floors(FAMILIES[name], operands, calls)
    seconds = [*judged, judging, from_python(call, operands, calls), from_cpp(call, calls), computing]
    return [
        f"{name}, {FAMILIES[name].dtype}",
        *(f"{each * 1000:.{0 if rows > 100 else 3}f}" for each in seconds),
    ]


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["XDG_CACHE_HOME"] = scratch
    measure([*OPSIM, "sdk", "sdk"])
    for size, numbers in SIZES.items():
        header = [f"{size}, ms a call", *JUDGED, "numpy, judged", "opsim.call", "exec", "numpy"]
        print(table(header, [row(name, *numbers) for name in sys.argv[1:] or FAMILIES]), end="\n\n")
