"""The one error that ends a command with a message and exit status 2, and a hint for it."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file, folder or option that cannot be used. The message names it, the place and the cause."""


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower()[:100], by_lower_case, 1, 0.7)
    return f"did you mean {by_lower_case[close[0]]!r}?" if close else otherwise
