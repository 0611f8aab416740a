"""A tensor's values from a file, as a case holds them."""

import functools
from pathlib import Path

import numpy as np

from opsim.dtypes import DType, convert, decode
from opsim.shapes import Shape
from opsim_cases.readers.tensor_files import open_tensor

MAX_DUMP_BYTES = 1 << 30


@functools.cache
def read_dump(
    path: Path, dtype: DType | None, shape: Shape | None, key: str | None = None
) -> tuple[DType, Shape, bytes]:
    """Read the elements, or raise ValueError with the cause. A raw file needs its dtype and shape."""
    tensor = open_tensor(path, key)
    if tensor.values.nbytes > MAX_DUMP_BYTES:
        raise ValueError(f"{tensor.place}: a case's tensor may have at most {MAX_DUMP_BYTES >> 30} GiB")
    if tensor.is_raw and dtype and shape is None:
        raise ValueError(f"{tensor.place}: it is a raw file, so it needs a dtype and a shape")
    tensor = tensor.typed(dtype, shape)
    values, stored = tensor.values, tensor.dtype
    assert stored is not None
    dtype = dtype or stored
    with np.errstate(all="ignore"):
        if stored.kind == "complex" != dtype.kind or (
            dtype.is_integral and not np.array_equal(decode(convert(values, dtype)), decode(values))
        ):
            raise ValueError(f"{tensor.place}: {dtype} cannot hold its {stored} values")
        return dtype, values.shape, convert(values, dtype).tobytes()
