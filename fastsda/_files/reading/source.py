"""The bytes of a file, a pipe or an archive's member, readable from the start more than once."""

import io
import os
import re
import stat
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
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

_CODECS = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d1AY)|(?P<zstd>\x28\xb5\x2f\xfd)")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}

#: The paths that hold no data. Nobody needs to be told that a `marker` was skipped.
CLUTTER = re.compile(
    r"(?P<marker>(.*/)?(\.(?!\.?/)[^/]*|~\$[^/]*|__macosx|thumbs\.db|desktop\.ini|dataset_(infos?|dict)\.json"
    r"|_(success|temporary|(common_|spark_)?metadata|(started|committed)_\d+))(/.*)?)"
    r"|(.*/)?((readme|(?-i:L)icen[sc]e)(\.\w+)?|cache-[0-9a-f]{16}\w*\.arrow)",
    re.IGNORECASE | re.DOTALL,
)


class Pipe:
    """A stream that cannot seek. What the guesses read of it is kept, so that it can be read again.

    If it `is_live`, its writer may be waiting for our answer to each line, so the first line is a chunk.
    """

    def __init__(self, stream: Any, live: bool) -> None:
        self._stream = stream
        self._keeping = True
        self._may_pause = not _is_file(stream)
        self.is_live = live and self._may_pause
        if self.is_live:
            self._kept = [first := stream.readline(4 * limits.MAX_FIELD_CHARS)]
            self.is_live = not re.search(rb"[\0\xff]", first)  # No conversation is binary, or in UTF-16.
        else:
            self._kept = [self._read(min(CHUNK_BYTES, limits.SAMPLE_BYTES))]

    def chunks(self) -> Iterator[bytes]:
        yield from self._kept
        while chunk := self._read(CHUNK_BYTES):
            if self._keeping:
                self._kept.append(chunk)
            yield chunk

    def _read(self, size: int) -> bytes:
        """A writer who has stopped in mid-line is not waiting for us, so then it is safe to wait for more."""
        read = getattr(self._stream, "read1", self._stream.read)
        chunk = bytearray()
        while len(chunk) < size and (more := read(size - len(chunk))):
            if isinstance(more, str):
                raise ValueError("the stream is open as text. Open it in binary mode, or pass its path.")
            chunk += more
            if more.endswith(b"\n") and self._may_pause:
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
    is_live: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.filename).suffix.lower()

    @cached_property
    def head(self) -> bytes:
        head = bytearray()
        for chunk in self.chunks():
            head += chunk
            if self.is_live or len(head) >= limits.SAMPLE_BYTES:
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
        source = ByteSource(path.name if path else "", pipe.chunks, reading, notes, None, pipe, pipe.is_live)

    for _ in range(limits.MAX_ARCHIVE_DEPTH + 1):
        if codec := _CODECS.match(source.head):
            name, chunks = PACKED.sub("", source.filename), partial(_unpack, source, str(codec.lastgroup))
        elif source.head.startswith(ZIP_MAGIC) and (member := _data_member(source)):
            name, chunks = member, partial(_unzip, source, member)
        else:
            return source
        source = replace(source, filename=name, chunks=chunks, path=None, is_live=False)
    raise ValueError(f"archives are nested more than {limits.MAX_ARCHIVE_DEPTH} deep. Unpack the file first.")


def first_rows(blocks: Iterable[Iterable[T]], is_live: bool) -> list[T]:
    """Those on which every guess is made. How many more a live pipe has sent is a matter of chance."""
    rows: list[T] = []
    for block in blocks:
        rows += block
        if len(rows) >= limits.SAMPLE_ROWS or (rows and is_live):
            break
    return rows[: 1 if is_live else limits.SAMPLE_ROWS]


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


def skipped_note(names: Iterable[str]) -> list[str]:
    """Name these files, apart from the markers."""
    told = [name for name in names if not ((found := CLUTTER.fullmatch(name)) and found["marker"])]
    return [f"Skipped {listed(told)}."] if told else []


def _is_file(stream: Any) -> bool:
    with suppress(OSError):  # It is in memory.
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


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
    files = [name for name in names if name and not name.endswith("/")]
    if not (names := [name for name in files if not CLUTTER.fullmatch(name)]):
        raise ValueError("the zip file holds no data file.")
    if len(names) > 1:
        raise ValueError(f"the zip file holds several files: {listed(names)}. Unpack the one to read.")
    source.notes.guesses += [
        f"Read {names[0]!r} from the zip file.",
        *skipped_note(filter(CLUTTER.fullmatch, files)),
    ]
    return names[0]
