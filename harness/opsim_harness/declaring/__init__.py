"""Declaring an operator from what its author already has: a C header, or a golden script."""
