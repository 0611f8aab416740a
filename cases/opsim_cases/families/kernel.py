"""Elementwise kernels launched by name: no promotion, no casts and no views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from opsim.dtypes import FLOAT16, FLOAT32, HALVES, DType
from opsim.shapes import is_contiguous
from opsim.signatures import SIGNATURES
from opsim.socs import Arch, Soc
from opsim.status import Status
from opsim_cases.contract import broadcast_shape, require, require_dtype, require_shape
from opsim_cases.families.elementwise import Elementwise
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.generators.layouts import stepped
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Range, Record, Unsupported
from opsim_oracles.reference import Arithmetic, Reference

_TILING_ERROR = int(Status.ACLNN_ERR_INNER_TILING_ERROR)


@dataclass(eq=False)
class Kernel(Elementwise):
    suite: str
    name: str
    takes: Sequence[DType]
    like: Record | None = (
        None  # the operator whose oracle and data it shares; with none, override `reference`
    )
    more_on: Mapping[Arch, Sequence[DType]] = field(default_factory=dict)
    broadcasts: bool = False
    mixes_halves: bool = False  # a 16-bit input may stand beside a float32 one
    intermediates: Sequence[str] = ()  # the oracle's steps that may underflow or overflow float32
    keeps_sign_of_zero: bool = False

    def __post_init__(self) -> None:
        self.apis = (self.name,)
        self.operand_count = len(SIGNATURES[self.name].inputs)
        self.may_flush = self.like is not None and self.like.may_flush

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*self.takes, *self.more_on.get(soc.arch, ()))

    def infer_outputs(self, call: Call) -> Outputs:
        dtypes = {tensor.dtype for tensor in call.inputs}
        return (TensorSpec(dtypes.pop() if len(dtypes) == 1 else FLOAT32, broadcast_shape(*call.inputs)),)

    def check(self, call: Call) -> None:
        out = call.out
        is_mixed = (
            self.mixes_halves and out.dtype is FLOAT32 and FLOAT32 in [item.dtype for item in call.inputs]
        )
        for tensor in (*call.inputs, out):
            require_dtype(call, tensor, self.main_dtypes(self.name, call.soc))
            require(
                is_contiguous(tensor.shape, tensor.view_strides),
                "a kernel launched by name takes only contiguous tensors",
                Unsupported,
            )
            require(
                tensor.dtype is out.dtype or (is_mixed and tensor.dtype in HALVES),
                "all dtypes must be the same",
            )
            if not self.broadcasts:
                require((tensor.shape or (1,)) == (out.shape or (1,)), "all shapes must be the same")
                require(tensor.size, "an empty tensor cannot be tiled", Unsupported)
        if self.broadcasts:
            require_shape(out, broadcast_shape(*call.inputs))

    def numerics(self, call: Call) -> Numerics:
        return Numerics("kernel", call.out.dtype, call.out.dtype, dict.fromkeys(self.intermediates, FLOAT32))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference | list[Reference]:
        assert self.like is not None
        return self.like.reference(call, arithmetic, *operands)

    def default_range(self, position: int, dtype: DType) -> Range:
        return (
            self.like.default_range(position, dtype) if self.like else super().default_range(position, dtype)
        )

    def cases(self, soc: Soc) -> list[Case]:
        suite = ElementwiseSuite(self, soc)
        if self.like is None:
            suite.fill()
        for dtype in suite.dtypes(self.name):
            suite.add(self.name, "kernel", dtype, (5003,))
        if self.broadcasts:
            suite.add(self.name, "kernel", FLOAT32, (5, 1), (7,))
            suite.add(self.name, "kernel", (FLOAT16, FLOAT32))
            suite.add(self.name, "kernel", FLOAT32, (0,))
        self._add_refusals(suite)
        return suite.cases

    def _add_refusals(self, suite: ElementwiseSuite) -> None:
        control = suite.control(self.name, *next(suite.inputs(self.name, FLOAT32)))
        assert control is not None
        suite.break_each_pointer(control)
        first, *_, out = control.args
        like = control.args[first]
        suite.refused(control, "strided", **{first: stepped(like)})
        # Only the elementwise tiling checks its tensors itself.
        status = int(Status.ACLNN_ERR_PARAM_INVALID) if self.broadcasts else _TILING_ERROR
        suite.refused(
            control, "dtype", status, **dict.fromkeys(control.args, like.but(dtype=DType.COMPLEX128))
        )
        suite.refused(control, "output-dtype", status, **{out: like.but(dtype=FLOAT16)})
        suite.refused(control, "output-shape", status, **{out: like.but(shape=(like.size,))})
        if not self.broadcasts:
            suite.refused(control, "empty", status, **dict.fromkeys(control.args, like.but(shape=(0,))))
