"""Everything that `import opsim` offers."""

from collections.abc import Iterator, Mapping
from typing import Any

from opsim import arrays, configuration
from opsim.dtypes import DType
from opsim.formats import Format
from opsim.nn import executor_calls, object_calls
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.runtime import data_calls, device_calls, enums, errors, machine, memory_calls, stream_calls
from opsim.status import Status, status_name

machine.default_to(configuration.configure_from_environment)

_CALL_MODULES = (data_calls, device_calls, errors, executor_calls, memory_calls, object_calls, stream_calls)

_FIRST_PHASE = "GetWorkspaceSize"
_FIXED: dict[str, Any] = {
    **{
        name: value
        for module in _CALL_MODULES
        for name, value in vars(module).items()
        if name.startswith("acl") and "_" not in name
    },
    **{name: member for enum in (Status, *enums.ALL) for name, member in enum.__members__.items()},
    **{dtype.c_name: dtype.code for dtype in DType},
    **{layout.c_name: layout.code for layout in Format},
    "ACLNN_SUCCESS": Status.ACL_SUCCESS,
    "OK": Status.ACL_SUCCESS,
    "AclError": errors.AclError,
    "call": arrays.call,
    "configure": configuration.configure,
    "from_numpy": arrays.from_numpy,
    "status_name": status_name,
    "to_numpy": arrays.to_numpy,
}


class _Public(Mapping[str, Any]):
    """The fixed names, and both phases of each entry point, whose family loads when one is asked for."""

    def __getitem__(self, name: str) -> Any:
        if name in _FIXED:
            return _FIXED[name]
        entry_point = ENTRY_POINTS[name.removesuffix(_FIRST_PHASE)]
        return entry_point.first_phase if name.endswith(_FIRST_PHASE) else entry_point.second_phase

    def __iter__(self) -> Iterator[str]:
        yield from _FIXED
        for name in ENTRY_POINTS:
            yield from (f"{name}{_FIRST_PHASE}", name)

    def __len__(self) -> int:
        return len(_FIXED) + 2 * len(ENTRY_POINTS)


PUBLIC = _Public()
