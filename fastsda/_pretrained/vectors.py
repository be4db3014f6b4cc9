"""What may stand as `vectors`, and the one way in which a fit asks it for the vectors of terms."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from fastsda._pretrained.embedders import RunSettings, is_name
from fastsda._pretrained.vector_cache import CachedVectors, EmbeddedVectors
from fastsda._pretrained.vector_tables import FILE_ENDINGS, VectorFile, VectorMapping, VectorTable
from fastsda._text import Terms, is_plain_word, is_unspaced

WordVectors: TypeAlias = EmbeddedVectors | VectorTable

#: Beyond the texts' own words, a model learns this many of the vectors' commonest.
_COMMON_WORDS = 30_000
_MAX_PAIRS = 20_000


def open_vectors(vectors: Any, settings: RunSettings) -> WordVectors:
    """It fails at once for what is plainly wrong, and loads no model."""
    if is_name(vectors) and (name := os.path.expanduser(vectors)).strip():
        is_file = os.path.isfile(name) or (name.lower().endswith(FILE_ENDINGS) and not os.path.isdir(name))
        return VectorFile(name) if is_file else CachedVectors(name, settings)
    if not isinstance(vectors, str | bytes | type):
        if callable(getattr(vectors, "encode", None)):
            return EmbeddedVectors(vectors, settings)
        if hasattr(vectors, "index_to_key") or hasattr(vectors, "keys"):
            return VectorMapping(vectors)
    raise ValueError(
        "vectors must be None, the name or folder of a sentence-transformers model, a .vec file, a mapping "
        f"from words to vectors, or an object with encode(texts); got {vectors!r:.80}."
    )


def vectors_of_terms(
    vectors: WordVectors, terms: Terms, document_frequency: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The names of terms, and of common words that they lack, with centred vectors of unit length."""
    names = terms.names()
    words = names[terms.is_word() & ~terms.is_pair()].tolist()
    pairs = dict(_phrases(names[np.argsort(-document_frequency, kind="stable")].tolist()))
    name_of = dict(list(pairs.items())[:_MAX_PAIRS]) | dict(zip(words, words, strict=True))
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
    return [name_of.get(word, word) for word in found], rows


def _phrases(names: Iterable[str]) -> Iterable[tuple[str, str]]:
    """Pairs that mean something as one: a negated word, or two characters of a script without spaces."""
    for name in names:
        if name.startswith("not "):
            yield name, name
        elif len(name) == 3 and name[1] == " " and is_unspaced(name[::2]):
            yield name[::2], name
