"""Groups of cases that suit any operator, made by varying one valid call."""

from opsim.dtypes import BFLOAT16, UINT32
from opsim.formats import MAX_RANK, Format
from opsim.shapes import pad_to_rank
from opsim.signatures import SIGNATURES
from opsim.socs import ASCEND310P, SOCS
from opsim_cases.generators.builder import INVALID, Suite
from opsim_cases.generators.layouts import LAYOUTS, expanded
from opsim_cases.model import Argument, Case, TensorSpec


def add_views(suite: Suite, api: str, *inputs: Argument) -> None:
    """Each layout on each tensor in turn, then on all of them."""
    signature = SIGNATURES[api]
    positions = [position for position, argument in enumerate(inputs) if type(argument) is TensorSpec]
    for name, layout in LAYOUTS.items():
        for position in positions:
            changed = [layout(item) if at == position else item for at, item in enumerate(inputs)]
            suite.valid(api, f"{name}-{signature.inputs[position].name}", *changed)
        suite.valid(api, f"{name}-output", *inputs, out=layout)
        changed = [layout(item) if at in positions else item for at, item in enumerate(inputs)]
        suite.valid(api, f"{name}-all", *changed, out=None if signature.is_in_place else layout)


def add_plain_formats(suite: Suite, api: str, *inputs: Argument) -> None:
    """`inputs` are of rank 4, for which these formats only name the axes."""
    for layout in (Format.NCHW, Format.NHWC):

        def labelled(item: Argument, layout: Format = layout) -> Argument:
            return item.but(format=layout) if type(item) is TensorSpec else item

        suite.valid(
            api,
            f"format-{layout}",
            *map(labelled, inputs),
            out=None if SIGNATURES[api].is_in_place else labelled,
        )


def add_common_refusals(
    suite: Suite, control: Case | None, *, rank_is_checked: bool = True, shape_status: int = INVALID
) -> None:
    """Null pointers, a dtype that nothing takes, rank 9, a private format, and wrong outputs."""
    if control is None:
        return
    suite.break_each_pointer(control)
    signature = SIGNATURES[control.api]
    tensors = {name: item for name, item in control.args.items() if type(item) is TensorSpec}
    suite.refused(control, "dtype", **{name: item.but(dtype=UINT32) for name, item in tensors.items()})
    deep = {name: item.but(shape=pad_to_rank(item.shape, MAX_RANK + 1)) for name, item in tensors.items()}
    (suite.refused if rank_is_checked else suite.overlooked)(control, "rank", **deep)
    suite.overlooked(
        control,
        "private-format",
        **{name: item.but(format=Format.FRACTAL_NZ) for name, item in tensors.items()},
    )
    written = signature.outputs[0].name
    if tensors[written].shape[:1] > (1,):
        suite.overlooked(control, "overlapping-output", **{written: expanded(tensors[written])})
    for name in (param.name for param in signature.outputs if param.name in tensors and not param.is_read):
        out = tensors[name]
        suite.refused(
            control,
            "output-shape",
            shape_status,
            **{name: out.but(shape=(*out.shape[:-1], sum(out.shape[-1:]) + 1 + (not out.shape)))},
        )


def add_bfloat16_refusal(suite: Suite, control: Case | None) -> None:
    if control is not None:
        tensors = {name: item for name, item in control.args.items() if type(item) is TensorSpec}
        halves = {name: item.but(dtype=BFLOAT16) for name, item in tensors.items()}
        suite.refused(control, "no-bf16", INVALID, ASCEND310P, **halves)


def add_soc_refusals(suite: Suite, control: Case) -> None:
    for soc in SOCS.values():
        if soc not in suite.record.supported_socs(control.api):
            suite.refused(control, "soc", INVALID, soc)
