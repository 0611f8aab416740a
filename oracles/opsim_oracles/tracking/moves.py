"""Steps that only move elements: views, gathers, joins, padding and assignment."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opsim_oracles.precision import Values
from opsim_oracles.tracking.array import Tracked, follows
from opsim_oracles.tracking.choices import cast
from opsim_oracles.tracking.evaluation import CURRENT, Untracked
from opsim_oracles.tracking.formula import flatten, map_arrays
from opsim_oracles.tracking.steps import float_dtype, plain, read


def _tracked(operand: Any) -> Tracked:
    return operand if type(operand) is Tracked else read(operand)


def _move(move: Callable[[Values], Any], source: Tracked) -> Any:
    """Move values, errors and choices alike. The result is a view if numpy's would be."""
    moved, least = [move(layer) for layer in source.layers()], min(source.least, 0)
    if isinstance(moved[0], list | tuple):
        return type(moved[0])(Tracked.of_layers(part, source.dtype, least) for part in zip(*moved))
    return Tracked.of_layers(moved, source.dtype, least)


@follows(
    *(np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose),
    *(np.expand_dims, np.squeeze, np.broadcast_to, np.copy, np.real, np.resize, sliding_window_view),
    *(np.flip, np.fliplr, np.flipud, np.rot90, np.roll, np.repeat, np.tile, np.delete),
    *(np.tril, np.triu, np.diag, np.diagflat, np.diagonal),
    *(np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit),
    *([np.unstack] if hasattr(np, "unstack") else []),
)
def _rearrange(function: Any, operand: Any, *args: Any, **options: Any) -> Any:
    args, options = plain(args), {name: plain(option) for name, option in options.items()}
    return _move(lambda layer: function(layer, *args, **options), _tracked(operand))


@follows(np.atleast_1d, np.atleast_2d, np.atleast_3d)
def _add_axes(function: Any, operand: Any) -> Any:
    return _move(function, operand)


@follows(np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack)
def _join(function: Any, operands: Any, axis: Any = ...) -> Tracked:
    parts = [read(each) for each in operands]
    options = {} if axis is ... else {"axis": plain(axis)}
    joined = [function(layer, **options) for layer in zip(*(part.layers() for part in parts))]
    dtype = float_dtype(parts) if joined[0].dtype.kind == "f" else joined[0].dtype
    return Tracked.of_layers(joined, dtype)


@follows(np.insert)
def _insert(_: Any, operand: Any, index: Any, values: Any, axis: Any = None) -> Tracked:
    source = _tracked(operand)
    pairs = zip(source.layers(), cast(None, values, source.dtype).layers())
    return Tracked.of_layers(
        [np.insert(layer, plain(index), new, axis) for layer, new in pairs], source.dtype
    )


@follows(np.compress)
def _compress(_: Any, condition: Any, operand: Any, axis: Any = None) -> Any:
    return _move(lambda layer: np.compress(plain(condition), layer, axis), _tracked(operand))


@follows(np.meshgrid)
def _meshgrid(_: Any, *operands: Any, **options: Any) -> Any:
    axes = [_tracked(each) for each in operands]
    grids = [np.meshgrid(*layer, **options) for layer in zip(*(axis.layers() for axis in axes))]
    return tuple(Tracked.of_layers(layers, axis.dtype) for axis, layers in zip(axes, zip(*grids)))


@follows(np.pad)
def _pad(_: Any, source: Tracked, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    widths = plain(pad_width)
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return _move(lambda layer: np.pad(layer, widths, mode), source)
    if mode != "constant":
        raise Untracked(f"pads in the mode {mode}")
    pairs = zip(source.layers(), cast(None, constant_values, source.dtype).layers())
    return Tracked.of_layers(
        [np.pad(layer, widths, constant_values=fill) for layer, fill in pairs], source.dtype
    )


def _gather(gather: Callable[[Values, Any], Any], source: Tracked, index: Any) -> Any:
    """Gather elements. Nothing is known of those whose index rounding could change."""
    uncertain = [each for each in flatten(index) if type(each) is Tracked and not each.is_exact]
    if not uncertain or any(each.dtype.kind == "b" for each in uncertain):
        certain = plain(index)
        return _move(lambda layer: gather(layer, certain), source)

    def elsewhere(part: Any) -> Any:
        if type(part) is not Tracked or part.is_exact:
            return plain(part)
        return np.where(part.error != 0, np.where(part.value == 0, -1, 0), part.value)

    usual = map_arrays(lambda part: part.value if type(part) is Tracked else part, index)
    positions = np.arange(source.size).reshape(source.shape)
    is_lost = gather(positions, usual) != gather(positions, map_arrays(elsewhere, index))
    result = read(_move(lambda layer: gather(layer, usual), source))
    error = np.where(is_lost, np.inf, 0 if result.error is None else result.error)
    choice = np.where(is_lost, np.nan, 0 if result.choice is None else result.choice)
    return Tracked(result.value, error, choice, dtype=source.dtype)


@follows(operator.getitem, np.take_along_axis)
def _index(function: Any, operand: Any, indices: Any, *args: Any, **options: Any) -> Any:
    return _gather(lambda layer, index: function(layer, index, *args, **options), _tracked(operand), indices)


@follows(np.take)
def _take(_: Any, operand: Any, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Any:
    return _gather(lambda layer, index: np.take(layer, index, axis, mode=mode), _tracked(operand), indices)


def _write(write: Callable[[Values, Values], Any], target: Any, source: Any) -> None:
    if type(target) is not Tracked:
        raise Untracked("writes to a plain array")
    CURRENT.get().has_written = True
    for layer, new in zip(target.layers(), cast(None, source, target.dtype).layers()):
        write(layer, new)


@follows(operator.setitem)
def _assign(_: Any, target: Tracked, index: Any, source: Any) -> None:
    if type(index) is Tracked and index.dtype.kind == "b" and not np.ndim(source):
        # As a `where`, this holds for a mask that rounding could change too.
        mask = index.reshape(index.shape + (1,) * (target.ndim - index.ndim))
        _copy_to(None, target, cast(None, source, target.dtype), where=mask)
        return
    certain = plain(index)
    _write(lambda layer, new: layer.__setitem__(certain, new), target, source)


@follows(np.copyto)
def _copy_to(_: Any, target: Any, source: Any, casting: Any = None, where: Any = True) -> None:
    _write(np.copyto, target, source if where is True else np.where(where, source, target))


@follows(np.put, np.put_along_axis)
def _put(function: Any, target: Any, indices: Any, values: Any, *args: Any, **options: Any) -> None:
    certain = plain(indices)
    _write(lambda layer, new: function(layer, certain, new, *args, **options), target, values)


@follows(np.fill_diagonal)
def _fill_diagonal(_: Any, target: Any, values: Any, wrap: bool = False) -> None:
    _write(lambda layer, new: np.fill_diagonal(layer, new, wrap), target, values)
