"""A group of cases made of a few example calls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim_cases.model import tensors_in
from opsim_cases.op import Inputs
from opsim_cases.samples.probes import in_dtypes_of
from opsim_cases.samples.suite import Suite


@dataclass(frozen=True)
class Examples:
    """Valid inputs for a dtype. Each is also tried without its optional arguments."""

    of: Callable[[DType], Sequence[Inputs]]

    def __call__(self, suite: Suite) -> None:
        for api in suite.apis:
            optional = [param.name for param in suite.forms[api].params if param.is_optional]
            for inputs in (each for dtype in suite.dtypes(api) for each in self.of(dtype)):
                control = suite.valid(api, "shape", *inputs)
                for absent in [*([name] for name in optional), optional] if optional else ():
                    suite.vary(control, "shape", **dict.fromkeys(absent))

    def probes(self, call: Call, side: int) -> Iterator[Inputs]:
        """Yield each example in the call's dtypes, since only its shapes are known to fit together."""
        for example in (*self.of(tensors_in(*call.inputs, *call.outputs)[0].dtype), call.inputs):
            yield tuple(map(in_dtypes_of, call.inputs, example))
