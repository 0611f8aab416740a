"""Cat, Embedding and Nonzero."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.answers import TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.rules import promoted, require_axis, with_length
from opsim.contracts.violations import require
from opsim.dtypes import COMPLEX64, FLOAT32, FLOAT64, INT8, INT32, INT64, Array, DType
from opsim.formats import Format
from opsim.operators import indexing
from opsim.operators.indexing import parts_to_join
from opsim.shapes import Shape
from opsim_cases import values
from opsim_cases.model import TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, from_operands, only, register, usually
from opsim_cases.precisions import casts_to
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.layouts import LAYOUTS
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import Piece, Split, cut_into_pieces
from opsim_cases.values import DEEP_SHAPE, extreme_fills
from opsim_oracles import indexing as oracles
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.unary import copy


def _cat_numerics(call: Call) -> Numerics:
    parts = parts_to_join(call.inputs[0])
    dtype = promoted(*parts)
    return Numerics("concat", dtype, dtype, {0: dtype} if casts_to(dtype, *parts) else {}, promotes=True)


def _cat_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    axis, start = require_axis(call.out, call.inputs[1]), 0
    for source in (each for each in operands[0] if each.size):
        for index in cut_into_pieces(source.shape):
            first, stop, _ = index[axis].indices(source.shape[axis])
            yield Piece(
                0, (*index[:axis], slice(start + first, start + stop), *index[axis + 1 :]), [source[index]]
            )
        start += source.shape[axis]


def _cat_sample(pick: Pick) -> Inputs:
    shape = pick.shape((5, 7), ranks=range(1, 9))
    axis = pick.axis(shape, usual=1)
    lengths = (shape[axis], pick.length("length of the second", 37), 1)
    count = pick.one("count", (3, 1, 2, 33))
    shapes = [with_length(shape, axis % len(shape), lengths[entry % 3]) for entry in range(count)]
    return pick.tensors("tensors", shapes), axis


def _cat_examples(dtype: DType) -> Sequence[Inputs]:
    lists: list[tuple[list[Shape], int]] = [
        ([(5, 7), (5, 37), (5, 1)], 1),
        ([(3, 2, 9), (4, 2, 9)], 0),
        ([(11,)], -1),
        ([(0,), (2, 3), (2, 0), (2, 5)], -1),
        ([(0,), (0,)], 0),
        ([DEEP_SHAPE] * 2, -5),
    ]
    for count in (*values.around(32, 64), 600):
        lists.append(([(2, 1 + at % 7) for at in range(count)], 1))
    return [(tuple(TensorSpec(dtype, shape) for shape in shapes), dim) for shapes, dim in lists]


def _add_cat_cases(suite: Suite) -> None:
    api, (tensors, dim) = suite.main, _cat_examples(FLOAT32)[0]
    for first, second in itertools.product(suite.dtypes(api), repeat=2):
        suite.valid(api, "dtypes", (tensor(first, 3, 5), tensor(second, 3, 7)), 1)
    for name, layout in LAYOUTS.items():
        suite.valid(api, name, tuple(map(layout, tensors)), dim)
    parts = tensor(FLOAT32, 1 << 24, range=(1, 2)), tensor(FLOAT32, 1031)
    suite.valid(api, "past-24-bits", parts, 0)
    control = suite.control(api, tensors, dim)
    suite.refused(control, "dim", dim=2)
    suite.refused(control, "other-axis", dim=0)
    suite.refused(control, "empty-list", tensors=())
    suite.refused(control, "mixed-formats", out=tensor(FLOAT32, 5, 45, format=Format.NC))
    too_wide = tensor(COMPLEX64, 5, 44), tensor(FLOAT64, 5, 1)
    suite.refused(control, "complex128", tensors=too_wide, out=tensor(COMPLEX64, 5, 45))


_CAT_EXAMPLES = Examples(_cat_examples)
register(
    Op(
        indexing.CAT,
        from_operands(copy),
        _cat_sample,
        [_CAT_EXAMPLES, _add_cat_cases],
        fills=extreme_fills,
        numerics=_cat_numerics,
        split=Split(_cat_pieces),
        probes=_CAT_EXAMPLES.probes,
        torch="cat",
    )
)


def _require_no_negative_index(call: Call) -> None:
    indices = call.inputs[1]
    stated = (*(indices.values or ()), *(indices.range or ()), *indices.extras)
    stated += (indices.placed.value,) if indices.placed else ()
    is_unbounded = indices.normal or indices.magnitude or indices.bits
    require(not is_unbounded and min(stated, default=0) >= 0, "index", "an index may be negative", TOLERATED)


def _embedding_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    """The documents promise nothing for an index past the end."""
    weight, indices = operands
    for index in cut_into_pieces(call.out.shape):
        chosen = indices[(*index[:-1], ...)].astype(np.int64)
        is_past = np.asarray(chosen >= len(weight))
        yield Piece(0, index, [weight[np.where(is_past, 0, chosen), index[-1]], is_past[..., None]])


def _chosen_rows(arithmetic: Arithmetic, rows: Array, is_past: Array) -> Reference:
    return Reference(rows, unjudged=np.broadcast_to(is_past, rows.shape), is_exact=True)


def _embedding_sample(pick: Pick) -> Inputs:
    weight = pick.tensor("weight", (pick.length("rows", 13), pick.length("columns", 6)))
    dtype = pick.one("dtype of indices", (INT64, INT32))
    return weight, pick.tensor("indices", pick.shape((5, 7), ranks=range(8)), dtype)


def _embedding_examples(dtype: DType) -> Sequence[Inputs]:
    shapes = [(5, 7), (), (11,), (2, 3, 2, 1, 3, 2, 2)]
    return [(tensor(dtype, 13, 6), TensorSpec(kind, shape)) for shape in shapes for kind in (INT64, INT32)]


def _add_embedding_cases(suite: Suite) -> None:
    suite.valid(
        suite.main, "ends", tensor(FLOAT32, 70_001, 3), tensor(INT32, 4, values=(0, 70_000, 65_536, 0))
    )
    for rows, columns in (*((each, 3) for each in values.VOCABULARIES), (151_936, 128), ((1 << 24) + 9, 1)):
        # In the last two, an offset and then an index is past what float32 holds.
        last_rows = tensor(INT64, 64, range=(rows - 8, rows - 1), extras=(0, rows // 2, rows - 1))
        suite.valid(suite.main, "last-rows", tensor(INT8, rows, columns, bits="random"), last_rows)
    control = suite.control(suite.main, *_embedding_examples(FLOAT32)[0])
    suite.refused(control, "not-a-matrix", weight=tensor(FLOAT32, 13))
    suite.refused(control, "leading-axes", indices=tensor(INT64, 5, 8))
    suite.refused(control, "index-dtype", indices=tensor(FLOAT32, 5, 7))


_EMBEDDING_EXAMPLES = Examples(_embedding_examples)
register(
    Op(
        indexing.EMBEDDING,
        from_operands(_chosen_rows),
        _embedding_sample,
        [_EMBEDDING_EXAMPLES, _add_embedding_cases],
        inputs={"indices": only(lambda call, dtype: (0, max(call.inputs[0].shape[0] - 1, 0)))},
        fills=extreme_fills,
        numerics=lambda call: Numerics("gather", call.out.dtype, call.out.dtype),
        split=Split(_embedding_pieces),
        probes=_EMBEDDING_EXAMPLES.probes,
        limits=_require_no_negative_index,
        torch="embedding",
    )
)


def _nonzero_sample(pick: Pick) -> Inputs:
    sparse: values.Fills = {
        "none": {"values": (0,)},
        "few": {"values": (0,), "extras": (1, 1, 1)},
        "all": {"values": (1,)},
    }
    source = pick.tensor("self", pick.shape(), fills=extreme_fills(pick.dtype) | sparse)
    return [source if source.range else source.but(step=1)]  # Whole numbers from -1 to 1 are often 0.


register(
    Op(
        indexing.NONZERO,
        from_operands(oracles.nonzero),
        _nonzero_sample,
        inputs={"self": usually((-1, 1))},
        torch="nonzero",
        is_deterministic=True,
    )
)
