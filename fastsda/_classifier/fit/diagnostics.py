"""Reasons to distrust a fit."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastsda._classifier.fit.adaptation import ENOUGH_ROWS_A_CLASS, Trained
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.source import FEWEST_ROWS_A_CLASS, Source, is_stray
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._kernels.texts import Texts
from fastsda._linear import LEAST_SKILL, duplicate_groups
from fastsda._model import Diagnostic, logit, softmax
from fastsda._pretrained import BLENDED, DROPPED
from fastsda._utils.types import Sparse

#: The findings that leave the predictions sound.
NOTES = ("source_overlaps_target", BLENDED, DROPPED)

_FEWEST_ROWS, _MOST_NAMES = 60, 8
_LEAST_CONFIDENCE, _LEAST_BOLD_CONFIDENCE = 0.4, 0.58  # of the way from chance to certainty
_LEAST_FAMILIARITY = 0.45  # of the source's own


def about_fit(source: Source, corpus: Corpus, first: Trained, trained: Trained) -> Iterator[Diagnostic]:
    n_distinct = min(int(corpus.groups.max()) + 1, int(np.count_nonzero(source.weights)))
    n_classes = 2 if source.form else int(np.sum(~is_stray(source.counts)))
    if n_distinct < (needed := max(_FEWEST_ROWS, FEWEST_ROWS_A_CLASS * n_classes)):
        yield Diagnostic(
            "few_labelled_rows",
            f"There are only {n_distinct} different labelled rows, so the predictions will be unreliable. "
            f"Label at least {needed}, and better several hundred.",
        )
    if source.form:
        yield from _about_labels(source, trained)
    else:
        yield from _about_classes(source, corpus)
        yield from _about_training(first, trained)


def _about_labels(source: Source, trained: Trained) -> Iterator[Diagnostic]:
    truth, is_given = trained.held_out.labels, trained.held_out_logits > logit(trained.thresholds)
    n_true, n_found, n_given = truth.sum(axis=0), (truth * is_given).sum(axis=0), is_given.sum(axis=0)
    f1, chance = 2 * n_found / np.maximum(n_true + n_given, 1), 2 * n_true / (n_true + len(truth))
    is_missed = (f1 - chance < LEAST_SKILL * (1 - chance)) & (n_true < len(truth))
    if names := _named(source, is_missed):
        yield Diagnostic(
            "unlearned_labels",
            f"On labelled rows that it had not seen, the model did hardly better than chance for these: "
            f"{names}. The numbers count their rows. Label more such rows, or do not rely on these labels.",
        )


def _named(source: Source, are_named: np.ndarray) -> str:
    """The first few, the commonest first."""
    order = np.flatnonzero(are_named)[np.argsort(-source.counts[are_named], kind="stable")]
    names = [
        f"{label!r:.40} ({n:.0f})"
        for label, n in zip(source.classes[order].tolist(), source.counts[order], strict=True)
    ]
    return ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (
        len(names) > _MOST_NAMES
    )


def _about_classes(source: Source, corpus: Corpus) -> Iterator[Diagnostic]:
    counts, classes = source.counts, source.classes.tolist()
    is_trained = np.isin(np.arange(len(classes)), source.labels[corpus.source_rows])
    for among, outcome in (
        (~is_trained, "will never be predicted"),
        (is_trained, "will seldom be predicted rightly"),
    ):
        if names := _named(source, is_stray(counts) & among):
            yield Diagnostic(
                "small_class",
                f"Some classes have too few rows to learn from, and {outcome}: {names}. Correct these labels "
                "if they are mistakes, or label more such rows.",
            )
    for label, n in zip(classes, counts, strict=True):
        if isinstance(label, str) and not label.strip():
            yield Diagnostic(
                "empty_label",
                f"The empty string {label!r} is the label of {n:.0f} rows, and counts as a class. If those "
                "rows have no label, pass them as X_target instead.",
            )


def _about_training(first: Trained, trained: Trained) -> Iterator[Diagnostic]:
    held_out, scores = trained.held_out, trained.target_scores
    # A teacher that is kept is better than chance, and makes up for our own model.
    if held_out.is_near_chance and trained.deferral is None:
        yield Diagnostic(
            "near_chance",
            f"On labelled rows that it had not seen, the model was right {held_out.accuracy:.0%} of the "
            f"time, which is near the {held_out.chance:.0%} of chance. Check that the labels belong to "
            "these documents, or label more of them.",
        )
    if len(scores) >= 2 * FEWEST_ROWS_A_CLASS:
        # What all the rows share tells none of them apart. The source's sharpness takes self-training at its
        # word, which is too bold for a probability, but shows whether it found classes in the target.
        centred, chance = scores - scores.mean(axis=0), 1 / max(2, scores.shape[1])
        confidence, bold = (softmax(each.sharpness * centred).max(axis=1).mean() for each in (trained, first))
        ways = (np.array([confidence, bold]) - chance) / (1 - chance)
        if (ways < [_LEAST_CONFIDENCE, _LEAST_BOLD_CONFIDENCE]).all():
            yield Diagnostic(
                "weak_transfer",
                "What was learned from the source says little about the target, so the predictions may be "
                f"hardly better than guessing: expect {confidence:.0%} of each class to be found at best, "
                f"where chance finds {chance:.0%}. Check some random rows of the target, and calibrate with "
                "them: 50 give the class shares, and each one teaches the model.",
            )


def about_target(corpus: Corpus) -> Iterator[Diagnostic]:
    n_source, rows, matrix = len(corpus.groups), corpus.target_rows, corpus.matrix
    if len(rows) == 0:
        return
    if corpus.is_bag:
        familiar, usual = _familiarity(as_sparse(matrix[:n_source]), as_sparse(matrix[rows]))
        if familiar < _LEAST_FAMILIARITY * usual:
            yield Diagnostic(
                "little_shared_vocabulary",
                f"The target shares little vocabulary with the source: {familiar:.0%} of its documents' "
                "terms occur in the labelled ones. It may be in another language, or the wrong column. "
                "Check it, and use labelled documents that are more like it, or a pretrained model that "
                "knows both languages. Then check some predictions, since validation on the source cannot.",
            )
    documents = corpus.documents if isinstance(corpus.documents, list | Texts) else matrix
    groups = duplicate_groups(take_documents(documents, np.r_[np.arange(n_source), rows]))
    n_distinct = len(np.unique(groups[n_source:]))
    if n_distinct <= len(rows) / 5 and n_distinct < 2 * ENOUGH_ROWS_A_CLASS:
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
    holders = np.bincount(source.indices, minlength=source.shape[1])

    def mean_share(rows: Sparse, is_held: np.ndarray) -> float:
        held = np.diff(np.r_[0, np.cumsum(is_held[rows.indices])][rows.indptr])
        return float(np.mean(held / np.maximum(np.diff(rows.indptr), 1)))

    return mean_share(target, holders > 0), mean_share(source, holders > 1)
