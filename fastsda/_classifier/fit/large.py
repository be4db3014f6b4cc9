"""A source too large for memory. A sample goes through every step, and only the classifier reads it all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from fastsda._classifier.config import FitConfig
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.source import Source
from fastsda._input.batches import TextBatches
from fastsda._kernels.texts import Texts
from fastsda._linear import MAX_VALIDATION_ROWS, StoredTerms, StreamedRows
from fastsda._text import Terms
from fastsda._utils.progress import progress_bar

#: A source within both bounds is its own sample. Self-training on all its rows is a little more accurate.
MAX_ROWS_IN_MEMORY = 100_000
_MAX_TEXT_BYTES_IN_MEMORY = 2**26

_SAMPLE_ROWS = int(0.9 * MAX_VALIDATION_ROWS)  # with room for the rare classes' rows
_MIN_SAMPLE_ROWS_A_CLASS = 50

#: The vocabulary's sample is larger, since most of its terms are in fewer than one row of 10,000.
_VOCABULARY_BYTES = 2**26
_MAX_VOCABULARY_ROWS = 500_000


@dataclass(frozen=True, eq=False)
class LargeSource:
    """`by_code` has the labels and the weight that each of the texts' codes stands for."""

    texts: TextBatches
    by_code: Source

    #: The sample's texts, and more.
    vocabulary_texts: Texts

    @classmethod
    def split(cls, config: FitConfig, source: Source) -> tuple[Source, Self | None]:
        """The rows to hold in memory and, unless those are all, the whole source."""
        texts = source.documents
        if not isinstance(texts, TextBatches):
            if not config.can_stream(texts):
                return source, None
            texts = TextBatches.of(texts if isinstance(texts, Texts) else Texts(texts))
            if not _is_large(texts):
                return source, None
        is_large = _is_large(texts)
        rates = _sampling_rates(source, texts.repeats) if is_large else np.ones(len(source))
        vocabulary_rate = min(_VOCABULARY_BYTES / max(texts.n_bytes, 1), _MAX_VOCABULARY_ROWS / texts.n_rows)

        rng = np.random.default_rng(config.seed)
        pieces, codes, is_sampled = [], [], []
        for batch, batch_codes in texts.batches():
            keys = rng.random(len(batch))
            rows = np.flatnonzero(keys < np.maximum(rates[batch_codes], vocabulary_rate))
            pieces.append(texts.keep(batch[rows]))
            codes.append(batch_codes[rows])
            is_sampled.append(keys[rows] < rates[codes[-1]])
        drawn = Texts.join(pieces)
        rows = np.flatnonzero(np.concatenate(is_sampled))
        sample = _sample(source, drawn[rows], np.concatenate(codes)[rows], rates, texts.repeats)
        return sample, cls(texts, source, drawn) if is_large else None

    @contextmanager
    def added_to(self, corpus: Corpus, config: FitConfig) -> Iterator[Corpus]:
        """The sample's corpus, with the terms of every row stored."""
        terms = cast(Terms, corpus.terms)
        with StoredTerms(len(terms.codes)) as stored:
            with progress_bar(config.verbose, "terms", self.texts.n_rows, may_be_long=True) as bar:
                for batch, codes in self.texts.batches():
                    stored.add(*terms.rows(batch, config.n_threads), codes)
                    bar.update(len(batch))
            yield replace(corpus, stored=stored)

    def rows(self, corpus: Corpus, features: Any) -> StreamedRows:
        """As the classifier sees them. Those of a class that is not trained on weigh nothing."""
        source, is_trained = self.by_code, corpus.is_trained
        labels = source.labels if is_trained.all() else source.labels[:, is_trained]
        weights = np.where(is_trained[source.strata], source.weights, 0)
        terms = cast(StoredTerms, corpus.stored)
        return StreamedRows(terms, features.term_weights, features.padding, labels, weights)


def _is_large(texts: TextBatches) -> bool:
    """However long its texts, a source of hardly more rows than a sample is not."""
    is_long = texts.n_bytes > _MAX_TEXT_BYTES_IN_MEMORY and texts.n_rows > MAX_VALIDATION_ROWS
    return is_long or texts.n_rows > MAX_ROWS_IN_MEMORY


def _sampling_rates(source: Source, repeats: np.ndarray) -> np.ndarray:
    """By code, a row's chance to be drawn, wherever it lies. It is higher in a rare class."""
    has_weight = source.weights > 0
    usual = _SAMPLE_ROWS / (repeats @ has_weight)
    rates = np.full(len(source), usual)
    by_class = _MIN_SAMPLE_ROWS_A_CLASS / np.maximum(source.counts, 1)
    for rare in np.flatnonzero(by_class > usual):
        rows = np.flatnonzero(source.labels[:, rare])
        rates[rows] = np.maximum(rates[rows], by_class[rare])
    return np.where(has_weight, np.minimum(rates, 1), 0)


def _sample(
    source: Source, texts: Texts, codes: np.ndarray, rates: np.ndarray, repeats: np.ndarray
) -> Source:
    """A row that was likelier to be drawn weighs less, so that each class keeps its share."""
    mean_rate = np.average(rates, weights=repeats * (rates > 0))
    return replace(
        source,
        documents=texts,
        labels=source.labels[codes],
        strata=source.strata[codes],
        weights=source.weights[codes] * mean_rate / rates[codes],
    )
