"""LayerNorm and RmsNorm, over the trailing axes."""

import abc
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, DType
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310B, ASCEND310P, ASCEND950, Soc, all_but
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators.builder import INNER_NULLPTR, INVALID, TILING_ERROR, Suite, tensor
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Case, Expectation, Outputs, TensorSpec, tensors_in
from opsim_cases.record import Call, Numerics, Piece, Unsupported, cut_into_pieces, register
from opsim_oracles import normalization
from opsim_oracles.reference import Arithmetic, Reference, Step
from opsim_oracles.tracking import evaluate

_SHAPES = [((7, 37), 1), ((3, 4, 5), 2), ((37,), 1), ((3, 4, 5), 3), (DEEP_SHAPE, 3)]  # and how many axes
_LEAST_ROW_BYTES_ON_310P = 32


class Norm(ByExample):
    is_deterministic = True
    normalized_by: str  # what says which axes are normalized, for messages

    @abc.abstractmethod
    def normalized(self, call: Call) -> Shape: ...

    @abc.abstractmethod
    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]: ...

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return CORE_FLOATS

    def axes(self, call: Call) -> tuple[int, ...]:
        rank = len(call.inputs[0].shape)
        return tuple(range(rank))[max(rank - len(self.normalized(call)), 0) :]

    def infer_outputs(self, call: Call) -> Outputs:
        source = call.inputs[0]
        statistic = TensorSpec(FLOAT32, reduced_shape(source.shape, self.axes(call), keep_dims=True))
        return TensorSpec(source.dtype, source.shape), *[statistic] * (len(call.signature.outputs) - 1)

    def check(self, call: Call) -> None:
        source, normalized = call.inputs[0], self.normalized(call)
        require(
            normalized and source.shape[-len(normalized) :] == normalized,
            f"{self.normalized_by}, {list(normalized)}, must be the last axes of the input, "
            f"{list(source.shape)}",
        )
        require_dtype(call, source, CORE_FLOATS)
        for factor in tensors_in(*call.inputs[1:]):
            require_dtype(call, factor, (source.dtype, FLOAT32))
        require_shape(call.out, source.shape)
        per_row = self.infer_outputs(call)[1].shape
        for statistic in tensors_in(*call.outputs[1:]):
            lacks_only_ones = statistic.shape == per_row[
                : len(statistic.shape)
            ] and statistic.size == math.prod(per_row)
            if not (lacks_only_ones and self.may_drop_ones(call, statistic)):
                require_shape(statistic, per_row)

    @abc.abstractmethod
    def may_drop_ones(self, call: Call, statistic: TensorSpec) -> bool:
        """Say whether CANN takes this output without its last axes of length 1."""

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        source = call.inputs[0]
        for index in cut_into_pieces(source.shape, self.axes(call)) if source.size else [()]:
            rows = [operands[0][index], *operands[1:]]
            for position, number in enumerate(call.given_outputs):
                if call.outputs[number].size:
                    yield Piece(position, index[: len(call.outputs[number].shape)], rows, number)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        """The documents promise NaN for NaN, but SoCs differ on a row that holds an infinity."""
        axes = self.axes(call)
        references, has_infinity = (
            self.results(arithmetic, axes, *operands),
            np.isinf(operands[0]).any(axes, keepdims=True),
        )
        for reference in references:
            reference.unjudged = has_infinity | reference.unjudged
        return [
            reference.reshaped(reference.value.shape[: len(out.shape)]) if out else reference
            for reference, out in zip(references, call.outputs)
        ]

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        return moderate_fills(dtype)


class LayerNorm(Norm):
    suite = "layer_norm"
    apis = ("aclnnLayerNorm",)
    normalized_by = "normalizedShape"
    shape_arrays = ("normalizedShape",)

    def normalized(self, call: Call) -> Shape:
        return tuple(call.inputs[1])

    def check(self, call: Call) -> None:
        super().check(call)
        for out in tensors_in(*call.outputs):
            require_dtype(call, out, CORE_FLOATS)
        factors = tensors_in(*call.inputs[2:4])
        require(len({each.dtype for each in factors}) < 2, "weight and bias must have one dtype")
        require(
            all(each.shape == call.inputs[1] for each in factors), "weight and bias must have normalizedShape"
        )

    def may_drop_ones(self, call: Call, statistic: TensorSpec) -> bool:
        return statistic.size == 1 and not call.soc.is_regbase

    def numerics(self, call: Call) -> Numerics:
        source = call.inputs[0]
        # Before ascend950, CANN's usual kernel stores mean and rstd in the dtype of weight.
        stored = tensors_in(*call.inputs[2:4], source)[0].dtype
        narrow: dict[Step, DType] = {} if call.soc.is_regbase or stored is FLOAT32 else {"statistics": stored}
        return Numerics(
            call.presence if source.size else f"{call.presence},fill", FLOAT32, source.dtype, narrow
        )

    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]:
        source, _, weight, bias, eps = operands
        if not source.size:
            # CANN gives an empty row a mean of 0 and an rstd of NaN.
            mean = source.sum(axes, keepdims=True)
            return [
                Reference(each, unjudged=np.zeros(each.shape, bool))
                for each in (source, mean, mean + math.nan)
            ]
        out, *statistics = evaluate(normalization.layer_norm, arithmetic, source, weight, bias, axes, eps)
        if "statistics" in arithmetic.rounded:
            statistics = [normalization.rounded(arithmetic, "statistics", each) for each in statistics]
        return [out, *statistics]

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        return [
            (TensorSpec(dtype, shape), shape[-count:], *[TensorSpec(factors, shape[-count:])] * 2, eps)
            for factors, eps in ((dtype, 1e-5), (FLOAT32, 0.5))
            for shape, count in _SHAPES
        ]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for shape in ((), (36,), (1, 7, 37)):
            suite.refused(
                control, "normalized-shape", normalizedShape=shape, weightOptional=None, biasOptional=None
            )
        suite.refused(control, "weight-shape", weightOptional=tensor(FLOAT32, 36))
        halves = suite.control(control.api, *self.examples(control.api, FLOAT16)[0])
        suite.vary(
            halves, "shape", meanOutOptional=tensor(FLOAT16, 7, 1), rstdOutOptional=tensor(FLOAT16, 7, 1)
        )
        suite.valid(control.api, "dtypes", *self.examples(control.api, FLOAT16)[0], out=FLOAT32)
        suite.refused(control, "output-shape", INVALID, ASCEND950, meanOutOptional=tensor(FLOAT32, 7, 2))
        if not suite.soc(control.api).is_regbase:
            # Only ascend950 checks the shapes of mean and rstd before the final copy.
            suite.restate(
                control.api,
                "refused-output-shape",
                Expectation(INNER_NULLPTR),
                only=lambda case: case.soc is None and case.args["out"] == control.args["out"],
            )


class RmsNorm(Norm):
    suite = "rms_norm"
    apis = ("aclnnRmsNorm",)
    socs = all_but(ASCEND310B)
    normalized_by = "the shape of gamma"
    shape_status = TILING_ERROR

    def normalized(self, call: Call) -> Shape:
        return tuple(call.inputs[1].shape)

    def check(self, call: Call) -> None:
        super().check(call)
        source, gamma, eps = call.inputs
        require(eps >= 0 or math.isnan(eps), "epsilon must not be negative")
        require(gamma.size, "gamma must not be empty", Unsupported)
        require_dtype(call, call.out, [source.dtype])
        require_dtype(call, call.outputs[1], [FLOAT32])
        if not call.soc.has_bfloat16:
            require_dtype(call, gamma, [source.dtype])
        if call.soc is ASCEND310P:
            require(
                source.shape[-1] * source.dtype.size >= _LEAST_ROW_BYTES_ON_310P,
                f"{call.soc} needs a last axis of at least {_LEAST_ROW_BYTES_ON_310P} bytes",
                Unsupported,
            )
            stated = [value for each in (source, gamma) for value in (*(each.values or ()), *each.extras)]
            require(all(map(math.isfinite, stated)), f"{call.soc} takes no infinity or NaN", Unsupported)

    def may_drop_ones(self, call: Call, statistic: TensorSpec) -> bool:
        return True

    def numerics(self, call: Call) -> Numerics:
        dtype = call.out.dtype
        return Numerics(call.presence, FLOAT32, dtype, {} if dtype is FLOAT32 else {"normalized": dtype})

    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]:
        source, gamma, eps = operands
        if "normalized" in arithmetic.rounded:
            return normalization.rms_norm_rounded_early(arithmetic, source, gamma, axes, eps)
        return evaluate(normalization.rms_norm, arithmetic, source, gamma, axes, eps)

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        suite.refused(control, "gamma-shape", TILING_ERROR, gamma=tensor(FLOAT32, 36))
        suite.refused(control, "epsilon", TILING_ERROR, epsilon=-1.0)
        empty = tensor(FLOAT32, 7, 0)
        suite.refused(control, "empty-gamma", TILING_ERROR, x=empty, gamma=tensor(FLOAT32, 0), yOut=empty)
        suite.restate(control.api, "refused-rank", Expectation(TILING_ERROR))

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        return [
            (TensorSpec(dtype, shape), TensorSpec(gamma, shape[-count:]), eps)
            for gamma, eps in ((dtype, 1e-6), (FLOAT32, 0.5))
            for shape, count in _SHAPES
        ]


register(LayerNorm())
register(RmsNorm())
