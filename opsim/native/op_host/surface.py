"""The C++ that OpDef, infershape and tiling files compile and link against."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from opsim.native.op_host import messages, platforms, tables, tiling_library
from opsim.native.surface import Surface, forwarders, texts_under

_HERE = Path(__file__).parent
_CONTEXT_FILES = """
    base_type compute_node_info context_extend continuous_vector exe_res_generation_context expand_dims_type
    extended_kernel_context infer_datatype_context infer_shape_context infer_shape_range_context
    kernel_context kernel_run_context op_execute_context range runtime_attrs storage_format tiling_context
    tiling_data tiling_parse_context
"""
_BUILDER_FILES = """
    context_holder op_context_builder_base op_infer_datatype_context_builder op_infer_shape_context_builder
    op_tiling_context_builder op_tiling_parse_context_builder
"""

# CANN's names for each of our headers. Its builds put several levels of one tree on the path.
_NAMES = {
    "base": """
        graph/{types,c_types,ge_error_codes,error_codes,ascend_string,compiler_def} graph/utils/type_utils
        {exe_graph/,}runtime/{shape,stride,storage_shape} platform/soc_spec utils/extern_math_util securec
        {external/,}ge_common/{ge_api_error_codes,api_error_codes} register/register_types
    """,
    "tensor": "{exe_graph/,}runtime/{tensor,runtime_tensor,tensor_data}",
    "op_host": f"""
        {{exe_graph/,}}runtime/{{{",".join(_CONTEXT_FILES.split())}}}
        register/{{op_impl_registry,op_impl_kernel_registry,op_impl_registry_base,device_op_impl_registry}}
        base/registry/{{op_impl_space_registry_v2,opp_package_utils}} {{tiling/,}}platform/platform_ascendc
    """,
    "platform": "platform/platform_{info,info_def,infos_def}",
    "op_def": "register/{op_def,op_def_registry,op_def_factory,op_config_registry,op_check_register}",
    "tiling_data": "register/tilingdata_base",
    "template_keys": "{ascendc/host_api/,utils/,}tiling/template_argument",
    "graph": "graph/{operator,tensor,graph}",
    "prototypes": "graph/operator_reg",
    "log": """
        {op_common/,}log/log base/err_msg {base/,toolchain/,}{alog_pub,dlog_pub,slog}
        error_manager/error_manager
    """,
}
# A checkout may have a header of its own under one of these names, and opbase has the utilities.
_FALLBACK_NAMES = {
    "op_host": f"{{{','.join(_CONTEXT_FILES.split())}}} platform_ascendc op_impl_registry",
    "context_builders": f"{{base/context_builder/,}}{{{','.join(_BUILDER_FILES.split())}}}",
    "log": "{op_common/,}{op_host/,}util/opbase_export",
    "utilities/error_codes": "{op_common/,}log/error_code",
    "utilities/arithmetic": "{op_common/op_host/,op_host/,}util/math_util",
    "utilities/platform": "{op_common/op_host/,op_host/,}util/platform_util",
    "utilities/shapes": "{op_common/op_host/,op_host/,}util/shape_util",
    "utilities/constants": "{op_common/op_host/,op_host/,}util/const_util",
    "utilities/float16": "{op_common/op_host/,op_host/,}util/fp16",
    "utilities/bfloat16": "{op_common/op_host/,op_host/,}util/bfloat16",
    "utilities/inference": "{op_common/op_host/,op_host/,}infershape_{broadcast,elewise}_util",
    "utilities/reduction": "{op_common/op_host/,op_host/,}infershape_reduce_util",
    "utilities/tiling": "{op_common/op_host/,op_host/,}tiling_base_util",
    "utilities/tiling_class": "{op_common/op_host/,op_host/,}tiling_base_class",
}


@cache
def surface() -> Surface:
    return Surface(
        headers={
            **texts_under(_HERE / "include"),
            "opsim/enumerations.h": tables.enumerations_header(),
            "opsim/base_tables.h": tables.base_tables_header(),
            "opsim/platform_tables.h": platforms.platform_tables_header(),
            "opsim/log_messages.h": messages.log_messages_header(),
            "opsim/tiling_functions.h": tiling_library.tiling_functions_header(),
            "kernel_tiling/kernel_tiling.h": tiling_library.kernel_tiling_header(),
            **forwarders(tiling_library.header_names(), "opsim/tiling_library.h"),
            **_forwarders(_NAMES),
        },
        fallback_headers=_forwarders(_FALLBACK_NAMES),
        # As one unit, the runtime instantiates the standard containers only once.
        runtime={"op_host_runtime.cpp": _joined(texts_under(_HERE / "runtime"))},
        fallback_runtime={
            f"standalone/{name}": text for name, text in texts_under(_HERE / "standalone").items()
        },
        precompiled="opsim/op_host.h",
        # CANN builds with g++, which only warns about these.
        flags=("-Wno-narrowing", "-Wno-c++11-narrowing", "-Wno-non-pod-varargs"),
    )


def _joined(sources: Mapping[str, str]) -> str:
    return "".join(f'#line 1 "opsim/runtime/{name}"\n{text}' for name, text in sources.items())


def _forwarders(names_by_target: Mapping[str, str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for target, patterns in names_by_target.items():
        names = [f"{name}.h" for pattern in patterns.split() for name in _expanded(pattern)]
        headers |= forwarders(names, f"opsim/{target}.h")
    return headers


def _expanded(pattern: str) -> list[str]:
    """Expand braces as a shell does."""
    head, opens, rest = pattern.partition("{")
    if not opens:
        return [pattern]
    choices, _, tail = rest.partition("}")
    return [name for choice in choices.split(",") for name in _expanded(head + choice + tail)]
