"""The one error that ends a command with a message and exit status 2."""


class InputError(Exception):
    """A file, folder or option that cannot be used. The message names it, the place and the cause."""
