"""Groups of cases that suit any operator, made by varying one valid call."""

from collections.abc import Collection

from opsim.dtypes import BFLOAT16, UINT16, UINT32, UINT64, DType
from opsim.formats import MAX_RANK, Format
from opsim.shapes import pad_to_rank
from opsim.signatures import SIGNATURES
from opsim.socs import ASCEND310P, SOCS
from opsim_cases.contract import bind, violation
from opsim_cases.generators.builder import INVALID, Suite
from opsim_cases.generators.layouts import LAYOUTS, expanded
from opsim_cases.model import Argument, Case, TensorSpec
from opsim_cases.record import UnsupportedDtype

_RARE_DTYPES = (UINT32, UINT64, UINT16, DType.STRING)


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
    suite: Suite,
    control: Case | None,
    *,
    rank_is_checked: bool = True,
    format_is_checked: bool = False,
    shape_status: int = INVALID,
    unchecked_shapes: Collection[str] = (),
) -> None:
    """Add null pointers, a dtype that the operator lacks, rank 9, a private format, and wrong outputs.

    The keywords say what CANN's own code checks; `unchecked_shapes` names outputs.
    """
    if control is None:
        return
    suite.break_each_pointer(control)
    _add_dtype_refusal(suite, control)
    signature, tensors = SIGNATURES[control.api], _tensors_of(control)
    deep = {name: item.but(shape=pad_to_rank(item.shape, MAX_RANK + 1)) for name, item in tensors.items()}
    if suite.record.takes_any_rank:
        suite.vary(control, "rank", **deep)
    else:
        (suite.refused if rank_is_checked else suite.overlooked)(control, "rank", **deep)
    private = {name: item.but(format=Format.FRACTAL_NZ) for name, item in tensors.items()}
    (suite.refused if format_is_checked else suite.overlooked)(control, "private-format", **private)
    written = signature.outputs[0].name
    if tensors[written].shape[:1] > (1,):
        suite.overlooked(control, "overlapping-output", **{written: expanded(tensors[written])})
    for name in (param.name for param in signature.outputs if param.name in tensors and not param.is_read):
        shape = tensors[name].shape
        longer = {name: tensors[name].but(shape=(*shape[:-1], shape[-1] + 1) if shape else (2,))}
        if name in unchecked_shapes:
            suite.overlooked(control, "output-shape", **longer)
        else:
            suite.refused(control, "output-shape", shape_status, **longer)


def _add_dtype_refusal(suite: Suite, control: Case) -> None:
    """Give every tensor the first rare dtype that the operator refuses for being that dtype."""
    record = suite.record
    soc = SOCS[control.soc] if control.soc else suite.soc(control.api)
    for dtype in _RARE_DTYPES:
        changed = {name: item.but(dtype=dtype) for name, item in _tensors_of(control).items()}
        broken = violation(record, bind(record, control.but(args=control.args | changed), soc))
        if isinstance(broken, UnsupportedDtype) or dtype not in record.dtypes(control.api, soc):
            suite.refused(control, "dtype", **changed)
            return


def add_bfloat16_refusal(suite: Suite, control: Case | None) -> None:
    """Add a bfloat16 call on ascend310p, unless that chip lacks the operator altogether."""
    if control is not None and ASCEND310P in suite.record.supported_socs(control.api):
        halves = {name: item.but(dtype=BFLOAT16) for name, item in _tensors_of(control).items()}
        suite.refused(control, "no-bf16", INVALID, ASCEND310P, **halves)


def add_soc_refusals(suite: Suite, control: Case) -> None:
    """Add the call on each SoC that lacks the operator, if CANN's own code refuses it there."""
    if not suite.record.refuses_other_socs:
        return
    for soc in SOCS.values():
        if soc not in suite.record.supported_socs(control.api):
            suite.refused(control, "soc", INVALID, soc)


def _tensors_of(control: Case) -> dict[str, TensorSpec]:
    return {name: item for name, item in control.args.items() if type(item) is TensorSpec}
