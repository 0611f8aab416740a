"""Where a view's elements lie in device memory, given that some dtypes are two to a byte."""

from opsim.dtypes import DType


def byte_span(dtype: DType, first: int, stop: int) -> tuple[int, int]:
    """Return the first byte that the elements from `first` to `stop` touch, and the one after the last."""
    return first * dtype.bits // 8, -(-stop * dtype.bits // 8)


def why_unaddressable(dtype: DType, offset: int) -> str | None:
    """Say why no pointer can lead to a view that begins at this element, if none can."""
    if offset * dtype.bits % 8 == 0:
        return None
    return f"{dtype} elements are two to a byte, so a view cannot begin at the odd offset {offset}"
