"""Binding a case to its signature, and the rules that operators' contracts share."""

from collections.abc import Collection, Sequence

from opsim.dtypes import BFLOAT16, FLOAT32, DType
from opsim.formats import MAX_RANK
from opsim.params import ParamKind
from opsim.promotion import can_cast, promote
from opsim.shapes import Shape, broadcast, may_overlap_itself
from opsim.signatures import SIGNATURES
from opsim.socs import Soc
from opsim_cases.model import Argument, Case, ScalarSpec, TensorSpec, first_tensor, tensors_in
from opsim_cases.record import Call, ContractViolation, Record, Unsupported, UnsupportedDtype


def bind(record: Record, case: Case, soc: Soc) -> Call:
    """The case's call, with any output that it leaves out inferred."""
    signature, args = SIGNATURES[case.api], case.args
    inputs = tuple([args[param.name] for param in signature.inputs])
    if len(args) == len(signature.params):
        return Call(signature, soc, inputs, tuple([args[param.name] for param in signature.outputs]))
    call = Call(signature, soc, inputs, ())
    try:
        _check_not_null(call)
        inferred = record.infer_outputs(call)
    except ContractViolation:
        # The call will be refused for its inputs, whatever the outputs are.
        like = first_tensor(*inputs) or TensorSpec(FLOAT32, (1,))
        tensor = TensorSpec(like.dtype, like.shape)
        inferred = tuple(
            tensor if param.kind is ParamKind.TENSOR else (tensor,) for param in signature.outputs
        )
    return call.with_outputs([args.get(p.name, guess) for p, guess in zip(signature.outputs, inferred)])


def violation(record: Record, call: Call) -> ContractViolation | None:
    """The first rule of the contract that the call breaks."""
    try:
        _check_not_null(call)
        _check_tensors(record, call)
        record.check(call)
    except ContractViolation as broken:
        return broken
    return None


def _check_not_null(call: Call) -> None:
    for param, argument in zip(call.signature.inputs + call.signature.outputs, call.inputs + call.outputs):
        if (argument is None and not param.is_optional) or (type(argument) is tuple and None in argument):
            raise ContractViolation("no argument or list entry may be null")


def _check_tensors(record: Record, call: Call) -> None:
    api, soc = call.signature.name, call.soc
    if soc not in record.supported_socs(api):
        raise Unsupported(f"{api} is offered only on {', '.join(map(str, record.supported_socs(api)))}")
    for tensor in tensors_in(*call.inputs, *call.outputs):
        if len(tensor.shape) > MAX_RANK and not record.takes_any_rank:
            raise Unsupported(f"a tensor may have at most {MAX_RANK} dimensions")
        if tensor.format.is_private:
            raise Unsupported(f"private formats such as {tensor.format} are not supported")
        if tensor.dtype is BFLOAT16 and not soc.has_bfloat16:
            raise Unsupported(f"{soc} has no bfloat16")
    for tensor in tensors_in(*call.outputs):
        if tensor.strides is not None and may_overlap_itself(tensor.shape, tensor.strides):
            raise ContractViolation("the elements of an output must not share memory")


def require(condition: object, rule: str, kind: type[ContractViolation] = ContractViolation) -> None:
    if not condition:
        raise kind(rule)


def require_dtype(call: Call, operand: TensorSpec | ScalarSpec, supported: Collection[DType]) -> None:
    if operand.dtype not in supported:
        named = zip(call.signature.inputs + call.signature.outputs, call.inputs + call.outputs)
        name = next((param.name for param, argument in named if argument is operand), "a list entry")
        raise UnsupportedDtype(
            f"{call.signature.name} on {call.soc} does not take {operand.dtype} for {name}"
        )


def require_cast(dtype: DType, out: TensorSpec, kind: type[ContractViolation] = ContractViolation) -> None:
    if not can_cast(dtype, out.dtype):
        raise kind(f"a {dtype} result cannot be cast to {out.dtype}")


def require_shape(out: TensorSpec, shape: Shape, kind: type[ContractViolation] = ContractViolation) -> None:
    if out.shape != shape:
        raise kind(f"the output's shape must be {list(shape)}, not {list(out.shape)}")


def require_axis(tensor: TensorSpec, axis: int) -> int:
    rank = max(len(tensor.shape), 1)
    require(-rank <= axis < rank, f"axis {axis} is outside [{-rank}, {rank - 1}]")
    return axis % rank


def require_axes(tensor: TensorSpec, given: Sequence[int]) -> list[int]:
    """In order; none means all."""
    axes = [require_axis(tensor, axis) for axis in given]
    require(len(set(axes)) == len(axes), "no axis may be given twice")
    return [axis for axis in range(len(tensor.shape)) if axis in axes or not given]


def promoted_dtype(*tensors: TensorSpec) -> DType:
    dtype = tensors[0].dtype
    for tensor in tensors:
        if (wider := promote(dtype, tensor.dtype)) is None:
            raise Unsupported(f"{dtype} and {tensor.dtype} cannot be promoted to one dtype")
        dtype = wider
    return dtype


def broadcast_shape(*arguments: Argument) -> Shape:
    shape: Shape | None = None
    for tensor in tensors_in(*arguments):
        shape = tensor.shape if shape is None else broadcast(shape, tensor.shape)
        if shape is None:
            raise ContractViolation("the inputs' shapes must broadcast")
    return shape or ()
