"""Named arrays in the safetensors layout, with a format version and a checksum.

The safetensors package reads these files. It is not used here, because its NumPy functions copy every
array, where we want to stream on writing and to map on reading.
"""

import json
import math
import os
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from fastsda._utils.version import VERSION

FORMAT_VERSION = 4

_DTYPES = {
    "BOOL": "|b1",
    **{f"{kind}{8 * size}": np.dtype(f"<{kind.lower()}{size}").str for kind in "UI" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_OPENING = b'{"__metadata__": {"format": "fastsda"'
_LENGTH_BYTES, _CHECKSUM_BYTES, _ALIGNMENT = 8, 4, 64
_CURE = "Copy it again, or save the model again."


def can_hold(dtype: np.dtype) -> bool:
    return dtype.newbyteorder("<").str in _DTYPE_NAMES


def write_arrays(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    # The layout allows no padding between arrays. With the widest elements first, none is needed.
    ordered = sorted(arrays.items(), key=lambda item: (-item[1].itemsize, -item[1].size))
    metadata = {"format": "fastsda", "version": str(FORMAT_VERSION), "written_by": VERSION}
    header: dict[str, Any] = {"__metadata__": metadata}
    offset = 0
    for name, array in [*ordered, ("checksum", np.empty(_CHECKSUM_BYTES, np.uint8))]:
        dtype = _DTYPE_NAMES[array.dtype.newbyteorder("<").str]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [offset, offset + array.nbytes]}
        offset += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
    start = len(text).to_bytes(_LENGTH_BYTES, "little") + text

    file.write(start)
    checksum = zlib.crc32(start)
    for _, array in ordered:
        content = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        file.write(content)
        checksum = zlib.crc32(content, checksum)
    file.write(checksum.to_bytes(_CHECKSUM_BYTES, "little"))


def read_arrays(path: str | os.PathLike[str], *, mmap: bool) -> dict[str, np.ndarray]:
    return arrays_in(read_content(path, mmap=mmap), os.fspath(path))


def read_content(path: str | os.PathLike[str], *, mmap: bool) -> np.ndarray:
    name = os.fspath(path)
    with open(path, "rb") as file:
        start = file.read(_LENGTH_BYTES + len(_OPENING))
        if not start:
            raise ValueError(f"{name} is empty. {_CURE}")
        if start[_LENGTH_BYTES:] != _OPENING:
            hint = "It looks like a pickle, which joblib.load opens" if start[0] == 0x80 else "Check the path"
            raise ValueError(f"{name} is not a fastsda model file, or its start is damaged. {hint}.")
        file.seek(0)
        return np.asarray(np.memmap(file, np.uint8, "r")) if mmap else np.fromfile(file, np.uint8)


def arrays_in(content: np.ndarray, name: str) -> dict[str, np.ndarray]:
    size = len(content)
    data_start = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES].data, "little")
    if data_start > size:
        raise ValueError(f"{name} is truncated or corrupted: it ends inside its header. {_CURE}")
    try:
        header = json.loads(content[_LENGTH_BYTES:data_start].tobytes())
        version = int(header.pop("__metadata__")["version"])
        if version <= FORMAT_VERSION:
            expected_size = data_start + header["checksum"]["data_offsets"][1]
            if size == expected_size:
                arrays = {key: _array(content[data_start:], entry) for key, entry in header.items()}
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise ValueError(f"{name} is corrupted: its header cannot be read. {_CURE}") from None

    if version > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version}, and this fastsda reads up to {FORMAT_VERSION}. "
            "Upgrade fastsda."
        )
    if size != expected_size:
        fault = "truncated" if size < expected_size else "corrupted"
        raise ValueError(
            f"{name} is {fault}: it has {size:,} bytes and should have {expected_size:,}. {_CURE}"
        )
    if zlib.crc32(content[:-_CHECKSUM_BYTES].data) != int.from_bytes(
        content[-_CHECKSUM_BYTES:].data, "little"
    ):
        raise ValueError(f"{name} is corrupted: its checksum does not match. {_CURE}")
    return arrays


def _array(data: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    begin, end = entry["data_offsets"]
    dtype = np.dtype(_DTYPES[entry["dtype"]])
    if not 0 <= begin <= end == begin + math.prod(entry["shape"]) * dtype.itemsize:
        raise ValueError("An array's place does not match its shape.")
    return data[begin:end].view(dtype).reshape(entry["shape"])
