"""All that goes into a new plugin file, and the usual values with which it starts."""

import ast
import contextlib
import keyword
import re
from dataclasses import dataclass, field
from typing import Any

from opsim.dtypes import FLOAT32
from opsim.params import ParamKind
from opsim_harness.declaring.directions import Directions, words_of
from opsim_harness.declaring.headers import Declared

USUAL_SHAPE = (5, 37)
# The formula uses some of these names itself, and linters refuse the single letters.
_RESERVED = {"each", "list", "np", "results", "vendor", "I", "O", "l"}
_USUAL_VALUES: dict[ParamKind, list[Any]] = {
    ParamKind.SCALAR: [1, 2],
    ParamKind.SCALAR_LIST: [(1, 1)],
    ParamKind.INT_ARRAY: [(0,)],
    ParamKind.FLOAT_ARRAY: [(1.0,)],
    ParamKind.BOOL_ARRAY: [(True,)],
    ParamKind.STRING: [""],
    ParamKind.DTYPE: [FLOAT32],
    ParamKind.BOOL: [False, True],
    ParamKind.FLOAT: [1.0],
    ParamKind.DOUBLE: [1.0],
}


@dataclass
class GoldenCall:
    """How the formula calls a golden script. A parameter of None stands for the function's `None`."""

    script: str  # The path is relative to the plugin.
    name: str
    positional: list[Declared | None] = field(default_factory=list)
    keywords: dict[str, Declared] = field(default_factory=dict)
    as_arrays: set[str] = field(default_factory=set)  # These attributes are passed as arrays.
    outputs: list[int] = field(default_factory=list)
    dtype: str | None = None
    result_count: int | None = None  # It is None until a trial succeeds, and 0 if nothing is returned.
    doubts: list[str] = field(default_factory=list)


@dataclass
class Draft:
    api: str
    parameters: list[Declared]
    directions: Directions
    header: str = ""
    takes: tuple[str, ...] = ("float32", "float16", "bfloat16")
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # Others have the usual shape.
    attributes: dict[str, list[Any]] = field(default_factory=dict)  # Others have their usual values.
    fixed: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    golden: GoldenCall | None = None

    @property
    def suite(self) -> str:
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", self.kernel).lower()

    @property
    def kernel(self) -> str:
        return re.sub(r"^acl(nn)?", "", self.api)

    @property
    def inputs(self) -> list[Declared]:
        return [each for each in self.parameters if each.name not in self.directions.writes]

    @property
    def outputs(self) -> list[Declared]:
        written = (*self.directions.writes, *self.directions.updates)
        return [each for each in self.parameters if each.name in written]

    def variable(self, parameter: Declared) -> str:
        """Return the parameter's name in the formula."""
        name, names = parameter.name, {each.name for each in self.parameters if each is not parameter}
        while keyword.iskeyword(name) or name in _RESERVED or name in names:
            name += "_"
        return name

    def shape(self, parameter: Declared) -> Any:
        shape = self.shapes.get(parameter.name, USUAL_SHAPE)
        return [shape, shape] if parameter.kind is ParamKind.TENSOR_LIST else shape

    def values(self, parameter: Declared) -> list[Any]:
        """Return the values to try for an attribute, the usual one first."""
        if parameter.name in self.attributes:
            return self.attributes[parameter.name]
        if parameter.default in ("true", "false"):
            return [parameter.default == "true", parameter.default != "true"]
        if parameter.kind not in (ParamKind.DTYPE, ParamKind.BOOL):
            with contextlib.suppress(ValueError, SyntaxError):
                default = ast.literal_eval(re.sub(r"(?<=[\d.])[fFlLuU]+$", "", parameter.default))
                if parameter.kind is ParamKind.STRING or not parameter.c_type.endswith("*"):
                    return [default]
        return usual_values(parameter.name, parameter.kind)


def usual_values(name: str, kind: ParamKind) -> list[Any]:
    """Guess values for an attribute of which only the name and the type are known."""
    words = set(words_of(name))
    if kind in (ParamKind.FLOAT, ParamKind.DOUBLE) and words & {"eps", "epsilon"}:
        return [1e-5]
    if kind in _USUAL_VALUES:
        return _USUAL_VALUES[kind]
    return [0] if words & {"dim", "axis", "cube"} else [1]


def may_be_null(parameter: Declared) -> bool:
    return "optional" in words_of(parameter.name) and parameter.c_type.endswith("*")
