"""Crossing the choices of a sample generator as pairs: which calls a suite asks it for.

Each plan names only the choices that it crosses. The others stay usual, since an unusual one could hide the
fault that the plan looks for, and so that a new option changes no other case.
"""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from opsim.contracts.call import Call
from opsim.dtypes import BOOL, FLOAT16, HALVES, INT8, INT32, INT64
from opsim.signatures import Signature
from opsim.socs import Soc
from opsim_cases import values
from opsim_cases.model import Placed, tensors_in
from opsim_cases.op import Op
from opsim_cases.samples.pick import Choices, Exactly, Kind, Pick
from opsim_cases.samples.sampling import each_option, sample
from opsim_cases.splits import WHOLE

Sample = tuple[Pick, Call]

_FAIRLY_LONG, _LONG, _VERY_LONG, _PAST_16_BITS = 2051, 4099, 20_011, 66_001
_SWITCHES = ("null", "True", "False")
_SPECIAL_FILLS = ("zero", "nan", "infinite", "special", "large")
_SIDE_PAST_24_BITS = 4099  # squared
_EDGES = (*values.around(8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096), 96, 1000)
# Largest first. The odd ones end just past a whole number of tiles, and the others fill theirs.
_RAGGED_SIDES = (531, 299, 165, 131, 67, 35, 19, 11, 7, 5, 3, 2)
_ALIGNED_SIDES = (256, 128, 64, 32, 16, 8, 4)
_MEDIUM, _LARGE, _LARGEST = 20_000, 330_000, 1_100_000  # elements of one argument


class _Form(NamedTuple):
    """Calls that differ only in their lengths: one rank, axis and way to broadcast."""

    choices: Choices
    lengths: list[str]  # the names of those choices
    row_lengths: list[str]  # those along which the operator works, or else the innermost
    rank: int
    is_main: bool  # It stands for a path of its own through a kernel, and so gets the large sizes.


def crossed_samples(op: Op, signature: Signature, soc: Soc) -> Iterator[Sample]:
    """Yield the samples of one entry point. A form that shares its kernels with another gets fewer."""
    crossing = _Crossing(op, signature, soc)
    plans: list[Callable[[], Iterable[Sample | None]]] = [crossing.one_large]
    if signature.is_kernel or not op.has_own_sweeps:
        plans.insert(0, crossing.small_options)
    if not (signature.is_kernel or (signature.is_in_place and signature is not op.forms[0])):
        plans.append(crossing.placed_in_long_rows)
    if signature is op.forms[0] and not signature.is_kernel:
        plans += [
            crossing.each_axis_long,
            crossing.axes_large_together,
            crossing.nan_in_each_form,
            crossing.past_24_bits,
        ]
    if not (signature.source or signature.is_kernel):
        plans.append(crossing.others_by_size)
    if signature is op.forms[0] and not (signature.is_kernel or op.has_own_sweeps):
        plans += [
            crossing.small_pairs,
            crossing.dtypes_by_values,
            crossing.edges_of_tiles,
            crossing.values_in_long_rows,
        ]
        if not op.split.is_elementwise:
            plans += [crossing.placed_in_one_row, crossing.model_sizes]
    for plan in plans:
        yield from filter(None, plan())


class _Crossing:
    def __init__(self, op: Op, signature: Signature, soc: Soc) -> None:
        self._op, self._signature, self._soc = op, signature, soc
        self._singles = list(each_option(op, signature, soc))
        self._usual, self._usual_call = self._singles[0]
        self._kinds = {name: kind for pick, _ in self._singles for name, kind in pick.kinds.items()}
        for pick, call in self._singles:
            self._notice_form(pick, call)
        self._forms = self._find_forms()
        sizes = {
            f"values of {param.name}": sum(tensor.size for tensor in tensors_in(argument))
            for param, argument in zip(signature.inputs, self._usual_call.inputs)
        }
        filled = [name for option in self._options(Kind.VALUES) for name in option]
        # The values of the largest input are crossed with the most.
        self._main_values = max(filled, key=lambda name: sizes.get(name, 0), default="")
        self._dtypes = self._usual.options.get("dtype", [])
        self._halves = [dtype.short for dtype in HALVES if dtype.short in self._dtypes[1:]]
        self._integers = [dtype.short for dtype in (INT32, INT64, INT8) if dtype.short in self._dtypes[1:]]

    def small_options(self) -> Iterator[Sample]:
        """Try each option alone. Other plans take the long lengths, and values that a group sweeps."""
        is_second_in_place = self._signature.is_in_place and self._signature is not self._op.forms[0]
        has_values = not (self._op.has_own_sweeps or is_second_in_place)
        for pick, call in self._singles:
            is_of_values = any(self._kinds[name] is Kind.VALUES for name in pick.unusual)
            if (call.size <= 2 * _MEDIUM or pick is self._usual) and (has_values or not is_of_values):
                yield pick, call

    def small_pairs(self) -> Iterator[Sample | None]:
        attributes, fills = self._options(Kind.ATTRIBUTE), self._options(Kind.VALUES)
        forms, dtypes = self._options(Kind.FORM), self._options(Kind.DTYPE)
        numbers = [each for each in attributes if _label(each) not in _SWITCHES]
        main_fills = [each for each in fills if self._main_values in each and not _is_placed(each)]
        in_float16 = [{"dtype": half, **each} for half in self._halves[:1] for each in main_fills]
        special = [each for each in fills if _label(each) in _SPECIAL_FILLS]
        for first, second in itertools.chain(
            itertools.combinations(attributes, 2),
            itertools.combinations(forms, 2),
            itertools.product(attributes, dtypes),
            itertools.product(numbers, main_fills + special + in_float16),
            itertools.combinations(special, 2),
            (pair for pair in itertools.combinations(fills, 2) if _label(pair[0]) == _label(pair[1])),
        ):
            if first.keys().isdisjoint(second):
                yield self._sample({**first, **second})
        layouts = self._layouts()
        for form in self._forms:
            others = [self._other_dtype(form.choices), *attributes[:1], _one_of(layouts, form.choices)]
            for other in others + (attributes + layouts if form.is_main else []):
                yield self._sample({**form.choices, **other})
        for dtype, layout in itertools.product(self._halves + self._integers, layouts):
            yield self._sample({"dtype": dtype, **layout})

    def dtypes_by_values(self) -> Iterator[Sample | None]:
        for dtype in self._dtypes:
            pick = self._pick({"dtype": dtype})
            for fill in self._options(Kind.VALUES, pick):
                yield self._sample({"dtype": dtype, **fill})

    def edges_of_tiles(self) -> Iterator[Sample | None]:
        usual, *others = self._forms
        for name, length in itertools.product(usual.lengths, _EDGES):
            yield self._fit(usual, {name: length}, (5, 3), most=_MEDIUM)
        for form in [usual, *(each for each in others if each.is_main and each.rank == 2)]:
            for name, length in itertools.product(form.row_lengths[:2], _EDGES):
                half = self._other_dtype({name: Exactly(length)}, self._halves)
                yield self._fit(form, {name: length}, (3,), others=half if form is usual else {})

    def each_axis_long(self) -> Iterator[Sample | None]:
        for form in self._forms:
            is_usual = form is self._forms[0]
            if form.rank > 4:
                continue
            for name in form.lengths:
                if is_usual or form.rank <= 2 or (form.is_main and not self._op.split.is_elementwise):
                    yield self._fit(form, {name: _PAST_16_BITS}, (2, 1), most=_LARGE)
                if self._op.has_own_sweeps:
                    continue
                for length in (0, 1) if form.rank <= 3 or is_usual else ():
                    yield self._sample({**form.choices, name: Exactly(length)})
                if form.is_main and not is_usual and name in form.row_lengths:
                    peak = {self._main_values: f"{values.PLACED}peak"}
                    yield self._fit(form, {name: _PAST_16_BITS}, (2,), others=peak)
                if is_usual and (len(form.lengths) <= 3 or name in form.row_lengths):
                    half = self._other_dtype({name: "long"}, self._halves)
                    yield self._fit(form, {name: _PAST_16_BITS}, (2, 1), others=half)

    def one_large(self) -> Iterator[Sample | None]:
        yield self._fit(self._forms[0], {}, _RAGGED_SIDES, most=_MEDIUM)

    def axes_large_together(self) -> Iterator[Sample | None]:
        for form in self._forms:
            count, is_usual = len(form.lengths), form is self._forms[0]
            is_first_of_rank = form is next(each for each in self._forms if each.rank == form.rank)
            if count < 2 or not (is_first_of_rank or form.rank <= 4):
                continue
            is_large = is_usual or (form.is_main and not self._op.split.is_elementwise)
            lesser = _MEDIUM if form.rank >= 4 else 3 * _MEDIUM
            yield self._fit(form, {}, _RAGGED_SIDES, most=_LARGE if is_large else lesser)
            if not is_large:
                continue
            half = self._other_dtype(form.choices, self._halves)
            yield self._fit(form, {}, _ALIGNED_SIDES, others=half, most=_LARGE // 4)
            for name in form.lengths:
                if is_usual and not self._op.has_own_sweeps:
                    yield self._fit(form, {name: _LONG}, _RAGGED_SIDES[4:])
                    yield self._fit(form, {name: 1}, _RAGGED_SIDES, most=3 * _MEDIUM)
                elif form.rank == 2 and name in form.row_lengths:
                    yield self._fit(form, {name: _LONG}, _RAGGED_SIDES[5:])
                if count == 3:
                    yield self._fit(form, {name: 2}, _RAGGED_SIDES[1:], most=_LARGE // 4 * 3)
                elif count > 3 and name == form.lengths[0]:
                    yield self._fit(form, {name: 11}, _RAGGED_SIDES)
            for small in itertools.combinations(form.lengths, count - 2) if count == 4 and is_usual else ():
                yield self._fit(form, dict.fromkeys(small, 2), _RAGGED_SIDES[1:])

    def others_by_size(self) -> Iterator[Sample | None]:
        """Give each dtype, layout and attribute several tiles along every axis, and then long rows."""
        usual = self._forms[0]
        dtypes = [{"dtype": dtype} for dtype in self._dtypes[1:]]
        layouts = self._layouts() + self._options(Kind.LAYOUT, only="transposed")
        attributes = self._options(Kind.ATTRIBUTE)
        for other in dtypes + layouts + attributes if not self._op.has_own_sweeps else layouts + attributes:
            yield self._fit(usual, {}, _RAGGED_SIDES, others=other, most=_MEDIUM)
        if self._op.has_own_sweeps:
            return
        for other, name in itertools.product(dtypes + attributes, usual.row_lengths):
            yield self._fit(usual, {name: _LONG}, (2,), others=other)

    def placed_in_long_rows(self) -> Iterator[Sample | None]:
        usual = self._forms[0]
        is_brief = self._op.has_own_sweeps or self._signature is not self._op.forms[0]
        for form in [usual] if is_brief else self._forms:
            dtypes = self._dtypes[:1] + (self._halves + self._integers if form is usual else [])
            in_dtypes: list[Choices] = [{"dtype": dtype} for dtype in dtypes[: 2 if is_brief else None]]
            for dtype in in_dtypes or [{}] if form.is_main else ():
                fills = self._options(Kind.VALUES, self._pick({**form.choices, **dtype}))
                for fill, name in itertools.product(filter(_is_placed, fills), form.row_lengths[:2]):
                    is_main = self._main_values in fill
                    if not (is_main or dtype in in_dtypes[:1]):
                        continue
                    length = _LONG if form is usual and is_main and not is_brief else _FAIRLY_LONG
                    # With one row more than places, the very last element gets the value too.
                    rows = len(values.PLACES) + 1
                    most = length * rows
                    yield self._fit(form, {name: length}, (rows, 3, 2), others={**dtype, **fill}, most=most)

    def placed_in_one_row(self) -> Iterator[Sample | None]:
        """A tensor that is a single row takes only the first of a fill's places, so try the next ones too."""
        for form in self._forms:
            if not (form.rank in (1, 2) and len(form.row_lengths) == len(form.lengths)):
                continue
            for fill in filter(_is_placed, self._options(Kind.VALUES)):
                found = self._fit(form, {}, (_LONG, 67), others=fill, most=_MEDIUM)
                tensors = tensors_in(*found[1].inputs) if found and self._main_values in fill else []
                for placed in [each.placed for each in tensors if each.placed][:1]:
                    for place in placed.places[1:4]:
                        moved = Exactly({"placed": Placed(placed.value, (place,))}, f"{_label(fill)}-{place}")
                        yield self._fit(
                            form, {}, (_LONG, 67), others={self._main_values: moved}, most=_MEDIUM
                        )

    def nan_in_each_form(self) -> Iterator[Sample | None]:
        fills = self._options(Kind.VALUES, only=f"{values.PLACED}nan")
        for form, fill in itertools.product(self._forms, fills):
            if form.rank <= 4 and not form.is_main:
                yield self._fit(form, {}, _RAGGED_SIDES[5:], others=fill, most=_MEDIUM // 4)

    def values_in_long_rows(self) -> Iterator[Sample | None]:
        usual, fills = self._forms[0], self._options(Kind.VALUES)
        for fill, name in itertools.product(fills, usual.row_lengths[:1]):
            if self._op.split.is_elementwise:
                yield self._fit(usual, {name: _FAIRLY_LONG}, (2,), others=fill)
            elif _is_placed(fill) and self._main_values in fill:
                yield self._fit(usual, {name: _PAST_16_BITS}, (2, 1), others=fill)
            elif not _is_placed(fill):
                is_main = self._main_values in fill
                yield self._fit(usual, {name: _VERY_LONG if is_main else _LONG}, (2,), others=fill)
                for half in self._halves if is_main else ():
                    yield self._fit(usual, {name: _LONG}, (2,), others={"dtype": half, **fill})

    def model_sizes(self) -> Iterator[Sample | None]:
        usual = self._forms[0]
        for name in usual.row_lengths:
            half = self._other_dtype({name: "aligned"}, self._halves)
            yield self._fit(usual, {name: _LONG - 3}, _ALIGNED_SIDES[3:], others=half, most=_LARGE // 2)
            for length in values.HIDDEN_SIZES:
                yield self._fit(usual, {name: length}, (2,))
                half = self._other_dtype({name: Exactly(length)}, self._halves)
                yield self._fit(usual, {name: length}, (2,), others=half)
            for length in values.VOCABULARIES if name == usual.row_lengths[-1] else ():
                yield self._fit(usual, {name: length}, (2, 1), most=values.VOCABULARIES[0] * 4)
        for form in [form for form in self._forms if form.rank == 4][:1]:
            for lengths in values.ATTENTION_SHAPES:
                half = self._other_dtype({"heads": Exactly(lengths)}, self._halves)
                yield self._fit(form, dict(zip(form.lengths[::-1], lengths[::-1])), (2,), others=half)

    def past_24_bits(self) -> Iterator[Sample | None]:
        """Reach offsets that float32 cannot hold, if the call is cheap: narrow, and judged in pieces."""
        usual = self._forms[0]
        if len(usual.lengths) != 2 or self._op.split is WHOLE:
            return
        for dtype in (INT8, FLOAT16) if self._op.split.is_elementwise else (INT8,):
            small = self._sample({"dtype": dtype.short}) if dtype.short in self._dtypes else None
            if small and all(each.dtype in (dtype, BOOL) for each in tensors_in(*small[1].outputs)):
                lengths = dict.fromkeys(usual.lengths, Exactly(_SIDE_PAST_24_BITS))
                yield self._sample({"dtype": dtype.short, **lengths}, most=_SIDE_PAST_24_BITS**2)
                return

    def _notice_form(self, pick: Pick, call: Call) -> None:
        """Count an attribute that changes the inputs' shapes as a choice of form."""
        changed = [name for name in pick.unusual if self._kinds[name] is Kind.ATTRIBUTE]
        if len(changed) == 1 and None not in call.inputs and _shapes(call) != _shapes(self._usual_call):
            others = self._sample({name: each for name, each in pick.unusual.items() if name != changed[0]})
            if others and _shapes(others[1]) != _shapes(call):
                self._kinds[changed[0]] = Kind.FORM

    def _find_forms(self) -> list[_Form]:
        forms: dict[object, _Form] = {}
        for pick, call in self._singles:
            if pick is self._usual or all(self._kinds[name] is Kind.FORM for name in pick.unusual):
                shapes = _shapes(call)
                rank = max(map(len, shapes), default=0)
                axes = pick.row_axes or (-1,)
                of_rows = {shape[axis] for shape in shapes for axis in axes if len(shape) >= -axis}
                rows = [name for name, length in pick.lengths.items() if length in of_rows]
                is_new_rank = all(each.rank != rank for each in forms.values())
                # An axis with others on both sides of it is the general case of one that is not the last.
                is_new_path = (rank == 2 and pick.row_axes) or (rank == 3 and pick.row_axes in ((-2,), (-1,)))
                is_main = not forms or bool(is_new_path) or (is_new_rank and rank <= 3)
                form = _Form(pick.unusual, list(pick.lengths), rows, rank, is_main)
                forms.setdefault((shapes, pick.row_axes), form)
        return list(forms.values())

    def _options(self, kind: Kind, pick: Pick | None = None, only: str = "") -> list[Choices]:
        """List each unusual option of the choices of one kind that the usual call makes."""
        pick = pick or self._usual
        return [
            {name: label}
            for name, labels in pick.options.items()
            if self._kinds.get(name, pick.kinds[name]) is kind
            for label in labels[1:]
            if label == only or not only
        ]

    def _layouts(self) -> list[Choices]:
        """List each layout, on all the tensors that can have it, or else on the inputs."""
        together: dict[str, dict[str, str | Exactly]] = {}
        for option in self._options(Kind.LAYOUT):
            together.setdefault(_label(option), {}).update(option)
        outputs = [f"layout of {param.name}" for param in self._signature.outputs]
        return [
            each if self._sample(each) else {name: each[name] for name in each if name not in outputs}
            for each in together.values()
        ]

    def _other_dtype(self, choices: Choices, among: Sequence[str] | None = None) -> Choices:
        dtypes = self._halves + self._integers if among is None else among
        return _one_of([{"dtype": dtype} for dtype in dtypes], choices)

    def _fit(
        self,
        form: _Form,
        lengths: Mapping[str, int],
        sides: Sequence[int],
        others: Choices | None = None,
        most: int = _LARGE,
    ) -> Sample | None:
        """Give the remaining lengths the largest of `sides` that fits, or else the smallest."""
        rest = [name for name in form.lengths if name not in lengths]
        for side in sides:
            # Equal lengths would hide a swap of two axes.
            step = 2 if side % 2 and side > 11 else 0
            chosen = {name: side + step * at for at, name in enumerate(rest)} | dict(lengths)
            wanted = {**form.choices, **(others or {}), **{name: Exactly(n) for name, n in chosen.items()}}
            if found := self._sample(wanted, _LARGEST if side == sides[-1] else most):
                return found
        return None

    def _pick(self, wanted: Choices) -> Pick:
        pick = Pick(self._op, self._signature, self._soc, wanted)
        self._op.samples(pick)
        return pick

    def _sample(self, wanted: Choices, most: int = _LARGE) -> Sample | None:
        pick = Pick(self._op, self._signature, self._soc, wanted)
        call = sample(pick, most)
        return (pick, call) if call else None


def _shapes(call: Call) -> tuple[tuple[int, ...], ...]:
    return tuple(tensor.shape for tensor in tensors_in(*call.inputs))


def _one_of(options: Sequence[Choices], beside: Choices) -> Choices:
    """Choose an option by a call's other choices alone, so that calls share the options out."""
    return options[zlib.crc32(repr(beside).encode()) % len(options)] if options else {}


def _label(option: Choices) -> str:
    return str(*option.values())


def _is_placed(fill: Choices) -> bool:
    return _label(fill).startswith(values.PLACED)
