"""Which AI Core kernel binaries are installed, read from `binary_info_config.json` files."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from opsim.dtypes import BY_CODE, DType


class _Binary(msgspec.Struct):
    simplifiedKey: list[str] | str = []


class _Operand(msgspec.Struct):
    dtypeMode: str = "normal"


class _Operands(msgspec.Struct):
    inputs: list[_Operand | list[_Operand] | None] = []


class _Operator(msgspec.Struct):
    binaryList: list[_Binary]
    params: _Operands = msgspec.field(default_factory=_Operands)


class Binaries:
    """With no file, every binary exists."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.is_restricted = bool(paths)
        self._operators: dict[str, list[_Operator]] = {}
        for path in paths:
            try:
                text = path.read_text("utf-8-sig")
                operators = msgspec.json.decode(text, type=dict[str, _Operator])
            except (OSError, UnicodeError, msgspec.DecodeError) as error:
                raise ValueError(f"{path}: not a readable binary_info_config.json: {error}") from error
            for name, operator in operators.items():
                self._operators.setdefault(name, []).append(operator)

    def lists(self, kernel: str) -> bool:
        return kernel in self._operators

    def has(self, kernel: str, inputs: Sequence[DType], output: DType) -> bool:
        return any(
            _serves(key, inputs, output, _matches_by_width(operator))
            for operator in self._operators.get(kernel, ())
            for binary in operator.binaryList
            for key in (
                [binary.simplifiedKey] if isinstance(binary.simplifiedKey, str) else binary.simplifiedKey
            )
        )


def _matches_by_width(operator: _Operator) -> bool:
    return any(isinstance(item, _Operand) and item.dtypeMode == "bit" for item in operator.params.inputs)


def _serves(key: str, inputs: Sequence[DType], output: DType, by_width: bool) -> bool:
    """`Add/d=0,p=0/1,2/1,2/1,2` holds a dtype and a format for each input, then for each output."""
    codes = [part.partition(",")[0] for part in key.split("/")[2:]]
    if not codes or "diy" in key or not all(code.isdecimal() for code in codes):
        return True  # a key of the operator's own design rules nothing out
    built = [BY_CODE.get(int(code), DType.UNDEFINED) for code in codes]
    pairs = [*zip(inputs, built[:-1]), (output, built[-1])]
    return all(ours.size == theirs.size if by_width else ours is theirs for ours, theirs in pairs)
