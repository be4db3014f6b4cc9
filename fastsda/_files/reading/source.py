"""The bytes of a file, a pipe or an archive's member, readable from the start more than once."""

import io
import os
import re
import select
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa

from fastsda._files.reading import limits
from fastsda._files.reading.notes import Notes, listed
from fastsda._files.reading.options import Reading

T = TypeVar("T")

CHUNK_BYTES = 2**22
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
PACKED = re.compile(r"\.(gz|bz2|zst|zstd)$", re.IGNORECASE)

_LOOK_BYTES = 2**16
_PAUSE_SECONDS = 0.2
_LULL_SECONDS = 0.005
_CODECS = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d1AY)|(?P<zstd>\x28\xb5\x2f\xfd)")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = re.compile(
    r"/$|(^|/)(\.|__macosx|readme|licen[sc]e(\.\w+)?$|thumbs\.db|desktop\.ini)", re.IGNORECASE
)


class Pipe:
    """A stream that cannot seek. What the guesses read of it is kept, so that it can be read again.

    If it is `live` and falls silent after a line, it has `paused`, and the guesses make do with that much.
    """

    def __init__(self, stream: Any, live: bool) -> None:
        self._stream = stream
        self._keeping = True
        self.paused = False
        head = bytearray()
        while len(head) < limits.SAMPLE_BYTES and not self.paused and (chunk := self._read(_LOOK_BYTES, 0)):
            head += chunk
            self.paused = live and chunk.endswith(b"\n") and _is_silent(stream, _PAUSE_SECONDS)
        size = len(head) if self.paused else CHUNK_BYTES
        self._kept = [bytes(head[start : start + size]) for start in range(0, len(head), size)]

    def chunks(self) -> Iterator[bytes]:
        yield from self._kept
        while chunk := self._read(CHUNK_BYTES, 0 if self.paused else _LULL_SECONDS):
            if self._keeping:
                self._kept.append(chunk)
            yield chunk

    def _read(self, size: int, patience: float) -> bytes:
        """What has arrived by the next lull. `read` would wait for a full chunk, and `read1` gives little."""
        read = getattr(self._stream, "read1", self._stream.read)
        chunk = bytearray()
        while len(chunk) < size and (more := read(size)):
            if isinstance(more, str):
                raise ValueError("the stream is open as text. Open it in binary mode, or pass its path.")
            chunk += more
            if _is_silent(self._stream, patience):
                break
        return bytes(chunk)

    def begin_last_pass(self) -> None:
        """Keep nothing more, so that memory stays constant."""
        if not self._keeping:
            raise ValueError("a pipe can be read only once. Save its contents to a file.")
        self._keeping = False


@dataclass(frozen=True)
class ByteSource:
    """Bytes, what the user said about them, and what we tell the user. `path` is that of these very bytes."""

    filename: str
    chunks: Callable[[], Iterator[bytes]]
    reading: Reading
    notes: Notes
    path: Path | None = None
    pipe: Pipe | None = None
    paused: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.filename).suffix.lower()

    @cached_property
    def head(self) -> bytes:
        head = bytearray()
        for chunk in self.chunks():
            head += chunk
            if self.paused or len(head) >= limits.SAMPLE_BYTES:
                break
        return bytes(head)

    def seekable(self) -> BinaryIO:
        """Open the file or, failing that, bring all its bytes into memory."""
        if self.path is not None:
            return self.path.open("rb")
        buffer = io.BytesIO()
        for chunk in self.chunks():
            buffer.write(chunk)
            limits.check_whole_file(buffer.tell())
        buffer.seek(0)
        return buffer


def open_source(file: str | os.PathLike[str] | BinaryIO, reading: Reading, notes: Notes) -> ByteSource:
    """Open a path or a binary stream, and unpack it. A workbook, though a zip file, stays packed."""
    path = Path(file).expanduser().absolute() if isinstance(file, str | os.PathLike) else None
    if path is not None and path.is_file():
        source = ByteSource(path.name, partial(read_path, path), reading, notes, path)
    else:  # A path is here a named pipe, as in `<(command)`, or is missing.
        stream: Any = file if path is None else path.open("rb")
        pipe = Pipe(stream, reading.live)
        if path is not None:
            weakref.finalize(pipe, stream.close)
        source = ByteSource(path.name if path else "", pipe.chunks, reading, notes, None, pipe, pipe.paused)

    for _ in range(limits.MAX_ARCHIVE_DEPTH + 1):
        if codec := _CODECS.match(source.head):
            name, chunks = PACKED.sub("", source.filename), partial(_unpack, source, str(codec.lastgroup))
        elif source.head.startswith(ZIP_MAGIC) and (member := _data_member(source)):
            notes.guess(f"Read {member!r} from the zip file.")
            name, chunks = member, partial(_unzip, source, member)
        else:
            return source
        source = replace(source, filename=name, chunks=chunks, path=None, paused=False)
    raise ValueError(f"archives are nested more than {limits.MAX_ARCHIVE_DEPTH} deep. Unpack the file first.")


def first_rows(blocks: Iterable[Iterable[T]], paused: bool) -> list[T]:
    """Those on which every guess is made."""
    rows: list[T] = []
    for block in blocks:
        rows += block
        if len(rows) >= limits.SAMPLE_ROWS or (rows and paused):
            break
    return rows[: limits.SAMPLE_ROWS]


def read_path(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield stream.read(min(CHUNK_BYTES, limits.SAMPLE_BYTES))
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


@contextmanager
def naming_damage(what: str, signs: Any = Exception) -> Iterator[None]:
    """The libraries let through whatever a damaged part happens to raise."""
    try:
        yield
    except MemoryError:
        raise ValueError(f"the {what} is damaged, or has a part that is too large for memory.") from None
    except NotImplementedError as error:
        raise ValueError(f"the {what} cannot be read here ({error}). Save it in another form.") from None
    except signs as error:
        raise ValueError(f"the {what} is damaged or cut short ({error}). Get a fresh copy.") from None


def _is_silent(stream: Any, seconds: float) -> bool:
    try:
        return not select.select([stream], [], [], seconds)[0]
    except OSError as error:  # It is in memory, or else Windows cannot watch a pipe.
        return not isinstance(error, io.UnsupportedOperation)


class Stream(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._unread = io.BytesIO()
        self.n_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._unread.readinto(buffer)):
            self._unread = io.BytesIO(next(self._chunks, b""))
            size = self._unread.readinto(buffer)
        self.n_read += size
        return size


def _unpack(source: ByteSource, codec: str) -> Iterator[bytes]:
    packed = Stream(source.chunks())
    size = 0
    with naming_damage("file", OSError), pa.CompressedInputStream(packed, codec) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            limits.check_expansion(packed.n_read, size := size + len(chunk))
            yield chunk


def _unzip(source: ByteSource, member: str) -> Iterator[bytes]:
    with source.seekable() as file, naming_damage("archive"), zipfile.ZipFile(file).open(member) as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _data_member(source: ByteSource) -> str | None:
    """Name the one data file of a zip file, or None for a workbook."""
    with source.seekable() as contents, naming_damage("archive"), zipfile.ZipFile(contents) as archive:
        members = archive.infolist()
        names = archive.namelist()
    for member in members:  # zipfile never yields more than the declared size, so that can be trusted.
        limits.check_expansion(member.compress_size, member.file_size)
        if member.flag_bits & 1:
            raise ValueError("the zip file needs a password. Unpack it first.")
    if _WORKBOOK_PARTS & set(names):
        limits.check_whole_file(sum(member.file_size for member in members))
        return None
    if {"mimetype", "[Content_Types].xml"} & set(names):
        raise ValueError("this office document is no workbook. Save the reviews as .xlsx or CSV.")
    if not (names := [name for name in names if name and not _CLUTTER.search(name.removeprefix("./"))]):
        raise ValueError("the zip file holds no data file.")
    if len(names) > 1:
        raise ValueError(f"the zip file holds several files: {listed(names)}. Unpack the one to read.")
    return names[0]
