"""Thin constructors of an Op, for the common kinds of operator."""
