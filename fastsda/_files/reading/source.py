"""The bytes of a file, a pipe or an archive's member, readable from the start more than once."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from fastsda._files.reading.limits import MAX_ARCHIVE_DEPTH, check_expansion, check_whole_file
from fastsda._files.reading.wording import listed

Chunks = Generator[bytes, None, None]

_CHUNK_BYTES = 2**16
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_NOT_DATA = (".", "__macosx", "readme", "license", "licence", "thumbs.db")


class Pipe:
    """A stream that cannot seek. What the guesses read of it is kept, so that it can be read again."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._kept: list[bytes] = []
        self._keeping = True

    def chunks(self) -> Chunks:
        yield from self._kept
        for chunk in self._chunks:
            if self._keeping:
                self._kept.append(chunk)
            yield chunk

    def begin_last_pass(self) -> None:
        """Keep nothing more, so that memory stays constant."""
        if not self._keeping:
            raise ValueError("a pipe can be read only once. Save its contents to a file.")
        self._keeping = False


@dataclass(frozen=True)
class Source:
    """Bytes, and what is known of where they come from."""

    filename: str
    chunks: Callable[[], Chunks]
    pipe: Pipe | None = None

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.filename).suffix.lower()

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(_ChunkReader(self.chunks()))

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def in_memory(self) -> io.BytesIO:
        """Read everything, for a format that cannot be streamed."""
        buffer = io.BytesIO()
        with closing(self.chunks()) as chunks:
            for chunk in chunks:
                buffer.write(chunk)
                check_whole_file(buffer.tell())
        buffer.seek(0)
        return buffer


def open_source(file: str | os.PathLike[str] | BinaryIO, notes: list[str]) -> Source:
    """Open a path or a binary stream, and unpack it. A workbook, though a zip file, stays packed."""
    if not isinstance(file, str | os.PathLike):
        pipe = Pipe(_read_stream(file))
        source = Source("", pipe.chunks, pipe)
    elif (path := Path(file).expanduser().absolute()).is_file():
        source = Source(path.name, partial(_read_path, path))
    else:
        # A named pipe, as in `<(command)`. If it is a folder or is missing, the first read says so.
        pipe = Pipe(_read_path(path))
        source = Source(path.name, pipe.chunks, pipe)

    for _ in range(MAX_ARCHIVE_DEPTH + 1):
        if source.head(2) == _GZIP_MAGIC:
            source = Source(source.filename.removesuffix(".gz"), partial(_gunzip, source), source.pipe)
        elif is_zip(source):
            contents = source.in_memory()
            with _archive_errors(Exception):
                archive = zipfile.ZipFile(contents)
            _check_archive(archive)
            if "xl/workbook.xml" in archive.namelist():
                return source
            member = _data_member(archive)
            notes.append(f"Read {member!r} from the zip file.")
            source = Source(member, partial(_unzip, archive, member))
        else:
            return source
    raise ValueError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep. Unpack the file first.")


def is_zip(source: Source) -> bool:
    return source.head(4) in _ZIP_MAGIC


class _ChunkReader(io.RawIOBase):
    """A generator of chunks as a file, for the standard library's readers."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._unread = b""
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._unread or next(self._chunks, b"")
        size = min(len(buffer), len(chunk))
        buffer[:size], self._unread = chunk[:size], chunk[size:]
        self.bytes_read += size
        return size

    def close(self) -> None:
        self._chunks.close()
        super().close()


def _read_stream(stream: Any) -> Chunks:
    # read1 hands over what a pipe holds now, where read would wait for a full chunk.
    read = stream.read1 if hasattr(stream, "read1") else stream.read
    while chunk := read(_CHUNK_BYTES):
        if isinstance(chunk, str):
            raise ValueError("the stream is open as text. Open it in binary mode, or pass its path.")
        yield chunk


def _read_path(path: Path) -> Chunks:
    with path.open("rb") as stream:
        yield from _read_stream(stream)


def _gunzip(source: Source) -> Chunks:
    unpacked = 0
    with (
        _archive_errors(EOFError, zlib.error, gzip.BadGzipFile),
        _ChunkReader(source.chunks()) as packed,
        gzip.GzipFile(fileobj=io.BufferedReader(packed)) as stream,
    ):
        for chunk in _read_stream(stream):
            unpacked += len(chunk)
            check_expansion(packed.bytes_read, unpacked)
            yield chunk


def _unzip(archive: zipfile.ZipFile, member: str) -> Chunks:
    with _archive_errors(Exception), archive.open(member) as stream:
        yield from _read_stream(stream)


@contextmanager
def _archive_errors(*signs_of_damage: type[Exception]) -> Iterator[None]:
    """A zip file is in memory, so there any error means damage. Each of its methods raises its own."""
    try:
        yield
    except MemoryError:
        raise
    except NotImplementedError as error:
        raise ValueError(f"the archive cannot be unpacked here ({error}). Unpack it first.") from None
    except signs_of_damage as error:
        raise ValueError(f"the file is damaged or cut short ({error}). Get a fresh copy.") from None


def _check_archive(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise ValueError("the zip file needs a password. Unpack it first.")
    if {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("this office document is not an .xlsx workbook. Save it as .xlsx or CSV.")
        check_whole_file(sum(member.file_size for member in members))
    # zipfile never yields more than a member's declared size, so the declaration can be trusted.
    for member in members:
        check_expansion(member.compress_size, member.file_size)


def _data_member(archive: zipfile.ZipFile) -> str:
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir()
        and not any(part.lower().startswith(_NOT_DATA) for part in PurePosixPath(member.filename).parts)
    ]
    if not names:
        raise ValueError("the zip file holds no data file.")
    if len(names) > 1:
        raise ValueError(f"the zip file holds several files: {listed(names)}. Unpack the one to read.")
    return names[0]
