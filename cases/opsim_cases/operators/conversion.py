"""Cast: floats round to nearest even, integers wrap, and a float that becomes an integer is truncated."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import BFLOAT16, BOOL, COMPLEX64, FLOAT16, FLOAT32, FLOAT64, HALVES, Array, DType
from opsim.formats import Format
from opsim.operators import conversion
from opsim.socs import Soc
from opsim_cases import values
from opsim_cases.casts import cast_to_integers, unpromised
from opsim_cases.op import Inputs, Numerics, Op, register
from opsim_cases.precisions import holds
from opsim_cases.samples.boundaries import IEEE_FLOATS, cast_boundaries, nan_payloads
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import BY_ELEMENT
from opsim_cases.values import extreme_fills
from opsim_oracles import precision
from opsim_oracles.reference import Arithmetic, Reference

_COMPLEX64_PARTNERS_ON_REGBASE = {COMPLEX64, FLOAT32, BFLOAT16}  # its page promises no others


def _oracle(call: Call, arithmetic: Arithmetic, given: Array, dtype: DType) -> Reference:
    source = call.inputs[0]
    if dtype.is_integral:
        return cast_to_integers(given, source.dtype, dtype, call.soc)
    wide = given.astype(np.complex128) if dtype.kind == "complex" else given.real.astype(np.float64)
    unjudged = unpromised(given, source.dtype, dtype, call.soc)
    reference = Reference(wide, unjudged=unjudged, is_exact=holds(FLOAT64, source.dtype))
    if dtype in HALVES and not holds(FLOAT32, source.dtype):
        # Every open route goes through float32. DAV_3510 has one more, whose inside is closed.
        reference.value = precision.FLOAT32.round(wide)
        if call.soc.is_regbase and (source.dtype, dtype) == (FLOAT64, BFLOAT16):
            reference.alternative = wide
    return reference


def _usual_target(dtype: DType) -> DType:
    return FLOAT16 if dtype is FLOAT32 else FLOAT32


def _is_promised(soc: Soc, source: DType, target: DType) -> bool:
    pair = {source, target}
    return not (soc.is_regbase and COMPLEX64 in pair) or pair <= _COMPLEX64_PARTNERS_ON_REGBASE


def _sample(pick: Pick) -> Inputs:
    targets = [each for each in pick.signature.dtypes(pick.soc) if _is_promised(pick.soc, pick.dtype, each)]
    return pick.tensor("self", pick.shape((1021,))), pick.one("target", [_usual_target(pick.dtype), *targets])


def _examples(dtype: DType) -> Sequence[Inputs]:
    return [(tensor(dtype, *shape), _usual_target(dtype)) for shape in ((1021,), (), (2,) * 8)]


def _add_boundaries(suite: Suite, source: DType, target: DType) -> None:
    if source in IEEE_FLOATS or source.kind == "int":
        edges = cast_boundaries(source, target)
        suite.valid(suite.main, "boundaries", tensor(source, len(edges), values=edges), target)
    if source in IEEE_FLOATS and target in (*IEEE_FLOATS, BOOL):
        for name, data in nan_payloads(source).items():
            suite.valid(suite.main, name, tensor(source, 111, **data), target)
        suite.valid(
            suite.main,
            "dense-bits",
            tensor(source, 1 << 16, bits="all" if source in HALVES else "random"),
            target,
        )


def _add_pairs(suite: Suite) -> None:
    api = suite.main
    for source, dtype in itertools.product(suite.dtypes(api), repeat=2):
        if _is_promised(suite.soc(api), source, dtype):
            specials = values.special_values(source)
            suite.valid(api, "special-values", tensor(source, len(specials), values=specials), dtype)
            suite.valid(api, "dtypes", tensor(source, 509, range=(-100, 100)), dtype)
            suite.valid(api, "wide", tensor(source, 509, **values.magnitudes(source)["wide"]), dtype)
            _add_boundaries(suite, source, dtype)
    for dtype in suite.dtypes(api, HALVES):
        suite.valid(api, "ties", tensor(FLOAT32, 4099, range=(1, 2), step=2.0**-11), dtype)
    images = suite.control(api, tensor(FLOAT32, 2, 3, 4, 5), FLOAT16)
    labelled = tensor(FLOAT16, 2, 3, 4, 5, format=Format.NCHW)
    suite.vary(images, "format-nchw-output", out=labelled)
    suite.refused(images, "format-differs", self=labelled.but(dtype=FLOAT32))
    suite.refused(suite.control(api, *_examples(FLOAT32)[0]), "output-dtype", out=tensor(FLOAT32, 1021))


def _torch_cast(torch: Any, source: Any, dtype: Any) -> Any:
    is_to_integers = not (dtype.is_floating_point or dtype.is_complex or dtype is torch.bool)
    if is_to_integers and (source != source).any():
        raise NotImplementedError("PyTorch leaves the cast of NaN to an integer undefined")
    return source.to(dtype)


_EXAMPLES = Examples(_examples)
register(
    Op(
        conversion.CAST,
        _oracle,
        _sample,
        [_EXAMPLES, _add_pairs],
        fills=extreme_fills,
        numerics=lambda call: Numerics("cast", call.inputs[0].dtype, call.inputs[1], promotes=True),
        split=BY_ELEMENT,
        probes=_EXAMPLES.probes,
        may_flush=False,
        torch=_torch_cast,
    )
)
