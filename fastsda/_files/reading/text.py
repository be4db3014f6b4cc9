"""A source as numbered lines."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from fastsda._files.arrays import is_utf8
from fastsda._files.reading import limits
from fastsda._files.reading.source import ByteSource
from fastsda._files.reading.table import Block, Cells, blocks_of

_DECODED = "Decoded as {}. Pass --encoding if that is wrong."
_UNDECODED = "Put U+FFFD in place of {} that could not be decoded. If the encoding is wrong, pass --encoding."
_EVIDENCE_BYTES = 2**15
_STRAY_NULS = 0.02  # UTF-16 has one at least for each space.
_QUOTED = re.compile(r'"[^"]*"?')
# What another encoding cannot decode goes on as bytes that UTF-8 cannot, and is counted with those.
codecs.register_error("fastsda.spoil", lambda e: ("\udcff" * (e.end - e.start), e.end))


class Text:
    """A source and its encoding. `head` is its beginning, which may stop in mid-line."""

    def __init__(self, source: ByteSource) -> None:
        self.source = source
        self._encoding = _given_encoding(source)
        if self._encoding is None and not _is_ascii(source.head):
            self._encoding = self._detect(source.head, source.notes.guess)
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
        for chunk in chunks:
            if self._encoding is None and not _is_ascii(chunk):
                chunk += next(chunks, b"") if chunk[-1] > 127 else b""  # It may end inside a letter.
                self._encoding = self._detect(chunk, self.source.notes.late.append)
            if self._encoding not in (None, "utf-8"):
                texts = codecs.iterdecode(chain([chunk], chunks), str(self._encoding), "fastsda.spoil")
                yield from (text.encode(errors="surrogateescape") for text in texts)
                return
            yield chunk

    def _detect(self, chunk: bytes, tell: Callable[[str], None]) -> str:
        """Judge by what surrounds the first byte beyond ASCII."""
        import chardet

        first = int(np.argmax(np.frombuffer(chunk, np.int8) < 0)) // 4 * 4  # A whole unit of UTF-32.
        sample = chunk[max(0, first - _EVIDENCE_BYTES) : first + _EVIDENCE_BYTES]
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
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))


def _is_ascii(chunk: bytes) -> bool:
    """Such bytes read alike in any encoding but UTF-16 and UTF-32, so they say nothing about the file's."""
    return chunk.isascii() and chunk.count(0, 0, 4096) <= min(len(chunk), 4096) * _STRAY_NULS


def _given_encoding(source: ByteSource) -> str | None:
    if (given := source.reading.encoding) is None:
        return None
    try:
        "".encode(given)  # Refuses codecs such as "hex" too.
    except (LookupError, UnicodeError):
        raise ValueError(f"{given!r} is not a known encoding. Give --encoding one such as utf-8.") from None
    given = codecs.lookup(given).name
    is_marked = source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    if is_marked and not given.startswith(("utf-16", "utf-32")):  # One --encoding may serve several files.
        raise ValueError(f"the file is in utf-16 or utf-32, not {given}. Leave out --encoding.")
    return f"{given}-le" if given in ("utf-16", "utf-32") and not is_marked else given
