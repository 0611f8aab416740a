"""The one error that ends a command with a message and exit status 2, and a hint for it."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file, folder or option that cannot be used. The message names it, the place and the cause."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Find the known name that `word` may be a misspelling of, leaving aside the entry points' prefix."""
    by_stem = {_stem(name): name for name in sorted(known, key=lambda name: name.startswith("aclnn"))}
    close = difflib.get_close_matches(_stem(word[:100]), by_stem, 1, 0.7)
    return by_stem[close[0]] if close else None


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    close = nearest(word, known)
    return f"did you mean {close!r}?" if close else otherwise


def _stem(name: str) -> str:
    return name.lower().removeprefix("aclnn")
