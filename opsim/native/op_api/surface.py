"""The C++ that op_api files compile and link against."""

from functools import cache
from pathlib import Path

from opsim.native.op_api import level0, tables
from opsim.native.surface import Surface, forwarders, texts_under

_HERE = Path(__file__).parent
_EVERYTHING = "opsim/op_api.h"
_OPDEV = """
    bfloat16 common_types data_type_utils fast_vector float4_e1m2 float4_e2m1 float8_e4m3fn float8_e5m2
    float8_e8m0 format_utils fp16_t framework_op hifloat8 object op_arg_def op_cache op_config op_def op_dfx
    op_errno op_executor op_log shape_utils small_vector tensor_view_utils aicpu/aicpu_task
"""
_RUNTIME = "base context dev mem rt stream"


@cache
def surface() -> Surface:
    opdev = forwarders((f"opdev/{name}.h" for name in _OPDEV.split()), _EVERYTHING)
    # Much code relies on this header of CANN's opening the namespace.
    opdev["opdev/make_op_executor.h"] = f'#include "{_EVERYTHING}"\nusing namespace std;\n'
    # Tilings include this one too, and must keep their own log macros.
    opdev |= forwarders(["opdev/platform.h"], "opsim/op_api/device.h")
    runtime = [f"{folder}/{name}.h" for folder in ("runtime", "runtime/runtime") for name in _RUNTIME.split()]
    return Surface(
        headers={
            **texts_under(_HERE / "include"),
            "opsim/op_api/constants.h": tables.constants_header(),
            "opsim/op_api/type_tables.h": tables.type_tables_header(),
            **opdev,
            **{f"aclnn/{name}": text for name, text in opdev.items()},
        },
        fallback_headers={
            **texts_under(_HERE / "fallback_include"),
            **level0.headers(),
            **forwarders(runtime, "opsim/op_api/device.h"),
            **forwarders(["aclnnop/aclnn_util.h"], "../aclnn_util.h"),
        },
        runtime={f"op_api/{name}": text for name, text in texts_under(_HERE / "runtime").items()},
        fallback_runtime={
            **texts_under(_HERE / "fallback_runtime"),
            "last_resort/elementwise.cpp": level0.elementwise_source(),
        },
        precompiled=_EVERYTHING,
        # With this, ops-nn's APIs look for CANN's closed matmul library as they run, and do without it.
        flags=("-DNN_ENABLE_DLOPEN_LEGACY",),
    )
