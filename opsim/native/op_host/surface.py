"""The C++ that OpDef, infershape and tiling files compile and link against."""

from functools import cache
from pathlib import Path

from opsim.native.op_host import tables
from opsim.native.surface import Surface, forwarders, texts_under

_HERE = Path(__file__).parent
_BASE_NAMES = """
    graph/types.h graph/c_types.h graph/ge_error_codes.h graph/ascend_string.h graph/utils/type_utils.h
    exe_graph/runtime/shape.h exe_graph/runtime/stride.h exe_graph/runtime/storage_shape.h
    platform/soc_spec.h utils/extern_math_util.h securec.h
"""


@cache
def surface() -> Surface:
    return Surface(
        headers={
            **texts_under(_HERE / "include"),
            "opsim/enumerations.h": tables.enumerations_header(),
            "opsim/base_tables.h": tables.base_tables_header(),
            **forwarders(_BASE_NAMES.split(), "opsim/base.h"),
        },
        runtime={f"op_host/{name}": text for name, text in texts_under(_HERE / "runtime").items()},
        precompiled="opsim/base.h",
    )
