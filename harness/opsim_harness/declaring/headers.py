"""Reading the first phases that a C or C++ header declares."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from opsim.params import ParamKind
from opsim_cases.errors import InputError, suggest

_FIRST_PHASE = "GetWorkspaceSize"
_PARSER = Parser(Language(tree_sitter_cpp.language()))
_MOST_NESTED_ALIASES = 20
_MOST_NAMES_SHOWN = 8
_SAME_TYPES = {
    "long": "int64_t",
    "long int": "int64_t",
    "long long": "int64_t",
    "unsigned long": "uint64_t",
    "unsigned long long": "uint64_t",
    "size_t": "uint64_t",
    "signed char": "int8_t",
    "_Bool": "bool",
}
# Doxygen puts the mark before the name, and some headers put it after.
_MARK = r"\[\s*(in\W*out|in|out)\s*\]"
_DOCUMENTED = re.compile(rf"[@\\]param\s*(?:{_MARK}\s*(\w+)|(\w+)\s*:?\s*{_MARK})", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Declared:
    """A parameter as its header gives it."""

    name: str
    kind: ParamKind
    is_const: bool = False  # What it points to is const.
    mark: str = ""  # Its comment says "in", "out" or "inout".
    default: str = ""

    @property
    def c_type(self) -> str:
        return f"const {self.kind.value}" if self.is_const else self.kind.value

    @property
    def holds_tensors(self) -> bool:
        return self.kind in (ParamKind.TENSOR, ParamKind.TENSOR_LIST)


class Header:
    def __init__(self, path: Path) -> None:
        self.path = path
        root = _parse(_decode(path.read_bytes()))
        self._tokens = list(_tokens(root))
        self._aliases = dict(_aliases(root))
        self._starts: dict[str, int] = {}
        for position, (token, following) in enumerate(zip(self._tokens, self._tokens[1:])):
            api = _text(token).removesuffix(_FIRST_PHASE)
            if token.type.endswith("identifier") and api not in ("", _text(token)) and following.type == "(":
                self._starts.setdefault(api, position)

    def find(self, api: str) -> str:
        """Return the entry point's name as this header spells it."""
        if api in self._starts:
            return api
        for declared in self._starts:
            if loosely(declared) == loosely(api):
                return declared
        listed = ", ".join(list(self._starts)[:_MOST_NAMES_SHOWN]) or "no first phase"
        if len(self._starts) > _MOST_NAMES_SHOWN:
            listed = suggest(api, self._starts, f"it declares {listed} and more")
        else:
            listed = f"it declares {listed}"
        raise InputError(f"{self.path} does not declare {api}{_FIRST_PHASE}; {listed}")

    def parameters(self, api: str) -> list[Declared]:
        """Read the parameters before `workspaceSize` and `executor`."""
        start = self._starts[api]
        try:
            nodes = self._parameter_nodes(start)
            if [_read_type(node)[0] for node in nodes[-2:]] != ["uint64_t*", "aclOpExecutor**"]:
                raise ValueError("its last two parameters must be uint64_t* and aclOpExecutor**")
            marks = self._marks(start)
            return [_declared(node, number, marks) for number, node in enumerate(nodes[:-2], 1)]
        except ValueError as error:
            line = self._tokens[start].start_point[0] + 1
            raise InputError(f"{self.path}:{line}: {api}{_FIRST_PHASE}: {error}") from None

    def _parameter_nodes(self, start: int) -> list[Node]:
        """Parse the list by itself, so that unknown macros around the declaration cannot mislead."""
        words, depth = [], 0
        for token in self._tokens[start + 1 :]:
            if token.type != "comment":
                words.append(_text(token))
            depth += {"(": 1, ")": -1}.get(token.type, 0)
            if not depth:
                break
        if any(word.startswith("#") for word in words):
            raise ValueError("its parameters depend on the preprocessor; give the output of `cpp -C`")
        text = " ".join(words)
        for _ in range(_MOST_NESTED_ALIASES):
            text = re.sub(r"\w+", lambda word: self._aliases.get(word[0], word[0]), text)
        root = _parse(f"void function{text};")
        if root.has_error:
            raise ValueError(f"cannot parse {text[:200]}; if it uses macros, give the output of `cpp -C`")
        return next(node for node in _walk(root) if node.type == "parameter_list").named_children

    def _marks(self, start: int) -> dict[str, str]:
        """Read the directions in the comments between the previous declaration and this one."""
        marks = {}
        for token in reversed(self._tokens[:start]):
            if token.type in (";", "}"):
                break
            if token.type == "comment":
                for before, name, other_name, after in _DOCUMENTED.findall(_text(token)):
                    marks[name or other_name] = re.sub(r"\W", "", before or after).lower()
        return marks


def loosely(name: str) -> str:
    """Reduce an operator's name to what all its spellings share."""
    return re.sub(r"^acl(nn)?", "", name).replace("_", "").lower()


def _decode(data: bytes) -> str:
    """Decode a header. A byte of a Chinese character must not be taken for a backslash."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if is_wide else ["utf-8-sig", "gb18030"]:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.removeprefix(codecs.BOM_UTF8).decode("latin-1")


def _parse(text: str) -> Node:
    return _PARSER.parse((re.sub(r"\r\n?", "\n", text) + "\n").encode()).root_node


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def _walk(root: Node) -> Iterator[Node]:
    """Visit the nodes in order, leaving out what `#if 0` disables and the insides of literals."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.type == "preproc_if" and _text(node.child_by_field_name("condition")) == "0":
            pending += node.children_by_field_name("alternative")
        elif not node.type.endswith("_literal"):
            pending += reversed(node.children)


def _tokens(root: Node) -> Iterator[Node]:
    for node in _walk(root):
        if not node.is_missing and (not node.child_count or node.type.endswith("_literal")):
            yield node


def _aliases(root: Node) -> Iterator[tuple[str, str]]:
    """Yield each name that a typedef, `using` or a plain macro defines, with what it stands for."""
    known = {kind.value.rstrip("*") for kind in ParamKind} | {"aclOpExecutor"}
    for node in _walk(root):
        if node.type == "type_definition":
            _, *words, name, _ = [_text(token) for token in _tokens(node) if token.type != "comment"]
            meaning = " ".join(words)
        elif node.type in ("alias_declaration", "preproc_def"):
            name = _text(node.child_by_field_name("name"))
            meaning = _text(node.child_by_field_name("type") or node.child_by_field_name("value"))
            meaning = meaning.partition("//")[0]
        else:
            continue
        if name not in known and name not in re.findall(r"\w+", meaning):
            yield name, meaning


def _read_type(parameter: Node) -> tuple[str, str]:
    """Return a parameter's type without qualifiers, and its name if it has one."""
    base = re.sub(r"^(struct|enum|class) |^(std )?:: ", "", _text(parameter.child_by_field_name("type")))
    c_type = _SAME_TYPES.get(base, base)
    declarator = parameter.child_by_field_name("declarator")
    while declarator is not None and declarator.type != "identifier":
        if declarator.type == "attributed_declarator":
            declarator = declarator.named_children[0]
            continue
        c_type += "*" if declarator.type.endswith(("pointer_declarator", "array_declarator")) else "&"
        declarator = declarator.child_by_field_name("declarator")
    return c_type, _text(declarator)


def _declared(parameter: Node, number: int, marks: dict[str, str]) -> Declared:
    c_type, name = _read_type(parameter)
    known = [kind.value for kind in ParamKind]
    if c_type not in known:
        raise ValueError(f"the type of {_text(parameter)!r} is not one of {', '.join(known)}")
    return Declared(
        name=name or f"argument{number}",
        kind=ParamKind(c_type),
        is_const=c_type.endswith("*") and "const" in map(_text, parameter.children),
        mark=marks.get(name, ""),
        default=_text(parameter.child_by_field_name("default_value")),
    )
