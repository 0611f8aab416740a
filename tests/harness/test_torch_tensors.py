"""`assert_correct`, the fixture's device and a user's back end, on torch tensors."""

import contextlib
import importlib.util
import subprocess
import sys

import pytest

from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.testing import Device, assert_correct
from opsim_reports.model import Settings
from support import add_case, optional, tensor

BACK_END = """
import torch
from opsim_harness.testing import with_torch

FUNCTIONS = {
    "aclnnAdd": with_torch(lambda x, y, alpha: torch.add(x.float(), y.float(), alpha=alpha).to(x.dtype)),
    "aclnnCast": with_torch(torch.Tensor.to),
    "aclnnNarrow": with_torch(lambda x: (-x.float()).to(x.dtype)),
    "aclnnCat": with_torch(torch.cat),
    "aclnnNeg": with_torch(torch.Tensor.neg_),
    "aclnnAbs": lambda x: torch.tensor(abs(x.astype("f4")), requires_grad=True).bfloat16(),
}
"""
PLUGIN = """
from opsim_harness.plugin import Fused, declare, register

declare("aclnnNarrow", "const aclTensor *x, aclTensor *out")
register(Fused("narrow", "aclnnNarrow", lambda x: -x, ["float8_e5m2", "hifloat8"], [{"x": (99,)}]))
"""


@pytest.fixture
def torch():
    optional(importlib.util.find_spec("torch"), "torch")
    return importlib.import_module("torch")


def test_assert_correct_tells_a_truncating_bfloat16_kernel_from_a_right_one(torch):
    x = torch.linspace(1, 9, 4000, dtype=torch.bfloat16, requires_grad=True).reshape(40, 100).T
    exact = x.float().sqrt()
    assert_correct("aclnnSqrt", x, got=exact.bfloat16())
    truncated = (exact.view(torch.int32) >> 16).to(torch.int16).view(torch.bfloat16)
    with pytest.raises(AssertionError, match="Likely cause: truncation"):
        assert_correct("aclnnSqrt", x, got=truncated)


def test_assert_correct_takes_lists_scalars_shapes_and_several_outputs(torch):
    x = torch.linspace(-3, 5, 32).reshape(4, 8)
    assert_correct("aclnnCat", [x, x.numpy()], 1, got=torch.cat([x, x], 1))
    assert_correct("aclnnAdd", x, x, torch.tensor(2.0), got=3 * x)
    assert_correct("aclnnTopk", x, 3, -1, True, True, got=x.topk(3))
    normed = torch.layer_norm(x, x.shape[1:])
    assert_correct("aclnnLayerNorm", x, x.shape[1:], None, None, 1e-5, got=[normed, None, None])
    with pytest.raises(ValueError, match="fnuz has no aclDataType"):
        assert_correct("aclnnAbs", x.to(torch.float8_e4m3fnuz), got=x)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_assert_correct_takes_float8(torch, name):
    x, dtype = torch.linspace(-8, 7, 640, dtype=torch.bfloat16).reshape(5, 128), getattr(torch, name)
    scales = x.float().abs().amax(1) / torch.finfo(dtype).max
    scaled = x / scales[:, None]
    assert_correct("aclnnDynamicQuant", x, None, got=[scaled.to(dtype), scales], soc="ascend950")
    with pytest.raises(AssertionError, match="FAIL accuracy"):
        assert_correct("aclnnDynamicQuant", x, None, got=[(scaled * 0.9).to(dtype), scales], soc="ascend950")


def test_the_device_returns_torch_tensors_for_torch_tensors(torch):
    x = torch.linspace(-8, 8, 1000)
    with contextlib.closing(Device(SimulatorTarget(Settings()))) as device:
        narrow = device.check("aclnnCast", x, torch.bfloat16)
        assert narrow.dtype == torch.bfloat16
        assert torch.equal(device.check("aclnnNeg", narrow), -x.bfloat16())


@pytest.mark.slow
def test_a_back_end_takes_and_returns_torch_tensors(torch, cli, case_file, tmp_path):
    def case(name, api, **args):
        return {"id": name, "api": api, "args": args}

    x = tensor("bfloat16", 5, 37)
    cases = case_file(
        add_case("add", "bfloat16", alpha=2),
        case("dtype", "aclnnCast", self=x, dtype="float16"),
        case("float8", "aclnnNarrow", x=tensor("float8_e5m2", 99)),
        case("not-in-torch", "aclnnNarrow", x=tensor("hifloat8", 99)),
        case("list", "aclnnCat", tensors=[x, x], dim=1),
        case("in-place", "aclnnNeg", self=x),
        case("unwrapped", "aclnnAbs", self=x),
    )
    (tmp_path / "own.py").write_text(BACK_END)
    (tmp_path / "narrow.py").write_text(PLUGIN)
    done = cli("run", cases, "--backend", "own.py:FUNCTIONS", "--plugin", "narrow.py", "-j", 1)
    others = {name: row["message"] for name, row in done.rows.items() if row["verdict"] != "pass"}
    assert others == {"not-in-torch": "PyTorch has no hifloat8", "in-place": "The input self was changed."}


def test_torch_is_not_imported_for_numpy_arrays():
    source = (
        "import sys, numpy\n"
        "from opsim_harness.testing import assert_correct\n"
        "assert_correct('aclnnAbs', -numpy.ones(3, 'f4'), got=numpy.ones(3, 'f4'))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", source], check=True)
