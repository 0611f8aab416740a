"""Softmax, LayerNorm and RmsNorm."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim.answers import TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.rules import require_axis
from opsim.contracts.violations import require
from opsim.dtypes import FLOAT16, FLOAT32, Array, DType
from opsim.operators import normalization
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.socs import ASCEND310P, ASCEND950
from opsim_cases.model import TensorSpec, tensors_in
from opsim_cases.op import Input, Inputs, Numerics, Op, from_operands, register
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import keeping_whole
from opsim_cases.values import DEEP_SHAPE, Fills, extreme_fills, moderate_fills, placed_fills
from opsim_oracles import normalization as oracles
from opsim_oracles.reference import Arithmetic, Reference, Step
from opsim_oracles.tracking import evaluate

_EPSILONS = (1e-5, 1e-6, 1e-12, 0.0, 0.5)
_NORM_SHAPES = [
    ((7, 37), 1),
    ((3, 4, 5), 2),
    ((37,), 1),
    ((3, 4, 5), 3),
    (DEEP_SHAPE, 3),
]  # and how many axes


def _softmax(arithmetic: Arithmetic, source: Array, dim: int) -> Reference:
    return oracles.softmax(arithmetic, np.atleast_1d(source), dim)


def _softmax_sample(pick: Pick) -> Inputs:
    shape = pick.shape((29, 37))
    return pick.tensor("self", shape), pick.axis(shape)


def _softmax_examples(dtype: DType) -> Sequence[Inputs]:
    deep = tensor(dtype, *DEEP_SHAPE)
    return [
        (tensor(dtype, 29, 37), -1),
        (tensor(dtype, 3, 37, 2), 1),
        (tensor(dtype), 0),
        *((deep, dim) for dim in range(-8, 8, 3)),
    ]


@functools.cache
def _softmax_fills(dtype: DType) -> Fills:
    more: Fills = {"masked": {"extras": (-math.inf,) * 400}, "very-negative": {"range": (-304, -300)}}
    # Models mask with the lowest number as often as with -inf, and may mask a whole row.
    more |= {"all-masked": {"range": (-6e4, -5.9e4)}, **placed_fills(dtype, "lowest")}
    return extreme_fills(dtype) | moderate_fills(dtype) | more


def _add_softmax_cases(suite: Suite) -> None:
    for dim in (2, -3):
        suite.refused(suite.control(suite.main, *_softmax_examples(FLOAT32)[0]), "dim", dim=dim)
    suite.valid(suite.main, "dtypes", tensor(FLOAT16, 5, 37), 1, out=FLOAT32)


_SOFTMAX_EXAMPLES = Examples(_softmax_examples)
register(
    Op(
        normalization.SOFTMAX,
        from_operands(_softmax),
        _softmax_sample,
        [_SOFTMAX_EXAMPLES, _add_softmax_cases],
        fills=_softmax_fills,
        numerics=lambda call: Numerics("softmax", call.inputs[0].dtype, call.inputs[0].dtype),
        split=keeping_whole(lambda call: [require_axis(*call.inputs)]),
        probes=_SOFTMAX_EXAMPLES.probes,
        is_deterministic=True,
        torch="softmax",
    )
)


def _normalized_axes(call: Call) -> tuple[int, ...]:
    """LayerNorm is told the normalized shape, and RmsNorm takes that of gamma."""
    source, second = call.inputs[:2]
    return normalization.last_axes(source, second.shape if type(second) is TensorSpec else second)


@functools.cache
def _norm_fills(dtype: DType) -> Fills:
    """Each small epsilon matters beside the variance of one of these."""
    fills = moderate_fills(dtype) | {"faint": {"normal": (0, 3e-4)}}
    if dtype is FLOAT32:
        # A variance that is taken as a difference of two means keeps no digit of these.
        fills |= {"far-offset": {"normal": (5000, 1)}}
    return fills if dtype is FLOAT16 else fills | {"minute": {"normal": (0, 1e-14)}}


def _norm(
    operator: Signature,
    results: Callable[..., list[Reference]],
    examples: Examples,
    own_cases: Callable[[Suite], None],
    **options: Any,
) -> Op:
    def oracle(call: Call, arithmetic: Arithmetic, source: Array, *others: Any) -> list[Reference]:
        """The documents promise NaN for NaN, but SoCs differ on a row that holds an infinity."""
        axes = _normalized_axes(call)
        references, has_infinity = (
            results(arithmetic, axes, source, *others),
            np.asarray(np.isinf(source).any(axes, keepdims=True)),
        )
        for reference in references if has_infinity.any() else ():
            reference.others += tuple(
                Reference(np.where(has_infinity, each, reference.value)) for each in (np.inf, -np.inf, np.nan)
            )
        return [
            reference.reshaped(reference.value.shape[: len(out.shape)]) if out and out.size else reference
            for reference, out in zip(references, call.outputs)
        ]

    split = keeping_whole(_normalized_axes)
    return Op(
        operator,
        oracle,
        groups=[examples, own_cases],
        fills=_norm_fills,
        split=split,
        probes=examples.probes,
        is_deterministic=True,
        **options,
    )


def _pick_rows(pick: Pick) -> tuple[Shape, Shape]:
    """Choose the input's shape, and the trailing part of it that is normalized."""
    shape = pick.shape((7, 37), ranks=range(1, 9))
    count = pick.one(f"normalized axes of {len(shape)}", range(1, len(shape) + 1))
    pick.along(shape, range(-count, 0))
    return shape, shape[-count:]


def _layer_norm_numerics(call: Call) -> Numerics:
    source = call.inputs[0]
    # Before ascend950, CANN's usual kernel stores mean and rstd in the dtype of weight.
    stored = tensors_in(*call.inputs[2:4], source)[0].dtype
    roundings: dict[Step, DType] = {} if call.soc.is_regbase or stored is FLOAT32 else {"statistics": stored}
    return Numerics(
        call.presence if source.size else f"{call.presence},fill", FLOAT32, source.dtype, roundings
    )


def _layer_norm(arithmetic: Arithmetic, axes: tuple[int, ...], *operands: Any) -> list[Reference]:
    source, _, weight, bias, eps = operands
    if not source.size:
        # CANN gives an empty row a mean of 0 and an rstd of NaN.
        mean = source.sum(axes, keepdims=True)
        return [Reference(each) for each in (source, mean, mean + math.nan)]
    answers = evaluate(oracles.layer_norm, arithmetic, source, weight, bias, axes, eps)
    out, *statistics = oracles.allow_merged_means(arithmetic, answers, source, weight, axes)
    if "statistics" in arithmetic.rounded:
        statistics = [oracles.rounded(arithmetic, "statistics", each) for each in statistics]
    return [out, *statistics]


def _layer_norm_sample(pick: Pick) -> Inputs:
    shape, normalized = _pick_rows(pick)
    dtype = pick.one("dtype of weight and bias", [pick.dtype, FLOAT32])
    factors = [
        pick.optional(name, pick.tensor(name, normalized, dtype))
        for name in ("weightOptional", "biasOptional")
    ]
    return pick.tensor("input", shape), normalized, *factors, pick.one("eps", (1e-5, *_EPSILONS))


def _layer_norm_examples(dtype: DType) -> Sequence[Inputs]:
    return [
        (TensorSpec(dtype, shape), shape[-count:], *[TensorSpec(factors, shape[-count:])] * 2, eps)
        for factors, eps in ((dtype, 1e-5), (FLOAT32, 0.5))
        for shape, count in _NORM_SHAPES
    ]


def _add_layer_norms(suite: Suite) -> None:
    control, halves = (
        suite.control(suite.main, *_layer_norm_examples(each)[0]) for each in (FLOAT32, FLOAT16)
    )
    for shape in ((), (36,), (1, 7, 37)):
        suite.refused(
            control, "normalized-shape", normalizedShape=shape, weightOptional=None, biasOptional=None
        )
    suite.refused(control, "weight-shape", weightOptional=tensor(FLOAT32, 36))
    suite.refused(halves, "same-dtype", weightOptional=tensor(FLOAT32, 37))
    suite.vary(halves, "shape", meanOutOptional=tensor(FLOAT16, 7, 1), rstdOutOptional=tensor(FLOAT16, 7, 1))
    suite.valid(suite.main, "dtypes", *_layer_norm_examples(FLOAT16)[0], out=FLOAT32)
    suite.refused(control, "output-shape", ASCEND950, meanOutOptional=tensor(FLOAT32, 7, 2))


register(
    _norm(
        normalization.LAYER_NORM,
        _layer_norm,
        Examples(_layer_norm_examples),
        _add_layer_norms,
        samples=_layer_norm_sample,
        inputs={"normalizedShape": Input(holds_lengths=True)},
        numerics=_layer_norm_numerics,
        torch="native_layer_norm",
    )
)


def _rms_norm_numerics(call: Call) -> Numerics:
    dtype = call.out.dtype
    return Numerics(call.presence, FLOAT32, dtype, {} if dtype is FLOAT32 else {"normalized": dtype})


def _rms_norm(
    arithmetic: Arithmetic, axes: tuple[int, ...], source: Array, gamma: Array, eps: float
) -> list[Reference]:
    if "normalized" in arithmetic.rounded:
        return oracles.rms_norm_rounded_early(arithmetic, source, gamma, axes, eps)
    return evaluate(oracles.rms_norm, arithmetic, source, gamma, axes, eps)


def _require_finite_on_310p(call: Call) -> None:
    stated = [value for each in call.inputs[:2] for value in (*(each.values or ()), *each.extras)]
    stated += [each.placed.value for each in call.inputs[:2] if each.placed]
    is_taken = call.soc is not ASCEND310P or all(map(math.isfinite, stated))
    require(is_taken, "finite", f"{call.soc} takes no infinity or NaN", TOLERATED)


def _rms_norm_sample(pick: Pick) -> Inputs:
    shape, normalized = _pick_rows(pick)
    gamma = pick.tensor("gamma", normalized, pick.one("dtype of gamma", [pick.dtype, FLOAT32]))
    return pick.tensor("x", shape), gamma, pick.one("epsilon", (1e-6, *_EPSILONS))


def _rms_norm_examples(dtype: DType) -> Sequence[Inputs]:
    return [
        (TensorSpec(dtype, shape), TensorSpec(gamma, shape[-count:]), eps)
        for gamma, eps in ((dtype, 1e-6), (FLOAT32, 0.5))
        for shape, count in _NORM_SHAPES
    ]


def _add_rms_norm_refusals(suite: Suite) -> None:
    control, empty = suite.control(suite.main, *_rms_norm_examples(FLOAT32)[0]), tensor(FLOAT32, 7, 0)
    suite.refused(control, "gamma-shape", gamma=tensor(FLOAT32, 36))
    suite.refused(control, "epsilon", epsilon=-1.0)
    suite.refused(control, "empty-gamma", x=empty, gamma=tensor(FLOAT32, 0), yOut=empty)


def _torch_rms_norm(torch: Any, source: Any, gamma: Any, eps: float) -> Any:
    rstd = torch.rsqrt(source.square().mean(tuple(range(-gamma.ndim, 0)), keepdim=True) + eps)
    return torch.rms_norm(source, gamma.shape, gamma, eps), rstd


register(
    _norm(
        normalization.RMS_NORM,
        _rms_norm,
        Examples(_rms_norm_examples),
        _add_rms_norm_refusals,
        samples=_rms_norm_sample,
        numerics=_rms_norm_numerics,
        limits=_require_finite_on_310p,
        torch=_torch_rms_norm,
    )
)
