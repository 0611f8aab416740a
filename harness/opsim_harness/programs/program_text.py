"""The C++ text of an exported program."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from opsim.cfront.sources import c_string
from opsim.dtypes import SMALL_FLOATS, decode
from opsim_cases.operands import draw_operands
from opsim_harness.backends.protocol import output_tensors
from opsim_harness.backends.storage_views import room_in
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.tolerance import Table
from opsim_harness.programs.answers import answers
from opsim_harness.programs.expressions import blob, expression_for, numbers
from opsim_reports.model import Settings
from opsim_reports.text import printable

MARK = "// Written by `opsim-test export`."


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
        expression = expression_for(param, args[param.name], values.get(param.name), job.call.soc)
        if param.is_pointer and args[param.name] is not None:
            yield f"auto {param.name}_ = {expression};"
            expression = f"{param.name}_"
        passed.append(expression)
    passed += ["nullptr" if case.null == name else f"&t.{name}" for name in ("workspaceSize", "executor")]
    yield f"if (!t.planned({case.api}GetWorkspaceSize({', '.join(passed)}), {case.expect.status})) return;"
    if not case.compares_values:
        return
    yield f"if (!t.launch({case.api}, {'nullptr' if case.null == 'launch.stream' else 't.stream'})) return;"
    signed_zero = str(case.expect.signed_zero).lower()
    outputs = zip(output_tensors(job.call), answers(job, operands, table))
    for position, ((param, spec), expected) in enumerate(outputs):
        if param.is_sized_by_values:
            yield f"if (!t.resized({position}, {numbers(expected.shape)}, {room_in(spec)})) return;"
        if not expected.is_judged:
            note = f"{param.name} was not checked: it has many right answers, which only opsim-test can tell"
            yield f"t.notes.push_back({c_string(note)});"
        if spec.dtype in SMALL_FLOATS:
            codes = np.arange(1 << spec.dtype.bits, dtype=np.uint8).view(spec.dtype.numpy)
            yield f"t.decodeBy({position}, {blob(decode(codes).astype(np.float64))});"
        yield f"t.expect({position}, {signed_zero}, {blob(expected.first)}, {blob(expected.others)});"
