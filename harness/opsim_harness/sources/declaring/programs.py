"""The calls in a folder's example programs, as far as their arguments are spelled out as constants."""

import ast
import math
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opsim.dtypes import FLOAT32, dtype_named
from opsim.formats import Format, format_named
from opsim.params import Param, ParamKind
from opsim.signatures import Signature
from opsim_cases.arguments import from_python
from opsim_cases.model import Argument, TensorSpec

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}
_WORDS = {"true": True, "false": False, "nullptr": None, "NULL": None}
_MOST_NESTED = 8


def program_calls(folder: Path, signature: Signature) -> Iterator[dict[str, Argument]]:
    """Yield the arguments of each call that can be read. One that cannot is left out of its call."""
    for path in sorted(folder.glob("examples/**/*.cpp")):
        try:
            text = _COMMENT.sub("", path.read_text("utf-8", errors="replace"))
        except OSError:
            continue
        for call in re.finditer(rf"\b{re.escape(signature.name)}GetWorkspaceSize\s*\(([^;]*)\)\s*;", text):
            program, words = _Program(text[: call.start()]), _split(call[1])
            if len(words) == len(signature.params) + 2:
                yield program.arguments(signature, words)


class _Program:
    """The text before a call. A variable means what it was last given there."""

    def __init__(self, text: str) -> None:
        self._text = text

    def arguments(self, signature: Signature, words: list[str]) -> dict[str, Argument]:
        args = {}
        for param, word in zip(signature.params, words):
            try:
                args[param.name] = self._argument(param, word)
            except (ValueError, TypeError, LookupError, SyntaxError, ArithmeticError):
                continue
        return args

    def _argument(self, param: Param, word: str) -> Argument:
        if _WORDS.get(word, word) is None:
            return None
        if param.kind is ParamKind.TENSOR:
            return self._tensor(word)
        if param.kind is ParamKind.TENSOR_LIST:
            entries = self._definition(self._created_from(word)).strip("{} \n")
            return tuple(map(self._tensor, _split(entries)))
        if param.kind is ParamKind.DTYPE:
            return dtype_named(re.findall(r"ACL_\w+", word if "ACL_" in word else self._definition(word))[0])
        is_object = param.kind.value.startswith("acl")
        return from_python(param, self._value(self._created_from(word) if is_object else word), FLOAT32)

    def _tensor(self, name: str) -> TensorSpec:
        """Read the usual helper's arguments: the values, the shape, an address, the dtype and the tensor."""
        made = re.findall(
            rf"\bCreate\w*Tensor\w*\s*(?:<[^>;]*>)?\(([^;]*&\s*{re.escape(name)}\b[^;]*)\)\s*;", self._text
        )
        values, shape, *rest = _split(made[-1])
        named = re.findall(r"ACL_\w+", " ".join(rest))
        dtype = dtype_named(next(each for each in [*named, ""] if "FORMAT" not in each))
        layouts = [format_named(each.removeprefix("ACL_FORMAT_")) for each in named if "FORMAT" in each]
        spec = TensorSpec(
            dtype, tuple(map(operator.index, self._value(shape))), format=[*layouts, Format.ND][0]
        )
        if min(spec.shape, default=0) < 0:
            raise ValueError(name)
        try:
            # Integers may be indices or lengths, which cannot be drawn at random.
            given = tuple(map(operator.index, self._value(values))) if dtype.kind == "int" else ()
        except (ValueError, TypeError, LookupError, SyntaxError):
            given = ()
        fits = len(given) == math.prod(spec.shape) and all(
            dtype.bounds[0] <= n <= dtype.bounds[1] for n in given
        )
        return spec.but(values=given) if given and fits else spec

    def _created_from(self, name: str) -> str:
        """Name the variable from which an aclScalar, an array or a list was made."""
        return str(re.findall(r"aclCreate\w+\s*\(\s*&?\s*(\w+)", self._definition(name))[0])

    def _definition(self, name: str) -> str:
        pattern = rf"\b{re.escape(name)}\s*(?:\[\w*\]\s*)?(?:=(?!=)\s*([^;]+)|(\{{[^;]*\}}))\s*;"
        return "".join(re.findall(pattern, self._text)[-1])

    def _value(self, text: str, depth: int = 0) -> Any:
        if depth > _MOST_NESTED:
            raise ValueError(text)
        plain = re.sub(r"\w+_cast<[^>]*>|\(\s*(?:const\s+)?char\s*\*\s*\)|\.(?:c_str|data)\(\)", "", text)
        plain = re.sub(r"(?<![\w\"])([\d.]+(?:e[-+]?\d+)?)[fFlLuU]+\b", r"\1", plain)
        plain = " ".join(plain.replace("{", "[").replace("}", "]").split())
        return self._evaluate(ast.parse(plain, mode="eval").body, depth)

    def _evaluate(self, node: ast.expr, depth: int) -> Any:
        if isinstance(node, ast.Name):
            return _WORDS[node.id] if node.id in _WORDS else self._value(self._definition(node.id), depth + 1)
        if isinstance(node, ast.List):
            return [self._evaluate(each, depth) for each in node.elts]
        if isinstance(node, ast.Subscript):
            return self._evaluate(node.value, depth)[self._evaluate(node.slice, depth)]
        if isinstance(node, ast.BinOp):
            sides = [operator.index(self._evaluate(each, depth)) for each in (node.left, node.right)]
            return _OPERATIONS[type(node.op)](*sides)
        return ast.literal_eval(node)


def _split(text: str) -> list[str]:
    """Split a list of arguments at the commas that no bracket holds."""
    words, depth = [""], 0
    for character in text:
        depth += (character in "({[") - (character in ")}]")
        if character == "," and not depth:
            words.append("")
        else:
            words[-1] += character
    return [word.strip() for word in words if word.strip()]
