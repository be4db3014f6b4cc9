"""The format and the compression of an output: those of its name, or of the part that it stands for."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.options import NONE

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
_TEXT_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"}
_BINARY_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "xlsx",
}
#: By the names that the readers give them.
_SELF_DESCRIBING_FORMATS = {"JSON Lines": "jsonl", "JSON": "json", "Parquet": "parquet", "Arrow": "arrow"}


@dataclass(frozen=True)
class Format:
    """`codec` compresses the whole file, and `page_codec` the pages of Parquet."""

    name: str
    codec: str | None = None
    separator: str = ","
    page_codec: str = "snappy"

    @property
    def is_columnar(self) -> bool:
        return self.name in ("parquet", "arrow")


def format_of_name(path: str | os.PathLike[str]) -> Format:
    suffix, codec = _suffix_and_codec(path)
    name = (_TEXT_FORMATS if codec else _TEXT_FORMATS | _BINARY_FORMATS).get(suffix)
    if name is None:
        raise ValueError(
            f"Cannot tell which format to write to {path}. End the name with .xlsx, .parquet, .arrow or "
            ".feather, or with .csv, .tsv, .jsonl or .json, which .gz or .zst may follow."
        )
    return Format(name, codec, "\t" if name == "tsv" else ",")


def format_of_part(path: Path, file: ReviewFile) -> Format:
    """The format in which `file` was read, with the compression that `path` names.

    A part that is not what its name says is refused, since anything at all can be read as lines of text.
    """
    suffix, codec = _suffix_and_codec(path)
    named = (_TEXT_FORMATS | _BINARY_FORMATS).get(suffix)
    found = _SELF_DESCRIBING_FORMATS.get(file.format)
    if named == "xlsx" and file.schema is None and found is None:
        return Format("xlsx", codec)
    if found == "json" and named == "jsonl":  # A single line is read as a document.
        return Format("jsonl", codec)
    if found == "parquet" and named in (found, None):
        return Format(found, codec, page_codec=_page_codec(file.name))
    if found is not None and (named in (found, None) or (found, named) == ("jsonl", "json")):
        return Format(found, codec)
    separator = file.settled.character("separator") or NONE
    if found is None and file.schema is not None and suffix != ".zip":
        if separator != NONE and named in ("csv", "tsv", None):
            return Format("csv", codec, separator)
        if named in ("csv", "tsv"):  # It has a single column.
            return format_of_name(path)
    if named is not None:
        raise ValueError(f"{path}: it reads as {file.format}, unlike its name. Replace or rename it.")
    raise ValueError(f"{path}: no columns can be added to {file.format}. Give -o a file, such as all.jsonl.")


@contextmanager
def compressing(stream: IO[bytes], codec: str) -> Iterator[Any]:
    """A stream that compresses into another, which it leaves open."""
    if codec == "gzip":  # pyarrow's is far slower. With no name or time, the same rows give the same bytes.
        compressor = gzip.GzipFile("", "wb", 6, stream, mtime=0)
    else:
        compressor = pa.CompressedOutputStream(_Borrowed(stream), codec)
    try:
        yield compressor
    except BaseException:
        with suppress(pa.ArrowException, OSError):  # Its complaint would hide the cause.
            compressor.close()
        raise
    compressor.close()


class _Borrowed(io.RawIOBase):
    """pyarrow closes the stream that it is given."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._stream.write(data)


def _suffix_and_codec(path: str | os.PathLike[str]) -> tuple[str, str | None]:
    name = Path(Path(path).name.lower())
    codec = _CODECS.get(name.suffix)
    return (name.with_suffix("") if codec else name).suffix, codec


def _page_codec(path: str) -> str:
    import pyarrow.parquet

    with suppress(pa.ArrowException, IndexError):  # It is compressed as a whole, or has no rows.
        codec = pyarrow.parquet.read_metadata(path).row_group(0).column(0).compression.lower()
        if codec in ("gzip", "brotli", "lz4", "zstd"):
            return codec
        if codec == "uncompressed":
            return "none"
    return Format.page_codec
