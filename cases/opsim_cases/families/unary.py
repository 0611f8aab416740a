"""Functions of one tensor."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from opsim.dtypes import COMPLEXES, FLOAT32, FLOATS, DType
from opsim.formats import Format
from opsim.signatures import SIGNATURES
from opsim.socs import SOCS, Soc
from opsim_cases.contract import require, require_cast, require_dtype, require_shape
from opsim_cases.families.elementwise import Elementwise
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import Outputs, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Range, Unsupported
from opsim_oracles.reference import Arithmetic, Reference


@dataclass(eq=False)
class Unary(Elementwise):
    """A function of one tensor. An inexact one computes integers in float32, and casts to any float."""

    suite: str
    apis: tuple[str, ...]
    oracle: Callable[..., Reference]
    takes: Sequence[DType]
    is_inexact: bool = False
    outputs: Sequence[DType] = (*FLOATS, *COMPLEXES)
    socs: Collection[Soc] = tuple(SOCS.values())
    input_range: Range | None = None
    casts_result: bool = False  # though it is exact
    needs_same_format: bool = False
    keeps_sign_of_zero: bool = True
    ignores_rank: Collection[str] = ()
    ignores_missing_bfloat16: Collection[str] = ()
    refuses_other_socs: bool = False
    refuses_private_formats: bool = False
    takes_any_rank: bool = False
    may_flush: bool = True
    computes_integers_as_output: bool = False  # instead of in float32

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        is_limited = self.is_inexact and SIGNATURES[api].is_in_place
        return [dtype for dtype in self.takes if not (is_limited and dtype.is_integral)]

    def compute_dtype(self, dtype: DType) -> DType:
        return FLOAT32 if self.is_inexact and dtype.is_integral else dtype

    def infer_outputs(self, call: Call) -> Outputs:
        source = call.inputs[0]
        dtype = FLOAT32 if self.is_inexact and source.dtype.is_integral else source.dtype
        return (TensorSpec(dtype, source.shape, format=source.format),)

    def check(self, call: Call) -> None:
        source, out = call.inputs[0], call.out
        require_dtype(call, source, self.main_dtypes(call.signature.name, call.soc))
        if self.is_inexact or self.casts_result:
            require_dtype(call, out, self.outputs)
            require_cast(source.dtype, out, Unsupported)
        else:
            wanted = self.infer_outputs(call)[0].dtype
            require(out.dtype is wanted, f"the output must be {wanted}")
        require_shape(out, source.shape)
        require(out.format is source.format or not self.needs_same_format, "both formats must be the same")

    def numerics(self, call: Call) -> Numerics:
        source = call.inputs[0].dtype
        is_as_output = self.computes_integers_as_output and source.is_integral
        compute = call.out.dtype if is_as_output else self.compute_dtype(source)
        return Numerics("plain", compute, compute, casts_to(compute, *call.inputs))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return self.oracle(arithmetic, *operands)

    def default_range(self, position: int, dtype: DType) -> Range:
        return self.input_range or super().default_range(position, dtype)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        api = self.apis[0]
        control = suite.control(api, *next(suite.inputs(api, FLOAT32, [(2, 3, 4, 5)])))
        assert control is not None
        source, out = (param.name for param in SIGNATURES[api].params)
        suite.refused(control, "output-dtype", **{out: control.args[out].but(dtype=DType.INT32)})
        if self.needs_same_format:
            for name, layouts in {
                "format-differs": (Format.NCHW, Format.ND),
                "private-format": (Format.NC1HWC0,) * 2,
            }.items():
                pairs = zip((source, out), layouts)
                suite.refused(
                    control, name, **{key: control.args[key].but(format=layout) for key, layout in pairs}
                )
