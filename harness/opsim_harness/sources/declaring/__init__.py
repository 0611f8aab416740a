"""Signatures, cases and oracles for the entry points of an operator's folder."""
