"""`--backend torch`: the value cases through PyTorch."""

import importlib
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import BOOL, BY_NUMPY, NUMERIC, DType, number_array
from opsim_cases.errors import InputError
from opsim_cases.model import first_tensor, tensors_in
from opsim_cases.op import OPS
from opsim_harness.backends.functions import FunctionBackend, ValueTarget, output_keywords
from opsim_harness.backends.isolation import isolated
from opsim_harness.backends.protocol import Backend, HostRunner, Watch
from opsim_harness.torch_tensors import tensor_of, torch_dtype
from opsim_reports.model import Settings

# PyTorch's ways of saying that it has no such call.
_NOT_OFFERED = (
    "not implemented for",
    "not supported",
    "without overflow",
    "must have the same dtype",
    "are not allowed",
    "could not infer output dtype",
)


def _function(torch: Any, api: str) -> Callable[..., Any]:
    stated = OPS[api].torch
    assert stated is not None
    return operator.attrgetter(stated)(torch) if isinstance(stated, str) else partial(stated, torch)


class _TorchBackend(FunctionBackend):
    def __init__(self, torch: Any, device: str, watch: Watch) -> None:
        super().__init__({}, watch)
        self._torch, self._device = torch, device

    def apply(self, call: Call, operands: list[Any]) -> Any:
        """Operands meet in the dtype of aclnn's contract, where PyTorch's own promotion might differ."""
        if all(0 in out.shape for out in tensors_in(*call.outputs)):
            out = first_tensor(*call.outputs)
            compute = result = out.dtype if out else None
            promotes = OPS[call.signature.name].split.is_elementwise
        else:
            numerics = OPS[call.signature.name].numerics(call)
            compute, result, promotes = numerics.compute, numerics.result, numerics.promotes
        function = _function(self._torch, call.signature.name)
        values = [
            self._tensor(value, compute, promotes) if param.holds_tensors else self._plain(value, compute)
            for param, value in zip(call.signature.inputs, operands)
        ]
        try:
            returned = function(*values, **output_keywords(function, call))
        except RuntimeError as error:
            if any(words in str(error) for words in _NOT_OFFERED):
                raise NotImplementedError(f"PyTorch: {error}") from None
            raise
        return [
            _rounded(each, None if position else result)
            for position, each in enumerate(returned if isinstance(returned, list | tuple) else [returned])
        ]

    def _tensor(self, value: Any, dtype: DType | None, promotes: bool) -> Any:
        if isinstance(value, list):
            return [self._tensor(entry, dtype, promotes) for entry in value]
        if value is None:
            return None
        given = BY_NUMPY[value.dtype]
        tensor = tensor_of(value).to(self._device)
        # Without promotion an index or a mask keeps its dtype.
        is_cast = dtype is not None and (promotes or given.kind == dtype.kind == "float")
        return tensor.to(torch_dtype(dtype)) if dtype and is_cast else tensor

    def _plain(self, value: Any, compute: DType | None) -> Any:
        if not isinstance(value, np.ndarray):
            return torch_dtype(value) if isinstance(value, DType) else value
        if value.dtype.kind == "b" and compute is not BOOL:
            return int(value)
        # A Python int must fit the tensor's dtype, where aclnn lets it wrap.
        return number_array(value.item(), compute).item() if compute and compute.is_integral else value.item()


def _rounded(tensor: Any, result: DType | None) -> Any:
    # PyTorch lacks some of the narrower dtypes, so such a result is rounded after it has left.
    if result is not None and result in NUMERIC and tensor.is_floating_point():
        return tensor.to(torch_dtype(result))
    return tensor


class TorchTarget(ValueTarget):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        names = list(dict.fromkeys(settings.devices)) or ["cpu"]
        self.devices = [] if names == ["cpu"] else names
        # Imported here so that workers inherit it; only they touch a device.
        self._torch = _import("torch", "install opsim's `torch` extra")
        if any(name.startswith("npu") for name in names):
            _import("torch_npu", "install it beside PyTorch to use --device npu")
        for name in names:
            isolated(lambda name=name: self._try(name), settings.timeout, f"opening --device {name}")  # type: ignore[misc]
        self.offered = [api for api, op in OPS.items() if op.torch]
        self.versions = {"torch": str(self._torch.__version__), "device": " ".join(names)}

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        self._torch.set_num_threads(1)
        return _TorchBackend(self._torch, device or "cpu", watch)

    def _try(self, device: str) -> None:
        try:
            self._torch.zeros(1, device=device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"--device {device}: {str(error).splitlines()[0]}") from None


def _import(name: str, remedy: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"{name} cannot be imported ({error}); {remedy}") from None
