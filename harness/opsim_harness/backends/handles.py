"""Each kind of parameter, from a case's argument to what CANN's functions take."""

from collections.abc import Callable
from typing import Any, NamedTuple

from opsim.params import Param, ParamKind
from opsim_cases.model import Argument
from opsim_harness.backends.arena import Arena

Cleanup = list[tuple[str, Any]]  # functions to call afterwards, each with its handle


class Handles:
    """Creates the objects of one call, whose arena lies at the device address `base`."""

    def __init__(self, acl: Any, arena: Arena, base: int, cleanup: Cleanup) -> None:
        self.acl = acl
        self.tensors: dict[str, Any] = {}  # by the name of their slot
        self._slots, self._base, self._cleanup = arena.slots, base, cleanup

    def make(self, param: Param, argument: Argument) -> Any:
        """Return what to pass for the argument, and note how to destroy it."""
        kind = _KINDS.get(param.kind)
        if kind is None or argument is None:
            return argument
        handle = kind.create(self, param.name, argument)
        if kind.destroyer:
            self._cleanup.append((kind.destroyer, handle))
        return handle

    def tensor(self, name: str, spec: Argument) -> Any:
        address = self._base + self._slots[name].start
        handle = self.tensors[name] = self.acl.aclCreateTensor(
            spec.shape,
            spec.dtype.code,
            spec.view_strides,
            spec.offset,
            spec.format.code,
            spec.storage,
            address,
        )
        return handle

    def scalar(self, name: str, spec: Argument) -> Any:
        return self.acl.aclCreateScalar(spec.value, spec.dtype.code)


_Create = Callable[[Handles, str, Argument], Any]


class _Kind(NamedTuple):
    create: _Create
    destroyer: str | None = None


def _container(noun: str, create_entry: _Create | None = None) -> _Kind:
    """Describe an array of numbers, or a list of objects, which owns its entries."""

    def create(handles: Handles, name: str, items: Argument) -> Any:
        if create_entry is not None:
            items = [
                None if item is None else create_entry(handles, f"{name}[{index}]", item)
                for index, item in enumerate(items)
            ]
        return getattr(handles.acl, f"aclCreate{noun}")(items)

    return _Kind(create, f"aclDestroy{noun}")


# Numbers and strings are passed as they are.
_KINDS = {
    ParamKind.TENSOR: _Kind(Handles.tensor, "aclDestroyTensor"),
    ParamKind.SCALAR: _Kind(Handles.scalar, "aclDestroyScalar"),
    ParamKind.TENSOR_LIST: _container("TensorList", Handles.tensor),
    ParamKind.SCALAR_LIST: _container("ScalarList", Handles.scalar),
    ParamKind.INT_ARRAY: _container("IntArray"),
    ParamKind.FLOAT_ARRAY: _container("FloatArray"),
    ParamKind.BOOL_ARRAY: _container("BoolArray"),
    ParamKind.DTYPE: _Kind(lambda handles, name, dtype: dtype.code),
}
