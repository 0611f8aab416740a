"""Each operator in PyTorch's terms. In-place forms and kernels share their operator's line."""

from collections.abc import Callable
from typing import Any


def _as_given(function: Callable[..., Any]) -> Callable[..., Any]:
    """Its tensors keep their own dtypes, instead of being cast to the one that the call computes in."""
    vars(function)["keeps_dtypes"] = True
    return function


def torch_functions(torch: Any) -> dict[str, Callable[..., Any]]:
    def scan(source: Any, dim: int, exclusive: bool, reverse: bool) -> Any:
        if exclusive:
            raise NotImplementedError("PyTorch has no exclusive cumsum")
        return (
            source.flip(dim).cumsum(dim, dtype=source.dtype).flip(dim)
            if reverse
            else source.cumsum(dim, dtype=source.dtype)
        )

    def log_sum(data: Any, axes: tuple[int, ...], keep_dims: bool, noop: bool) -> Any:
        if not data.numel() and (axes or not noop):
            return data.sum(axes or None, keep_dims)  # CANN takes no logarithm of an empty sum
        return data if noop and not axes else data.sum(axes or None, keep_dims, dtype=torch.float32).log()

    def addmm(bias: Any, left: Any, right: Any, beta: Any, alpha: Any, math_type: int) -> Any:
        return torch.addmm(bias, left, right, beta=beta, alpha=alpha)

    def minimum(tensors: list[Any], scalar: Any) -> Any:
        return (
            torch._foreach_minimum(tensors, scalar.item() if torch.is_tensor(scalar) else scalar)
            if tensors
            else []
        )

    def cast(source: Any, dtype: Any) -> Any:
        if (
            not (dtype.is_floating_point or dtype.is_complex or dtype is torch.bool)
            and (source != source).any()
        ):
            raise NotImplementedError("PyTorch leaves the cast of NaN to an integer undefined")
        return source.to(dtype)

    def layer_norm(source: Any, shape: tuple[int, ...], weight: Any, bias: Any, eps: float) -> Any:
        return torch.native_layer_norm(source, shape, weight, bias, eps)

    def rms_norm(source: Any, gamma: Any, eps: float) -> Any:
        rstd = torch.rsqrt(source.square().mean(tuple(range(-gamma.ndim, 0)), keepdim=True) + eps)
        return torch.rms_norm(source, gamma.shape, gamma, eps), rstd

    named = "Abs Neg Exp Log Cos Rsqrt Sigmoid Relu Maximum Minimum Softmax ArgMax Amax Cat"
    return {
        **{name: getattr(torch, name.lower()) for name in named.split()},
        "Gelu": lambda source: torch.nn.functional.gelu(source, approximate="tanh"),
        "Silu": torch.nn.functional.silu,
        **dict.fromkeys(("Sub", "Subs"), lambda first, second, alpha: torch.sub(first, second, alpha=alpha)),
        **dict.fromkeys(("Div", "Divs"), torch.div),
        "Cast": cast,
        "SWhere": lambda condition, chosen, other: torch.where(condition != 0, chosen, other),
        "ReduceSum": lambda source, dims, keep, dtype: source.sum(dims or None, keep, dtype=dtype),
        "Mean": lambda source, dims, keep, dtype: source.mean(dims or None, keep, dtype=dtype),
        "LayerNorm": layer_norm,
        "RmsNorm": rms_norm,
        **dict.fromkeys(("Matmul", "Mm", "BatchMatMul"), lambda left, right, math_type: left @ right),
        "Embedding": _as_given(lambda weight, indices: torch.embedding(weight, indices)),
        **dict.fromkeys(
            ("Add", "Adds"), lambda first, second, alpha=1: torch.add(first, second, alpha=alpha)
        ),
        "AddV3": lambda first, second, alpha: torch.add(
            torch.tensor(first, dtype=second.dtype, device=second.device), second, alpha=alpha
        ),
        **dict.fromkeys(("Mul", "Muls"), torch.mul),
        **dict.fromkeys(("Pow", "PowTensorTensor", "PowTensorScalar", "PowScalarTensor"), torch.pow),
        "Exp2": torch.exp2,
        "Sign": torch.sgn,
        "Sin": torch.sin,
        "Sqrt": torch.sqrt,
        "Square": torch.square,
        "Tanh": torch.tanh,
        "Trunc": torch.trunc,
        "Cumsum": lambda source, dim, dtype: torch.cumsum(source, dim, dtype=dtype),
        "CumsumV2": scan,
        "ReduceLogSum": log_sum,
        "Addmm": addmm,
        **dict.fromkeys(("ForeachMinimumScalar", "ForeachMinimumScalarV2"), _as_given(minimum)),
    }
