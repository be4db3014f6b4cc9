"""Find a source's encoding, and read it as numbered lines."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fastsda._files.reading.limits import MAX_FIELD_CHARS, SAMPLE_BYTES, check_field
from fastsda._files.reading.source import Source
from fastsda._files.reading.wording import counted

Line = tuple[int, str]

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BOM = "\ufeff"
_DOS_END_OF_FILE = "\x1a"

# In order of preference: a few accents fit many code pages equally well.
_LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "mac_roman", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp850"),
    *("cp932", "gb18030", "cp949", "cp950", "euc_jp", "koi8_r", "cp874"),
)
_EVIDENCE_BYTES = 2**15
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+")
# What other code pages look like as cp1252: a symbol or a capital inside a word, or a run of accents.
_NOT_WESTERN = re.compile(
    r"[a-z][\u00c0-\u00de\u0160\u017d\u0152\u0178]|[A-Za-z][\u00a1-\u00ac\u00b1-\u00b3\u00b9-\u00bf"
    r"\u201a\u201e\u2020\u2021\u02c6\u02dc\u0192\u0161\u017e][a-z]|[\u00c0-\u00ff]{4}"
)
_ESCAPED_BYTES = re.compile("[\udc80-\udcff]+")
_VALID_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]+")

# Decoders work a block ahead of the lines, so a fault is marked in place and reported with its line.
_FAULT = "\udfff"
_MARK_FAULTS = "fastsda.mark"


def _mark_fault(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return _FAULT, error.end


codecs.register_error(_MARK_FAULTS, _mark_fault)


@dataclass(frozen=True)
class Text:
    """A source and the way to decode it."""

    source: Source
    encoding: str
    errors: str = _MARK_FAULTS

    def head(self) -> str:
        """Return the beginning, which may stop in mid-line."""
        return self.source.head(SAMPLE_BYTES).decode(self.encoding, "replace").lstrip(_BOM)

    def lines(self) -> Iterator[Line]:
        """Yield each line with its number. LF, CRLF and CR all end a line, and are kept."""
        with io.TextIOWrapper(self.source.open(), self.encoding, self.errors, newline="") as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_FIELD_CHARS + 2), ""), 1):
                if len(line) > MAX_FIELD_CHARS:
                    check_field(len(line.rstrip("\r\n")), f"line {number}")
                if _FAULT in line:
                    raise self._fault(number)
                if line != _DOS_END_OF_FILE:
                    yield number, line.lstrip(_BOM)  # Files that were joined have a mark at each seam.

    def whole(self) -> str:
        """Return everything."""
        text = self.source.in_memory().getvalue().decode(self.encoding, self.errors)
        if _FAULT in text:
            raise self._fault(text.count("\n", 0, text.index(_FAULT)) + 1)
        return text.lstrip(_BOM).removesuffix(_DOS_END_OF_FILE)

    def _fault(self, number: int) -> ValueError:
        return ValueError(
            f"line {number} is not valid {self.encoding}. Name the file's encoding with --encoding, "
            "such as cp1252 or latin-1."
        )


def decode(source: Source, encoding: str | None, notes: list[str]) -> Text:
    """Take the given encoding, or find one."""
    head = source.head(SAMPLE_BYTES)
    wide = _wide_encoding(head)
    if encoding is not None:
        encoding = _canonical(encoding)
        # Without a mark, Python's "utf-16" reader will not pick a byte order.
        if encoding in ("utf-16", "utf-32"):
            encoding = wide if wide and wide.startswith(encoding) else f"{encoding}-le"
        elif head.startswith(tuple(_BYTE_ORDER_MARKS)) and encoding != wide:
            raise ValueError(f"the file marks itself as {wide}, not {encoding}. Leave out --encoding.")
        return Text(source, encoding)
    if wide:
        notes.append(f"Decoded as {wide}.")
        return Text(source, wide)
    if head.count(0) > len(head) / 1000 + 8:
        raise ValueError("this is a binary file. If it is text after all, pass --encoding.")
    return _narrow_text(source, head, notes)


def _canonical(encoding: str) -> str:
    try:
        "".encode(encoding)  # Refuses codecs such as "hex" too.
    except (LookupError, UnicodeError):
        raise ValueError(
            f"{encoding!r} is not a known encoding. Give --encoding a name such as utf-8, cp1252 or utf-16."
        ) from None
    return codecs.lookup(encoding).name


def _wide_encoding(head: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 by their mark, or by where the zero bytes fall."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    zeros = [head[offset::4].count(0) / (len(head) / 4 or 1) for offset in range(4)]
    if min(zeros[2:]) > 0.9 and zeros[0] < 0.1:
        return "utf-32-le"
    if min(zeros[:2]) > 0.9 and zeros[3] < 0.1:
        return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(0.2, 10 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _narrow_text(source: Source, head: bytes, notes: list[str]) -> Text:
    """Tell UTF-8, damaged or not, from a legacy encoding. A file is checked to its end, a pipe is not."""
    with suppress(UnicodeDecodeError):  # The usual case needs no counting, which is slow.
        for _ in _blocks(source, "strict"):
            pass
        return Text(source, "utf-8")

    valid = invalid = 0
    evidence = b""
    for block in _blocks(source, "surrogateescape"):
        if block.isascii():
            continue
        valid += len(_VALID_NON_ASCII.findall(block))
        if faults := len(_ESCAPED_BYTES.findall(block)):
            invalid += faults
            lines = block.encode(errors="surrogateescape").splitlines(keepends=True)
            evidence += b"".join(line for line in lines if not line.isascii())
            if len(evidence) > _EVIDENCE_BYTES:
                break
    if valid >= invalid or head.startswith(codecs.BOM_UTF8):
        notes.append(
            f"Decoded as UTF-8, with U+FFFD in place of invalid bytes ({counted(invalid, 'place')} seen). "
            "Pass --encoding if that is wrong."
        )
        return Text(source, "utf-8", "replace")
    encoding = _legacy_encoding(evidence)
    notes.append(f"The file is not UTF-8, and was decoded as {encoding}. Pass --encoding if that is wrong.")
    return Text(source, encoding)


def _blocks(source: Source, errors: str) -> Iterator[str]:
    """Yield large blocks read as UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors)
    with source.open() as stream:
        while block := stream.read(SAMPLE_BYTES):
            yield decoder.decode(block, final=len(block) < SAMPLE_BYTES)
            if source.pipe:
                return


def _legacy_encoding(evidence: bytes) -> str:
    # Statistics need more than the odd accent of an English file, so the commonest case is tried first.
    if _reads_as_western(evidence):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(evidence, cp_isolation=list(_LEGACY_ENCODINGS), preemptive_behaviour=False).best()
    fitting = best.could_be_from_charset if best else []
    return next((name for name in _LEGACY_ENCODINGS if name in fitting), "latin-1")


def _reads_as_western(evidence: bytes) -> bool:
    """Whether cp1252 gives few accents and symbols, in the places where Western languages have them."""
    try:
        text = evidence.decode("cp1252")
    except UnicodeDecodeError:
        return False
    runs = _NON_ASCII_RUN.findall(evidence)
    return sum(map(len, runs)) < 2 * len(runs) and len(_NOT_WESTERN.findall(text)) <= len(runs) / 20
