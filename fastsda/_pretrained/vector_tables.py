"""Word vectors that are listed, commonest word first: in a file of word2vec's text format, or a mapping."""

import gzip
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fastsda._text import fold

FILE_ENDINGS = (".vec", ".txt", ".gz", ".bin")
_MAX_LINE_BYTES = 2**20


class VectorTable(ABC):
    name: str

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[str, Any]]:
        """Each word, with the entry from which `vector` makes its vector."""

    @abstractmethod
    def vector(self, word: str, entry: Any, /) -> np.ndarray: ...

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        """Of the spellings that the token rules merge, such as "Très" and "tres", the first stands."""
        wanted = set(words)
        found: dict[str, np.ndarray] = {}
        shape = None
        for place, (spelling, entry) in enumerate(self):
            word = fold(spelling)
            if word in found or not (place < n_common or word in wanted):
                continue
            vector = self.vector(spelling, entry)
            shape = shape or vector.shape
            if vector.shape != shape or vector.ndim != 1 or vector.size == 0:
                raise ValueError(
                    f"{self.name} has the shape {vector.shape} for {spelling!r}. Each word needs one row "
                    "of numbers, and all of one length."
                )
            if not (np.abs(vector) < np.finfo(np.float32).max).all():
                raise ValueError(f"{self.name} has NaN or infinity for {spelling!r}. Take that word out.")
            found[word] = vector.astype(np.float32)
        return found


class VectorFile(VectorTable):
    """A word and its numbers on each line, after an optional line that counts both. It may be gzipped."""

    def __init__(self, path: str) -> None:
        self.name = f"The vector file {path}"
        self._path = path
        try:
            with open(path, "rb") as file:
                self._open = gzip.open if file.read(2) == b"\x1f\x8b" else open
        except FileNotFoundError:
            raise FileNotFoundError(f"{self.name} does not exist. Check its path.") from None

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Every line is checked for its length, and none is parsed."""
        lines = enumerate(self._lines(), 1)
        first = next(lines, (1, b""))
        fields = first[1].removeprefix(b"\xef\xbb\xbf").split()
        has_header = len(fields) == 2 and all(map(bytes.isdigit, fields))
        n_words, width = map(int, fields) if has_header else (None, len(fields) - 1)
        if width < 1:
            raise self._error("is empty, or not a list of words with their numbers")
        n_found = 0
        for number, line in lines if has_header else chain([(1, b" ".join(fields))], lines):
            if not (line := line.rstrip().replace(b"\t", b" ")):
                continue
            word, _, numbers = line.partition(b" ")
            n_found += 1
            n_numbers = numbers.count(b" ") + 1
            if n_numbers == width:
                yield word.decode(errors="replace"), numbers
            elif n_numbers < width or _is_number(numbers.split()[-width - 1 :][0]):  # else a word has spaces
                raise self._error(f"has {n_numbers} numbers on line {number:,}, where {width} are needed")
        if n_words is not None and n_found != n_words:
            raise self._error(f"has {n_found:,} words, and its first line promises {n_words:,}")

    def vector(self, word: str, numbers: Any) -> np.ndarray:
        try:
            return np.array(numbers.split(b" "), np.float64)
        except ValueError:
            raise self._error(f"has something other than numbers after {word!r}") from None

    def _lines(self) -> Iterator[bytes]:
        try:
            with self._open(self._path, "rb") as file:
                while line := file.readline(_MAX_LINE_BYTES):
                    yield line
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self._error(f"cannot be unpacked ({error})") from None

    def _error(self, fault: str) -> ValueError:
        return ValueError(
            f"{self.name} {fault}. It may be cut short, or binary. Download it again, in the text format."
        )


class VectorMapping(VectorTable):
    """A dict, or gensim's KeyedVectors."""

    name = "The mapping of vectors"

    def __init__(self, mapping: Any) -> None:
        self._mapping = mapping

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        keys = self._mapping.index_to_key if hasattr(self._mapping, "index_to_key") else self._mapping.keys()
        return ((key, key) for key in keys if isinstance(key, str))

    def vector(self, word: str, key: Any) -> np.ndarray:
        try:
            return np.asarray(self._mapping[key], np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"{self.name} has something other than numbers for {word!r}.") from None


def _is_number(field: bytes) -> bool:
    return field.strip(b"0123456789.-+eE") == b"" and any(chr(byte).isdigit() for byte in field)
