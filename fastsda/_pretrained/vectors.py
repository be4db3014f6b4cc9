"""What may stand as `vectors`, and the one way in which a fit asks it for the meanings of terms."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fastsda._input.matrix import as_dense
from fastsda._pretrained.embedders import Own, Running, is_name
from fastsda._pretrained.vector_cache import CachedModel
from fastsda._pretrained.vector_tables import FILE_ENDINGS, VectorFile, VectorMapping, look_up
from fastsda._tokens import Terms, is_plain_word, is_unspaced
from fastsda._utils.progress import progress_bar

#: Beyond the texts' own words, a model learns this many of the vectors' commonest.
_COMMON_WORDS = 30_000
_MOST_PAIRS = 20_000


class WordVectors(Protocol):
    #: Whether the same thing could embed whole texts.
    reads_texts: ClassVar[bool]

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        """The vectors of those words that it knows, and of up to `n_common` of its commonest."""


class Meanings(NamedTuple):
    """Centred vectors of unit length, each under the name of its term."""

    names: list[str]
    vectors: np.ndarray


@dataclass(frozen=True)
class _Encoder:
    reads_texts: ClassVar = True
    embedder: Own
    running: Running

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        with progress_bar(self.running.verbose, f"vectors, {len(words):,} words", 1) as bar:
            rows = self.embedder.encode(list(words), self.running.n_threads, bar.update)
        return dict(zip(words, as_dense(rows), strict=True))


@dataclass(frozen=True)
class _Table:
    reads_texts: ClassVar = False
    entries: VectorFile | VectorMapping

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        return look_up(self.entries, words, n_common)


def open_vectors(vectors: Any, running: Running) -> WordVectors:
    """It fails at once for what is plainly wrong, and loads no model."""
    if is_name(vectors) and (name := os.path.expanduser(vectors)).strip():
        is_file = os.path.isfile(name) or (name.lower().endswith(FILE_ENDINGS) and not os.path.isdir(name))
        return _Table(VectorFile(name)) if is_file else CachedModel(name, running)
    if not isinstance(vectors, str | bytes | type):
        if callable(getattr(vectors, "encode", None)):
            return _Encoder(Own(vectors, role="vectors' encoder"), running)
        if hasattr(vectors, "index_to_key") or hasattr(vectors, "keys"):
            return _Table(VectorMapping(vectors))
    raise ValueError(
        "vectors must be None, the name or folder of a sentence-transformers model, a .vec file, a mapping "
        f"from words to vectors, or an object with encode(texts); got {vectors!r:.80}."
    )


def meanings_of(vectors: WordVectors, terms: Terms, holders: np.ndarray) -> Meanings:
    """Of the terms, and of common words that they lack. `holders` counts the texts that hold each term."""
    names = terms.names()
    words = names[terms.is_word() & ~terms.is_pair()].tolist()
    pairs = dict(_phrases(names[np.argsort(-holders, kind="stable")].tolist()))
    name_of = dict(list(pairs.items())[:_MOST_PAIRS]) | dict(zip(words, words, strict=True))
    found = vectors.find(list(name_of), _COMMON_WORDS)
    found = {word: row for word, row in found.items() if word in name_of or is_plain_word(word, terms.rules)}
    if sum(word in name_of for word in found) < 2:
        raise ValueError(
            f"The vectors know hardly any of the {len(words):,} words of these texts, such as {words[-1]!r}. "
            "Use vectors of the texts' language."
        )
    rows = np.array(list(found.values()), np.float32)
    rows /= np.abs(rows).max() or 1  # so that no square overflows
    rows -= rows.mean(axis=0)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20)
    return Meanings([name_of.get(word, word) for word in found], rows)


def _phrases(names: Iterable[str]) -> Iterable[tuple[str, str]]:
    """Pairs that mean something as one: a negated word, or two characters of a script without spaces."""
    for name in names:
        if name.startswith("not "):
            yield name, name
        elif len(name) == 3 and name[1] == " " and is_unspaced(name[::2]):
            yield name[::2], name
