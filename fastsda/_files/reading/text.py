"""A source as numbered lines."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from fastsda._files.reading import limits
from fastsda._files.reading.source import Source
from fastsda._files.reading.table import Block, Cells, blocks_of

#: The number of the first line, and some whole lines with their ends.
Lines = tuple[int, list[str]]

UNDECODED = "Put U+FFFD in place of {} that could not be decoded. If the encoding is wrong, pass --encoding."

_LATIN = ("cp1252", "cp1250", "cp1254", "mac_roman", "cp850")
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *_LATIN,
    *(
        "cp1251",
        "cp1253",
        "cp1255",
        "cp1256",
        "cp932",
        "gb18030",
        "cp949",
        "cp950",
        "euc_jis_2004",
        "koi8_r",
        "cp874",
    ),
)
_EVIDENCE_BYTES = 2**16
_ASCII = bytes(range(128))
_FAULT = "\udfff"  # Marks each byte that cannot be decoded, until it is counted with its line.
codecs.register_error("fastsda.mark", lambda e: (_FAULT * (e.end - e.start), e.end))

ANY_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile(r'"[^"]*"?')
_MARKS_AT_SEAMS = re.compile("(?<![^\r\n])\ufeff+")  # Files that were joined have one each.


class Text:
    """A source and its encoding. `head` is its beginning, which may stop in mid-line."""

    def __init__(self, source: Source) -> None:
        self.source, self.encoding = source, _encoding(source)
        self.head = source.head.decode(self.encoding, "replace").lstrip("\ufeff")
        # A lone CR ends a line only in a file that has no other line ends.
        unquoted = _QUOTED.sub("", self.head) if "\r" in self.head else ""
        self._ends_with_cr = "\r" in unquoted.strip() and "\n" not in unquoted.strip()

    def blocks(self, max_chars: int = limits.MAX_FIELD_CHARS) -> Iterator[Lines]:
        """Yield the lines as they arrive."""
        number, unfinished, size = 1, list[str](), 0
        for piece in codecs.iterdecode(self.source.chunks(), self.encoding, "fastsda.mark"):
            ended, end, rest = piece.rpartition("\r" if self._ends_with_cr else "\n")
            size += (piece.find(end) if end else len(piece)) - 1
            if size > max_chars:
                limits.check_field(size, f"line {number}")
            if end:
                yield number, (lines := self._lines("".join([*unfinished, ended, end]), number))
                number, unfinished, size = number + len(lines), [], len(rest)
            unfinished.append(rest)
        if last := "".join(unfinished).removesuffix("\x1a"):  # The end of a DOS file.
            yield number, self._lines(last, number)

    def lines(self) -> Iterator[tuple[int, str]]:
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.blocks())

    def rows(self, parse: Callable[[str, int], Iterable[Cells]]) -> Iterator[Block]:
        """Make rows of the lines that are not blank."""
        return blocks_of(
            [(n, cells) for n, line in enumerate(lines, first) if line.strip() for cells in parse(line, n)]
            for first, lines in self.blocks()
        )

    def whole(self) -> str:
        pieces, size = [], 0
        for _, lines in self.blocks(limits.MAX_WHOLE_FILE_BYTES):
            pieces.append("".join(lines))
            limits.check_whole_file(size := size + len(pieces[-1]))
        return "".join(pieces)

    def _lines(self, text: str, first: int) -> list[str]:
        text = _MARKS_AT_SEAMS.sub("", text) if "\ufeff" in text else text
        if self._ends_with_cr:
            lines = ANY_LINE.findall(text)
        else:
            *ended, rest = text.split("\n")
            lines = [line + "\n" for line in ended] + [rest] * bool(rest)
        for index, line in enumerate(lines if _FAULT in text else ()):
            if _FAULT in line:
                self.source.notes.repair(UNDECODED, first + index, line.count(_FAULT), "byte")
                lines[index] = re.sub(f"{_FAULT}+", "\ufffd", line)
        return lines


def _encoding(source: Source) -> str:
    head, given = source.head, source.reading.encoding
    is_wide = (
        head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.count(0) > len(head) / 1000 + 8
    )
    if given is None:
        if not (found := _detect(head) if is_wide else _narrow_encoding(source)):
            raise ValueError("this is a binary file. If it is text after all, pass --encoding.")
        if found != "utf-8":
            source.notes.guess(f"Decoded as {found}. Pass --encoding if that is wrong.")
        return found
    try:
        "".encode(given)  # Refuses codecs such as "hex" too.
    except (LookupError, UnicodeError):
        raise ValueError(f"{given!r} is not a known encoding. Give --encoding one such as utf-8.") from None
    given = codecs.lookup(given).name
    if is_wide and (wide := _detect(head) or "").startswith(("utf-16", "utf-32")):
        if wide[:6] != given[:6]:
            raise ValueError(f"the file is in {wide}, not {given}. Leave out --encoding.")
        return wide
    return f"{given}-le" if given in ("utf-16", "utf-32") else given  # Python needs a mark or an order.


def _narrow_encoding(source: Source) -> str | None:
    """Judge by the lines that are not ASCII, which may come late."""
    evidence = b""
    for chunk in [source.head] if source.pipe else source.chunks():
        if not chunk.isascii():
            evidence += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
        if len(evidence) >= _EVIDENCE_BYTES:
            break
    # To chardet, one damaged byte makes UTF-8 a legacy encoding.
    n_damaged = len(evidence) - len(evidence.decode(errors="ignore").encode())
    if 2 * n_damaged <= len(evidence.translate(None, _ASCII)):
        return "utf-8"
    # Other scripts have whole words beyond ASCII, so a lone "à" is no Cyrillic letter.
    candidates = _ENCODINGS if re.search(rb"[\x80-\xff]{2}", evidence) else _LATIN
    found = _detect(b"\n" + evidence, candidates)  # Or a line's first letters could pass for a format's mark.
    # In English, a Mac's few accents and quotes stand out only once most plain words are gone.
    words = [word for before, word in pairwise([b"", *evidence.split()]) if not (before + word).isascii()]
    is_mac = found == "cp1252" and _detect(b" ".join([b"", *words, b""]), _LATIN, least=0.01) == "mac-roman"
    return "mac-roman" if is_mac else found


def _detect(sample: bytes, candidates: Iterable[str] = _ENCODINGS, least: float = 0.03) -> str | None:
    """The odd accent of an English file fits many code pages, so the commonest must be plainly beaten."""
    import chardet

    guesses = chardet.detect_all(sample, True, include_encodings=candidates, compat_names=False)
    best, scores = guesses[0]["encoding"], {guess["encoding"]: guess["confidence"] for guess in guesses}
    return best if scores[best] > max(least, 2 * scores.get("cp1252", 0)) else "cp1252"
