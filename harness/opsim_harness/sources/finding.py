"""Finding the files of an operator's folder, in the layout of the vendor's repositories or of msopgen."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from opsim.socs import DEFAULT_SOC, SOCS, Soc
from opsim_cases.errors import InputError
from opsim_harness.sources.model import OperatorFolder

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
_HEADER_SUFFIXES = (".h", ".hpp", ".hh")
# These hold tests, samples, build products, and the parts of an operator that only a graph uses.
_OTHER_FOLDERS = {"tests", "test", "examples", "docs", "third_party", "framework", "op_graph", "CMakeFiles"}
_OTHER_FOLDERS |= {"op_kernel_aicpu", "build", "build_out", "cmake"}
_MOST_FILES = 20_000
_COMMENT_OR_STRING = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_KINDS: dict[Literal["other", "kernel", "api", "host"], re.Pattern[str]] = {
    "kernel": re.compile(r"\b__global__\b"),
    "other": re.compile(r"\bmain\s*\(|gtest/|\bREGISTER_(CUSTOM_OP|CPU_KERNEL|FUSION_PASS)\b|\b__aicore__\b"),
    "api": re.compile(r"\baclOpExecutor\b|\baclTensor\b|\bnamespace\s+l0op\b|opdev/(?!platform)"),
    "host": re.compile(r"\b(OP_ADD|IMPL_OP\w*|gert|optiling|OpDef|REGISTER_\w*TILING\w*)\b"),
}
_DEFINITION = re.compile(r"\bOP_ADD\s*\(\s*(\w+)")
_ARCH_FOLDERS = {
    "arch35": 3510,
    "arch22": 2201,
    "arch32": 2201,
    "arch20": 2002,
    "arch30": 3002,
    "arch10": 1001,
}
_SOC_SPELLINGS = {"ascend910_95": "ascend950"}


@functools.cache
def code_of(path: Path) -> str:
    """Return a file's text without its comments."""
    try:
        text = path.read_text("utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", text)


def kind_of(path: Path) -> Literal["other", "kernel", "api", "host", "helper"]:
    """Classify a source file by its content. A helper is linked only if another file needs it."""
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(code_of(path))), "helper")


def op_types_in(paths: Iterable[Path]) -> list[str]:
    return [name for path in paths for name in _DEFINITION.findall(code_of(path))]


def is_tiling(path: Path) -> bool:
    """Tell whether a host file holds neither an OpDef nor shape inference."""
    return not re.search(r"\bOP_ADD\b|InferShapeContext|IMPL_OP_INFERSHAPE", code_of(path))


def files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(each for each in folders if each not in _OTHER_FOLDERS and each[0] != ".")
        # An archive made on a Mac holds a hidden companion for each file.
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def find_operator(given: str) -> OperatorFolder:
    path = Path(given).resolve()
    if not path.is_dir():
        raise InputError(f"--source {given}: {'it is not a' if path.exists() else 'there is no such'} folder")
    files = []
    for file in files_under(path):
        files.append(file)
        if len(files) > _MOST_FILES:
            raise InputError(
                f"--source {given}: it holds over {_MOST_FILES:,} files; name one operator's folder"
            )
    if len(homes := {file.parent for file in files if file.parent.name == "op_host"}) > 1:
        example = os.path.join(given, min(homes).parent.relative_to(path))
        raise InputError(f"--source {given}: it holds {len(homes):,} operators; name one, such as {example}")
    sources = [file for file in files if file.suffix in SOURCE_SUFFIXES]
    api_files, host_files, kernel_files = (
        tuple(file for file in sources if kind_of(file) == kind) for kind in ("api", "host", "kernel")
    )
    has_written_api = any("GetWorkspaceSize" in code_of(file) for file in api_files)
    if not has_written_api and not op_types_in(host_files):
        raise InputError(
            f"--source {given}: it holds no operator. No C++ file in it registers an OpDef with OP_ADD, "
            "or defines an aclnn...GetWorkspaceSize function"
        )
    cmake = cmake_text(files)
    return OperatorFolder(
        path=path,
        checkout=checkout_of(path),
        api_files=api_files,
        host_files=host_files,
        kernel_files=kernel_files,
        headers=tuple(file for file in files if file.suffix in _HEADER_SUFFIXES),
        api_type=_api_type(cmake, has_written_api),
        socs=_configured_socs(host_files),
        tiling_folders=dict(zip(_cmake_list(cmake, "COMPUTE_UNIT"), _cmake_list(cmake, "TILING_DIR"))),
    )


def checkout_of(path: Path) -> Path | None:
    """Find the root of a repository in the vendor's layout, which keeps its shared headers in common/."""
    return next((folder for folder in path.parents if _is_checkout(folder)), None)


def _is_checkout(folder: Path) -> bool:
    has_headers = any((folder / "common" / name).is_dir() for name in ("inc", "include"))
    return has_headers and (folder / "CMakeLists.txt").is_file() and (folder / "cmake").is_dir()


def cmake_text(files: Iterable[Path]) -> str:
    texts = (file.read_text("utf-8", errors="replace") for file in files if file.name == "CMakeLists.txt")
    return re.sub(r"#.*", "", "\n".join(texts))


def _cmake_list(cmake: str, keyword: str) -> list[str]:
    """Return the words after a keyword of a CMake call, with a variable that the same text sets filled in."""
    found = re.search(rf"[\s(]{keyword}\s+((?:(?![A-Z_]+\s)[^\s)]+\s*)*)", cmake)
    text = found[1] if found else ""
    for name, value in re.findall(r"set\(\s*(\w+)\s([^)]*)\)", cmake):
        text = text.replace(f"${{{name}}}", value)
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', text)]


@functools.cache
def declared_dependencies(home: Path) -> list[Path]:
    """Give the folders beside an operator's that its CMake files say it needs."""
    cmake = cmake_text(filter(Path.is_file, (home / "CMakeLists.txt", home / "op_host/CMakeLists.txt")))
    return [home.parent / name for name in _cmake_list(cmake, "DEPENDENCIES")]


def _api_type(cmake: str, has_written_api: bool) -> Literal["aclnn", "aclnn_inner", "aclnn_exclude"]:
    stated = _cmake_list(cmake, "ACLNNTYPE")
    if "aclnn_inner" in stated:
        return "aclnn_inner"
    if "aclnn" in stated:
        return "aclnn"
    return "aclnn_exclude" if stated or has_written_api else "aclnn"


def _configured_socs(host_files: Sequence[Path]) -> tuple[Soc, ...]:
    # A loop or a table may stand between a SoC's name and AddConfig, so any name in an OpDef's file counts.
    texts = [code_of(file) for file in host_files if op_types_in([file])]
    named = {_SOC_SPELLINGS.get(name, name) for text in texts for name in re.findall(r'"(ascend\w+)"', text)}
    return tuple(soc for soc in SOCS.values() if soc.name in named)


def choose_soc(folders: Sequence[OperatorFolder]) -> Soc:
    """Give the first SoC that every operator is configured for."""
    configured = [folder for folder in folders if folder.socs]
    for soc in (DEFAULT_SOC, *SOCS.values()):
        if all(soc in folder.socs for folder in configured):
            return soc
    listed = "; ".join(f"{each.name} has {', '.join(map(str, each.socs))}" for each in configured)
    raise InputError(f"the operators have no SoC in common ({listed}); run them apart, or choose with --soc")


def is_for_soc(file: Path, folder: OperatorFolder, soc: Soc) -> bool:
    """Tell whether a file is built for a SoC: it lies in that SoC's subfolder, or in that of none."""
    subfolders = set(file.relative_to(folder.path).parts[:-1])
    special = subfolders & {*_ARCH_FOLDERS, *SOCS}
    if not special:
        return True
    if soc.name in folder.tiling_folders:
        return folder.tiling_folders[soc.name] in special
    return any(name == soc.name or _ARCH_FOLDERS.get(name) == soc.arch for name in special)
