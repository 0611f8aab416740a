"""Tensors that a device or a model has already written: finding them, and comparing two with no oracle."""
