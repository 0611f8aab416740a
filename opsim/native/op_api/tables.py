"""The headers that are generated from opsim's own tables, so that a program with no Python has the facts."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from opsim import dtypes
from opsim.dtypes import COMPLEX64, FLOAT32, INT32, NUMERIC, SMALL_FLOATS, DType
from opsim.formats import Format
from opsim.native.op_api.messages import MOST_WORDS, REAL_REGISTERS, Request
from opsim.native.op_host import codes
from opsim.native.op_host.tables import enumeration, generated_header, short_name
from opsim.promotion import can_cast, promote
from opsim.socs import SOCS
from opsim.status import Status

# Users' code compares these by their order. A chip that is not simulated has its architecture here, if known.
_SOC_VERSIONS = {
    "Ascend910": "",
    "Ascend910B": "",
    "Ascend910_93": "",
    "Ascend950": "",
    "Ascend910E": "RESV",
    "Ascend310": "RESV",
    "Ascend310P": "",
    "Ascend310B": "",
    "Ascend310C": "RESV",
    "Ascend610LITE": "3102",
    "KirinX90": "RESV",
    "Kirin9030": "RESV",
    "Ascend350": "RESV",
}
_RESERVED_VERSION = 99999
_TYPE_COUNT = 1 + max(*codes.DTYPE_BY_CODE, *(code for code, _ in codes.GRAPH_ONLY_DTYPES.values()))
_AXIS_CONSTANTS = 17


def constants_header() -> str:
    statuses = {each.name: each.value for each in Status if each.name.startswith("ACLNN_")}
    statuses |= {
        "ACLNN_SUCCESS": 0,
        "ACLNN_ERR_INNER_KEY_CONFILICT": Status.ACLNN_ERR_INNER_KEY_CONFLICT.value,
    }
    versions = {name.upper(): index for index, name in enumerate(_SOC_VERSIONS)}
    versions |= {"ASCEND910_95": versions["ASCEND950"], "RESERVED_VERSION": _RESERVED_VERSION}
    archs = _SOC_VERSIONS | {short_name(soc): str(soc.arch.value) for soc in SOCS.values()}
    families = [
        f'{{SocVersion::{name.upper()}, "{name}", NpuArch::DAV_{arch}}}' for name, arch in archs.items()
    ]
    families.append('{SocVersion::RESERVED_VERSION, "an unknown SoC", NpuArch::DAV_RESV}')
    formats = [layout for layout in Format if layout is not Format.UNDEFINED]
    requests = {"k" + each.name.title().replace("_", ""): each.value for each in Request}
    return generated_header(
        *(f"#define {name} {code}" for name, code in statuses.items()),
        f"#define OPSIM_SOC_FAMILIES {_braced(families)}",
        f"#define OPSIM_ACL_FORMATS {_braced(layout.code for layout in formats)}",
        f"#define OPSIM_PRIVATE_FORMATS {_braced(layout.code for layout in formats if layout.is_private)}",
        "namespace op {",
        enumeration("enum class SocVersion", versions),
        *(f"const uint16_t DIM_{axis} = {axis};" for axis in range(_AXIS_CONSTANTS)),
        "}",
        "namespace opsim {",
        enumeration("enum class Request", requests),
        f"constexpr unsigned kRealRegisters = {REAL_REGISTERS}, kMostWords = {MOST_WORDS};",
        "}",
    )


def type_tables_header() -> str:
    """Give a row for each of the graph engine's codes, whether or not an aclnn call can carry it."""
    return generated_header(
        "namespace opsim {",
        "enum class Kind { kBool, kInt, kFloat, kComplex, kOpaque };",
        "struct Step { double least; uint8_t code; };",
        "struct SmallFloat { const float* values; int code_count; const Step* steps; int step_count;",
        "    uint8_t nan_code; };",
        "struct TypeFacts { Kind kind; bool holds_numbers; double lowest, largest; int acl_code;",
        f"    const SmallFloat* small_float; const char* casts_to; uint8_t promoted_with[{_TYPE_COUNT}]; }};",
        *map(_small_float, SMALL_FLOATS),
        "constexpr TypeFacts kTypeFacts[] = {",
        *(f"    {_facts(code)}," for code in range(_TYPE_COUNT)),
        "};",
        "}",
    )


def _facts(code: int) -> str:
    dtype = _dtype(code)
    holds_numbers = dtype in (*NUMERIC, *SMALL_FLOATS)
    others = [_dtype(other) for other in range(_TYPE_COUNT)]
    promoted = [codes.DTYPE_CODES[promote(dtype, other) or DType.UNDEFINED] for other in others]
    promoted[code] = code
    casts = (can_cast(_cast_like(dtype, INT32), _cast_like(other, FLOAT32)) for other in others)
    facts = (
        f"Kind::k{_kind(dtype).title()}",
        int(holds_numbers),
        *map(_real, dtype.bounds),
        dtype.code,
        f"&k_{dtype}" if dtype in SMALL_FLOATS else "nullptr",
        '"' + "".join(str(int(each)) for each in casts) + '"',
        _braced(promoted),
    )
    return _braced(facts)


def _dtype(code: int) -> DType:
    return codes.DTYPE_BY_CODE.get(code, DType.UNDEFINED)


def _kind(dtype: DType) -> str:
    """op_api counts the 6-bit floats as floats, but not int4 as an integer."""
    if dtype in (DType.FLOAT6_E2M3, DType.FLOAT6_E3M2):
        return "float"
    return "opaque" if dtype is DType.INT4 else dtype.kind


def _cast_like(dtype: DType, if_opaque: DType) -> DType:
    """CanCast looks only at kinds. An opaque type may become what an integer may, and come from a real."""
    return {"float": FLOAT32, "complex": COMPLEX64, "opaque": if_opaque}.get(_kind(dtype), dtype)


def _small_float(dtype: DType) -> str:
    """List the value of each code, and the least number that rounds to each."""

    def encode(numbers: Iterable[float]) -> list[int]:
        return list(map(int, dtypes.convert(np.array(list(numbers)), dtype).view(np.uint8)))

    values = dtypes.decode(np.arange(1 << dtype.bits, dtype=np.uint8).view(dtype.numpy)).tolist()
    finite = sorted({value for value in values if math.isfinite(value)})
    # Overflow begins half a step past the largest value. That step is the last one, or twice it.
    beyond = [finite[-1] + (finite[-1] - finite[-2]) * share for share in (0.5, 1)]
    middles = [(low + high) / 2 for low, high in itertools.pairwise(finite)]
    edges = [*middles, 0.0, *beyond, *(-edge for edge in beyond)]
    starts = sorted({-math.inf, *edges, *(math.nextafter(edge, math.inf) for edge in edges)})
    rounded = encode(starts)
    steps = [
        _braced((_real(start), code))
        for start, code, before in zip(starts, rounded, [None, *rounded])
        if code != before
    ]
    return (
        f"constexpr float k_{dtype}_values[] = {_braced(map(_real, values))};\n"
        f"constexpr Step k_{dtype}_steps[] = {_braced(steps)};\n"
        f"constexpr SmallFloat k_{dtype} = "
        f"{{k_{dtype}_values, {len(values)}, k_{dtype}_steps, {len(steps)}, {encode([math.nan])[0]}}};"
    )


def _real(value: float) -> str:
    if math.isnan(value):
        return '__builtin_nan("")'
    return repr(float(value)).replace("inf", "__builtin_inf()")


def _braced(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"
