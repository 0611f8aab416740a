"""Checks, promotion and the plan of kernels for each entry point."""
