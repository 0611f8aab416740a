"""Operators on two operands that promote and broadcast."""

import abc
from collections.abc import Sequence

from opsim.dtypes import CORE_FLOATS, FLOAT32, NUMERIC, STANDARD, DType, quantize
from opsim.promotion import promote, promote_with_scalar
from opsim.socs import Soc
from opsim_cases.contract import broadcast_shape, require_cast, require_dtype, require_shape
from opsim_cases.families.elementwise import Elementwise
from opsim_cases.model import Outputs, ScalarSpec, TensorSpec
from opsim_cases.record import Call, ContractViolation, Unsupported


class Binary(Elementwise):
    """Two operands that promote and broadcast. Either may be a scalar."""

    operand_count = 2
    broadcasts = True
    # What a result that cannot be cast to the output is: wrong, or only unsupported if CANN lets it pass.
    bad_cast: type[ContractViolation] = ContractViolation

    @abc.abstractmethod
    def scalar_dtype(self, call: Call, general: DType) -> DType:
        """The operator's own exceptions to `general`, the dtype in which its tensor meets its scalar."""

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return STANDARD

    def promoted(self, call: Call, soc: Soc | None = None) -> DType:
        """The dtype of the general rules."""
        first, second = call.inputs[:2]
        if type(first) is ScalarSpec:
            first, second = second, first
        if type(second) is ScalarSpec:
            dtype = promote_with_scalar(first.dtype, second.dtype, soc or call.soc)
        else:
            dtype = promote(first.dtype, second.dtype)
        if dtype is None:
            raise Unsupported(f"{first.dtype} and {second.dtype} cannot be promoted to one dtype")
        return dtype

    def compute_dtype(self, call: Call) -> DType:
        general = self.promoted(call)
        has_scalar = type(call.inputs[0]) is ScalarSpec or type(call.inputs[1]) is ScalarSpec
        return self.scalar_dtype(call, general) if has_scalar else general

    def infer_outputs(self, call: Call) -> Outputs:
        return (TensorSpec(self.promoted(call), broadcast_shape(*call.inputs)),)

    def check(self, call: Call) -> None:
        supported = self.main_dtypes(call.signature.name, call.soc)
        for operand in call.inputs:
            if type(operand) is TensorSpec:
                require_dtype(call, operand, supported)
            elif operand.dtype not in NUMERIC:
                require_dtype(call, operand, ())
        require_dtype(call, call.out, STANDARD)
        require_cast(self.compute_dtype(call), call.out, self.bad_cast)
        require_shape(call.out, broadcast_shape(*call.inputs))


def tensor_and_scalar(call: Call) -> tuple[TensorSpec, ScalarSpec]:
    first, second = call.inputs[:2]
    return (second, first) if type(first) is ScalarSpec else (first, second)


def is_double_on_integers(call: Call) -> bool:
    """A double scalar with an integer tensor is computed in float32 if that is what the output holds."""
    tensor, number = tensor_and_scalar(call)
    return tensor.dtype.is_integral and number.dtype is DType.FLOAT64 and call.out.dtype is FLOAT32


def survives_in(dtype: DType, *scalars: ScalarSpec) -> bool:
    """DAV_3510 stays in a 16-bit dtype only if no scalar moves by more than float32's epsilon there."""
    return all(
        abs(quantize(item.value.real, dtype) - quantize(item.value.real, FLOAT32)) <= 2**-23
        for item in scalars
    )


def acts_as(number: ScalarSpec, value: float, compute: DType) -> bool:
    """Whether a real scalar selects the route for `value`. Below float64 it is read as a float32."""
    if number.dtype.kind == "complex":
        return False
    is_narrowed = number.dtype is DType.FLOAT64 and compute in CORE_FLOATS
    return bool((quantize(number.value, FLOAT32) if is_narrowed else number.value) == value)
