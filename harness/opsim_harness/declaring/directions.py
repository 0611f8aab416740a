"""Telling which tensors an entry point writes.

No one sign can be trusted. Generated headers make outputs const, hand-written ones forget const on inputs,
and many comments mark an output as [in]. What holds best is that outputs come after the inputs.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from opsim_harness.declaring.headers import Declared

_GRADIENTS = {"grad", "grads", "gradient", "gradients"}


@dataclass
class Directions:
    writes: list[str] = field(default_factory=list)
    updates: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # Each is a sentence about a guess.


def words_of(name: str) -> list[str]:
    """Split a name in camel case or snake case into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def is_named_as_output(name: str) -> bool:
    words = words_of(name)
    if len(words) == 2 and words[0] in _GRADIENTS:
        return False  # gradOutput is what a backward operator reads.
    return not {"out", "output", "outputs"}.isdisjoint(words)


def guess_directions(api: str, parameters: Sequence[Declared]) -> Directions:
    tensors = [each for each in parameters if each.holds_tensors]
    found = Directions()
    if not tensors:
        return found
    _find_updates(api, tensors, found)
    _find_outputs(parameters, tensors, found)
    if not any(each.is_const for each in tensors):
        return found
    for tensor in tensors:
        if tensor.is_const or tensor.name in (*found.writes, *found.updates):
            continue
        if words_of(tensor.name)[:1] == ["running"]:
            found.updates.append(tensor.name)
            found.doubts.append(f"{tensor.name} is taken as updated, as running statistics are.")
        else:
            found.doubts.append(f"{tensor.name} is not const, but is taken as only read.")
    return found


def _find_updates(api: str, tensors: Sequence[Declared], found: Directions) -> None:
    # Beside an outRef, a selfRef is only read.
    has_result = any(each.name == "outRef" for each in tensors)
    for tensor in tensors:
        if tensor.mark == "inout" or ("ref" in words_of(tensor.name)[1:] and not has_result):
            found.updates.append(tensor.name)
    if not found.updates and "inplace" in words_of(api):
        first = tensors[0]
        found.updates.append(first.name)
        if first.is_const and first.name != "self":
            found.doubts.append(f"{first.name} is taken as updated, since it is the first tensor.")


def _find_outputs(parameters: Sequence[Declared], tensors: Sequence[Declared], found: Directions) -> None:
    rest = [each for each in tensors if each.name not in found.updates]
    last_group = _last_group(parameters)
    follows_attributes = last_group[0] is not tensors[0]
    candidates = [each for each in last_group if each in rest and each is not tensors[0]]
    outputs = list(itertools.takewhile(lambda each: _seems_written(each, tensors), reversed(candidates)))
    if outputs and follows_attributes and all(each.is_const and each.mark != "out" for each in candidates):
        outputs = candidates  # A generated header lists inputs, then attributes, then outputs.
    outputs += [each for each in rest if each.mark == "out" and not each.is_const]
    if not outputs:
        outputs = [each for each in rest if is_named_as_output(each.name) and not each.is_const]
    if not outputs and not found.updates:
        mutable = [each for each in tensors if not each.is_const]
        if len(mutable) == 1 and len(tensors) > 1:
            found.updates.append(mutable[0].name)
            found.doubts.append(f"{mutable[0].name} is taken as updated, since it alone is not const.")
            return
        outputs = candidates if follows_attributes else _last_gradients(candidates) or [tensors[-1]]
        if len(tensors) > 1:
            names = " and ".join(each.name for each in outputs)
            found.doubts.append(f"Only the order of the parameters says that it writes {names}.")
    found.writes = [each.name for each in tensors if each in outputs]
    first = next((each for each in tensors if each in outputs), None)
    if first and len(found.writes) > 1 and not follows_attributes and _is_only_mutable(first):
        found.doubts.append(f"{first.name} is taken as an output only because it is not const.")


def _seems_written(tensor: Declared, tensors: Sequence[Declared]) -> bool:
    if tensor.mark == "out":
        return True
    if is_named_as_output(tensor.name):
        # A backward operator reads the forward one's `output`, which is const while its result is not.
        return not tensor.is_const or tensors[-1].is_const
    if tensor.mark == "in" and any(each.mark == "out" for each in tensors):
        return False
    return not tensor.is_const and any(each.is_const for each in tensors)


def _is_only_mutable(tensor: Declared) -> bool:
    return tensor.mark != "out" and not is_named_as_output(tensor.name)


def _last_group(parameters: Sequence[Declared]) -> list[Declared]:
    """Return the last tensors that have no attribute between them."""
    groups = itertools.groupby(parameters, lambda each: each.holds_tensors)
    return [list(group) for holds_tensors, group in groups if holds_tensors][-1]


def _last_gradients(tensors: Sequence[Declared]) -> list[Declared]:
    gradients = itertools.takewhile(lambda each: _GRADIENTS & {*words_of(each.name)}, reversed(tensors))
    return list(gradients)[::-1]
