"""Choosing a vocabulary: the terms that the most different texts hold."""

from collections.abc import Collection, Iterable
from itertools import chain, count

import numpy as np

from fastsda._kernels.builder import FIRST_BAG_WORD, DistinctDocuments, VocabularyBuilder
from fastsda._kernels.cores import threads_for
from fastsda._kernels.texts import Texts
from fastsda._text.alphabet import alphabet
from fastsda._text.rules import LATEST_RULES
from fastsda._text.terms import HALF, Terms, halves

#: Rows that only repeat a few stock answers are told apart by the terms that each answer has to itself.
_MAX_STOCK_ANSWERS = 20
_MIN_REPEATS = 5

#: A text in more versions than this is a template, such as a notice of delivery, and its words are needed.
_MAX_NEAR_COPIES = 20


def commonest_terms(
    texts: Texts, max_features: int, min_df: int, n_threads: int | None
) -> tuple[dict[str, int], np.ndarray]:
    """The words and the codes of a `Terms`, under the latest rules."""
    letters = alphabet(LATEST_RULES)
    builder = VocabularyBuilder(letters.normalizer, texts, threads_for(texts.n_characters, n_threads))
    documents = builder.documents
    n_reserved = len(letters.reserved)
    min_df = _usable_min_df(min_df, len(texts), len(documents))
    codes, document_frequency = documents.count_terms(min_df)
    if len(codes) == 0:
        min_df = 1
        codes, document_frequency = documents.count_terms(min_df)
    is_contender = document_frequency >= _cut(document_frequency, max_features)
    codes = codes[is_contender]
    document_frequency = document_frequency[is_contender]

    # In the order in which they were met, the words would spell out the texts.
    numbers = _words_of(codes, n_reserved)
    words = np.array(["", *builder.words(numbers[1:])], dtype=object)
    order = [*range(n_reserved), *sorted(range(n_reserved, len(words)), key=words.tolist().__getitem__)]
    words = words[order]
    alphabetical = _renumbered(codes, numbers[order])

    kept = _commonest(document_frequency, alphabetical, max_features)
    is_copied = _is_only_in_near_copies(documents, codes[kept], document_frequency[kept], min_df, len(texts))
    codes = np.sort(alphabetical[kept[~is_copied]])
    numbers = _words_of(codes, n_reserved)
    return dict(zip(words[numbers].tolist(), count())), _renumbered(codes, numbers)


def common_terms(texts: Texts, max_features: int, min_df: int, n_threads: int | None) -> Terms:
    """Ready to read these texts, even if none of them holds a word."""
    words, codes = commonest_terms(Texts.join([texts, Texts(["a"])]), max_features, min_df, n_threads)
    return Terms(words, codes, LATEST_RULES)


def commonest_bag_terms(bags: Iterable[Collection[str]], max_features: int, min_df: int) -> list[str]:
    """The same choice among terms that come ready made."""
    bags = list(bags)
    terms = sorted(set(chain.from_iterable(bags)), key=repr)  # in their own order they would spell out texts
    _check_has_terms(len(terms))
    number_of = {term: number for number, term in enumerate(terms, FIRST_BAG_WORD)}
    rows = ([*sorted(map(number_of.__getitem__, bag)), 0] for bag in bags)
    documents = DistinctDocuments.of_bags(np.fromiter(chain.from_iterable(rows), np.uint32))

    codes, document_frequency = documents.count_words()
    min_df = _usable_min_df(min_df, len(bags), len(documents))
    if document_frequency.max() < min_df:
        min_df = 1
    is_common = document_frequency >= min_df
    codes = codes[is_common]
    document_frequency = document_frequency[is_common]

    kept = _commonest(document_frequency, codes, max_features)
    is_copied = _is_only_in_near_copies(documents, codes[kept], document_frequency[kept], min_df, len(bags))
    return [terms[code - FIRST_BAG_WORD] for code in np.sort(codes[kept[~is_copied]]).tolist()]


def _check_has_terms(n_terms: int) -> None:
    if n_terms == 0:
        raise ValueError("The documents hold no words. Check that this is the right column.")


def _are_stock_answers(n_rows: int, n_different: int) -> bool:
    return n_different <= min(_MAX_STOCK_ANSWERS, n_rows / _MIN_REPEATS)


def _usable_min_df(min_df: int, n_rows: int, n_distinct: int) -> int:
    return 1 if _are_stock_answers(n_rows, n_distinct) else min(min_df, n_distinct + 1)


def _cut(document_frequency: np.ndarray, max_features: int) -> int:
    """The frequency of the rarest term that there is room for."""
    _check_has_terms(len(document_frequency))
    n_kept = min(max_features, len(document_frequency))
    return np.partition(document_frequency, -n_kept)[-n_kept]


def _commonest(document_frequency: np.ndarray, codes: np.ndarray, max_features: int) -> np.ndarray:
    """The positions of the terms that there is room for. Of equally common ones, the lowest codes win."""
    cut = _cut(document_frequency, max_features)
    above = np.flatnonzero(document_frequency > cut)
    tied = np.flatnonzero(document_frequency == cut)
    n_tied = min(len(tied), max_features - len(above))
    return np.r_[above, tied[np.argpartition(codes[tied], n_tied - 1)[:n_tied]]]


def _is_only_in_near_copies(
    documents: DistinctDocuments, codes: np.ndarray, document_frequency: np.ndarray, min_df: int, n_rows: int
) -> np.ndarray:
    """Which terms fall short of `min_df` once near copies count as one, unless too little would be left."""
    is_copied = np.zeros(len(codes), bool)
    rare = np.flatnonzero(document_frequency <= _MAX_NEAR_COPIES)
    if min_df == 1 or len(rare) == 0:
        return is_copied
    counts, n_originals = documents.count_originals(codes[rare], min_df, _MAX_STOCK_ANSWERS + 1)
    is_copied[rare] = counts < min_df
    # Each text that quotes another puts a word of its own before the quotation, and some put the same.
    copied_words = codes[is_copied & (codes >> HALF == 0)]
    is_copied[rare] |= np.isin(halves(codes[rare]), copied_words, kind="table").any(axis=0)
    if is_copied.all() or _are_stock_answers(n_rows, n_originals):
        is_copied[:] = False
    return is_copied


def _words_of(codes: np.ndarray, n_reserved: int) -> np.ndarray:
    """The numbers of the reserved words and of those that the terms use, ascending."""
    used = np.concatenate([np.arange(n_reserved), *halves(codes)])
    return np.flatnonzero(np.bincount(used)).astype(np.int64)


def _renumbered(codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The codes, once each word has taken its position in `numbers` as its number."""
    positions = np.zeros(numbers.max() + 1, np.int64)
    positions[numbers] = np.arange(len(numbers))
    first, second = halves(codes)
    return positions[first] << HALF | positions[second]
