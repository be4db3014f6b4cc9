"""Reasons to distrust a fit."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastsda._classifier.fit.corpus import Corpus, document_frequency
from fastsda._classifier.fit.source import MIN_ROWS_A_CLASS, Source, is_stray
from fastsda._classifier.fit.task import MIN_TARGET_ROWS_A_CLASS
from fastsda._classifier.fit.training import Trained
from fastsda._input.matrix import as_sparse
from fastsda._linear import MIN_SKILL
from fastsda._model import Diagnostic, Link, softmax
from fastsda._pretrained import BLENDED, DROPPED
from fastsda._utils.ranks import area_under_curve
from fastsda._utils.types import Sparse

#: The findings that leave the predictions sound.
NOTES = ("source_overlaps_target", BLENDED, DROPPED)

_MIN_ROWS = 60
_MAX_NAMES = 8
_MIN_FAMILIARITY = 0.45  # of the source's own

# Of the way from chance to perfect. Probabilities promise more than a far domain keeps.
_MIN_EXPECTED_SKILL = 0.42
_MIN_BOLD_SKILL = 0.6


def about_fit(source: Source, corpus: Corpus, first: Trained, trained: Trained) -> Iterator[Diagnostic]:
    n_distinct = min(int(corpus.groups.max()) + 1, int(np.count_nonzero(source.weights)))
    n_classes = source.link.n_answers(int(np.sum(~is_stray(source.counts))))
    if n_distinct < (needed := max(_MIN_ROWS, MIN_ROWS_A_CLASS * n_classes)):
        yield Diagnostic(
            "few_labelled_rows",
            f"There are only {n_distinct} different labelled rows, so the predictions will be unreliable. "
            f"Label at least {needed}, and better several hundred.",
        )
    if source.link.is_numeric:
        yield from _about_scores(first)
        return
    if source.link.is_multilabel:
        yield from _about_labels(source, first)
    else:
        yield from _about_classes(source, corpus, first, trained)
    yield from _about_transfer(trained)


def _about_scores(first: Trained) -> Iterator[Diagnostic]:
    if first.held_out.is_near_chance:
        yield Diagnostic(
            "near_chance",
            "On labelled rows that it had not seen, the model's scores had a correlation of only "
            f"{first.held_out.accuracy:.2f} with the true ones. Check that the scores belong to these "
            "documents, or score more of them.",
        )


def _about_labels(source: Source, first: Trained) -> Iterator[Diagnostic]:
    truth = first.held_out.labels
    margins = first.link.margins(first.held_out.scores)
    is_missed = np.array([_is_unlearned(truth[:, k], margins[:, k]) for k in range(truth.shape[1])])
    if names := _named(source, is_missed):
        yield Diagnostic(
            "unlearned_labels",
            f"On labelled rows that it had not seen, the model did hardly better than chance for these: "
            f"{names}. The numbers count their rows. Label more such rows, or do not rely on these labels.",
        )


def _is_unlearned(has_label: np.ndarray, margins: np.ndarray) -> bool:
    """By the area under the ROC curve, which is 0.5 by chance however common the label is."""
    own, others = margins[has_label], margins[~has_label]
    if not (len(own) and len(others)):
        return not len(own)
    area = area_under_curve(others, own)
    standard_error = np.sqrt((len(margins) + 1) / (12 * len(own) * len(others)))
    return bool(2 * area - 1 < MIN_SKILL or area - 0.5 <= 2 * standard_error)


def _about_classes(source: Source, corpus: Corpus, first: Trained, trained: Trained) -> Iterator[Diagnostic]:
    for among, outcome in (
        (~corpus.is_trained, "will never be predicted"),
        (corpus.is_trained, "will seldom be predicted rightly"),
    ):
        if names := _named(source, is_stray(source.counts) & among):
            yield Diagnostic(
                "small_class",
                f"Some classes have too few rows to learn from, and {outcome}: {names}. Correct these labels "
                "if they are mistakes, or label more such rows.",
            )
    for label, n in zip(source.classes.tolist(), source.counts, strict=True):
        if isinstance(label, str) and not label.strip():
            yield Diagnostic(
                "empty_label",
                f"The empty string {label!r} is the label of {n:.0f} rows, and counts as a class. If those "
                "rows have no label, pass them as X_target instead.",
            )
    held_out = first.held_out
    # A teacher that is kept is better than chance, and makes up for our own model.
    if held_out.is_near_chance and trained.deferral is None:
        yield Diagnostic(
            "near_chance",
            f"On labelled rows that it had not seen, the model was right {held_out.accuracy:.0%} of the "
            f"time, which is near the {held_out.chance:.0%} of chance. Check that the labels belong to "
            "these documents, or label more of them.",
        )


def _named(source: Source, are_named: np.ndarray) -> str:
    """The first few, the commonest first."""
    order = np.flatnonzero(are_named)[np.argsort(-source.counts[are_named], kind="stable")]
    names = [
        f"{label!r:.40} ({n:.0f})"
        for label, n in zip(source.classes[order].tolist(), source.counts[order], strict=True)
    ]
    listed = ", ".join(names[:_MAX_NAMES])
    return f"{listed} and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else listed


def _about_transfer(trained: Trained) -> Iterator[Diagnostic]:
    if len(trained.target_scores) < 2 * MIN_ROWS_A_CLASS:
        return
    chance = 1 / trained.link.n_answers(trained.held_out.labels.shape[1])
    expected = _expected_balanced_accuracy(trained.link, trained.target_logits)
    # To take self-training at its word is too bold for a probability, but shows whether it found classes.
    bold = _expected_balanced_accuracy(trained.link, trained.widening * trained.target_logits)
    if expected - chance < _MIN_EXPECTED_SKILL * (1 - chance) and bold - chance < _MIN_BOLD_SKILL * (
        1 - chance
    ):
        yield Diagnostic(
            "weak_transfer",
            "What was learned from the source says little about the target, so the predictions may be "
            f"hardly better than guessing: expect a balanced accuracy of {expected:.0%} at best, where "
            f"chance gets {chance:.0%}. Check some random rows of the target, and calibrate with them: 50 "
            "give the class shares, and each one teaches the model.",
        )


def _expected_balanced_accuracy(link: Link, logits: np.ndarray) -> float:
    """If the probabilities are true. Of several labels, the common ones count most."""
    accuracies, weights = [], []
    for question in link.split_logits(logits):
        probabilities = softmax(question)
        shares = np.maximum(probabilities.mean(axis=0), 1e-300)
        accuracies.append((probabilities / shares).max(axis=1).mean() / len(shares))
        weights.append(shares[-1])
    return float(np.average(accuracies, weights=weights))


def about_target(corpus: Corpus, rows: np.ndarray) -> Iterator[Diagnostic]:
    """`rows` are the target's, with all their copies."""
    n_source = len(corpus.groups)
    matrix = corpus.matrix
    if len(rows) == 0:
        return
    if corpus.is_bag:
        familiar, usual = _familiarity(as_sparse(matrix[:n_source]), as_sparse(matrix[corpus.target_rows]))
        if familiar < _MIN_FAMILIARITY * usual:
            yield Diagnostic(
                "little_shared_vocabulary",
                f"The target shares little vocabulary with the source: {familiar:.0%} of its documents' "
                "terms occur in the labelled ones. It may be in another language, or the wrong column. "
                "Check it, and use labelled documents that are more like it, or a pretrained model that "
                "knows both languages. Then check some predictions, since validation on the source cannot.",
            )
    groups = corpus.copy_groups(np.r_[np.arange(n_source), rows])
    n_distinct = len(np.unique(groups[n_source:]))
    if n_distinct <= len(rows) / 5 and n_distinct < 2 * MIN_TARGET_ROWS_A_CLASS:
        yield Diagnostic(
            "repeated_target",
            f"The target repeats a few documents: {len(rows):,} rows hold only {n_distinct} different "
            "ones, which is too little to adapt to. Check that this is the right column, or add more.",
        )
    if (overlap := np.isin(groups[n_source:], groups[:n_source]).mean()) >= 0.05:
        yield Diagnostic(
            "source_overlaps_target",
            f"The source overlaps the target: {overlap:.0%} of the target's documents are among the labelled "
            "ones. Accuracy on them will look better than it is, so measure it on other documents.",
        )


def is_foreign(found: Iterable[Diagnostic]) -> bool:
    return any(code == "little_shared_vocabulary" for code, _ in found)


def _familiarity(source: Sparse, target: Sparse) -> tuple[float, float]:
    """The mean share of a row's terms that other source rows hold: for the target, and for the source."""
    frequencies = document_frequency(source)

    def mean_share(rows: Sparse, is_held: np.ndarray) -> float:
        held = np.diff(np.r_[0, np.cumsum(is_held[rows.indices])][rows.indptr])
        return float(np.mean(held / np.maximum(np.diff(rows.indptr), 1)))

    return mean_share(target, frequencies > 0), mean_share(source, frequencies > 1)
