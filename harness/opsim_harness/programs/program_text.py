"""The C++ text of an exported program."""

import base64
import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opsim.cfront.sources import c_string
from opsim.dtypes import Array
from opsim.params import Param, ParamKind
from opsim.socs import Soc
from opsim_cases.data import strided_view
from opsim_cases.model import TensorSpec
from opsim_cases.operands import draw_operands
from opsim_harness.backends.arena import padding_after
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.judge import SENTINEL
from opsim_harness.judging.tolerance import Table
from opsim_harness.programs.answers import answers
from opsim_reports.model import Settings
from opsim_reports.text import printable

MARK = "// Written by `opsim-test export`."
_LINE_CHARACTERS = 4000


def build_line_for(path: Path) -> str:
    home = "$ASCEND_HOME_PATH"
    return (
        f"g++ -std=c++11 {shlex.quote(printable(path.name))} -o "
        f"{shlex.quote(printable(path.stem))} -I{home}/include -L{home}/lib64 "
        "-Wl,--copy-dt-needed-entries -lopapi -lnnopbase -lascendcl"
    )


def program_lines(jobs: Sequence[Job], settings: Settings, table: Table, build_line: str) -> Iterator[str]:
    yield MARK
    yield (
        f"// For {settings.soc}. With a custom package, "
        "add its include/ and lib/ folders and link -lcust_opapi first."
    )
    yield f"//   {build_line}"
    yield '#include "acl/acl.h"'
    yield from sorted({f'#include "aclnnop/{job.call.signature.header}"' for job in jobs})
    yield f"static const int kTimeoutMs = {max(round(settings.timeout * 1000), 1)};"
    yield f"static const bool kStrictPadding = {str(settings.strict_padding).lower()};"
    yield Path(__file__).with_name("exported.cpp").read_text("utf-8")
    for number, job in enumerate(jobs):
        with np.errstate(all="ignore"):
            body = "".join(f"    {line}\n" for line in _case(job, settings, table))
        yield f"static void case{number}(Test& t) {{\n{body}}}\n"
    yield "static const Case kCases[] = {"
    yield from (
        f"    {{{c_string(printable(job.case.id))}, case{number}}}," for number, job in enumerate(jobs)
    )
    yield "};\n\nint main(int argc, char** argv) {"
    yield "    return runAll(kCases, sizeof kCases / sizeof *kCases, argc, argv);\n}\n"


def _case(job: Job, settings: Settings, table: Table) -> Iterator[str]:
    case, signature = job.case, job.call.signature
    operands = draw_operands(job.op, job.call, case, settings.seed) if case.compares_values else []
    values = {param.name: operand for param, operand in zip(signature.inputs, operands)}
    args, passed = job.call.args, []
    for param in signature.params:
        expression = _argument(param, args[param.name], values.get(param.name), job.call.soc)
        if param.is_pointer and args[param.name] is not None:
            yield f"auto {param.name}_ = {expression};"
            expression = f"{param.name}_"
        passed.append(expression)
    passed += ["nullptr" if case.null == name else f"&t.{name}" for name in ("workspaceSize", "executor")]
    yield f"if (!t.planned({case.api}GetWorkspaceSize({', '.join(passed)}), {case.expect.status})) return;"
    if not case.compares_values:
        return
    yield f"if (!t.launch({case.api}, {'nullptr' if case.null == 'launch.stream' else 't.stream'})) return;"
    for position, (first, others) in enumerate(answers(job, operands, table)):
        yield (
            f"t.expect({position}, {str(case.expect.signed_zero).lower()}, {_blob(first)}, {_blob(others)});"
        )


def _argument(param: Param, argument: Any, operand: Any, soc: Soc) -> str:
    if argument is None:
        return "nullptr"
    if param.kind is ParamKind.TENSOR:
        return _tensor(param, argument, operand, soc)
    if param.kind is ParamKind.TENSOR_LIST:
        entries = zip(argument, operand or [None] * len(argument))
        tensors = (_tensor(param, spec, values, soc) if spec else "nullptr" for spec, values in entries)
        return f"t.list({{{', '.join(tensors)}}})"
    if param.kind is ParamKind.SCALAR:
        data = _blob(np.array(argument.value, argument.dtype.numpy))
        return f"t.scalar({argument.dtype.c_name}, {data}) /* {argument.value} */"
    if param.kind is ParamKind.INT_ARRAY:
        return f"t.integers({_numbers(argument)})"
    if param.kind is ParamKind.DTYPE:
        return str(argument.c_name)
    if isinstance(argument, float):
        return repr(argument).replace("inf", "__builtin_inf()").replace("nan", '__builtin_nan("")')
    return "INT64_MIN" if argument == -(2**63) else str(argument).lower()


def _tensor(param: Param, spec: TensorSpec, values: Array | None, soc: Soc) -> str:
    size = math.prod(spec.storage) * spec.dtype.size
    storage = np.full(0 if values is None else size, SENTINEL, np.uint8)
    if values is not None:
        strided_view(storage, 0, spec)[...] = values
    view = f"{_numbers(spec.shape)}, {_numbers(spec.view_strides)}, {spec.offset}, {_numbers(spec.storage)}"
    kind = f"{spec.dtype.c_name}, {spec.dtype.size}, {spec.format.c_name}"
    use = "kOutput" if param.is_written else "kInput"
    return f"t.tensor({use}, {kind}, {view}, {padding_after(size, soc)}, {_blob(storage)})"


def _numbers(values: Sequence[int]) -> str:
    return f'"{" ".join(map(str, values))}"'


def _blob(values: Array) -> str:
    text = base64.b64encode(values.tobytes()).decode()
    return "\n        ".join(
        f'"{text[at : at + _LINE_CHARACTERS]}"' for at in range(0, len(text) or 1, _LINE_CHARACTERS)
    )
