"""The steps of a fit, in their order."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from fastsda._classifier import pool
from fastsda._classifier.calibration import Calibration
from fastsda._classifier.diagnostics import FOREIGN, Diagnostic, about_labels, about_target, about_validation
from fastsda._classifier.features import Features, looks_like_bag
from fastsda._classifier.heads import Examples, Head
from fastsda._classifier.recipe import Recipe
from fastsda._classifier.representation import CommonTerms, FoldedMSDA
from fastsda._classifier.scoring import Steps
from fastsda._classifier.small_classes import Restoration, learnable
from fastsda._classifier.spool import spooled
from fastsda._classifier.teacher.deferral import Deferral
from fastsda._classifier.teacher.embedders import Encodings
from fastsda._classifier.teacher.lessons import Lessons, Taught
from fastsda._classifier.teacher.reader import Reader
from fastsda._classifier.training import N_STEPS, Trained, Training
from fastsda._classifier.users_head import UsersHead, warn_if_weights_are_lost
from fastsda._classifier.views import Views, as_code, has_terms, thawed, vectorise
from fastsda._classifier.weights import ClassWeight, class_weighted
from fastsda._input.documents import count_documents, join_documents, take_documents
from fastsda._input.matrix import as_sparse
from fastsda._input.parameters import is_auto
from fastsda._layer import Stack
from fastsda._linear import assign_folds, duplicate_groups
from fastsda._utils.fitting import fit_transform
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import Block


class Fitted(NamedTuple):
    steps: Steps
    validation_score: float
    self_trained: bool
    diagnostics: list[Diagnostic]

    #: Which columns the source's rows use, if the input is a bag of words.
    in_source: np.ndarray | None

    #: None without a teacher, or if it was dropped.
    deferral: Deferral | None


@dataclass(frozen=True, eq=False)
class Fitting:
    recipe: Recipe
    classes: np.ndarray
    labels: np.ndarray
    sample_weights: np.ndarray
    class_weight: ClassWeight
    prior: np.ndarray | None
    self_training: bool | Literal["auto"]
    seed: int
    teacher: Encodings | None
    n_taught: int

    def run(self, source: Any, target: pool.Pool, others: pool.Pool) -> Fitted:
        counts = np.bincount(self.labels, self.sample_weights > 0)
        learned = learnable(counts)
        weights = class_weighted(self.class_weight, self.classes, self.labels, self.sample_weights, learned)

        documents = join_documents([source, *target.pieces, *others.pieces])
        vectorizer = self.recipe.new_vectorizer(documents)
        matrix = vectorise(vectorizer, documents, fit=True)
        self._require_memory(matrix)
        is_vectorised, is_ours = vectorizer is not None, is_auto(self.recipe.classifier)
        is_bag = looks_like_bag(matrix, vectorised=is_vectorised)

        head = self.recipe.new_head(self.classes)
        is_kept = learned[self.labels] | isinstance(head, UsersHead)  # theirs sees every class, as by hand
        source_rows, target_rows = np.flatnonzero(is_kept), self._target_rows(target)
        representation = self.recipe.new_representation(
            is_bag=is_bag, is_vectorised=is_vectorised, seed=self.seed
        )
        rows = np.r_[source_rows, target_rows]
        views = _fit_views(vectorizer, representation, matrix, rows, [target, others])
        is_folded = isinstance(thawed(representation), FoldedMSDA)
        features = (
            Features.fit(views, len(source_rows), is_bag=is_bag, is_folded=is_folded) if is_ours else None
        )

        groups = duplicate_groups(matrix[: len(self.labels)])
        folds, is_learned = np.full(len(self.labels), -1), learned[self.labels]
        folds[is_learned] = assign_folds(self.labels[is_learned], groups[is_learned], self.seed)
        present, labels = np.unique(self.labels[source_rows], return_inverse=True)
        examples = Examples(labels, weights[source_rows], folds[source_rows])
        parts = [views.last] if features is None else features.parts(views)
        prior = None if self.prior is None else self.prior[present] / self.prior[present].sum()
        doubts = list(about_target(documents, matrix, len(self.labels), target_rows, is_bag=is_bag))
        taught = Taught(self._train(head, parts, examples, prior, features))
        if self.teacher is not None:
            texts, known = take_documents(documents, rows), has_terms(views.matrix[len(examples) :])
            lessons = Lessons(
                self.teacher,
                self.n_taught,
                texts,
                parts,
                examples,
                prior,
                self.seed,
                known,
                thawed(vectorizer),
                is_ours,
            )
            taught = lessons.run(
                head,
                taught.trained,
                is_foreign=any(doubt.code == FOREIGN for doubt in doubts),
                self_training=is_ours if is_auto(self.self_training) else bool(self.self_training),
            )
        restoration = Restoration(np.isin(np.arange(len(counts)), present), counts / counts.sum())
        calibration, deferral = self._finish(head, taught, restoration)
        held_out = taught.trained.held_out

        shares = np.bincount(self.labels, weights) / weights.sum() if self.prior is None else self.prior
        empty_scores = calibration.scores_for(shares) if is_bag and (is_vectorised or is_ours) else None
        in_source = None
        if is_bag:
            in_source = (
                np.bincount(as_sparse(matrix[: len(self.labels)]).indices, minlength=matrix.shape[1]) > 0
            )
        diagnostics = [
            *about_labels(self.classes, counts, learned | isinstance(head, UsersHead), groups),
            # A teacher that is kept is better than chance, and makes up for our own model.
            *(about_validation(held_out) if deferral is None else ()),
            *doubts,
            *taught.diagnostics,
        ]
        steps = Steps(vectorizer, representation, features, head, calibration, empty_scores)
        return Fitted(steps, held_out.accuracy, taught.trained.self_trained, diagnostics, in_source, deferral)

    def _target_rows(self, target: pool.Pool) -> np.ndarray:
        """The rows to adapt to: a sample of the target's, which follow the source's."""
        n_rows = sum(map(count_documents, target.pieces))
        sample = np.random.default_rng(self.seed).permutation(n_rows)[: pool.SAMPLE_SIZE]
        return len(self.labels) + np.sort(sample)

    def _train(
        self,
        head: Head,
        parts: list[Block],
        examples: Examples,
        prior: np.ndarray | None,
        features: Features | None,
    ) -> Trained:
        with progress_bar(self.recipe.verbose, "classifier", N_STEPS) as bar:
            trained = Training(parts, examples, prior, bar.update, features).run(
                head, self_training=self.self_training
            )
            bar.update(bar.total - bar.n)
        if isinstance(head, UsersHead):
            warn_if_weights_are_lost(head.estimator, examples.weights)
        return trained

    def _finish(
        self, head: Head, taught: Taught, restoration: Restoration
    ) -> tuple[Calibration, Deferral | None]:
        """Make the head, and the teacher's reader, speak of the user's classes."""
        model, calibration, deferral = head.estimator, taught.trained.calibration, taught.deferral
        if isinstance(head, UsersHead):
            decides = self.prior is None and not taught.trained.self_trained and deferral is None
            head.conventions = replace(head.conventions, decides=decides)
            return calibration, deferral
        model.classes_ = self.classes
        if restoration.learned.all():
            return calibration, deferral
        model.coef_ = restoration.weights(model.coef_)
        model.intercept_ = restoration.intercept(model.intercept_, calibration.sharpness)
        if deferral is not None:
            coef, intercept = deferral.reader.coef, deferral.reader.intercept
            reader = Reader(restoration.weights(coef), restoration.intercept(intercept, 1.0))
            deferral = replace(deferral, reader=reader)
        return replace(calibration, offsets=restoration.weights(calibration.offsets)), deferral

    def _require_memory(self, matrix: Block) -> None:
        """The solver keeps about a dozen numbers for each column and class."""
        n_columns, n_classes = matrix.shape[1], len(self.classes)
        purpose = f"the weights of {n_columns:,} columns and {n_classes:,} classes"
        cure = "drop unused columns, or check that the labels are classes"
        n_rows = min(matrix.shape[0], len(self.labels) + pool.SAMPLE_SIZE)
        require_memory(Need(100 * (n_columns + n_rows) * (n_classes - 1), purpose, cure))


def _fit_views(
    vectorizer: Any, representation: Any, matrix: Block, rows: np.ndarray, pools: list[pool.Pool]
) -> Views:
    """Fit the representation on everything, and return the views of `rows`."""
    X = matrix if len(rows) == matrix.shape[0] else matrix[rows]
    if representation is None:
        return Views(X, None)
    if any(each.has_more for each in pools) and isinstance(representation, Stack | CommonTerms):
        rest = chain.from_iterable(each.rest() for each in pools)
        with spooled(matrix, (vectorise(vectorizer, batch) for batch in rest)) as blocks:
            code = representation.fit(blocks).transform(X)
    elif X is matrix:
        code = fit_transform(representation, X)
    else:
        code = representation.fit(matrix).transform(X)
    return Views(X, as_code(code))
