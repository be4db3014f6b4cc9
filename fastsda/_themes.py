"""What a set of texts is about: k-means on the mSDA's code of their words, and each cluster's phrases."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from fastsda._backends import get_backend
from fastsda._kernels.texts import Texts
from fastsda._msda.folded import LinearizedMSDA
from fastsda._rows import MatrixRows
from fastsda._text import PUNCTUATION, common_terms, halves

_MAX_TEXTS, _MAX_CHARACTERS = 10_000, 1000  # that the themes are learned from
_MAX_TERMS = 20_000
_MIN_DF, _FEW_TEXTS = 5, 500  # among few texts, two that share a word are enough
_FULL_WORD = 5  # letters; in any language, shorter words are more often grammar
_MIN_TEXTS_A_THEME = 5
_TEXTS_AT_ONCE = 50_000

_NOISE, _N_LAYERS, _DIRECTIONS_A_THEME = 0.8, 2, 5
_N_REFINEMENTS = 10

_N_PHRASES, _N_CANDIDATES, _N_EXAMPLES = 5, 30, 2
_MIN_RATIO = 2  # of a phrase's rate in its theme to that in the rest
_QUOTE_CHARACTERS = 40, 300

#: They say who is addressed, and not what about.
_ADDRESSES = re.compile(r"https?://\S+|@\w+")


class Theme(NamedTuple):
    """Texts about one subject: the `phrases` that mark them, their positions as `rows`, and two `examples`.

    Examples
    --------
    >>> from fastsda import Theme
    >>> theme = Theme(phrases=["on hold", "phone"], rows=[0, 3], examples=["On hold for an hour."])
    >>> len(theme.rows)
    2
    """

    phrases: list[str]
    rows: list[int]
    examples: list[str]


def find_themes(texts: Texts, n_themes: int, n_threads: int | None) -> list[Theme]:
    """The largest first. Few texts give fewer themes, and a text that shares no word is in none."""
    drawn = np.sort(np.random.default_rng(0).permutation(len(texts))[:_MAX_TEXTS])
    # Copies of one text are one voice.
    originals = {_cleaned(text): text for text in texts[drawn]}
    sample = Texts(originals)
    words = _Words(sample, n_threads)
    present = words.presence(sample)
    rows = words.weighted(present)
    has_words = np.diff(rows.indptr) > 0
    n_themes = min(n_themes, int(has_words.sum()) // _MIN_TEXTS_A_THEME, rows.shape[1])
    if not n_themes:
        return []
    centres = _centres(rows[has_words], n_themes, n_threads)

    own = _nearest(rows, centres)
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    batches = (Texts(map(_cleaned, texts[start : start + _TEXTS_AT_ONCE])) for start in starts)
    assigned = np.concatenate([_nearest(words.weighted(words.presence(each)), centres) for each in batches])
    quotes = list(originals.values())
    themes = []
    for number in np.unique(own[has_words]).tolist():
        members = np.flatnonzero(own == number)
        members = members[np.argsort(-(rows[members] @ centres[number]), kind="stable")]
        phrases = words.phrases(present, members, sample)
        n_phrases = present[members][:, list(phrases.values())].sum(axis=1)
        examples = _examples([quotes[row] for row in members.tolist()], n_phrases)
        themes.append(Theme(list(phrases), np.flatnonzero(assigned == number).tolist(), examples))
    return sorted(themes, key=lambda theme: -len(theme.rows))


def _cleaned(text: str) -> str:
    return " ".join(_ADDRESSES.sub(" ", text[:_MAX_CHARACTERS]).split())


class _Words:
    """A vocabulary of these texts alone. Rates and lengths tell which words are mere grammar."""

    def __init__(self, texts: Texts, n_threads: int | None) -> None:
        self._n_threads = n_threads
        self._terms = common_terms(texts, _MAX_TERMS, 2 if len(texts) < _FEW_TEXTS else _MIN_DF, n_threads)
        present = self.presence(texts)
        self._frequencies = present.sum(axis=0)
        first, second = halves(self._terms.codes)
        marks = [self._terms.words[mark] for mark in PUNCTUATION]
        self._has_no_mark = ~np.isin([first, second], marks).any(axis=0)
        self._names = self._terms.names()

        # Pairs would group the texts by their turns of phrase. But a negated word is only in its pair with
        # "not", and is about the same thing as the plain one.
        is_word = self._has_no_mark & np.isin(first, [0, self._terms.words["not"]])
        self._columns = np.flatnonzero(is_word & (self._frequencies > 1))
        numbers, self._places = np.unique(second[self._columns], return_inverse=True)
        self._folding = sp.eye_array(len(numbers), dtype=np.float32, format="csr")[self._places]

        letters = np.array(list(map(len, self._terms.words)))[numbers]
        self._lengths = np.minimum(letters / _FULL_WORD, 1)
        frequencies = self._folded(present).sum(axis=0)
        self._weights = (self._lengths * np.log(max(len(texts), 1) / frequencies)).astype(np.float32)

    def presence(self, texts: Texts) -> sp.csr_array:
        columns, starts = self._terms.rows(texts, self._n_threads)
        ones = np.ones(len(columns), np.float32)
        return sp.csr_array((ones, columns, starts.astype(np.int32)), (len(texts), len(self._terms.codes)))

    def weighted(self, present: sp.csr_array) -> sp.csr_array:
        """The tf-idf of the words, in rows of unit length."""
        rows = self._folded(present)
        rows.data *= self._weights[rows.indices]
        rows.eliminate_zeros()
        return normalize(rows) if min(rows.shape) else rows

    def phrases(self, present: sp.csr_array, members: np.ndarray, texts: Texts) -> dict[str, int]:
        """The words that tell these texts from the rest, each in any usual pair, with their columns."""
        own = present[members]
        inside = own.sum(axis=0)
        rate = inside / len(members)
        n_others = present.shape[0] - len(members)
        # A theme that is alone has no rest to differ from.
        ratios = (
            rate * (n_others + 1) / (self._frequencies - inside + 1)
            if n_others
            else np.full_like(rate, _MIN_RATIO)
        )
        merits = rate * np.log(np.maximum(ratios, 1))
        merits = merits[self._columns] * (self._weights * self._lengths)[self._places]
        first, second = halves(self._terms.codes)
        marking = second[self._columns[ratios[self._columns] >= _MIN_RATIO]]
        is_pair = self._has_no_mark & np.isin(first, marking) & np.isin(second, marking)
        phrases: dict[str, int] = {}
        used: list[str] = []
        for column in self._columns[np.argsort(-merits, kind="stable")[:_N_CANDIDATES]].tolist():
            name = self._names[column]
            is_weak = not inside[column] or (phrases and ratios[column] < _MIN_RATIO)
            if is_weak or name.isdigit() or any(_is_form_of(name.split()[-1], word) for word in used):
                continue
            uses = inside * (is_pair & ((first == second[column]) | (second == second[column])))
            chosen = int(uses.argmax()) if 2 * uses.max() > inside[column] else column
            used += self._names[chosen].split()
            example = texts[int(members[own[:, [chosen]].nonzero()[0][0]])]
            phrases[self._terms.spellings(example).get(chosen) or self._names[chosen]] = chosen
            if len(phrases) == _N_PHRASES:
                break
        return phrases

    def _folded(self, present: sp.csr_array) -> sp.csr_array:
        """With a column for each word."""
        rows = present[:, self._columns] @ self._folding
        rows.sort_indices()
        return rows.minimum(1)


def _is_form_of(word: str, other: str) -> bool:
    """As "bags" is of "bag"."""
    shorter, longer = sorted((word, other), key=len)
    return word == other or (longer.startswith(shorter) and 2 * len(shorter) > len(longer) > 3)


def _centres(rows: sp.csr_array, n_themes: int, n_threads: int | None) -> np.ndarray:
    """The code finds the subjects. Steps of spherical k-means on the words then sharpen their edges."""
    backend = get_backend("cpu", n_threads)
    msda = LinearizedMSDA(backend, _NOISE, _N_LAYERS, _DIRECTIONS_A_THEME * n_themes, alpha=1e-5)
    with backend.active():
        vectors, mean = msda.fit(MatrixRows(rows), seed=0, advance=lambda: None)
    code = rows @ vectors - mean
    # Half whitened, so that neither the first directions nor the noise in the last take over.
    code = normalize(code / np.sqrt(code.std(axis=0) + 1e-9))
    n_clusters = min(n_themes, len(np.unique(code.round(3), axis=0)))
    clusters = KMeans(n_clusters, n_init=5, random_state=0).fit_predict(code)
    for _ in range(_N_REFINEMENTS):
        centres = normalize((rows.T @ np.eye(n_clusters, dtype=np.float32)[clusters]).T)
        clusters = _nearest(rows, centres)
    return centres


def _nearest(rows: sp.csr_array, centres: np.ndarray) -> np.ndarray:
    """-1 for a row without a word."""
    return np.where(np.diff(rows.indptr) > 0, (rows @ centres.T).argmax(axis=1), -1)


def _examples(texts: Sequence[str], n_phrases: np.ndarray) -> list[str]:
    """The texts come with the most typical first. Those win that are quick to read, and show the phrases."""
    shortest, longest = _QUOTE_CHARACTERS
    typical = range(min(len(texts), max(_N_EXAMPLES, len(texts) // 3)))
    best = sorted(typical, key=lambda k: (not shortest <= len(texts[k]) <= longest, -min(n_phrases[k], 3)))
    return [texts[k] for k in best[:_N_EXAMPLES]]
