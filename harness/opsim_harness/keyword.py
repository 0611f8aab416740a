"""`-k`: words joined by `and`, `or`, `not` and parentheses, as in pytest, but for ids with any character."""

import re
from collections.abc import Callable, Container

from opsim_cases.errors import InputError

_Test = Callable[[str, tuple[str, ...]], bool]
_TOKEN = re.compile(r"[()]|[^\s()]+")
_MAX_TOKENS = 400


class Keyword:
    """A word matches a part of the id, or all of a name such as the dtype. A whole id matches only itself."""

    def __init__(self, expression: str, ids: Container[str]) -> None:
        self._expression, self._ids = expression, ids
        self._tokens = [expression] if expression in ids else _TOKEN.findall(expression)
        if len(self._tokens) > _MAX_TOKENS:
            raise self._error(f"it has more than {_MAX_TOKENS} parts")
        self._tokens.reverse()
        self._test = self._any() if self._tokens else lambda case_id, names: True
        if self._tokens:
            raise self._error(f"expected 'and' or 'or' before {self._tokens[-1]!r}")

    def matches(self, case_id: str, *names: str) -> bool:
        return self._test(case_id, names)

    def _any(self) -> _Test:
        tests = [self._all()]
        while self._take("or"):
            tests.append(self._all())
        return tests[0] if len(tests) == 1 else lambda *case: any(test(*case) for test in tests)

    def _all(self) -> _Test:
        tests = [self._one()]
        while self._take("and"):
            tests.append(self._one())
        return tests[0] if len(tests) == 1 else lambda *case: all(test(*case) for test in tests)

    def _one(self) -> _Test:
        if self._take("not"):
            negated = self._one()
            return lambda *case: not negated(*case)
        if self._take("("):
            inner = self._any()
            if not self._take(")"):
                raise self._error("a parenthesis is never closed")
            return inner
        if not self._tokens or self._tokens[-1] in ("and", "or", ")"):
            raise self._error("a word is missing")
        word = self._tokens.pop()
        if word in self._ids:
            return lambda case_id, names: case_id == word
        lowered = word.lower()
        return lambda case_id, names: lowered in case_id.lower() or lowered in map(str.lower, names)

    def _take(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[-1] == token and self._tokens.pop())

    def _error(self, cause: str) -> InputError:
        return InputError(f"-k {self._expression!r}: {cause}")
