"""Putting users' code in place of the model's, in a process that it may bring down."""

from opsim.kernels.launch import Kernel
from opsim.native.generated.entry_points import generated_entry_point
from opsim.native.generated.inner import InnerLauncher
from opsim.native.launches.kernels import RealKernels
from opsim.native.launches.launcher import RealLauncher
from opsim.native.library import UserLibrary
from opsim.native.nodes import Node
from opsim.native.observations import TilingRecord
from opsim.native.op_api.calling import ApiCode
from opsim.nn.entry_points import replace_entry_point
from opsim.socs import Soc
from opsim_harness.backends.protocol import COMPILING, Watch
from opsim_harness.sources.loading import Operator


class _WatchedKernels:
    """A kernel is built at its first use, and that time must not count against the call."""

    def __init__(self, kernels: RealKernels, watch: Watch) -> None:
        self._kernels, self._watch = kernels, watch

    def kernel_for(self, node: Node, soc: Soc, tiling: TilingRecord) -> Kernel | None:
        self._watch(COMPILING)
        try:
            return self._kernels.kernel_for(node, soc, tiling)
        finally:
            self._watch("the first phase")


def install(operator: Operator, watch: Watch) -> None:
    library = UserLibrary(operator.built.library)
    kernels = None if isinstance(operator.kernels, str) else _WatchedKernels(operator.kernels, watch)
    launcher = RealLauncher(library.host, kernels)
    launcher.binaries = operator.binaries
    api = ApiCode(library.functions, InnerLauncher(launcher, operator.built.definitions))
    for declared in operator.entry_points:
        launcher.fallbacks.update(declared.kernels)
        if declared.definition is None:
            entry_point = api.entry_point(declared.signature)
        else:
            entry_point = generated_entry_point(declared.signature, declared.definition, launcher)
        assert entry_point is not None
        replace_entry_point(entry_point)
