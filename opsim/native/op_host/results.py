"""What users' tiling and inference functions returned, and what they declare for their kernels."""

import msgspec

from opsim.dtypes import DType
from opsim.native.op_host.base import ErrorLine
from opsim.shapes import Shape


class Outcome(msgspec.Struct, kw_only=True):
    """Every place is a file and a line, or empty if the call that it stands for was never made."""

    status: int  # a graphStatus; 0 is success
    place: str  # where the function was registered
    errors: tuple[ErrorLine, ...] = ()  # An exception that escaped is one of these.
    # The functions of CANN that the code called and opsim lacks. With any, the other fields mean nothing.
    unsupported: tuple[str, ...] = ()


class Tiling(Outcome, kw_only=True):
    key: int = 0
    key_place: str = ""  # of SetTilingKey
    block_count: int = 0
    block_count_place: str = ""  # of SetBlockDim
    data: bytes = b""
    data_place: str = ""  # of the last call that sized or wrote the data
    capacity: int = 0
    overflow: int = 0  # how far the code wanted to go beyond the capacity, in bytes
    workspaces: tuple[int, ...] = ()
    workspaces_place: str = ""  # of GetWorkspaceSizes
    local_memory_size: int = 0
    schedule_mode: int = 0
    needs_atomic: bool = False
    # These three are set if the key came from GET_TPL_TILING_KEY or ASCENDC_TPL_SEL_PARAM.
    template_arguments: dict[str, int] = {}  # by name, in the order declared
    template_place: str = ""
    template_error: str = ""  # why ASCENDC_TPL_ARGS_DECL or ASCENDC_TPL_SEL does not allow them


class Inference(Outcome, kw_only=True):
    """There is one entry for each output tensor, with lists flattened and absent outputs left out.

    The status, the place and the errors are those of the shape function.
    """

    shapes: tuple[Shape, ...] | None = None  # None if only a dtype function is registered
    are_unset: tuple[bool, ...] = ()  # A shape that the function leaves alone is a scalar's.
    dtypes: tuple[DType, ...] | None = None  # None if there is no such function; UNDEFINED where it set none
    dtypes_status: int = 0
    dtypes_place: str = ""
    dtypes_errors: tuple[ErrorLine, ...] = ()


class TilingField(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    c_type: str  # as it was spelled; of a nested struct, that struct's name
    offset: int
    size: int  # of the whole field, in bytes
    length: int | None = None  # of an array
    struct: "TilingStruct | None" = None


class TilingStruct(msgspec.Struct, frozen=True, kw_only=True):
    """A struct that BEGIN_TILING_DATA_DEF declares."""

    name: str
    size: int
    fields: tuple[TilingField, ...]
