"""Deciding, for each entry point of a folder, whether opsim knows it or must infer its cases."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from opsim.native.generated.signatures import (
    api_signature,
    bind_to,
    kernel_signature,
    operands_on,
    suite_of,
    versions,
)
from opsim.native.op_host.definitions import OpDef
from opsim.params import Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.signatures import Contract, Signature
from opsim.socs import Soc
from opsim_cases.errors import InputError
from opsim_cases.op import OPS
from opsim_harness.declaring.directions import guess_directions
from opsim_harness.declaring.draft import may_be_null
from opsim_harness.declaring.headers import Header
from opsim_harness.sources.declaring.answers import Answers
from opsim_harness.sources.declaring.borrowed import BorrowedAnswers, DoesNotFit
from opsim_harness.sources.declaring.examples import FolderExamples
from opsim_harness.sources.declaring.goldens import GoldenScripts
from opsim_harness.sources.declaring.inferring import infer_operator, register_unsupported
from opsim_harness.sources.declaring.model import DeclaredEntryPoint
from opsim_harness.sources.declaring.references import NamedReference
from opsim_harness.sources.declaring.subject import Subject, guess_binding
from opsim_harness.sources.model import BuiltOperator

# The declarations whose names inferred ones have taken. They still lend their oracles.
_DISPLACED: dict[str, Signature] = {}


def declare_operators(operator: BuiltOperator, reference: str | None, soc: Soc) -> list[DeclaredEntryPoint]:
    """Register a signature and an Op for each entry point of the folder that has none which serves."""
    return _Declarer(operator, reference, soc).declare()


class _Declarer:
    def __init__(self, operator: BuiltOperator, reference: str | None, soc: Soc) -> None:
        self._operator, self._soc = operator, soc
        declared = {name: each for name, each in SIGNATURES.items() if not each.contract.is_inferred}
        self._known = {name: each for name, each in (_DISPLACED | declared).items() if OPS.of(each)}
        self._reference = None if reference is None else NamedReference(reference, self._known)
        self._goldens = GoldenScripts(operator)
        self._examples = FolderExamples(operator.folder.path)
        self._reference_failures: list[str] = []
        self._is_reference_used = False

    def declare(self) -> list[DeclaredEntryPoint]:
        operator = self._operator
        entries = [self._written(api, header) for api, header in operator.entry_points.items()]
        for definition in operator.definitions.values():
            generated = list(self._generated(definition))
            entries += generated
            if kernel := self._kernel(definition, entries, has_generated_api=bool(generated)):
                entries.append(kernel)
        if self._reference and entries and not self._is_reference_used:
            causes = "; ".join(dict.fromkeys(self._reference_failures))
            raise InputError(
                f"--reference {self._reference.text} fits no entry point of the source: {causes}"
            )
        has_inferred = any(each.signature.contract.is_inferred for each in entries)
        kernels = self._goldens.stand_ins() if has_inferred and operator.entry_points else {}
        problems = tuple(self._goldens.problems)
        return [replace(each, kernels=kernels, remarks=each.remarks + problems) for each in entries]

    def _written(self, api: str, header: Path) -> DeclaredEntryPoint:
        known = self._known.get(api)
        try:
            signature = self._read_signature(api, header)
        except InputError as error:
            if known is not None:
                return _served_by(known, None)
            return self._unsupported(self._signature(api, ()), str(error))
        if known and _kinds(known) == _kinds(signature):
            is_wanted = self._reference.text == api if self._reference else not self._is_rival(known)
            if is_wanted:
                self._is_reference_used = True
                return _served_by(known, None)
            signature.params = known.params
        if not signature.outputs:
            return self._unsupported(signature, "it has no tensor that it could write")
        subject = Subject(signature=signature, operator=self._operator, soc=self._soc, is_hand_written=True)
        guesses = [
            replace(subject, definition=definition, binding=binding)
            for definition in self._operator.definitions.values()
            if (binding := guess_binding(definition, signature))
        ]
        subject = max(guesses, key=lambda each: each.is_just_the_kernel, default=subject)
        if subject.definition:
            signature.suite = suite_of(subject.definition.op_type)
        return self._infer(subject)

    def _generated(self, definition: OpDef) -> Iterator[DeclaredEntryPoint]:
        for version in versions(definition) if self._operator.folder.api_type == "aclnn" else ():
            signature = api_signature(definition, version)
            if signature.name not in self._operator.entry_points:
                yield self._from_definition(signature, definition)

    def _kernel(
        self, definition: OpDef, entries: list[DeclaredEntryPoint], has_generated_api: bool
    ) -> DeclaredEntryPoint | None:
        """Launch the kernel by name where a suite does so, or where the API says less about it."""
        known = self._known.get(definition.op_type)
        has_known_api = any(not each.signature.contract.is_inferred for each in entries)
        if has_known_api and known and bind_to(definition, known) and not has_generated_api:
            return _served_by(known, definition) if self._has_same_dtypes(known, definition) else None
        if has_generated_api or has_known_api:
            return None
        signature = kernel_signature(definition)
        # Such a kernel changes tensors that its OpDef lists as inputs alone, or writes a part of an output.
        updates_more = any(
            sum(param.is_read for param in each.signature.outputs) > sum(p.is_read for p in signature.outputs)
            and "Inplace" not in each.signature.name
            for each in entries
        )
        is_described = self._examples.has_sheets() or self._goldens.for_kernel(definition)
        if self._operator.entry_points and (updates_more or not is_described):
            return None
        return self._from_definition(signature, definition)

    def _from_definition(self, signature: Signature, definition: OpDef) -> DeclaredEntryPoint:
        known = self._known.get(signature.name)
        if known and self._reference is None and bind_to(definition, known):
            is_same = [each.name for each in known.params] == [each.name for each in signature.params]
            is_plugins = known.name in OPS.overridden and not known.family
            if is_plugins or (is_same and self._has_same_dtypes(known, definition)):
                return _served_by(known, definition)
        if not signature.outputs:
            return self._unsupported(signature, "its OpDef has no output", definition)
        subject = Subject(
            signature=signature,
            operator=self._operator,
            soc=self._soc,
            is_hand_written=False,
            definition=definition,
            binding=bind_to(definition, signature),
        )
        return self._infer(subject)

    def _has_same_dtypes(self, known: Signature, definition: OpDef) -> bool:
        """Another operator may go by a built-in's name. Its OpDef then lacks some of the dtypes."""
        inputs = operands_on(definition, self._soc).inputs
        has_all = bool(inputs) and set(known.dtypes(self._soc)) <= set(inputs[0].dtypes)
        return has_all and not self._is_rival(known)

    def _is_rival(self, known: Signature) -> bool:
        """An experimental operator has documents of its own, so a built-in namesake only lends its oracle."""
        return bool(known.family) and "experimental" in self._operator.folder.path.parts[-3:-1]

    def _infer(self, subject: Subject) -> DeclaredEntryPoint:
        signature = subject.signature
        self._register(signature)
        inference = infer_operator(subject, self._oracles(subject), self._examples.of(signature))
        failures = [
            f"{each.origin} answers no call of {signature.name}: {each.last_failure}"
            for each in inference.unusable
        ]
        if self._reference:
            self._reference_failures += failures
            self._is_reference_used |= inference.oracle.is_named_by_user
        return DeclaredEntryPoint(
            signature=signature,
            definition=None if subject.is_hand_written else subject.definition,
            oracle=inference.oracle.origin,
            remarks=() if inference.oracle.origin else tuple(f"The oracle {each}." for each in failures),
        )

    def _oracles(self, subject: Subject) -> Iterator[Answers]:
        if self._reference:
            try:
                for answers in self._reference.oracles(subject):
                    answers.is_named_by_user = True
                    yield answers
            except DoesNotFit as misfit:
                self._reference_failures.append(str(misfit))
        for lender in self._namesakes(subject):
            with contextlib.suppress(DoesNotFit):
                op = OPS.of(lender)
                assert op is not None
                borrowed = BorrowedAnswers(subject, lender, op)
                if not borrowed.assumed:
                    yield borrowed
        yield from self._goldens.oracles(subject)

    def _namesakes(self, subject: Subject) -> list[Signature]:
        names = [subject.signature.name]
        if subject.definition and not subject.is_hand_written:
            op_type = subject.definition.op_type
            behind = [each.name for each in self._known.values() if each.kernel == op_type]
            names += [f"aclnn{op_type}", *behind, op_type]
        return [self._known[name] for name in dict.fromkeys(names) if name in self._known]

    def _unsupported(
        self, signature: Signature, why: str, definition: OpDef | None = None
    ) -> DeclaredEntryPoint:
        self._register(signature)
        register_unsupported(signature, why)
        return DeclaredEntryPoint(signature=signature, definition=definition, oracle="")

    def _register(self, signature: Signature) -> None:
        if signature.name in self._known:
            _DISPLACED[signature.name] = self._known[signature.name]
        signature.contract = Contract(is_inferred=True)
        SIGNATURES[signature.name] = signature

    @property
    def _suite(self) -> str:
        op_types = list(self._operator.definitions)
        first = op_types[0] if op_types else next(iter(self._operator.entry_points)).removeprefix("aclnn")
        return suite_of(first)

    def _read_signature(self, api: str, path: Path) -> Signature:
        header = Header(path)
        parameters = header.parameters(header.find(api))
        directions = guess_directions(api, parameters)
        params = [
            Param(
                each.name,
                each.kind,
                each.c_type,
                is_read=each.name not in directions.writes,
                is_written=each.name in (*directions.writes, *directions.updates),
                is_optional=may_be_null(each),
            )
            for each in parameters
        ]
        return self._signature(api, tuple(params))

    def _signature(self, api: str, params: tuple[Param, ...]) -> Signature:
        return Signature(api, params, self._operator.entry_points[api].name, self._suite, Contract())


def _served_by(known: Signature, definition: OpDef | None) -> DeclaredEntryPoint:
    if SIGNATURES[known.name] is not known:
        SIGNATURES[known.name] = _DISPLACED.pop(known.name)
    origin = f"the built-in {known.name}" if known.family else f"the plugin's {known.name}"
    return DeclaredEntryPoint(signature=known, definition=definition, oracle=origin)


def _kinds(signature: Signature) -> list[ParamKind]:
    return [ParamKind.INT32 if each.kind is ParamKind.INT else each.kind for each in signature.params]
