"""Every value of a unary operator's input, as ordinary cases. The source is `sweep:API:DTYPE:EVERY`."""

from opsim.dtypes import CORE_FLOATS, dtype_named
from opsim.params import ParamKind
from opsim.registry import SIGNATURES
from opsim.shapes import ceil_div
from opsim.socs import Soc
from opsim_cases.errors import InputError
from opsim_cases.model import Case, TensorSpec
from opsim_cases.op import OPS
from opsim_cases.readers.native import signature_named
from opsim_cases.samples.suite import Suite

SWEEP_PREFIX = "sweep:"
_LARGEST_SPAN, _FEWEST_SPANS = 1 << 20, 256


def sweep_cases(source: str, soc: Soc) -> list[Case]:
    """Return the cases in the order of their bit patterns."""
    try:
        _, name, dtype_name, step = source.split(":")
        public = f"aclnn{name[:1].upper()}{name[1:]}"
        api = signature_named(public if public in SIGNATURES else name).name
        dtype, every = dtype_named(dtype_name), max(int(step), 1)
    except ValueError as error:
        raise InputError(str(error)) from None
    params, suite = SIGNATURES[api].inputs, Suite(OPS[api], soc)
    if [param.kind for param in params] != [ParamKind.TENSOR]:
        raise InputError(f"{api} is not a function of one tensor, so it cannot be swept")
    if dtype not in (offered := suite.dtypes(api, CORE_FLOATS)):
        raise InputError(
            f"on {suite.soc(api)}, {api} can be swept in {', '.join(map(str, offered))}, not {dtype}"
        )
    count = ceil_div(1 << 8 * dtype.size, every)
    span = min(ceil_div(count, _FEWEST_SPANS), _LARGEST_SPAN)
    return [
        Case(
            f"{api}/sweep/{dtype.short}/{start * every:#0{2 + 2 * dtype.size}x}",
            api,
            {
                params[0].name: TensorSpec(
                    dtype, (min(span, count - start),), bits="all", pattern=(start * every, every)
                )
            },
            None if suite.soc(api) is soc else suite.soc(api).name,
        )
        for start in range(0, count, span)
    ]
