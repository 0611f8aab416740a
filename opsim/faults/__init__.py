"""Faults that the simulator shows on request. They live here, never in the host files."""
