"""`opsim-test export`: cases as one C++ program that needs only CANN."""

import base64
import math
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from opsim.cfront.sources import c_string
from opsim.dtypes import Array
from opsim.signatures import Param, ParamKind
from opsim_cases.data import draw_operands, strided_view
from opsim_cases.errors import InputError
from opsim_cases.model import TensorSpec
from opsim_harness.backends.simulator import Simulator, SimulatorTarget
from opsim_harness.host_coverage import Recorder
from opsim_harness.jobs import Job, prepare
from opsim_harness.judge import SENTINEL
from opsim_harness.programs.answers import answers
from opsim_harness.selection import FILE_PREFIX, select
from opsim_harness.storage import write_atomically
from opsim_harness.tolerance import Table, load_table
from opsim_reports.model import Settings
from opsim_reports.text import count, printable

_MARK = "// Written by `opsim-test export`."
_LINE_CHARACTERS = 4000
# A suite has thousands of cases, so its large ones would make a program of gigabytes.
_LARGEST_FROM_SUITE, _LARGEST_CHOSEN = 4200, 1 << 22


def export(settings: Settings, path: Path, is_covering: bool, has_size_limit: bool) -> list[str]:
    """Returns what to tell the user."""
    target = SimulatorTarget(settings)
    if path.exists() and path.stat().st_size and not path.read_bytes().startswith(_MARK.encode()):
        raise InputError(f"{path} was not written by opsim; move it away, or choose another name")
    table = load_table(settings.tolerance, settings.tolerance_text)
    if any(
        entry.row.share or min(entry.row.cap, entry.row.mean) < math.inf for entry in table.entries.values()
    ):
        raise InputError(
            f"the tolerance {table.name} judges a whole tensor, "
            "but an exported program has a bound for each element"
        )
    selected, jobs, left_out = select(settings), [], Counter[str]()
    for each in selected:
        job = prepare(each, target)
        is_chosen = is_covering or each.source.startswith(FILE_PREFIX) or len(selected) < 100
        largest = (
            settings.max_elements if has_size_limit else _LARGEST_CHOSEN if is_chosen else _LARGEST_FROM_SUITE
        )
        why_not = (
            _obstacle(job, settings, largest) if isinstance(job, Job) else f"are {job.reason or 'broken'}"
        )
        left_out[why_not] += 1
        jobs += [job] if isinstance(job, Job) and not why_not else []
    notes = [f"Left out: {number:,} that {why}." for why, number in left_out.items() if why]
    if not jobs:
        raise InputError(" ".join(["no case can be exported.", *notes]))
    if any(job.case.tolerance for job in jobs):
        jobs = [replace(job, case=job.case.but(tolerance=())) for job in jobs]
        notes.append(f"The file's tolerances judge whole tensors, so the bounds are those of {table.name}.")
    jobs = _covering(jobs, settings) if is_covering else jobs
    write_atomically(path, "\n".join(_program(jobs, settings, table, _build_line(path))).encode())
    return [
        f"Wrote {count(len(jobs), 'case')} for {settings.soc} to {path}.",
        *notes,
        "Build it where CANN is:",
        f"  {_build_line(path)}",
    ]


def _obstacle(job: Job, settings: Settings, largest: int) -> str:
    case = job.case
    obstacles = {
        "launch a kernel by name": job.call.signature.is_kernel,
        "name another SoC (see --soc)": job.call.soc.name != settings.soc,
        "test a rule that CANN does not enforce": case.expect.is_overlooked,
        "misuse the second phase": bool(case.expect.launch_status),
        "expect success from an invalid call": bool(job.broken_rule and not case.expect.status),
        f"have more than {largest:,} elements (see --max-elements)": job.elements > largest,
    }
    return next((why for why, applies in obstacles.items() if applies), "")


def _covering(jobs: list[Job], settings: Settings) -> list[Job]:
    """Greedily, few and small cases that take every arc of the host files that all of them take."""
    os.environ["ASCEND_GLOBAL_LOG_LEVEL"] = "4"
    recorder = Recorder(lambda arcs: None)
    footprints: dict[frozenset[object], Job] = {}

    def run_host(host_code: Callable[[], Any]) -> Any:
        answer, footprint = recorder.footprint(host_code)
        footprints.setdefault(footprint, job)
        return answer

    simulator = Simulator(settings, lambda call: None, run_host)
    # A handful of elements would check little, so such cases come last.
    for job in sorted(jobs, key=lambda job: (job.elements < 16, job.elements)):
        simulator.execute(job.call, None, SENTINEL, job.case.null)
    chosen, missing = [], frozenset[object]().union(*footprints)
    while missing:
        best = max(footprints, key=lambda footprint: len(footprint & missing))
        chosen.append(footprints[best])
        missing -= best
    return chosen


def _build_line(path: Path) -> str:
    home = "$ASCEND_HOME_PATH"
    return (
        f"g++ -std=c++11 {shlex.quote(printable(path.name))} -o "
        f"{shlex.quote(printable(path.stem))} -I{home}/include -L{home}/lib64 "
        "-Wl,--copy-dt-needed-entries -lopapi -lnnopbase -lascendcl"
    )


def _program(jobs: Sequence[Job], settings: Settings, table: Table, build_line: str) -> Iterator[str]:
    yield _MARK
    yield (
        f"// For {settings.soc}. With a custom package, "
        "add its include/ and lib/ folders and link -lcust_opapi first."
    )
    yield f"//   {build_line}"
    yield '#include "acl/acl.h"'
    yield from sorted({f'#include "aclnnop/{job.call.signature.header}"' for job in jobs})
    yield f"static const int kTimeoutMs = {max(round(settings.timeout * 1000), 1)};"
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
    operands = draw_operands(job.record, job.call, case, settings.seed) if case.compares_values else []
    values = {param.name: operand for param, operand in zip(signature.inputs, operands)}
    args, passed = job.call.args, []
    for param in signature.params:
        expression = _argument(param, args[param.name], values.get(param.name))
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


def _argument(param: Param, argument: Any, operand: Any) -> str:
    if argument is None:
        return "nullptr"
    if param.kind is ParamKind.TENSOR:
        return _tensor(param, argument, operand)
    if param.kind is ParamKind.TENSOR_LIST:
        entries = zip(argument, operand or [None] * len(argument))
        tensors = (_tensor(param, spec, values) if spec else "nullptr" for spec, values in entries)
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


def _tensor(param: Param, spec: TensorSpec, values: Array | None) -> str:
    storage = np.full(0 if values is None else math.prod(spec.storage) * spec.dtype.size, SENTINEL, np.uint8)
    if values is not None:
        strided_view(storage, 0, spec)[...] = values
    view = f"{_numbers(spec.shape)}, {_numbers(spec.view_strides)}, {spec.offset}, {_numbers(spec.storage)}"
    kind = f"{spec.dtype.c_name}, {spec.dtype.size}, {spec.format.c_name}"
    return f"t.tensor({'kOutput' if param.is_written else 'kInput'}, {kind}, {view}, {_blob(storage)})"


def _numbers(values: Sequence[int]) -> str:
    return f'"{" ".join(map(str, values))}"'


def _blob(values: Array) -> str:
    text = base64.b64encode(values.tobytes()).decode()
    return "\n        ".join(
        f'"{text[at : at + _LINE_CHARACTERS]}"' for at in range(0, len(text) or 1, _LINE_CHARACTERS)
    )
