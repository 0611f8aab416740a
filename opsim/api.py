"""Everything that `import opsim` offers."""

from typing import Any

from opsim import arrays, configuration
from opsim.dtypes import DType
from opsim.formats import Format
from opsim.nn import entry_points, executor_calls, object_calls
from opsim.runtime import data_calls, device_calls, enums, errors, machine, memory_calls, stream_calls
from opsim.status import Status, status_name

machine.default_to(configuration.configure_from_environment)

_CALL_MODULES = (data_calls, device_calls, errors, executor_calls, memory_calls, object_calls, stream_calls)

PUBLIC: dict[str, Any] = {
    **{
        name: value
        for module in _CALL_MODULES
        for name, value in vars(module).items()
        if name.startswith("acl") and "_" not in name
    },
    **entry_points.python_functions(),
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


def adopt_new_operators() -> None:
    """For those that were registered after this module was loaded."""
    entry_points.ENTRY_POINTS.update(entry_points.load_entry_points())
    PUBLIC.update(entry_points.python_functions())
