"""One valid call, laid out as views and in the plain formats."""

from opsim.formats import Format
from opsim_cases.model import Argument, TensorSpec
from opsim_cases.samples.layouts import LAYOUTS, expanded
from opsim_cases.samples.suite import Suite


def add_views(suite: Suite, api: str, *inputs: Argument) -> None:
    """Put each layout on each tensor in turn, and then on all of them."""
    signature = suite.forms[api]
    output = "outputs" if "output" in signature.positions else "output"
    tensors = [position for position, argument in enumerate(inputs) if type(argument) is TensorSpec]
    for name, layout in LAYOUTS.items():
        # Elements that share memory cannot hold what was derived for each.
        positions = [at for at in tensors if layout is not expanded or not suite.op.input(at).derive]
        for position in positions:
            changed = [layout(item) if at == position else item for at, item in enumerate(inputs)]
            suite.valid(api, f"{name}-{signature.inputs[position].name}", *changed)
        suite.valid(api, f"{name}-{output}", *inputs, out=layout)
        changed = [layout(item) if at in positions else item for at, item in enumerate(inputs)]
        suite.valid(api, f"{name}-all", *changed, out=None if signature.is_in_place else layout)


def add_plain_formats(suite: Suite, api: str, *inputs: Argument) -> None:
    """Label inputs of rank 4 with the formats that only name their axes."""
    for layout in (Format.NCHW, Format.NHWC):

        def labelled(item: Argument, layout: Format = layout) -> Argument:
            return item.but(format=layout) if type(item) is TensorSpec else item

        suite.valid(
            api,
            f"format-{layout}",
            *map(labelled, inputs),
            out=None if suite.forms[api].is_in_place else labelled,
        )
