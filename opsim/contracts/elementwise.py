"""The rules of operators that work element by element."""

from collections.abc import Callable, Sequence
from typing import Any

from opsim.answers import BY_TILING, NOT_OFFERED, NOT_OFFERED_BY_TILING, OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.operands import ScalarSpec, TensorType, tensors_in
from opsim.contracts.rules import Out, broadcast_shape, promoted_pair
from opsim.contracts.violations import refuse, require
from opsim.dtypes import COMPLEXES, FLOAT32, FLOAT64, FLOATS, HALVES, DType, quantize
from opsim.signatures import Dtypes, Rule, Signature

UNARY, BINARY = f"{IN} self, {OUT} out", f"{IN} self, {IN} other, {OUT} out"
INEXACT = (*FLOATS, *COMPLEXES)
_FLOAT32_EPSILON = 2.0**-23


def inexact(
    name: str,
    takes: Sequence[DType],
    parameters: str = UNARY,
    outputs: Sequence[DType] = INEXACT,
    **details: Any,
) -> Signature:
    """Declare a function of one tensor whose result is never an integer. `details` are those of `declare`."""
    source = parameters.split(",")[0].split()[-1]
    cann = {"cast": OVERLOOKED, **details.pop("cann", {})}
    details = {"rule": in_float32, "dtypes": {source: takes, "out": outputs}, "cann": cann, **details}
    return declare(name, parameters, **details)


def computed_in(choose: Callable[[Call, DType], DType]) -> Rule:
    """Make the rule of an inexact function. `choose` gets the input's dtype, and gives the computation's."""

    def rule(call: Call, source: TensorType) -> Out:
        natural = FLOAT32 if source.dtype.is_integral else source.dtype
        return Out(natural, source.shape, source.format, cast_from=choose(call, source.dtype))

    return rule


in_float32 = computed_in(lambda call, dtype: FLOAT32 if dtype.is_integral else dtype)
integers_as_output = computed_in(
    lambda call, dtype: (call.out_dtype or FLOAT32) if dtype.is_integral else dtype
)


def in_one_format(rule: Rule) -> Rule:
    """Add to a rule that the output must have the format of the input."""

    def stricter(call: Call, source: TensorType) -> Any:
        for out in call.outputs:
            require(out.format is source.format, "same-format", "both formats must be the same")
        return rule(call, source)

    return stricter


def promoting(call: Call, first: Any, second: Any) -> Out:
    """Be the rule of two operands that promote and broadcast. Either may be a scalar."""
    dtype = promoted_pair(call.soc, first, second)
    return Out(dtype, broadcast_shape(first, second), cast_from=dtype)


def is_double_on_integers(call: Call, first: Any, second: Any) -> bool:
    """Tell whether a double scalar meets an integer tensor in float32, as the output asks."""
    tensor, number = (second, first) if type(first) is ScalarSpec else (first, second)
    return tensor.dtype.is_integral and number.dtype is FLOAT64 and call.out_dtype is FLOAT32


def widened_for(call: Call, dtype: DType, *scalars: ScalarSpec) -> DType:
    """Return float32 where DAV_3510 leaves a 16-bit dtype rather than round a scalar to it."""
    if call.soc.is_regbase and dtype in HALVES:
        for scalar in scalars:
            value = scalar.value.real
            if not abs(quantize(value, dtype) - quantize(value, FLOAT32)) <= _FLOAT32_EPSILON:
                return FLOAT32
    return dtype


def acts_as(scalar: Any, number: float, compute: DType) -> bool:
    """Tell whether a computation cannot tell a scalar from `number`. A complex one never counts."""
    if scalar.dtype.kind == "complex":
        return False
    is_narrowed = scalar.dtype is FLOAT64 and compute in (FLOAT32, *HALVES)
    return bool((quantize(scalar.value, FLOAT32) if is_narrowed else scalar.value) == number)


def unary_kernel(name: str, dtypes: Dtypes, inputs: str = "x", output: str = "y") -> Signature:
    """Declare a kernel that is launched by name on tensors of one shape, which only its tiling checks."""
    answers = dict.fromkeys(("same-dtype", "same-shape", "output-dtype", "output-shape"), BY_TILING)
    parameters = ", ".join([*(f"{IN} {each}" for each in inputs.split()), f"{OUT} {output}"])
    return declare(
        name,
        parameters,
        writes=output,
        dtypes={f"{inputs} {output}": dtypes},
        rule=_of_one_shape,
        cann=answers | {"dtype": NOT_OFFERED_BY_TILING},
    )


def binary_kernel(name: str, dtypes: Dtypes, mixes_halves: bool = False) -> Signature:
    """Declare a broadcasting kernel that is launched by name. It may take 16-bit floats beside float32."""

    def rule(call: Call, first: TensorType, second: TensorType) -> Out:
        _require_contiguous(call)
        dtypes = {first.dtype, second.dtype}
        is_mixed = mixes_halves and FLOAT32 in dtypes and not dtypes.isdisjoint(HALVES)
        require(len(dtypes) == 1 or is_mixed, "same-dtype", "all dtypes must be the same")
        return Out(first.dtype if len(dtypes) == 1 else FLOAT32, broadcast_shape(first, second))

    return declare(name, f"{IN} x1, {IN} x2, {OUT} y", writes="y", dtypes={"x1 x2 y": dtypes}, rule=rule)


def _of_one_shape(call: Call, first: TensorType, *others: TensorType) -> Out:
    _require_contiguous(call)
    require(first.size, "empty", "an empty tensor cannot be tiled", NOT_OFFERED_BY_TILING)

    def fits(tensor: TensorType) -> bool:
        return (tensor.shape or (1,)) == (first.shape or (1,))

    for other in others:
        require(other.dtype is first.dtype, "same-dtype", "all dtypes must be the same")
        require(fits(other), "same-shape", "all shapes must be the same")
    return Out(first.dtype, max((each.shape for each in (first, *others)), key=len), also_fits=fits)


def _require_contiguous(call: Call) -> None:
    for tensor in tensors_in(*call.inputs, *call.outputs):
        if not tensor.is_contiguous:
            refuse("strided", "a kernel launched by name takes only contiguous tensors", NOT_OFFERED)
