"""Correct float32 kernels that add in many different ways, and the data that troubles them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opsim.dtypes import Array

Adder = Callable[[Array], Array]  # It adds float32 terms along the last axis.
Random = np.random.Generator
F32 = np.float32


def _per_row(random: Random, rows: int, low: float, high: float) -> Array:
    return np.exp(random.uniform(np.log(low), np.log(high), (rows, 1)))


def _few_valued(random: Random, rows: int, length: int) -> Array:
    values = random.normal(size=(rows, 4)) + random.choice([0, 1, 100], (rows, 1))
    picks = random.integers(0, random.integers(2, 5, (rows, 1)), (rows, length))
    return np.take_along_axis(values, picks, 1)


def _alternating(random: Random, rows: int, length: int) -> Array:
    noise = random.normal(size=(rows, length)) * random.choice([0, 1e-3, 1], (rows, 1))
    return (-1) ** np.arange(length) * _per_row(random, rows, 0.1, 10) + noise + random.normal(size=(rows, 1))


DATA: dict[str, Callable[[Random, int, int], Array]] = {
    "normal": lambda random, rows, length: random.normal(size=(rows, length)),
    "offset": lambda random, rows, length: random.normal(_per_row(random, rows, 1, 1000), 1, (rows, length)),
    "constant": lambda random, rows, length: _per_row(random, rows, 0.01, 100) * np.ones(length),
    "few-valued": _few_valued,
    "sorted": lambda random, rows, length: np.sort(
        random.normal(random.choice([0, 3, 100], (rows, 1)), 1, (rows, length))
    ),
    "alternating": _alternating,
    "ramp": lambda random, rows, length: (
        random.normal(size=(rows, 1)) + np.arange(length) * 2.0 ** random.integers(-14, -6, (rows, 1))
    ),
    "heavy-tailed": lambda random, rows, length: np.exp(random.normal(0, 1.5, (rows, length))),
    "16-bit": lambda random, rows, length: random.normal(1, 1, (rows, length)).astype(np.float16),
}


def _blocks(terms: Array, size: int) -> Array:
    """Cut the last axis into rows of `size`, padded with zeros."""
    padding = np.zeros((*terms.shape[:-1], -terms.shape[-1] % size), terms.dtype)
    return np.concatenate([terms, padding], -1).reshape(*terms.shape[:-1], -1, size)


def forwards(terms: Array) -> Array:
    return np.cumsum(terms, -1)[..., -1]


def pairwise(terms: Array) -> Array:
    while terms.shape[-1] > 1:
        pairs = _blocks(terms, 2)
        terms = pairs[..., 0] + pairs[..., 1]
    return terms[..., 0]


def in_lanes(count: int, terms: Array) -> Array:
    return forwards(np.cumsum(_blocks(terms, count), -2)[..., -1, :])


def in_blocks(size: int, terms: Array) -> Array:
    return forwards(forwards(_blocks(terms, size)))


def split(parts: int, terms: Array) -> Array:
    return in_blocks(-(-terms.shape[-1] // parts), terms)


ORDERS: dict[str, Adder] = {
    "forwards": forwards,
    "backwards": lambda terms: forwards(terms[..., ::-1]),
    "from the middle": lambda terms: forwards(np.roll(terms, terms.shape[-1] // 3, -1)),
    "shuffled": lambda terms: forwards(terms[..., np.random.default_rng(0).permutation(terms.shape[-1])]),
    "pairwise": pairwise,
    "numpy": lambda terms: terms.sum(-1),
    **{f"{count} lanes": partial(in_lanes, count) for count in (2, 5, 16, 64)},
    **{f"blocks of {size}": partial(in_blocks, size) for size in (3, 16, 256)},
    **{f"split in {parts}": partial(split, parts) for parts in (2, 7)},
}


def fused(products: Array) -> Array:
    """Add exact products, rounding once for each, as FMA does."""
    total = np.zeros(products.shape[:-1], F32)
    for product in np.moveaxis(products, -1, 0):
        total = (total + product).astype(F32)
    return total


def truncating(size: int, products: Array) -> Array:
    """Add exact blocks of products to an accumulator that rounds towards zero, as a matrix unit may."""
    total = np.zeros(products.shape[:-1], F32)
    for block in np.moveaxis(_blocks(products, size).sum(-1), -1, 0):
        exact = total + block
        total = exact.astype(F32)
        total = np.where(np.abs(total) > np.abs(exact), np.nextafter(total, F32(0)), total)
    return total


def scan_in_blocks(size: int, terms: Array) -> Array:
    blocks = np.cumsum(_blocks(terms, size), -1)
    blocks[:, 1:] += np.cumsum(blocks[:, :-1, -1:], 1)
    return blocks.reshape(len(terms), -1)[:, : terms.shape[1]]


def scan_by_doubling(terms: Array) -> Array:
    sums, distance = terms.copy(), 1
    while distance < sums.shape[1]:
        sums[:, distance:] = sums[:, distance:] + sums[:, :-distance]
        distance *= 2
    return sums


def softmax(add: Adder, rows: Array) -> Array:
    powers = np.exp(rows - rows.max(1, keepdims=True))
    return np.asarray(powers * (1 / add(powers)[:, None]))


def online_softmax(size: int, rows: Array) -> Array:
    most, total = np.full((len(rows), 1), -np.inf, F32), np.zeros((len(rows), 1), F32)
    for start in range(0, rows.shape[1], size):
        block = rows[:, start : start + size]
        before, most = most, np.maximum(most, block.max(1, keepdims=True))
        total = total * np.exp(before - most) + np.exp(block - most).sum(1, keepdims=True)
    return np.asarray(np.exp(rows - most) / total)


def two_pass(add: Adder, rows: Array) -> tuple[Array, Array]:
    """Return each row's mean and variance."""
    mean = add(rows)[:, None] / F32(rows.shape[1])
    return mean, add(np.square(rows - mean))[:, None] / F32(rows.shape[1])


def welford(lanes: int, rows: Array) -> tuple[Array, Array]:
    """Return each row's mean and variance, updated term by term in lanes that are then merged."""
    mean, squares = np.zeros((2, len(rows), lanes), F32)
    for count, terms in enumerate(rows.reshape(len(rows), -1, lanes).swapaxes(0, 1), 1):
        step = terms - mean
        mean += step / F32(count)
        squares += step * (terms - mean)
    centre = mean.mean(1, keepdims=True)
    between = np.square(mean - centre).mean(1, keepdims=True)
    return centre, squares.sum(1, keepdims=True) / F32(rows.shape[1]) + between
