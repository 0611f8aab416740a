"""How CANN answers when a kernel has no binary."""

from collections.abc import Sequence

from opsim.dtypes import DType
from opsim.runtime.errors import AclError
from opsim.status import Status

# CANN's callers of these kernels drop the lookup's status, so only the launch fails.
UNCHECKED_KERNELS = ("Mul", "Sub", "RealDiv", "Maximum", "Minimum", "SelectV2", "SoftmaxV2", "LayerNormV4")
# The API of these is generated around the kernel, and passes the lookup's status on.
KERNELS_WITH_GENERATED_API = ("RmsNorm",)


def lookup_error(status: Status, kernel: str, dtypes: Sequence[DType], has_other_binaries: bool) -> AclError:
    if has_other_binaries:
        listed = ", ".join(map(str, dtypes[:4]))
        return AclError(status, f"No {kernel} kernel binary for ({listed}).", "EZ1009")
    code = "EZ1009" if status is Status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR else "EZ1013"
    return AclError(status, f"No {kernel} kernel binary at all: its package is not installed.", code)
