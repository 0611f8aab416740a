"""The tensors in a file, mapped into memory and not read. No format's header is trusted, and none is run."""

import ast
import math
import mmap
import re
import shutil
import struct
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from opsim.dtypes import BY_NUMPY, NUMERIC, SMALL_FLOATS, Array, DType, dtype_named, storage_bytes, unpack
from opsim.shapes import Shape
from opsim_cases.errors import suggest

SUFFIXES = (".npy", ".npz", ".safetensors", ".pt", ".pth", ".bin", ".raw")
_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
# A raw dump may have any name, but these are plainly something else.
_OTHER_FORMATS = (".csv", ".gz", ".h5", ".hdf5", ".json", ".mat", ".onnx", ".pb", ".pickle", ".pkl", ".txt")
_OTHER_MAGICS = (b"\x89HDF\r\n",)
# numpy saves these so. The other floats of 8 bits cannot be told apart.
_NPY_EXTRAS = {"<V2": DType.BFLOAT16, "|V2": DType.BFLOAT16, "<f1": DType.FLOAT8_E5M2}
_LONGEST_HEADER = 100 << 20
_DEEPEST_NESTING = 32
_SAFETENSORS_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E8M0": "float8_e8m0",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
TORCH_NAMES = {
    **{dtype: str(dtype) for dtype in (*NUMERIC, DType.COMPLEX32, DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2)},
    DType.FLOAT8_E8M0: "float8_e8m0fnu",
}
_DAMAGE = (OSError, ValueError, EOFError, struct.error, zipfile.BadZipFile, zlib.error, NotImplementedError)


@dataclass(frozen=True)
class Stored:
    """A tensor as its file holds it. Those of a raw file are bytes, until `typed` is told what they are."""

    place: str
    values: Array
    is_raw: bool = False
    mapping: mmap.mmap | None = None

    @property
    def dtype(self) -> DType | None:
        return None if self.is_raw else BY_NUMPY.get(self.values.dtype.newbyteorder("="))

    def typed(self, dtype: DType | None, shape: Shape | None) -> "Stored":
        """Fill in what the file does not say, or raise ValueError with the place and the cause."""
        try:
            values = self._from_bytes(dtype, shape) if self.is_raw else self._from_array(dtype, shape)
        except ValueError as error:
            raise ValueError(f"{self.place}: {error}") from None
        return replace(self, values=values, is_raw=False)

    def release(self) -> None:
        """Let go of the pages that have been read. They come back from the file when they are needed."""
        if self.mapping is not None:
            self.mapping.madvise(mmap.MADV_DONTNEED)

    def _from_bytes(self, dtype: DType | None, shape: Shape | None) -> Array:
        size = self.values.size
        if dtype is None:
            raise ValueError("it is no .npy, .npz, safetensors or .pt file, so it needs a dtype and a shape")
        if dtype.kind == "opaque":
            raise ValueError(f"opsim does not read {dtype} values")
        if shape is None:
            if size * 8 % dtype.bits:
                raise ValueError(f"it has {size:,} bytes, which is no whole number of {dtype}")
            shape = (size * 8 // dtype.bits,)
        if size != (wanted := storage_bytes(dtype, math.prod(shape))):
            hint = ""
            if size and wanted and max(size, wanted) / min(size, wanted) in (2, 4):
                hint = f"; its dtype may be one of {size * dtype.bits // wanted} bits"
            raise ValueError(f"it has {size:,} bytes, but {dtype}{list(shape)} has {wanted:,}{hint}")
        return unpack(self.values, dtype, math.prod(shape)).reshape(shape)

    def _from_array(self, dtype: DType | None, shape: Shape | None) -> Array:
        values = self.values
        if dtype and values.itemsize == dtype.size and values.dtype != dtype.numpy:
            # numpy saves the dtypes that it lacks as anonymous bytes, and people save their bits as integers.
            are_bits = values.dtype.kind in "iu" and dtype in (DType.BFLOAT16, *SMALL_FLOATS)
            if self.dtype is None or (are_bits and values.dtype.isnative):
                values = values.view(dtype.numpy)
        if values.dtype.newbyteorder("=") not in BY_NUMPY:
            raise ValueError(f"it holds {values.dtype}; name its dtype, or save it as numbers")
        if shape is None or shape == values.shape:
            return values
        if values.ndim > 1 or values.size != math.prod(shape):
            raise ValueError(f"it has the shape {list(values.shape)}, not {list(shape)}")
        return values.reshape(shape)


def open_tensors(path: Path) -> dict[str, Stored]:
    """Return a file's tensors by name, a lone one under "". Raise ValueError with the file and the cause."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            whole = _map(file, str(path))
        start = whole.values[:16].tobytes()
        suffix = path.suffix.lower()
        if suffix == ".npy" or start.startswith(_NPY_MAGIC):
            return {"": _npy(whole)}
        if suffix == ".safetensors":
            return dict(_safetensors(whole))
        is_archive = start.startswith(_ZIP_MAGIC) and zipfile.is_zipfile(path)
        if suffix in (".pt", ".pth") or (is_archive and _holds_pickle(path)):
            return dict(_pytorch(path, is_archive))
        if suffix == ".npz" or is_archive:
            return dict(_npz(path, whole))
        if suffix in _OTHER_FORMATS or start.startswith(_OTHER_MAGICS):
            raise ValueError(
                "it is no .npy, .npz, safetensors or .pt file, and no raw dump; convert it to one"
            )
        return {"": whole}
    except _DAMAGE as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def open_tensor(path: Path, key: str | None = None) -> Stored:
    """Return a file's only tensor, or the one of this name."""
    tensors = open_tensors(path)
    if key is None and len(tensors) == 1:
        return next(iter(tensors.values()))
    if key in tensors:
        return tensors[key or ""]
    listed = f"it holds {', '.join(filter(None, list(tensors)[:10])) or 'no named tensor'}"
    if key is None:
        raise ValueError(f"{path}: name one of its tensors; {listed}")
    raise ValueError(f"{path}: it has no tensor {key!r}; {suggest(key, tensors, listed)}")


def _map(file: IO[bytes], place: str) -> Stored:
    if not file.seek(0, 2):
        return Stored(place, np.zeros(0, np.uint8), is_raw=True)
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Stored(place, np.frombuffer(mapping, np.uint8), is_raw=True, mapping=mapping)


def _elements(data: Array, dtype: np.dtype[Any], shape: Shape) -> Array:
    if (wanted := math.prod(shape) * dtype.itemsize) != data.size:
        cause = "it is truncated" if wanted > data.size else "it is too long"
        raise ValueError(f"{cause}: the shape {list(shape)} needs {wanted:,} bytes, and it has {data.size:,}")
    return data.view(dtype)


def _npy(whole: Stored) -> Stored:
    """Read the header here, since numpy cannot load what it saves of float8_e5m2, nor map an archive."""
    data = whole.values
    if data[:6].tobytes() != _NPY_MAGIC or data.size < 12:
        raise ValueError("it is truncated, or is not in the .npy format")
    start = 10 if data[6] == 1 else 12
    end = start + int.from_bytes(data[8:start].tobytes(), "little")
    try:
        header = ast.literal_eval(data[start : min(end, 1 << 14)].tobytes().decode())
        shape = msgspec.convert(header["shape"], tuple[int, ...])
        known = _NPY_EXTRAS.get(str(header["descr"]))
        dtype = known.numpy if known else np.lib.format.descr_to_dtype(header["descr"])
        order: Any = "F" if header["fortran_order"] else "C"
    except (ValueError, SyntaxError, TypeError, KeyError, IndexError, MemoryError, RecursionError):
        raise ValueError("its header is truncated or damaged") from None
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which opsim never unpickles; save it as numbers")
    if min(shape, default=0) < 0 or not dtype.itemsize:
        raise ValueError("its header is damaged")
    return replace(
        whole, values=_elements(data[end:], dtype, shape).reshape(shape, order=order), is_raw=False
    )


def _holds_pickle(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())


def _npz(path: Path, whole: Stored) -> Iterator[tuple[str, Stored]]:
    if not zipfile.is_zipfile(path):
        raise ValueError("it is truncated, or is not an .npz archive")
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if member.flag_bits & 1:
                raise ValueError("it is encrypted")
            if member.compress_type == zipfile.ZIP_STORED:
                # The member's own header has 30 bytes, which end with the lengths of two more fields.
                lengths = struct.unpack_from("<HH", whole.values.data, member.header_offset + 26)
                start = member.header_offset + 30 + sum(lengths)
                content = replace(whole, values=whole.values[start : start + member.file_size])
            else:
                content = _inflate(archive, member)
            try:
                yield name, _npy(replace(content, place=f"{path}:{name}"))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None


def _inflate(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Stored:
    """Unpack a member into a temporary file, so that it can be mapped as any other is."""
    if member.file_size > shutil.disk_usage(tempfile.gettempdir()).free // 2:
        raise ValueError(f"{member.filename} claims {member.file_size:,} bytes, too many to unpack in TMPDIR")
    with archive.open(member) as source, tempfile.TemporaryFile() as file:
        shutil.copyfileobj(source, file)
        file.flush()
        return _map(file, "")


class _SafetensorsEntry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


def _safetensors(whole: Stored) -> Iterator[tuple[str, Stored]]:
    """Read the header here, since the library's numpy reader copies, and lacks bfloat16 and float8."""
    length = int.from_bytes(whole.values[:8].tobytes(), "little")
    if length > min(whole.values.size - 8, _LONGEST_HEADER):
        raise ValueError(f"it is truncated, or is no safetensors file: its header claims {length:,} bytes")
    header = msgspec.json.decode(whole.values[8 : 8 + length].tobytes(), type=dict[str, msgspec.Raw])
    header.pop("__metadata__", None)
    for name in sorted(header, key=natural_order):
        try:
            entry = msgspec.json.decode(header[name], type=_SafetensorsEntry)
            if entry.dtype not in _SAFETENSORS_DTYPES:
                raise ValueError(f"opsim does not read its dtype, {entry.dtype}")
            if min(*entry.shape, *entry.data_offsets) < 0:
                raise ValueError("its header is damaged")
            data = whole.values[8 + length :][slice(*entry.data_offsets)]
            values = _elements(data, dtype_named(_SAFETENSORS_DTYPES[entry.dtype]).numpy, entry.shape)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        yield name, Stored(f"{whole.place}:{name}", values.reshape(entry.shape), mapping=whole.mapping)


def _pytorch(path: Path, is_archive: bool) -> Iterator[tuple[str, Stored]]:
    try:
        import torch
    except ImportError:
        raise ValueError("reading it needs PyTorch: pip install 'opsim[torch]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=is_archive)
    except Exception as error:
        if "Unsupported global" in str(error) or "Unsupported class" in str(error):
            raise ValueError(
                "it holds Python objects, which opsim never unpickles; save only tensors"
            ) from None
        raise ValueError("it is truncated, or torch.load cannot read it with weights_only") from None

    def walk(item: Any, names: tuple[str, ...]) -> Iterator[tuple[str, Stored]]:
        if isinstance(item, torch.Tensor):
            name = ".".join(names)
            yield name, Stored(f"{path}:{name}" if name else str(path), array_of(item))
        elif len(names) > _DEEPEST_NESTING:
            raise ValueError("its lists are nested too deeply")
        elif isinstance(item, dict | list | tuple):
            for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
                yield from walk(inner, (*names, str(key)))

    yield from walk(content, ())


def array_of(tensor: Any) -> Array:
    """View a torch tensor as an array, also if numpy itself lacks its dtype."""
    import torch

    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
        raise ValueError("opsim reads only dense tensors of plain numbers")
    dtype = dtype_of_torch(tensor.dtype)
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(dtype.size, tensor.dtype)
    return np.asarray(tensor.view(bits).numpy().view(dtype.numpy))


def dtype_of_torch(torch_dtype: Any) -> DType:
    for dtype, name in TORCH_NAMES.items():
        if str(torch_dtype) == f"torch.{name}":
            return dtype
    raise ValueError(f"{torch_dtype} has no aclDataType")


def natural_order(name: str) -> list[Any]:
    """Sort layer2 before layer10."""
    return [(len(part), part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]
