"""An oracle that is a Python function: `--reference`'s, or a golden script's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.contracts.violations import Violation
from opsim.dtypes import DType
from opsim.host.routing.untiled import launch
from opsim.kernels.launch import Kernel, Launch
from opsim.kernels.untiled import on_whole_arrays
from opsim.native.launches.findings import note
from opsim.native.observations import observed
from opsim.nn.plan import Plan
from opsim.params import Param
from opsim.signatures import Signature
from opsim_cases.constructors.formula_rule import shape_key, stand_ins
from opsim_cases.constructors.formula_split import formula_split
from opsim_cases.model import first_tensor, tensors_in
from opsim_cases.precisions import widen_alone
from opsim_cases.splits import Piece, Split
from opsim_harness.golden_scripts import Golden, GoldenError, quietly
from opsim_harness.sources.declaring.answers import Answers, Shapes, unjudged
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking import evaluate

# It gets the function and the inputs in the order of the signature, and returns the results in that order.
Caller = Callable[[Golden, Sequence[Any]], Sequence[Any]]
_LARGEST_TRIED = 1 << 24
_MOST_REMEMBERED = 8192


def call_in_order(function: Golden, inputs: Sequence[Any]) -> Sequence[Any]:
    return function(*inputs)


class FunctionAnswers(Answers):
    def __init__(
        self, signature: Signature, function: Golden, origin: str, caller: Caller = call_in_order
    ) -> None:
        self._signature, self._function, self._caller = signature, function, caller
        self.origin = origin
        self.host_function = self._launch
        self._known: dict[tuple[Any, ...], Shapes | str | None] = {}

    def shapes(self, call: Call) -> Shapes | None:
        if max((tensor.size for tensor in tensors_in(*call.inputs)), default=0) > _LARGEST_TRIED:
            return None
        key = (*map(shape_key, call.inputs), *_integer_names(_output_dtypes(call)))
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._find_shapes(call)
        found = self._known[key]
        if isinstance(found, str):
            raise Violation("formula", f"{self.origin} refuses these inputs: {found}")
        return found

    def oracle(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        try:
            answers = evaluate(self._formula(_output_dtypes(call)), arithmetic, *operands)
        except (ValueError, GoldenError) as error:
            return unjudged(call, f"infinite, since the reference failed: {_first_line(error)}")
        missing = unjudged(call, "infinite, since the reference gave too few results")
        if len(answers) < len(missing):
            return missing
        for answer, out in zip(answers, _each_output(call)):
            # A script may give as a number what the operator gives as a mask, and the other way round.
            if out is not None and not out.dtype.is_integral and answer.value.dtype.kind == "b":
                answer.value = answer.value.astype(np.float64)
        return answers

    def options(self) -> dict[str, Any]:
        def pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
            return formula_split(self._formula(_output_dtypes(call))).pieces(call, operands)

        return {"split": Split(pieces)}

    def _formula(self, output_dtypes: Sequence[DType | None]) -> Callable[..., list[Any]]:
        function = replace(self._function, integer_outputs=_integer_names(output_dtypes))

        def formula(*inputs: Any) -> list[Any]:
            with quietly():
                results = list(self._caller(function, inputs))
            # A function that returns nothing has changed its arguments.
            return results or [
                each for param, each in zip(self._signature.inputs, inputs) if param.is_written
            ]

        return formula

    def _find_shapes(self, call: Call) -> Shapes | str | None:
        """Return the shapes, or why the function refuses the inputs, or None if it fails in another way."""
        operands = stand_ins(call)
        for position, argument in enumerate(call.inputs):
            if getattr(argument, "values", None) and argument.dtype.is_integral:
                operands[position] = np.resize(np.array(argument.values, np.int64), argument.shape)
        try:
            with np.errstate(all="ignore"):
                results = grouped(self._signature.outputs, self._formula(_output_dtypes(call))(*operands))
        except ValueError as error:
            self.last_failure = _first_line(error)
            return self.last_failure
        except (GoldenError, MemoryError) as error:
            self.last_failure = _first_line(error)
            return None
        pairs = zip(self._signature.outputs, results)
        return {
            param.name: [np.shape(getattr(each, "value", each)) for each in group] for param, group in pairs
        }

    def _launch(self, plan: Plan, *arguments: Any) -> None:
        outputs = [each for param, each in zip(self._signature.params, arguments) if param.is_written]
        firsts = [each[0] if isinstance(each, list) and each else each for each in outputs]
        formula = self._formula([getattr(each, "dtype", None) for each in firsts])

        def compute(*inputs: Any) -> list[Any]:
            results = grouped(self._signature.outputs, formula(*map(widen_alone, inputs)))
            return [
                group if param.is_list else group[0] for param, group in zip(self._signature.outputs, results)
            ]

        name = self._signature.kernel or self._signature.name
        launch(plan, name, stand_in_kernel(name, on_whole_arrays(compute), self.origin))


def stand_in_kernel(name: str, run: Callable[[Launch], None], origin: str) -> Kernel:
    """Make a kernel of a reference function, which says that the values are not the user's."""

    def run_and_tell(launch: Launch) -> None:
        note(observed().remarks, f"The values of {name} came from {origin}, and not from a kernel.")
        try:
            with np.errstate(all="ignore"):
                run(launch)
        except Exception as error:
            note(observed().unsupported, f"{origin} gives no values for this launch: {_first_line(error)}")

    return Kernel(name, run_and_tell, is_helper=False, is_elementwise=False)


def grouped(outputs: Sequence[Param], results: Sequence[Any]) -> list[list[Any]]:
    """Share flat results out: one to each tensor, and the rest in equal parts to the lists."""
    flat = [entry for each in results for entry in (each if isinstance(each, list) else [each])]
    lists = sum(param.is_list for param in outputs)
    spare = len(flat) - (len(outputs) - lists)
    if spare < 0 or (spare % lists if lists else spare) or any(each is None for each in flat):
        names = ", ".join(param.name for param in outputs)
        count = sum(each is not None for each in flat)
        raise GoldenError(f"it returns {count} result(s), but the outputs are {names}")
    remaining = iter(flat)
    return [[next(remaining) for _ in range(spare // lists if param.is_list else 1)] for param in outputs]


def _output_dtypes(call: Call) -> list[DType | None]:
    return [tensor.dtype if tensor else None for tensor in map(first_tensor, call.outputs)]


def _integer_names(dtypes: Sequence[DType | None]) -> tuple[str | None, ...]:
    return tuple(str(dtype) if dtype and dtype.is_integral else None for dtype in dtypes)


def _each_output(call: Call) -> list[Any]:
    return [entry for out in call.outputs for entry in (out if type(out) is tuple else (out,))]


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
