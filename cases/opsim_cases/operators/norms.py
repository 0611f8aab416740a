"""LayerNorm and RmsNorm, over the trailing axes."""

import abc
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, DType
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310B, ASCEND310P, ASCEND910, Soc, all_but
from opsim.status import Status
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Case, Outputs, TensorSpec, tensors_in
from opsim_cases.record import (
    Call,
    ContractViolation,
    Numerics,
    Piece,
    Unsupported,
    cut_into_pieces,
    register,
)
from opsim_oracles import normalization
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking import evaluate

_SHAPES = [((7, 37), 1), ((3, 4, 5), 2), ((37,), 1), ((3, 4, 5), 3), (DEEP_SHAPE, 3)]  # and how many axes


class Norm(ByExample):
    is_deterministic = True
    bad_shape = ContractViolation

    @abc.abstractmethod
    def normalized(self, call: Call) -> Shape: ...

    @abc.abstractmethod
    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]: ...

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return CORE_FLOATS

    def axes(self, call: Call) -> tuple[int, ...]:
        shape, normalized = call.inputs[0].shape, self.normalized(call)
        fits = normalized and shape[-len(normalized) :] == normalized
        require(fits, f"the input's shape must end in {list(normalized)}", self.bad_shape)
        require(0 not in normalized, "no empty axis can be normalized", Unsupported)
        return tuple(range(len(shape) - len(normalized), len(shape)))

    def infer_outputs(self, call: Call) -> Outputs:
        source = call.inputs[0]
        statistic = TensorSpec(FLOAT32, reduced_shape(source.shape, self.axes(call), keep_dims=True))
        return TensorSpec(source.dtype, source.shape), *[statistic] * (len(call.signature.outputs) - 1)

    def check(self, call: Call) -> None:
        source = call.inputs[0]
        require_dtype(call, source, CORE_FLOATS)
        require_dtype(call, call.out, [source.dtype])
        for other in tensors_in(*call.inputs, *call.outputs):
            require_dtype(call, other, (source.dtype, FLOAT32))
        for out, natural in zip(call.outputs, self.infer_outputs(call)):
            if out is not None:
                require_shape(out, natural.shape, self.bad_shape)

    def numerics(self, call: Call) -> Numerics:
        return Numerics(call.presence, FLOAT32, call.out.dtype)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        for index in cut_into_pieces(call.out.shape, self.axes(call)):
            rows = [operands[0][index], *operands[1:]]
            for position, number in enumerate(call.given_outputs):
                yield Piece(position, index, rows, number)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        """The documents promise NaN for NaN, but SoCs differ on a row that holds an infinity."""
        axes = self.axes(call)
        references, has_infinity = (
            self.results(arithmetic, axes, *operands),
            np.isinf(operands[0]).any(axes, keepdims=True),
        )
        for reference in references:
            reference.unjudged = has_infinity | reference.unjudged
        return references

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        return moderate_fills(dtype)


class LayerNorm(Norm):
    suite = "layer_norm"
    apis = ("aclnnLayerNorm",)
    socs = all_but(ASCEND310P)
    shape_arrays = ("normalizedShape",)

    def normalized(self, call: Call) -> Shape:
        return tuple(call.inputs[1])

    def check(self, call: Call) -> None:
        super().check(call)
        factors = tensors_in(*call.inputs[2:4])
        require(len({each.dtype for each in factors}) < 2, "weight and bias must have one dtype")
        require(
            all(each.shape == call.inputs[1] for each in factors), "weight and bias must have normalizedShape"
        )

    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]:
        source, _, weight, bias, eps = operands
        return evaluate(normalization.layer_norm, arithmetic, source, weight, bias, axes, eps)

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


class RmsNorm(Norm):
    suite = "rms_norm"
    apis = ("aclnnRmsNorm",)
    socs = all_but(ASCEND310B, ASCEND910)
    bad_shape, shape_status, checks_rank = Unsupported, int(Status.ACLNN_ERR_INNER_TILING_ERROR), False

    def normalized(self, call: Call) -> Shape:
        return tuple(call.inputs[1].shape)

    def check(self, call: Call) -> None:
        require_dtype(call, call.outputs[1], [FLOAT32])
        super().check(call)

    def results(self, arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]:
        source, gamma, eps = operands
        return evaluate(normalization.rms_norm, arithmetic, source, gamma, axes, eps)

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        return [
            (TensorSpec(dtype, shape), TensorSpec(gamma, shape[-count:]), eps)
            for gamma, eps in ((dtype, 1e-6), (FLOAT32, 0.5))
            for shape, count in _SHAPES
        ]


register(LayerNorm())
register(RmsNorm())
