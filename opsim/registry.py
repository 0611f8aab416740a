"""The one registry of entry points. Declarations all load at once, and everything else by family."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

import opsim.operators
from opsim.signatures import Signature

T = TypeVar("T")

SIGNATURES: dict[str, Signature] = {}
REPLACED: list[str] = []  # the built-in entry points that plugins have declared again
_changes = 0


def add_plugin_operator(operator: Signature) -> Signature:
    """Add a plugin's entry points. One that has a built-in's name replaces it."""
    for form in operator.forms:
        if form.name in SIGNATURES and SIGNATURES[form.name].family:
            REPLACED.append(form.name)
        SIGNATURES[form.name] = form
    return operator


def suites() -> dict[str, list[str]]:
    """Map the name of each suite to its entry points."""
    by_name: dict[str, list[str]] = {}
    for signature in SIGNATURES.values():
        if signature.contract.rule is not None:
            by_name.setdefault(signature.suite, []).append(signature.name)
    return dict(sorted(by_name.items()))


def changes() -> int:
    """Count what plugins have added, so that a process that was forked before can be started again."""
    return _changes


class Parts(Mapping[str, T], Generic[T]):
    """What one package has for each entry point, by name. It imports a family's file when that is needed."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._parts: dict[Signature, T] = {}
        self._loaded: set[Signature] = set()
        self.overridden: set[str] = set()  # the entry points whose part is a plugin's

    def add(self, signature: Signature, part: T) -> None:
        """Add a built-in's part, of which there may be only one."""
        if signature in self._parts:
            raise ValueError(f"{self._package} has {signature.name} twice")
        self._parts[signature] = part

    def override(self, signature: Signature, part: T) -> None:
        """Add a plugin's part, in place of any other."""
        global _changes
        self._load(signature)
        self._parts[signature] = part
        self.overridden.add(signature.name)
        _changes += 1

    def of(self, signature: Signature) -> T | None:
        if signature not in self._loaded:
            self._load(signature)
        return self._parts.get(signature)

    def __getitem__(self, name: str) -> T:
        if (part := self.of(SIGNATURES[name])) is None:
            raise KeyError(name)
        return part

    def __iter__(self) -> Iterator[str]:
        return (name for name, signature in SIGNATURES.items() if self.of(signature) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _load(self, signature: Signature) -> None:
        """Import the family's file, and the suite's own if it has one."""
        for name in (signature.family, signature.suite) if signature.family else ():
            if importlib.util.find_spec(f"{self._package}.{name}"):
                importlib.import_module(f"{self._package}.{name}")
        self._loaded.add(signature)


def _load_declarations() -> None:
    for family in pkgutil.iter_modules(opsim.operators.__path__):
        module = importlib.import_module(f"opsim.operators.{family.name}")
        for operator in vars(module).values():
            for form in operator.forms if isinstance(operator, Signature) else ():
                if SIGNATURES.setdefault(form.name, form) is not form:
                    raise ValueError(f"{form.name} is declared twice")
                form.family = family.name


_load_declarations()
