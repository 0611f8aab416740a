"""Fitting a golden script's function to an operator, and trying it to learn what it takes and returns."""

import contextlib
import difflib
import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from inspect import Parameter
from pathlib import Path
from typing import Any

import numpy as np

from opsim.params import ParamKind
from opsim_cases.errors import InputError
from opsim_harness.declaring.directions import Directions, is_named_as_output, words_of
from opsim_harness.declaring.draft import USUAL_SHAPE, Draft, GoldenCall, may_be_null
from opsim_harness.declaring.headers import Declared, loosely
from opsim_harness.golden_scripts import Golden, GoldenError, golden, listed_functions, quietly

_KINDS = {"bool": ParamKind.BOOL, "int": ParamKind.INT64, "float": ParamKind.DOUBLE, "str": ParamKind.STRING}
_NUMBERS = (ParamKind.INT64, ParamKind.FLOAT, ParamKind.DOUBLE, ParamKind.INT_ARRAY, ParamKind.FLOAT_ARRAY)
_INDEX_WORDS = {"index", "indices", "idx", "ids", "argmax"}
# A kernel may take these as attributes or as tensors, but never as floats of any value.
_LAYOUT_WORDS = {
    "axes",
    "axis",
    "dim",
    "dims",
    "ksize",
    "ksizes",
    "paddings",
    "pads",
    "perm",
    "shape",
    "size",
}
_MASK_WORDS = {"mask", "condition"}
# Each pair is the shape of the first tensor, and that of the others.
_SHAPES_TRIED = [
    (USUAL_SHAPE, USUAL_SHAPE),
    (USUAL_SHAPE, USUAL_SHAPE[1:]),
    (USUAL_SHAPE, USUAL_SHAPE[:1]),
    (USUAL_SHAPE, (1,)),
    ((2, 4, 6, 8), (2, 4, 6, 8)),
    ((2, 4, 6, 8), (4,)),
]


def find_function(script: Path, api: str, has_header: bool) -> Golden:
    """Choose the function. An entry point's follows the header; a kernel's says more by itself."""
    listed = listed_functions(script)
    stem = loosely(api)
    for wanted in (stem, stem.replace("inplace", "")) if has_header else (stem,):
        names = [name for name in listed if loosely(name) == wanted]
        names.sort(key=lambda name: name.startswith("aclnn") != (has_header and wanted == stem))
        if names:
            return golden(script, names[0])
    if has_header and len(listed) == 1:
        return golden(script, next(iter(listed)))
    snake = "_".join(re.findall(r"[A-Z][a-z0-9]*", api)).lower()
    for name in (f"{snake}_golden", snake, "golden", "calc_expect_func"):
        with contextlib.suppress(GoldenError):
            return golden(script, name)
    if listed:
        raise InputError(f"{script} has no golden function for {api}; it has them for {', '.join(listed)}")
    raise InputError(f"{script} has no __golden__ or __spec__ table, and no function {snake}_golden")


def draft_from_function(api: str, function: Golden) -> Draft:
    """Derive the inputs and attributes from the function. A trial adds the outputs."""
    named = _named(function)
    if not named or any(each.kind is each.VAR_POSITIONAL for each in function.parameters):
        raise InputError(f"{function.path}: {function.name} does not name its parameters; give --header")
    parameters, unknown = [], []
    directions = Directions()
    for each in named:
        kind = _attribute_kind(each)
        is_output = function.is_for_entry_point and is_named_as_output(each.name)
        if kind:
            parameters.append(Declared(each.name, kind, is_const=kind.value.endswith("*")))
        elif _LAYOUT_WORDS & {*words_of(each.name)}:
            unknown.append(each.name)
        elif each.kind is each.KEYWORD_ONLY or (
            function.is_for_entry_point and not is_output and each is not named[0]
        ):
            if each.default is each.empty or function.is_for_entry_point:
                unknown.append(each.name)
        else:
            is_list = "foreach" in words_of(api) and not {"scalar", "scalars", "alpha"} & {
                *words_of(each.name)
            }
            is_list = is_list or "list" in words_of(each.name)
            name = each.name + "Optional" if each.default is None and not is_output else each.name
            kind = ParamKind.TENSOR_LIST if is_list else ParamKind.TENSOR
            parameters.append(Declared(name, kind, is_const=not is_output))
            if is_output:
                directions.writes.append(name)
    if unknown:
        raise InputError(
            f"{function.path}: {function.name} shows no type for {', '.join(unknown)}; "
            "give --header, or add a default or an annotation"
        )
    directions.doubts.append(
        "The C types are inferred from the golden function; --header gives the real ones."
    )
    return Draft(api, parameters, directions)


def fit(draft: Draft, function: Golden, script: str) -> None:
    """Make the draft's formula call the function, and look for dtypes and shapes on which it runs."""
    call = draft.golden = GoldenCall(script, function.name)
    call.as_arrays = {
        each.name for each in draft.inputs if each.kind is ParamKind.SCALAR and not may_be_null(each)
    }
    if function.is_for_entry_point and loosely(function.name) == loosely(draft.api):
        _pass_in_order(draft, function, call)
    else:
        _pass_by_name(draft, function, call)
    if loosely(function.name) != loosely(draft.api):
        call.doubts.append(f"The script's function is for {function.name}, which may differ.")
    results = _try(draft, replace(function, outputs=call.outputs), call)
    if not draft.outputs:
        _add_outputs(draft, results)
    if results is None:
        return
    call.result_count = len(results)
    if any(each.kind is ParamKind.TENSOR_LIST for each in draft.outputs):
        return
    if results and len(results) != len(draft.outputs):
        call.doubts.append(f"The function returns {len(results)} results for {len(draft.outputs)} outputs.")
    for output, result in zip(draft.outputs, results):
        dtype = np.asarray(result).dtype
        if output.name in draft.directions.writes and draft.takes[0] == "float32" and dtype.kind in "biu":
            draft.fixed[output.name] = dtype.name


def _named(function: Golden) -> list[Parameter]:
    return [each for each in function.parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _attribute_kind(parameter: Parameter) -> ParamKind | None:
    annotation = parameter.annotation
    hint = "" if annotation is parameter.empty else getattr(annotation, "__qualname__", "")
    if hint not in _KINDS and annotation is not parameter.empty:
        hint = str(annotation).lower()
    if "tensor" in hint or "ndarray" in hint:
        return None
    if isinstance(parameter.default, list | tuple) or "list" in hint or "tuple" in hint:
        items = parameter.default if isinstance(parameter.default, list | tuple) else ()
        if "bool" in hint or any(type(item) is bool for item in items):
            return ParamKind.BOOL_ARRAY
        has_floats = "float" in hint or any(type(item) is float for item in items)
        return ParamKind.FLOAT_ARRAY if has_floats else ParamKind.INT_ARRAY
    names = [*re.findall(r"\w+", hint), type(parameter.default).__name__]
    return next((_KINDS[name] for name in names if name in _KINDS), None)


def _pass_in_order(draft: Draft, function: Golden, call: GoldenCall) -> None:
    """Pass an entry point's function the parameters of the first phase, as far as it has room for them."""
    slots = [each for each in _named(function) if each.kind is not each.KEYWORD_ONLY]
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in function.parameters)
    passed = draft.parameters
    if not takes_any and len(slots) < len(passed):
        if not any(is_named_as_output(each.name) for each in slots):
            passed = draft.inputs
        _note_unused([each for each in passed[len(slots) :] if each in draft.inputs], call)
        passed = passed[: len(slots)]
    for position, parameter in enumerate(passed):
        if parameter in draft.inputs:
            call.positional.append(parameter)
        else:
            call.outputs.append(position)
    for slot, parameter in zip(slots, passed):
        _adopt_default(draft, parameter, slot)


def _pass_by_name(draft: Draft, function: Golden, call: GoldenCall) -> None:
    """Match a kernel's parameters to the entry point's: by name, then by a like name, then in order."""
    slots, unused = _named(function), list(draft.inputs)
    matched: dict[str, Declared] = {}

    def match(slot: Parameter, parameter: Declared) -> None:
        matched[slot.name] = parameter
        unused.remove(parameter)
        _adopt_default(draft, parameter, slot)

    def unmatched(are_attributes: bool) -> list[Parameter]:
        free = [each for each in slots if each.name not in matched]
        return [
            each
            for each in free
            if are_attributes == bool(_attribute_kind(each) or each.kind is each.KEYWORD_ONLY)
        ]

    for slot in slots:
        if same := [each for each in unused if _stem(each.name) == _stem(slot.name)]:
            match(slot, same[0])
    exact = set(matched)
    for slot in unmatched(are_attributes=True):
        by_stem = {_stem(each.name): each for each in unused if not each.holds_tensors}
        if close := difflib.get_close_matches(_stem(slot.name), by_stem, 1):
            match(slot, by_stem[close[0]])
    for slot, parameter in zip(unmatched(are_attributes=False), sorted(unused, key=_is_attribute)):
        match(slot, parameter)
    for slot in slots:
        if slot.name in matched:
            _reconcile_types(slot, matched[slot.name], call)
    if len(unmatched(are_attributes=True)) == len(unused) and all(map(_is_attribute, unused)):
        for slot, parameter in zip(unmatched(are_attributes=True), list(unused)):
            match(slot, parameter)
    if missing := [each.name for each in slots if each.name not in matched and each.default is each.empty]:
        raise InputError(
            f"{function.path}: {function.name} needs {', '.join(missing)}, for which {draft.api} has no input"
        )
    if len(draft.inputs) > 1 and (guessed := [name for name in matched if name not in exact]):
        pairs = ", ".join(f"{name} is {matched[name].name}" for name in guessed)
        call.doubts.append(f"The names differ, so it is a guess that the function's {pairs}.")
    _note_unused(unused, call)
    is_by_keyword = False
    for slot in slots:
        given = matched.get(slot.name)
        if slot.kind is not slot.POSITIONAL_ONLY and (given is None or not given.holds_tensors):
            is_by_keyword = True
        if not is_by_keyword and slot.kind is not slot.KEYWORD_ONLY:
            call.positional.append(given)
        elif given:
            call.keywords[slot.name] = given


def _reconcile_types(slot: Parameter, parameter: Declared, call: GoldenCall) -> None:
    """Allow for a kernel that takes a tensor or a word where its entry point takes a number."""
    wanted = _attribute_kind(slot)
    if wanted is None and slot.kind is not slot.KEYWORD_ONLY and parameter.kind in _NUMBERS:
        call.as_arrays.add(parameter.name)
    elif wanted is ParamKind.STRING and parameter.kind is not wanted:
        call.doubts.append(f"The function takes {slot.name} as a string; translate {parameter.name} here.")


def _is_attribute(parameter: Declared) -> bool:
    return not parameter.holds_tensors


def _stem(name: str) -> str:
    return re.sub(r"(optional|ref)+$", "", name.replace("_", "").lower())


def _note_unused(parameters: Sequence[Declared], call: GoldenCall) -> None:
    if parameters:
        names = ", ".join(each.name for each in parameters)
        call.doubts.append(f"The function does not take {names}; apply that here if it changes the result.")


def _adopt_default(draft: Draft, parameter: Declared, slot: Parameter) -> None:
    """Start an attribute from the function's default, if the C type can hold it."""
    default, usual = slot.default, draft.values(parameter)[0]
    if isinstance(default, list):
        default = tuple(default)
    if type(default) is int and type(usual) is float:
        default = float(default)
    is_scalar = parameter.kind is ParamKind.SCALAR and type(default) is float
    if not parameter.holds_tensors and (type(default) is type(usual) or is_scalar):
        others = draft.values(parameter) if parameter.kind in (ParamKind.BOOL, ParamKind.SCALAR) else []
        draft.attributes[parameter.name] = [default, *(each for each in others if each != default)]


def _try(draft: Draft, function: Golden, call: GoldenCall) -> tuple[Any, ...] | None:
    """Return the results of the first trial that runs, and leave its dtypes and shapes in the draft."""
    tensors = [each for each in draft.inputs if each.holds_tensors]
    for tensor in tensors:
        if _INDEX_WORDS & {*words_of(tensor.name)}:
            draft.fixed[tensor.name], draft.ranges[tensor.name] = "int64", (0, 0)
        elif _MASK_WORDS & {*words_of(tensor.name)}:
            draft.fixed[tensor.name] = "bool"
    errors = []
    for dtype, (first, others) in itertools.product(("float64", "float32", "int64"), _SHAPES_TRIED):
        shapes = {each.name: others if position else first for position, each in enumerate(tensors)}
        try:
            results = _run_twice(replace(draft, shapes=shapes), function, call, dtype)
        except (ValueError, GoldenError) as error:
            if isinstance(error, GoldenError) and error.__cause__ is None:
                raise  # No other arguments will bring a missing module.
            errors.append(str(error).replace(str(function.path), function.path.name))
            continue
        draft.shapes = shapes
        if dtype == "int64":
            draft.takes = ("int32",)
        elif dtype == "float32":
            call.dtype = dtype
            call.doubts.append("The function fails on float64, so its own float32 errors are in the oracle.")
        return results
    cause = " ".join(errors[0].split())[:200]
    call.doubts.append(f"It fails on the shapes and attributes below, so set those first: {cause}")
    return None


def _run_twice(draft: Draft, function: Golden, call: GoldenCall, dtype: str) -> tuple[Any, ...]:
    """Run on two sets of values, since a tensor that holds lengths or axes may happen to accept one."""

    def run(fill: float) -> tuple[Any, ...]:
        def sample(parameter: Declared | None) -> Any:
            if parameter is None:
                return None
            if not parameter.holds_tensors:
                value = draft.values(parameter)[0]
                return np.asarray(value) if parameter.name in call.as_arrays else value
            own = draft.fixed.get(parameter.name, dtype)
            value = 0 if parameter.name in draft.fixed else fill
            if parameter.kind is ParamKind.TENSOR_LIST:
                return [np.full(shape, value, own) for shape in draft.shape(parameter)]
            return np.full(draft.shape(parameter), value, own)

        keywords = {name: sample(each) for name, each in call.keywords.items()}
        with quietly():
            return function(*map(sample, call.positional), **keywords)

    first, second = run(1), run(0 if dtype == "int64" else 0.25)
    if [*map(np.shape, first)] != [*map(np.shape, second)]:
        raise ValueError("the shapes of its results depend on the values of its inputs")
    return first


def _add_outputs(draft: Draft, results: tuple[Any, ...] | None) -> None:
    """Give an operator that has no header an output for each result, or let it update its first tensor."""
    tensors = [each for each in draft.inputs if each.holds_tensors]
    if tensors and (results == () or (results and len(results) == 1 and "inplace" in words_of(draft.api))):
        draft.directions.updates.append(tensors[0].name)
        return
    count = len(results) if results else 1
    kind = ParamKind.TENSOR
    if tensors and tensors[0].kind is ParamKind.TENSOR_LIST and count == len(draft.shape(tensors[0])):
        kind, count = ParamKind.TENSOR_LIST, 1
    if results is None:
        draft.directions.doubts.append("One output is assumed, since the function did not run.")
    for number in range(1, count + 1):
        name = "out" if count == 1 else f"out{number}"
        while any(each.name == name for each in draft.parameters):
            name += "Result"
        draft.parameters.append(Declared(name, kind))
        draft.directions.writes.append(name)
