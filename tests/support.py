import os
import shutil
import sys

import pytest

OPSIM_TEST = [os.path.join(os.path.dirname(sys.executable), "opsim-test")]


def optional(is_present, what):
    """Skip on a user's machine; in CI a missing part is a failure."""
    if not is_present:
        assert not os.environ.get("CI"), f"{what} must be installed in CI"
        pytest.skip(f"{what} is not installed")


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    optional(path, names[0])
    return path


def tensor(dtype, *shape, **details):
    return {"dtype": dtype, "shape": list(shape), **details}


def scalar(dtype, value):
    return {"dtype": dtype, "value": value}


def add_case(name, dtype="float32", size=111, alpha=1, **data):
    operand = tensor(dtype, size, **data)
    kind = "float32" if "float" in dtype else "int64"
    return {
        "id": name,
        "api": "aclnnAdd",
        "args": {"self": operand, "other": operand, "alpha": scalar(kind, alpha)},
    }
