"""Cumsum: running sums along one axis."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.rules import require_axis
from opsim.dtypes import BOOL, CORE_FLOATS, FLOAT16, FLOAT32, FLOATS, INT8, INT32, INT64, Array
from opsim.operators import scan
from opsim.socs import ASCEND910_93, ASCEND950, Arch
from opsim_cases import values
from opsim_cases.model import TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, register
from opsim_cases.precisions import DOMAINS, casts_to, widen
from opsim_cases.samples.accumulating import exact_terms, granularity
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.refusals import add_bfloat16_refusal
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.samples.views import add_plain_formats, add_views
from opsim_cases.splits import Piece, Split, cut_into_pieces
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.scan import Carry, cumsum

_V1, _V2 = "aclnnCumsum", "aclnnCumsumV2"
_CUBE_ROWS, _CUBE_LENGTH = 12800, 512
_LONGEST_WHOLE_LANE = 1 << 20
# These are summed along the last axis but one.
_STRIDED_SCANS = [(4099, 3), (3, 4099), (67, 5, 131), (1, 129, 313), (2, 30011)]
_MODES = [(False, False), (False, True), (True, False), (True, True)]  # exclusive, reverse


def _mode(call: Call) -> tuple[bool, bool]:
    """Tell whether the scan is exclusive, and whether it runs in reverse."""
    return (call.inputs[2], call.inputs[3]) if call.signature.name == _V2 else (False, False)


def _axis(call: Call) -> int:
    return require_axis(call.inputs[0], call.inputs[1])


def _numerics(call: Call) -> Numerics:
    source, dtype = call.inputs[0], call.out.dtype
    is_cube = (
        call.signature.name == _V1
        and call.soc.arch is Arch.DAV_2201
        and dtype in CORE_FLOATS
        and _axis(call) == len(source.shape) - 1
        and source.shape[-1] >= _CUBE_LENGTH
        and math.prod(source.shape[:-1]) >= _CUBE_ROWS
    )
    roundings = {} if dtype.is_integral else casts_to(dtype, source)
    return Numerics(
        "cube" if is_cube else "scan", dtype, dtype, roundings, granularity(source), promotes=True
    )


def _pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    source = operands[0].reshape(call.out.shape or (1,))
    axis, numerics = _axis(call), _numerics(call)
    for index in cut_into_pieces(source.shape, [axis]):
        # A carry knows nothing of a cast that the terms may go through.
        if source.shape[axis] <= _LONGEST_WHOLE_LANE or numerics.allowed_roundings:
            yield Piece(0, index, [source[index]])
            continue
        carry = Carry()
        parts = list(cut_into_pieces(source.shape[axis : axis + 1]))
        for (part,) in reversed(parts) if _mode(call)[1] else parts:
            box = (*index[:axis], part, *index[axis + 1 :])
            yield Piece(0, box, [source[box], carry])
            terms = source[box]
            is_float = call.inputs[0].dtype.kind == numerics.compute.kind == "float"
            carry = carry.plus(terms if is_float else widen(terms, DOMAINS[numerics.compute.kind]))


def _oracle(call: Call, arithmetic: Arithmetic, terms: Array, *carry: Carry) -> Reference:
    return cumsum(arithmetic, terms, _axis(call), *_mode(call), *carry)


def _probes(call: Call, side: int) -> Iterator[Inputs]:
    rest = call.inputs[2:] if call.signature.name == _V1 else (False, False)
    for shape in ((side, side), (_CUBE_ROWS, _CUBE_LENGTH)):
        yield TensorSpec(call.inputs[0].dtype, shape), 1, *rest


def _sample(pick: Pick) -> Inputs:
    shape = pick.shape((3, 7))
    source, axis = pick.tensor("self", shape), pick.axis(shape, usual=1)
    if pick.signature.name == _V1:
        return source, axis, pick.one("sum's dtype", [source.dtype, *pick.signature.dtypes(pick.soc, "out")])
    return source, axis, pick.flag("exclusive"), pick.flag("reverse")


def _add_scans(suite: Suite) -> None:
    def add(
        group: str, source: TensorSpec, dim: int, modes: Sequence[tuple[bool, bool]] = _MODES[3:]
    ) -> None:
        suite.valid(_V1, group, source, dim, source.dtype)
        for mode in modes:
            suite.valid(_V2, group, source, dim, *mode)

    for source, dtype in itertools.product(suite.dtypes(_V1), suite.dtypes(_V2)):
        suite.valid(_V1, "dtypes", tensor(source, 5, 37), 1, dtype)
    for dtype in suite.dtypes(_V2):
        for dim in (0, 1, -1):
            add("modes", tensor(dtype, 5, 9, 7), dim, _MODES)
        for name, data in values.magnitudes(dtype).items():
            add(name, tensor(dtype, 31, 17, **data), 1)
        pairs = tuple(
            itertools.chain(
                *itertools.product(values.special_values(dtype), (1,), values.special_values(dtype))
            )
        )
        add("special-values", tensor(dtype, len(pairs) // 3, 3, values=pairs), 1)
    for dtype in suite.dtypes(_V2, (*CORE_FLOATS, INT32, INT8, INT64)):
        for length in (*values.around(8, 16, 64, 256, 1024, 4096), 12289, 65537):
            data = {} if dtype.is_integral else exact_terms(dtype, length)
            add("exact", tensor(dtype, max(2, 512 // length), length, **data), 1)
        for wide in _STRIDED_SCANS:
            data = {} if dtype.is_integral else exact_terms(dtype, wide[-2])
            add("exact", tensor(dtype, *wide, **data), -2, _MODES)
        add("long", tensor(dtype, 3, 5003, range=(0, 1 if dtype in FLOATS else 100)), 1)
    add("constant", tensor(FLOAT16, 4096, values=(1,)), 0)
    add("constant", tensor(FLOAT32, 4096, values=(0.1,)), 0)
    add_views(suite, _V1, tensor(FLOAT32, 4, 5, 7), 1, FLOAT32)
    add_views(suite, _V2, tensor(FLOAT16, 6, 6), -1, True, True)
    add_plain_formats(suite, _V1, tensor(FLOAT32, 2, 3, 4, 5), 1, FLOAT32)
    cube = tensor(FLOAT16, _CUBE_ROWS, _CUBE_LENGTH, **exact_terms(FLOAT16, _CUBE_LENGTH))
    has_cube_scan = suite.run_soc.arch is Arch.DAV_2201
    suite.valid(_V1, "cube", cube, 1, FLOAT16, soc=suite.run_soc if has_cube_scan else ASCEND910_93)
    suite.valid(_V1, "routes", tensor(INT8, 5, 37), 1, INT8, soc=ASCEND950)


def _add_refusals(suite: Suite) -> None:
    source = tensor(FLOAT32, 3, 7)
    first, second = suite.control(_V1, source, 1, FLOAT32), suite.control(_V2, source, 1, False, False)
    for control in (first, second):
        add_bfloat16_refusal(suite, control)
        for dim in (2, -3, 2**31):
            suite.refused(control, "dim", dim=dim)
        suite.refused(control, "output-dtype", out=source.but(dtype=FLOAT16))
    suite.refused(first, "bool", self=source.but(dtype=BOOL), dtype=BOOL, out=source.but(dtype=BOOL))


def _torch_scan(torch: Any, source: Any, dim: int, *options: Any) -> Any:
    exclusive, reverse = options if len(options) == 2 else (False, False)
    if exclusive:
        raise NotImplementedError("PyTorch has no exclusive cumsum")
    if reverse:
        return source.flip(dim).cumsum(dim, dtype=source.dtype).flip(dim)
    return source.cumsum(dim, dtype=source.dtype)


register(
    Op(
        [scan.CUMSUM, scan.CUMSUM_V2],
        _oracle,
        _sample,
        [_add_scans, _add_refusals],
        fills=values.extreme_fills,
        numerics=_numerics,
        split=Split(_pieces),
        probes=_probes,
        torch=_torch_scan,
    )
)
