"""Putting users' code in place of the model's, in a process that it may bring down."""

from opsim.native.op_api.calling import ApiCode

from opsim.native.generated.entry_points import generated_entry_point
from opsim.native.generated.inner import InnerLauncher
from opsim.native.launches.kernels import RealKernels
from opsim.native.launches.launcher import RealLauncher
from opsim.native.library import UserLibrary
from opsim.nn.entry_points import replace_entry_point
from opsim_harness.sources.loading import Operator


def install(operator: Operator, kernels: RealKernels | None) -> None:
    library = UserLibrary(operator.built.library)
    launcher = RealLauncher(library.host, kernels)
    api = ApiCode(library.functions, InnerLauncher(launcher, operator.built.definitions))
    for declared in operator.entry_points:
        launcher.fallbacks.update(declared.kernels)
        if declared.definition is None:
            entry_point = api.entry_point(declared.signature)
        else:
            entry_point = generated_entry_point(declared.signature, declared.definition, launcher)
        assert entry_point is not None
        replace_entry_point(entry_point)
