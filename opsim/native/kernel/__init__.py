"""Ascend C kernels on the CPU: their header, their instructions, and the checks."""
