"""A source as numbered lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, filterfalse, islice

import numpy as np

from fastsda._files.arrays import is_utf8
from fastsda._files.reading import limits
from fastsda._files.reading.source import ByteSource, Stream
from fastsda._files.reading.table import Block, Cells, blocks_of
from fastsda._kernels.marks import count_marks

_DECODED = "Decoded as {}. Pass --encoding if that is wrong."
_UNDECODED = "Put U+FFFD in place of {} that could not be decoded. If the encoding is wrong, pass --encoding."
_EVIDENCE_BYTES = 2**15
_CONTEXT_BYTES = 2**12
_CLEAR_LEAD = 3  # Of the passages in UTF-8, which does not come about by chance.
_BYTES_TO_SEARCH = 2**26
_PASSAGE = re.compile(rb"[^\n]{0,1000}[^\n ]*\n?")  # A line, or a part that ends between words.
_STRAY_NULS = 0.02  # UTF-16 has one at least for each space.
_WIDE_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
_QUOTED = re.compile(r'"[^"]*"?')
# What another encoding cannot decode goes on as bytes that UTF-8 cannot, and is counted with those.
codecs.register_error("fastsda.spoil", lambda e: ("\udcff" * (e.end - e.start), e.end))


class Text:
    """A source and its encoding. `head` is its beginning, which may stop in mid-line."""

    def __init__(self, source: ByteSource) -> None:
        self.source = source
        self._encoding = _given_encoding(source)
        if self._encoding is None and not _is_ascii(source.head):
            self._encoding = self._detect(source.chunks(), source.notes.guess)
        self.head = source.head.decode(self._encoding or "ascii", "replace").lstrip("\ufeff")
        # A lone CR ends a line only in a file that has no other line ends.
        unquoted = _QUOTED.sub("", self.head).strip() if "\r" in self.head else ""
        self._ends_with_cr = "\r" in unquoted and "\n" not in unquoted
        if self._ends_with_cr:
            self.head = self.head.replace("\r", "\n")

    def pieces(self) -> Iterator[tuple[int, bytes]]:
        """Yield whole lines in UTF-8 as they arrive, with the number of the first."""
        number = 1
        unfinished = bytearray()
        for chunk in self._in_utf8():
            if self._ends_with_cr:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if len(unfinished) + len(chunk) > limits.MAX_FIELD_CHARS:
                line = (unfinished + chunk.partition(b"\n")[0]).decode(errors="replace")
                limits.check_field(len(line), f"line {number}")
            if end := chunk.rfind(b"\n") + 1:
                piece = b"".join([unfinished, memoryview(chunk)[:end]])
                unfinished = bytearray()
                yield number, self._valid(piece, number)
                number += count_lines(piece)
            unfinished += chunk[end:]
        if last := bytes(unfinished).removesuffix(b"\x1a"):  # The end of a DOS file.
            yield number, self._valid(last, number)

    def lines(self) -> Iterator[tuple[int, str]]:
        return chain.from_iterable(enumerate(lines_in(piece), first) for first, piece in self.pieces())

    def rows(
        self, parse: Callable[[str, int], Iterable[Cells]], blank: Cells | None = None
    ) -> Iterator[Block]:
        """Make rows of the lines. A blank line is the row `blank`, if one is given."""
        of_blank = [] if blank is None else [blank]
        return blocks_of(
            [
                (number, cells)
                for number, line in enumerate(lines_in(piece), first)
                for cells in (parse(line, number) if line.strip() else of_blank)
            ]
            for first, piece in self.pieces()
        )

    def whole(self) -> str:
        whole = bytearray()
        for chunk in self._in_utf8():
            whole += chunk
            limits.check_whole_file(len(whole))
        return self._valid(bytes(whole).removesuffix(b"\x1a"), 1).decode()

    def _in_utf8(self) -> Iterator[bytes]:
        chunks = self.source.chunks()
        if self._encoding is not None:
            yield from self._decoded(chunks)
            return
        for chunk in chunks:
            if not _is_ascii(chunk):
                searched = [chunk]
                ahead = chain([chunk], _noted(chunks, searched))
                self._encoding = self._detect(ahead, self.source.notes.late.append)
                yield from self._decoded(chain(searched, chunks))
                return
            yield chunk

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        if self._encoding == "utf-8":
            return chunks
        texts = codecs.iterdecode(chunks, str(self._encoding), "fastsda.spoil")
        return (text.encode(errors="surrogateescape") for text in texts)

    def _detect(self, chunks: Iterator[bytes], tell: Callable[[str], None]) -> str:
        import chardet

        sample = _evidence(self.source.head, islice(chunks, 1 if self.source.is_live else None))
        found = chardet.detect(sample, prefer_superset=True, compat_names=False)
        if (encoding := found["encoding"]) is None:
            raise ValueError("this is a binary file. If it is text after all, pass --encoding.")
        if encoding.startswith("utf-8"):
            return "utf-8"
        tell(_DECODED.format(encoding))
        return encoding

    def _valid(self, piece: bytes, first: int) -> bytes:
        if piece.isascii():
            return piece
        if b"\xef" in piece:  # Files that were joined have a byte-order mark each.
            piece = piece.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if is_utf8(piece):
            return piece
        for number, line in enumerate(piece.split(b"\n"), first):
            if n_bytes := len(line) - len(line.decode(errors="ignore").encode()):
                self.source.notes.repair(_UNDECODED, number, n_bytes, "byte")
        return piece.decode(errors="replace").encode()


def lines_in(piece: bytes) -> list[str]:
    """Each keeps its end. `splitlines` would break at a form feed too."""
    *ended, rest = piece.decode().split("\n")
    return [line + "\n" for line in ended] + ([rest] if rest else [])


def count_lines(piece: bytes | memoryview) -> int:
    return int(count_marks(piece, np.array([0, len(piece)], np.int64), b"\n")[0])


def _is_ascii(chunk: bytes) -> bool:
    """Whether the bytes say nothing about the encoding. UTF-16 and ISO-2022 may have none above 127."""
    return chunk.isascii() and not _is_wide(chunk) and not (b"\x1b" in chunk and b"\x1b$" in chunk)


def _is_wide(chunk: bytes) -> bool:
    return chunk.count(0, 0, 4096) > min(len(chunk), 4096) * _STRAY_NULS


def _evidence(head: bytes, chunks: Iterator[bytes]) -> bytes:
    """A fair sample: the passages beyond ASCII, however far apart, and some others to show the language.

    One damaged or pasted passage would decide for all, so those that are UTF-8 and those that are not vote.
    """
    first = next(chunks)
    if _is_wide(first) or first.startswith((codecs.BOM_UTF8, *_WIDE_MARKS)):  # Its beginning tells.
        return io.BufferedReader(Stream(chain([first], chunks))).read(_EVIDENCE_BYTES)
    context = b"".join(line for line in head[:_CONTEXT_BYTES].splitlines(keepends=True) if _is_ascii(line))
    in_utf8, others = list[bytes](), list[bytes]()
    size = n_searched = 0
    rest = b""
    for chunk in chain([first], chunks, [b"\n"]):
        n_searched += len(chunk)
        chunk = rest + chunk
        end = max(chunk.rfind(b"\n"), chunk.rfind(b" ")) + 1
        chunk, rest = chunk[:end], chunk[end:]
        lines = () if _is_ascii(chunk) else chunk.splitlines(keepends=True)
        odd_lines = (line for line in lines if not line.isascii() or b"\x1b" in line)
        for passage in filterfalse(_is_ascii, chain.from_iterable(map(_PASSAGE.findall, odd_lines))):
            is_whole = len(passage.decode(errors="ignore").encode()) == len(passage)
            (in_utf8 if is_whole else others).append(passage)
            if (size := size + len(passage)) >= _EVIDENCE_BYTES:
                break
        is_clear = size >= _EVIDENCE_BYTES or len(in_utf8) >= len(others) + _CLEAR_LEAD
        if is_clear or (size and n_searched > _BYTES_TO_SEARCH):
            break
    return (context + b"".join(others if len(others) > len(in_utf8) else in_utf8))[: 2 * _EVIDENCE_BYTES]


def _noted(chunks: Iterator[bytes], seen: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        seen.append(chunk)
        yield chunk


def _given_encoding(source: ByteSource) -> str | None:
    if (given := source.reading.encoding) is None:
        return None
    try:
        "".encode(given)  # Refuses codecs such as "hex" too.
    except (LookupError, UnicodeError):
        raise ValueError(f"{given!r} is not a known encoding. Give --encoding one such as utf-8.") from None
    given = codecs.lookup(given).name
    is_marked = source.head.startswith(_WIDE_MARKS)
    if is_marked and not given.startswith(("utf-16", "utf-32")):  # One --encoding may serve several files.
        raise ValueError(f"the file is in utf-16 or utf-32, not {given}. Leave out --encoding.")
    return f"{given}-le" if given in ("utf-16", "utf-32") and not is_marked else given
