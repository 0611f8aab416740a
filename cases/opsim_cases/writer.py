"""A case as a line of a case file."""

import json
import math
from typing import Any

import msgspec
import numpy as np

from opsim.dtypes import DType, decode
from opsim.formats import Format
from opsim_cases.model import CASE_FORMAT, Case, TensorSpec


def case_line(case: Case) -> bytes:
    # The bare word would be read back as a null pointer.
    args = {name: {"text": given} if given == "null" else given for name, given in case.args.items()}
    fields = _plain(case.but(args=args, may_be_invalid=False, is_for_kernel=False, choices=None))
    return json.dumps({"format": CASE_FORMAT, **fields}, default=str).encode() + b"\n"


def _plain(value: Any) -> Any:
    if isinstance(value, TensorSpec) and value.data is not None:
        value = value.but(
            data=None, values=tuple(decode(np.frombuffer(value.data, value.dtype.numpy)).tolist())
        )
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.fields(value)
        return _plain(
            {each.name: given for each in fields if (given := getattr(value, each.name)) != each.default}
        )
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, complex):
        return _plain([value.real, value.imag])
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    is_word = isinstance(value, DType | Format) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_word else value
