"""The C API. A generated library forwards each call to a Python process, which holds all the behaviour."""
