"""A tensor's values from a .npy file or a raw dump."""

import functools
import math
from pathlib import Path

import numpy as np

from opsim.dtypes import BY_NUMPY, DType, convert, decode, storage_bytes, unpack
from opsim.shapes import Shape

MAX_DUMP_BYTES = 1 << 30


@functools.cache
def read_dump(path: Path, dtype: DType | None, shape: Shape | None) -> tuple[DType, Shape, bytes]:
    """Read the elements, or raise ValueError with the cause. Only a .npy file knows its dtype and shape."""
    try:
        if not path.is_file() or (size := path.stat().st_size) > MAX_DUMP_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_DUMP_BYTES >> 30} GiB")
        with path.open("rb") as file:
            if file.read(6) == b"\x93NUMPY":
                return _read_npy(path, dtype, shape)
        if dtype is None or shape is None:
            raise ValueError("it is no .npy file, so it needs a dtype and a shape")
        if size != (wanted := storage_bytes(dtype, math.prod(shape))):
            raise ValueError(f"it has {size:,} bytes, but {dtype}{list(shape)} has {wanted:,}")
        return dtype, shape, unpack(path.read_bytes(), dtype, math.prod(shape)).tobytes()
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_npy(path: Path, dtype: DType | None, shape: Shape | None) -> tuple[DType, Shape, bytes]:
    values = np.load(path, mmap_mode="r", allow_pickle=False)
    # numpy saves bfloat16, and ml_dtypes' other types, as anonymous bytes.
    values = values.view(dtype.numpy) if dtype and values.dtype == f"V{dtype.size}" else values
    stored = BY_NUMPY.get(values.dtype.newbyteorder("="))
    if stored is None:
        raise ValueError(f"it holds {values.dtype}; name its dtype, or save it as numbers")
    if shape is not None and shape != values.shape and (values.ndim > 1 or values.size != math.prod(shape)):
        raise ValueError(f"it has the shape {list(values.shape)}, not {list(shape)}")
    dtype = dtype or stored
    with np.errstate(all="ignore"):
        is_lossy = stored.kind == "complex" != dtype.kind
        if is_lossy or (
            dtype.is_integral and not np.array_equal(decode(convert(values, dtype)), decode(values))
        ):
            raise ValueError(f"{dtype} cannot hold its {stored} values")
        return dtype, values.shape if shape is None else shape, convert(values, dtype).tobytes()
