"""`opsim-test new`: the plugin file for a user's own operator."""

import os
import re
import shlex
from pathlib import Path

from opsim.params import ParamKind
from opsim.registry import SIGNATURES
from opsim_cases.errors import InputError
from opsim_harness.declaring import golden_calls
from opsim_harness.declaring.directions import Directions, guess_directions
from opsim_harness.declaring.draft import Draft
from opsim_harness.declaring.headers import Declared, Header
from opsim_harness.declaring.template import render


def write_plugin(given: str, header: Path | None, script: Path | None, output: Path | None) -> str:
    """Write the file, and return what to tell the user."""
    api = _entry_point(given)
    draft = _from_header(api, header) if header else _one_input(api)
    path = output or Path(f"{draft.suite}.py")
    if path.exists():
        raise InputError(f"{path} exists; move it away, or choose another name with -o")
    if script:
        function = golden_calls.find_function(script, draft.api, has_header=bool(header))
        if not header:
            draft = golden_calls.draft_from_function(api, function)
        relative = os.path.relpath(script.resolve(), path.resolve().parent)
        golden_calls.fit(draft, function, Path(relative).as_posix())
    path.write_text(render(draft), "utf-8")
    return _advice(draft, path)


def _entry_point(given: str) -> str:
    stem = re.sub(r"^aclnn|^acl(?=[A-Z])", "", given).removesuffix("GetWorkspaceSize").strip("_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", stem):
        raise InputError(f"{given!r} is not a name such as aclnnAddRmsNorm or add_rms_norm")
    return "aclnn" + "".join(word[:1].upper() + word[1:] for word in stem.split("_"))


def _one_input(api: str) -> Draft:
    parameters = [Declared("self", ParamKind.TENSOR, is_const=True), Declared("out", ParamKind.TENSOR)]
    return Draft(api, parameters, Directions(writes=["out"]))


def _from_header(api: str, path: Path) -> Draft:
    header = Header(path)
    api = header.find(api)
    parameters = header.parameters(api)
    draft = Draft(api, parameters, guess_directions(api, parameters))
    if not draft.outputs:
        raise InputError(f"{path}: {api} has no tensor that it could write")
    if re.fullmatch(r"\w+", path.stem, re.ASCII):
        draft.header = path.stem.removeprefix("aclnn_")
    return draft


def _advice(draft: Draft, path: Path) -> str:
    lines = []
    if draft.api in SIGNATURES:
        lines.append(f"{draft.api} is built in. This plugin replaces it in the runs that load it.")
    doubts = [*draft.directions.doubts, *(draft.golden.doubts if draft.golden else [])]
    lines += [f"Check: {doubt}" for doubt in doubts]
    wanted = "dtypes and shapes" if draft.golden else "formula, dtypes and shapes"
    lines.append(f"Wrote {path}. Put your {wanted} in it, then:")
    lines.append(f"  opsim-test run {draft.suite} --plugin {shlex.quote(str(path))}")
    return "\n".join(lines)
