"""The kernels that a folder asks the vendor's build for. They may have dtypes that its OpDef lacks."""

import contextlib

import msgspec

from opsim.native.launches.rows import Binary
from opsim_harness.sources.model import OperatorFolder


class _Operand(msgspec.Struct):
    dtype: str | None = None


class _Kernel(msgspec.Struct):
    inputs: list[_Operand | list[_Operand] | None] = []
    outputs: list[_Operand | list[_Operand] | None] = []


class _Listing(msgspec.Struct):
    op_type: str
    op_list: list[_Kernel]


def listed_binaries(folder: OperatorFolder) -> dict[tuple[str, str], list[Binary]]:
    """Read each op_host/config/SOC/*_binary.json. The result is keyed by op type and SoC."""
    binaries = {}
    for path in folder.path.glob("op_host/config/*/*_binary.json"):
        # The user did not name the file, so one that cannot be read only adds nothing to the OpDef's rows.
        with contextlib.suppress(OSError, msgspec.DecodeError):
            listing = msgspec.json.decode(path.read_bytes(), type=_Listing)
            binaries[listing.op_type, path.parent.name] = [
                tuple(map(_dtype_of, (*kernel.inputs, *kernel.outputs))) for kernel in listing.op_list
            ]
    return binaries


def _dtype_of(operand: _Operand | list[_Operand] | None) -> str | None:
    first = next(iter(operand), None) if isinstance(operand, list) else operand
    return first.dtype if first else None
