"""An operator's folder, and what has been built from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from opsim.native.op_host.definitions import OpDef
from opsim.socs import Soc

Layer = Literal["api", "host"]


@dataclass(frozen=True, kw_only=True)
class OperatorFolder:
    """Every path is absolute. A file's layer comes from what it holds, not from where it lies."""

    path: Path
    checkout: Path | None  # the root of the repository that holds it, in the vendor's layout
    api_files: tuple[Path, ...]
    host_files: tuple[Path, ...]  # OpDefs, inference and tilings, for every SoC
    kernel_files: tuple[Path, ...]  # those with a `__global__` entry, for every SoC
    headers: tuple[Path, ...]
    # From CMake's ACLNNTYPE. A folder that does not say has its API generated, unless it has a written one.
    api_type: Literal["aclnn", "aclnn_inner", "aclnn_exclude"]
    socs: tuple[Soc, ...]  # those that its OpDefs are configured for
    tiling_folders: Mapping[str, str]  # by the name of a SoC, such as `arch35` for ascend950

    @property
    def name(self) -> str:
        return self.path.name


@dataclass(frozen=True, kw_only=True)
class BuiltOperator:
    folder: OperatorFolder
    soc: Soc
    library: Path
    definitions: Mapping[str, OpDef]  # the folder's own, by op type
    # The hand-written entry points that the library exports, each with the file that declares it.
    entry_points: Mapping[str, Path]
    include_folders: tuple[Path, ...]  # the user's, in order
    files: tuple[Path, ...]  # the folder's own sources that are in the library
    # The files, here or elsewhere in the checkout, that register these for the folder's op types.
    inference_files: tuple[Path, ...]
    tiling_files: tuple[Path, ...]
    left_out: Mapping[Path, str]  # the folder's host files that are not in the library, with the reason
    gaps: tuple[str, ...]  # what was left out only because opsim lacks a name, which fails the gate
    digest: str  # of the sources and headers that the library was built from
