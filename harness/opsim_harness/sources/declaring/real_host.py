"""Questions to the user's host code, which a child process puts to it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from opsim.configuration import configure
from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim.native.generated.entry_points import generated_entry_point, node_of
from opsim.native.generated.inner import InnerLauncher
from opsim.native.generated.launching import completed
from opsim.native.launches.inference import UNKNOWN_RANK
from opsim.native.launches.launcher import RealLauncher
from opsim.native.library import UserLibrary
from opsim.native.observations import take_observations
from opsim.native.op_api.calling import ApiCode
from opsim.nn import objects
from opsim.nn.arguments import unwrap
from opsim.params import Param, ParamKind
from opsim.runtime.errors import AclError, aclGetRecentErrMsg
from opsim.shapes import Shape
from opsim_cases.model import Argument, ScalarSpec, TensorSpec
from opsim_harness.sources.declaring.child import Child, NoAnswer
from opsim_harness.sources.declaring.subject import Subject

_CONTAINERS = {
    ParamKind.TENSOR_LIST: objects.TensorList,
    ParamKind.SCALAR_LIST: objects.ScalarList,
    ParamKind.INT_ARRAY: objects.IntArray,
    ParamKind.FLOAT_ARRAY: objects.FloatArray,
    ParamKind.BOOL_ARRAY: objects.BoolArray,
}
# Times, shapes and a launch's operands differ between two refusals for the same reason.
_VARYING_TEXT = re.compile(r"\d{4}-[\d:.-]+|\[[^]]*]|\w+\(.*\) -> .* failed|_\d+\b")
_ADDRESS_STEP = 1 << 40  # No memory stands behind the tensors, but none may seem to overlap another.


class Inferred(NamedTuple):
    """One entry for each output tensor, by its parameter's name."""

    shapes: dict[str, list[Shape]]
    dtypes: dict[str, list[DType]]


class Reply(NamedTuple):
    complaint: str = ""  # why the first phase refuses the call, less the shapes in its message
    is_fatal: bool = False  # The code crashed or hung.
    has_findings: bool = False

    @property
    def is_refusal(self) -> bool:
        return bool(self.complaint)

    @property
    def is_taken(self) -> bool:
        return not (self.complaint or self.is_fatal)


class RealHost:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._child = Child(lambda: _Answering(subject).answer)
        self.fatal_calls: list[Call] = []  # those on which the code crashed or hung

    def plan(self, call: Call) -> Reply:
        """Run the first phase."""
        reply: Reply = self._ask("plan", call) or Reply(is_fatal=True)
        return reply

    def infer(self, call: Call) -> Inferred | None:
        """Run the infershape function, for a call whose outputs have only their dtypes and their count."""
        inferred: Inferred | None = self._ask("infer", call) if self._subject.binding else None
        return inferred

    def close(self) -> None:
        self._child.close()

    def _ask(self, question: str, call: Call) -> Any:
        if self._child.has_given_up:
            return None
        try:
            return self._child.ask(question, call.args)
        except NoAnswer:
            self.fatal_calls.append(call)
            return None


class _Answering:
    """The child's side."""

    def __init__(self, subject: Subject) -> None:
        self._subject, operator = subject, subject.operator
        configure(subject.soc.name)
        self._library = UserLibrary(operator.library)
        launcher = RealLauncher(self._library.host, None)
        if subject.is_hand_written:
            api = ApiCode(self._library.functions, InnerLauncher(launcher, operator.definitions))
            self._entry_point = api.entry_point(subject.signature)
        else:
            assert subject.definition is not None
            self._entry_point = generated_entry_point(subject.signature, subject.definition, launcher)

    def answer(self, question: str, args: dict[str, Argument]) -> Any:
        take_observations()
        params = self._subject.signature.params
        handles = [_handle(param, args[param.name], number) for number, param in enumerate(params, 1)]
        answer: Callable[[list[Any]], Any] = self._plan if question == "plan" else self._infer
        return answer(handles)

    def _plan(self, handles: list[Any]) -> Reply:
        assert self._entry_point is not None
        status = self._entry_point.first_phase(*handles)[0]
        findings, message = take_observations().findings, aclGetRecentErrMsg() or ""
        refusals = [each.message for each in findings if status or each.rule == "infer-status"]
        if not (status or refusals):
            return Reply(has_findings=bool(findings))
        return Reply(_VARYING_TEXT.sub("", " ".join(refusals) or f"{status} {message}"))

    def _infer(self, handles: list[Any]) -> Inferred | None:
        subject = self._subject
        signature, definition, binding = subject.signature, subject.definition, subject.binding
        assert definition and binding and subject.operands
        try:
            node = node_of(signature, definition, binding, list(map(unwrap, signature.params, handles)))
            node = completed(definition, subject.operands, node)
        except AclError:
            return None
        result = self._library.host.infer(node, subject.soc)
        if result is None or result.status or result.unsupported:
            return None
        names = [
            signature.params[at].name
            for at, out in zip(binding.outputs, node.outputs)
            if at is not None and out is not None
            for _ in (out if isinstance(out, list) else [out])
        ]
        inferred = Inferred({}, {})
        for name, shape, is_unset in zip(names, result.shapes or (), result.are_unset):
            inferred.shapes.setdefault(name, []).append(UNKNOWN_RANK if is_unset else tuple(shape))
        for name, dtype in zip(names, () if result.dtypes_status else result.dtypes or ()):
            inferred.dtypes.setdefault(name, []).append(dtype)
        return inferred


def _handle(param: Param, argument: Argument, number: int) -> Any:
    def of(item: Argument, entry: int = 0) -> Any:
        if type(item) is TensorSpec:
            address = (number * 1024 + entry) * _ADDRESS_STEP
            return objects.Tensor(
                item.shape, item.dtype, item.strides, item.offset, item.format, item.storage, address
            )
        if type(item) is ScalarSpec:
            return objects.Scalar(item.value, item.dtype)
        return item.code if isinstance(item, DType) else item

    if argument is None or param.kind not in _CONTAINERS:
        return of(argument)
    return _CONTAINERS[param.kind]([of(item, entry) for entry, item in enumerate(argument)])
