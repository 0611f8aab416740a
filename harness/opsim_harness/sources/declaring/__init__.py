"""Signatures, cases and oracles for the entry points of an operator's folder."""

from opsim_harness.sources.declaring.operators import declare_operators

__all__ = ["declare_operators"]
