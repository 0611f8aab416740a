"""What `--reference` names: an entry point that opsim knows, FILE.py:NAME, or MODULE:NAME."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from opsim.signatures import Signature
from opsim_cases.errors import InputError, suggest
from opsim_cases.op import OPS
from opsim_harness.golden_scripts import Golden, golden
from opsim_harness.sources.declaring.answers import Answers
from opsim_harness.sources.declaring.borrowed import BorrowedAnswers
from opsim_harness.sources.declaring.functions import FunctionAnswers
from opsim_harness.sources.declaring.subject import Subject


class NamedReference:
    def __init__(self, text: str, known: Mapping[str, Signature]) -> None:
        self.text = text
        self._target = _function(text) if ":" in text else _entry_point(text, known)

    def oracles(self, subject: Subject) -> Iterator[Answers]:
        """Yield each way to use it. Raise DoesNotFit for an entry point with other operands."""
        target = self._target
        if isinstance(target, Signature):
            op = OPS.of(target)
            assert op is not None
            yield BorrowedAnswers(subject, target, op)
            return
        place, _, name = self.text.rpartition(":")
        origin = f"{name} of {Path(place).name}" if place.endswith(".py") else self.text
        yield FunctionAnswers(subject.signature, target, origin)
        # A function in a file may want torch's tensors, and nothing but a trial can tell.
        if not target.takes_torch and place.endswith(".py") and b"torch" in target.path.read_bytes():
            yield FunctionAnswers(subject.signature, replace(target, takes_torch=True), origin)


def _entry_point(text: str, known: Mapping[str, Signature]) -> Signature:
    if text in known and OPS.of(known[text]):
        return known[text]
    hint = suggest(text, known, "give a built-in entry point, FILE.py:NAME or MODULE:NAME")
    raise InputError(f"--reference {text}: opsim has no such entry point; {hint}")


def _function(text: str) -> Golden:
    place, _, name = text.rpartition(":")
    if place.endswith(".py"):
        return golden(place, name)
    try:
        module = importlib.import_module(place)
    except Exception as error:
        raise InputError(f"--reference {text}: cannot import {place!r}: {error}") from None
    try:
        function = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        hint = suggest(name, dir(module), "give MODULE:NAME, as in torch:sqrt")
        raise InputError(f"--reference {text}: {place} has no {name!r}; {hint}") from None
    if not callable(function):
        raise InputError(f"--reference {text}: {name} is not a function")
    return Golden(Path(text), name, function, takes_torch=place.partition(".")[0] == "torch")
