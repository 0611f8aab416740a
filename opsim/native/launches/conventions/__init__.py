"""How each of CANN's op types takes its operands, and which of our kernels computes it."""

from opsim.native.launches.conventions import elementwise, indexing, matmul, movement, reduction, training
from opsim.native.launches.conventions.table import CONVENTIONS

__all__ = ["CONVENTIONS", "elementwise", "indexing", "matmul", "movement", "reduction", "training"]
