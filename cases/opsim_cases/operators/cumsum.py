"""Cumsum: running sums along one axis."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.dtypes import (
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    DType,
)
from opsim.socs import ASCEND910_93, ASCEND950, Arch, Soc
from opsim_cases.contract import require, require_axis, require_cast, require_dtype, require_shape
from opsim_cases.families.accumulating import exact_terms, quantum
from opsim_cases.generators import common, values
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.model import Argument, Case, Outputs, TensorSpec
from opsim_cases.precisions import DOMAINS, casts_to, widen
from opsim_cases.record import Call, Numerics, Piece, Record, Unsupported, cut_into_pieces, register
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.scan import Carry, cumsum

_V1, _V2 = "aclnnCumsum", "aclnnCumsumV2"
_DTYPES = (*FLOATS, *INTEGERS, *COMPLEXES)
_CUBE_ROWS, _CUBE_LENGTH = 12800, 512
_LONGEST_WHOLE_LANE = 1 << 20
_STRIDED_SCANS = [
    (4099, 3),
    (3, 4099),
    (67, 5, 131),
    (1, 129, 313),
    (2, 30011),
]  # along the last axis but one
_MODES = [(False, False), (False, True), (True, False), (True, True)]  # exclusive, reverse


class Cumsum(Record):
    suite = "cumsum"
    apis = (_V1, _V2)

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return STANDARD if api == _V1 else _DTYPES

    def infer_outputs(self, call: Call) -> Outputs:
        source = call.inputs[0]
        return (TensorSpec(call.inputs[2] if call.signature.name == _V1 else source.dtype, source.shape),)

    def check(self, call: Call) -> None:
        source, out = call.inputs[0], call.out
        require_dtype(call, source, self.main_dtypes(call.signature.name, call.soc))
        require_dtype(call, out, _DTYPES)
        require_cast(source.dtype, out, Unsupported)
        wanted = self.infer_outputs(call)[0].dtype
        require(out.dtype is wanted, f"the output must be {wanted}")
        require_shape(out, source.shape)
        require_axis(source, call.inputs[1])

    def numerics(self, call: Call) -> Numerics:
        source, dtype = call.inputs[0], call.out.dtype
        is_cube = (
            call.signature.name == _V1
            and call.soc.arch is Arch.DAV_2201
            and dtype in CORE_FLOATS
            and _axis(call) == len(source.shape) - 1
            and source.shape[-1] >= _CUBE_LENGTH
            and math.prod(source.shape[:-1]) >= _CUBE_ROWS
        )
        narrow = {} if dtype.is_integral else casts_to(dtype, source)
        return Numerics("cube" if is_cube else "scan", dtype, dtype, narrow, quantum(source))

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        source = operands[0].reshape(call.out.shape or (1,))
        axis, numerics = _axis(call), self.numerics(call)
        for index in cut_into_pieces(source.shape, [axis]):
            # A carry knows nothing of a cast that the terms may go through.
            if source.shape[axis] <= _LONGEST_WHOLE_LANE or numerics.narrow:
                yield Piece(0, index, [source[index]])
                continue
            carry = Carry()
            for (part,) in list(cut_into_pieces(source.shape[axis : axis + 1]))[
                :: -1 if _mode(call)[1] else 1
            ]:
                box = (*index[:axis], part, *index[axis + 1 :])
                yield Piece(0, box, [source[box], carry])
                carry = carry.plus(widen(source[box], DOMAINS[numerics.compute.kind]))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return cumsum(arithmetic, operands[0], _axis(call), *_mode(call), *operands[1:])

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        rest = call.inputs[2:] if call.signature.name == _V1 else (False, False)
        for shape in ((side, side), (_CUBE_ROWS, _CUBE_LENGTH)):
            yield TensorSpec(call.inputs[0].dtype, shape), 1, *rest

    def cases(self, soc: Soc) -> list[Case]:
        suite = Suite(self, soc)

        def add(
            group: str, source: TensorSpec, dim: int, modes: Sequence[tuple[bool, bool]] = _MODES[3:]
        ) -> None:
            suite.valid(_V1, group, source, dim, source.dtype)
            for mode in modes:
                suite.valid(_V2, group, source, dim, *mode)

        for source, dtype in itertools.product(suite.dtypes(_V1), _DTYPES):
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
        for dtype in (FLOAT32, INT32):
            for rank in range(9):
                for dim in sorted({*range(-max(rank, 1), max(rank, 1))}):
                    add("axes", tensor(dtype, *(3, 2, 4, 1, 3, 2, 2, 3)[:rank]), dim)
            for shape, dim in (((0,), 0), ((2, 0, 3), 1), ((2, 0, 3), 2)):
                add("empty", tensor(dtype, *shape), dim)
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
        common.add_views(suite, _V1, tensor(FLOAT32, 4, 5, 7), 1, FLOAT32)
        common.add_views(suite, _V2, tensor(FLOAT16, 6, 6), -1, True, True)
        common.add_plain_formats(suite, _V1, tensor(FLOAT32, 2, 3, 4, 5), 1, FLOAT32)
        cube = tensor(FLOAT16, _CUBE_ROWS, _CUBE_LENGTH, **exact_terms(FLOAT16, _CUBE_LENGTH))
        suite.valid(_V1, "cube", cube, 1, FLOAT16, soc=soc if soc.arch is Arch.DAV_2201 else ASCEND910_93)
        suite.valid(_V1, "routes", tensor(INT8, 5, 37), 1, INT8, soc=ASCEND950)
        _add_refusals(suite)
        return suite.cases


def _mode(call: Call) -> tuple[bool, bool]:
    """Whether it is exclusive, and whether reverse."""
    return (call.inputs[2], call.inputs[3]) if call.signature.name == _V2 else (False, False)


def _axis(call: Call) -> int:
    return require_axis(call.inputs[0], call.inputs[1])


def _add_refusals(suite: Suite) -> None:
    source = tensor(FLOAT32, 3, 7)
    first, second = suite.control(_V1, source, 1, FLOAT32), suite.control(_V2, source, 1, False, False)
    for control in (first, second):
        common.add_common_refusals(suite, control)
        common.add_bfloat16_refusal(suite, control)
        for dim in (2, -3, 2**31):
            suite.refused(control, "dim", dim=dim)
        suite.refused(control, "output-dtype", out=source.but(dtype=FLOAT16))
    suite.refused(first, "bool", self=source.but(dtype=BOOL), dtype=BOOL, out=source.but(dtype=BOOL))


register(Cumsum())
