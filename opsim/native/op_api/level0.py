"""The built-in L0 functions that are made from a table, and the headers that declare all built-in ones."""

from collections.abc import Iterator
from typing import NamedTuple

_TENSOR, _INTS, _EXECUTOR = "const aclTensor*", "const aclIntArray*", "aclOpExecutor* executor"


class _Function(NamedTuple):
    """It launches one kernel on its tensors and then its other parameters, into their broadcast shape."""

    name: str
    header: str
    tensors: str = "self other"
    attributes: tuple[str, ...] = ()
    dtype: str = "self->GetDataType()"

    @property
    def prototype(self) -> str:
        parameters = [*(f"{_TENSOR} {name}" for name in self.tensors.split()), *self.attributes, _EXECUTOR]
        return f"{_TENSOR} {self.name}({', '.join(parameters)})"

    @property
    def definition(self) -> str:
        tensors = ", ".join(self.tensors.split())
        attributes = ", ".join(attribute.split()[-1] for attribute in self.attributes)
        return (
            f"OPSIM_BUILT_IN {self.prototype}\n{{\n"
            f"    const aclTensor* out = opsim::AllocBroadcast({{{tensors}}}, {self.dtype}, executor);\n"
            f'    return opsim::LaunchInto(out, "{self.name}", executor, OP_INPUT({tensors}), '
            f"OP_ATTR({attributes}));\n}}\n"
        )


# The arithmetic kernels take a float32 with a 16-bit float, and then give a float32.
_WIDER = "other->GetDataType() == ge::DT_FLOAT ? ge::DT_FLOAT : self->GetDataType()"
_BOOL = "ge::DT_BOOL"
_ELEMENTWISE = (
    *(_Function(name, name.lower(), dtype=_WIDER) for name in ("Add", "Sub", "Mul")),
    *(_Function(name, name.lower()) for name in ("Div", "RealDiv", "Maximum", "Minimum", "Pow")),
    *(_Function(name, name.lower(), dtype=_BOOL) for name in ("Equal", "Greater", "Less")),
    _Function("NotEqual", "not_equal", dtype=_BOOL),
    _Function("GreaterEqual", "greater_equal", dtype=_BOOL),
    _Function("LessEqual", "less_equal", dtype=_BOOL),
    _Function("LogicalAnd", "logical_and", dtype=_BOOL),
    _Function("LogicalOr", "logical_or", dtype=_BOOL),
    *(_Function(name, name.lower(), "self") for name in ("Abs", "Neg", "Sqrt", "Rsqrt")),
    _Function("ZerosLike", "zero_op", "self"),
    _Function("OnesLike", "ones_like", "self"),
    _Function("Muls", "muls", "self", ("float alpha",)),
    _Function("Axpy", "axpy", attributes=("float alpha",)),
    _Function("Log", "log", "self", ("float base", "float scale", "float shift")),
    _Function("SelectV2", "select", "condition self other"),
)
# The parameters of those that are written by hand, without the executor that most take last.
_WRITTEN = {
    "aclnn_kernels/cast.h": [
        f"Cast({_TENSOR}, op::DataType",
        f"CastOnlyForConvBackward({_TENSOR}, op::DataType",
    ],
    "aclnn_kernels/contiguous.h": [
        f"Contiguous({_TENSOR}",
        f"ViewCopy({_TENSOR}, {_TENSOR}",
        f"PickViewAsContiguous({_TENSOR}",
        f"ReViewToOut({_TENSOR}, {_TENSOR}",
    ],
    "aclnn_kernels/pad.h": [f"Pad({_TENSOR}, {_TENSOR}"],
    "aclnn_kernels/reshape.h": [f"Reshape({_TENSOR}, const op::Shape&", f"Reshape({_TENSOR}, {_INTS}"],
    "aclnn_kernels/slice.h": [f"Slice({_TENSOR}, {_INTS}, {_INTS}", f"Slice({', '.join([_TENSOR] * 4)}"],
    "aclnn_kernels/transdata.h": [
        f"ReFormat({_TENSOR}, const op::Format&",
        f"TransData({_TENSOR}, op::Format, int64_t",
        f"TransDataSpecial({_TENSOR}, op::Format, int64_t",
    ],
    "aclnn_kernels/transpose.h": [f"Transpose({_TENSOR}, {_INTS}", f"Transpose({', '.join([_TENSOR] * 3)}"],
    "level0/broadcast_to.h": [f"BroadcastTo({_TENSOR}, {_INTS}", f"BroadcastTo({', '.join([_TENSOR] * 3)}"],
    "level0/squeeze.h": [f"SqueezeNd({_TENSOR}, {_INTS}", f"SqueezeNd({_TENSOR}, int64_t"],
    "level0/unsqueeze.h": [f"UnsqueezeNd({_TENSOR}, {_INTS}", f"UnsqueezeNd({_TENSOR}, int64_t"],
    "level0/fill.h": [f"Fill({_TENSOR}, {_TENSOR}, {_INTS}"],
    "level0/exp.h": [f"Exp({_TENSOR}"],
    "level0/reduce_sum_op.h": [f"ReduceSumOp({_TENSOR}, {_INTS}, bool"],
    "level0/reduce_mean.h": [f"ReduceMean({_TENSOR}, {_INTS}, bool"],
    "level0/concat.h": [
        "ConcatD(const aclTensorList*, int64_t",
        "ConcatD(const aclTensorList*, int64_t, op::DataType",
    ],
}


def elementwise_source() -> str:
    definitions = (function.definition for function in _ELEMENTWISE)
    return "\n".join(['#include "opsim/op_api/bridge.h"', "namespace l0op {", *definitions, "}", ""])


def headers() -> dict[str, str]:
    prototypes = {name: list(_prototypes(starts)) for name, starts in _WRITTEN.items()}
    prototypes |= {f"level0/{function.header}.h": [function.prototype] for function in _ELEMENTWISE}
    start = ["#pragma once", '#include "opdev/make_op_executor.h"', "namespace l0op {"]
    return {
        name: "\n".join([*start, *(f"{each};" for each in declared), "}", ""])
        for name, declared in prototypes.items()
    }


def _prototypes(starts: list[str]) -> Iterator[str]:
    for start in starts:
        result = "aclTensor*" if start.startswith("ConcatD") else _TENSOR
        default = " = nullptr" if start.startswith("ReFormat") else ""
        yield f"{result} {start}, {_EXECUTOR}{default})"
