"""All that `fit` and `calibrate` learn, and how every answer derives from one score."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastsda._input.groups import Groups
from fastsda._kernels.texts import Texts
from fastsda._model.calibration import Calibration, marks_of
from fastsda._model.deferral import Deferral, name_of
from fastsda._model.diagnostic import Diagnostic
from fastsda._model.explanation import Explanations, LeadingTerm, explanations_of, leading_terms
from fastsda._model.link import Identity, Link
from fastsda._model.logits import predicted_classes
from fastsda._model.prevalence import PrevalenceEstimator, check_level
from fastsda._model.sample_checks import SEEN_BY_FIT
from fastsda._model.scorer import Scored, Scorer, TermTable
from fastsda._model.text_traits import SourceWords

DECISIONS = ("likeliest", "balanced")


@dataclass(frozen=True, eq=False)
class FitInfo:
    """What a fit was given, and what it found out on its way. No score depends on it."""

    C: float | None
    validation_score: float
    self_trained: bool
    diagnostics: tuple[Diagnostic, ...]

    #: Which columns the source's rows use, if the input is a bag of words.
    in_source: np.ndarray | None

    #: "texts", "bags of terms", "a table of 3 columns" or, for a matrix, None.
    input_kind: str | None = None

    #: Of a matrix or a table.
    n_features: int | None = None
    feature_names: np.ndarray | None = None

    #: The `checksums_of` some of the labelled texts.
    source_checksums: np.ndarray | None = None

    #: Where the command line found the texts.
    text_columns: tuple[str, ...] = ()

    #: What stood between several labels in the file that it learned from.
    label_separator: str = ""


@dataclass(frozen=True, eq=False)
class Model:
    """Its methods take documents that have been read, of the kind that `info` names."""

    #: For a regressor, the two ends of its scale.
    classes: np.ndarray
    scorer: Scorer
    link: Link

    #: The factor from scores to logits: one for all, or one for each score.
    inverse_temperature: float | np.ndarray

    #: The class shares that the probabilities assume.
    prior: np.ndarray

    info: FitInfo
    deferral: Deferral | None = None

    #: What `calibrate` added, and the model that it began with.
    calibration: Calibration | None = None
    uncalibrated: "Model | None" = None

    # The rest says how the model is used, and is not saved with it.
    decision: str = "likeliest"
    n_threads: int | None = None

    #: The share of texts that go to the teacher, and the function that gives its logits for them.
    defer: float = 0.0
    ask_teacher: Callable[[list[str]], np.ndarray] | None = None

    #: The name or the folder of that teacher, if it has one, whether or not any text goes to it.
    teacher: str | None = None

    def naming(self, teacher: object) -> Self:
        """With the estimator's `teacher`. The name that it was fitted with stands for the same folder."""
        name = name_of(teacher)
        if name is not None and self.deferral is not None and self.deferral.name == os.path.expanduser(name):
            name = self.deferral.folder or name
        return replace(self, teacher=name)

    def using(self, *, decision: object) -> Self:
        if not (isinstance(decision, str) and decision in DECISIONS):
            raise ValueError(f"decision must be 'likeliest' or 'balanced'; got {decision!r}.")
        return self if decision == self.decision else replace(self, decision=decision)

    def without_calibration(self) -> "Model":
        if self.uncalibrated is None:
            return self
        diagnostics = tuple(each for each in self.info.diagnostics if each.code != SEEN_BY_FIT.code)
        info = replace(self.info, diagnostics=diagnostics)
        return replace(self.uncalibrated, info=info, decision=self.decision, n_threads=self.n_threads)

    # From documents

    def score(self, documents: Any) -> Scored:
        """One pass over the documents, from which every other answer derives."""
        scored = self.scorer.score(documents, self.n_threads)
        return self._with_teachers_answers(scored, documents) if self.defer else scored

    def predict(self, documents: Any) -> Any:
        return self.link.predict(
            self.classes, documents, lambda some: self._deciding_margins(self.score(some))
        )

    def predict_proba(self, documents: Any) -> np.ndarray:
        return self.probabilities(self.score(documents))

    def decision_function(self, documents: Any) -> np.ndarray:
        return self.decision_values(self.score(documents))

    def explain(self, documents: Any, top: int) -> list[list[tuple[str, float]]]:
        """The teacher's answers are not explained."""
        favourites = self.favourites(self.scorer.score(documents, self.n_threads))
        found: list[list[tuple[str, float]]] = []
        for each in self._explanations(documents):
            found += each.largest(favourites[len(found) : len(found) + each.n_documents], top)
        return found

    def leading_terms(self, documents: Any, top: int) -> dict[Any, list[LeadingTerm]]:
        """For each class, the terms that move these documents toward it. Of many, a sample is read."""
        explanations = list(self._explanations(_sample(documents, self.scorer.n_quick)))
        if not any(len(each.terms) for each in explanations):
            return {label: [] for label in self.classes.tolist()}
        found = leading_terms(explanations, self.link, top, is_additive=self.scorer.is_additive)
        return dict(zip(self.classes.tolist(), found, strict=True))

    def shares(
        self, batches: Iterable[Any], by: Any, level: float
    ) -> tuple[dict[Any, Any], list[Diagnostic]]:
        """Of all the documents, or of each group that `by` names, and the reasons to doubt them."""
        check_level(level)
        estimator = self.prevalence_estimator()
        groups = None if by is None else Groups(by)
        for batch in batches:
            scored = self.score(batch)
            names, places = ([None], None) if groups is None else groups.take(len(scored.scores))
            if (rows := self._rows_with_text(batch, scored)) is not None:
                scored, batch = Scored(scored.scores[rows], scored.known[rows]), batch[rows]
                places = None if places is None else places[rows]
            estimator.add(scored, batch, names, places)
        if groups is None:
            return estimator.shares(level), estimator.diagnostics()
        groups.finish()
        return estimator.by_group(level), estimator.diagnostics()

    @cached_property
    def source_words(self) -> SourceWords | None:
        """None unless the labelled rows' words are those that the model can judge. A teacher knows more."""
        if not isinstance(self.scorer, TermTable) or self.info.in_source is None or self.deferral is not None:
            return None
        return SourceWords(self.scorer.terms, self.info.in_source)

    # From their scores

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class, before the calibration's curves."""
        logits = self.inverse_temperature * self.link.by_class(scores)
        if self.uncalibrated is None or logits.shape[1] == len(self.classes):
            return logits
        return logits @ self.link.widening(self.uncalibrated.classes, self.classes)

    def probabilities(self, scored: Scored) -> np.ndarray:
        return self.link.probabilities(self._scaled(self.logits(scored.scores)))

    def numbers(self, scored: Scored) -> np.ndarray:
        """A regressor's prediction for each document."""
        assert isinstance(self.link, Identity)
        return self.link.numbers(self.probabilities(scored))

    def decision_values(self, scored: Scored) -> np.ndarray:
        margins = self._margins(scored.scores)
        return margins[:, 0] if margins.shape[1] < len(self.classes) else margins

    def decisions(self, scored: Scored) -> np.ndarray:
        """Whether each document is given each class."""
        return self.link.decisions(self._deciding_margins(scored))

    def favourites(self, scored: Scored) -> np.ndarray:
        """The position of the one class that stands for each document: its own, or its likeliest label."""
        if self.link.is_multilabel:
            return self._scaled(self.logits(scored.scores)).argmax(axis=1)
        return predicted_classes(self._deciding_margins(scored))

    def prevalence_estimator(self) -> PrevalenceEstimator:
        if self.calibration is None:
            raise ValueError(
                "Class shares need checked rows: without them, an estimate is about 19 points off. Label 50 "
                "random rows of these documents, and call calibrate. To count the predictions, use predict."
            )
        return PrevalenceEstimator(self.classes, self.link, self.calibration, self.logits, self.source_words)

    def held_out_decisions(self) -> np.ndarray:
        """For the checked rows, each by a model that had not learned from it."""
        assert self.calibration is not None
        return self.link.decisions(self._calibrated_margins(self.calibration.logits))

    def _rows_with_text(self, documents: Any, scored: Scored) -> np.ndarray | None:
        """None if that is all of them."""
        if not isinstance(documents, Texts):
            return None
        suspects = np.flatnonzero(~scored.known | (not isinstance(self.scorer, TermTable)))
        blanks = [row for row in suspects.tolist() if not documents[row].strip()]
        return np.delete(np.arange(len(documents)), blanks) if blanks else None

    def n_checked_missing_from(self, documents: Any) -> int:
        """How many of the checked rows are not among these. A calibration that kept none misses them all."""
        assert self.calibration is not None
        checked = self.calibration.marks
        if not len(checked):
            return self.calibration.n_rows
        marks = marks_of(self.score(documents).scores, self.calibration.mark_weights)
        return (Counter(checked.tolist()) - Counter(marks.tolist())).total()

    def _scaled(self, logits: np.ndarray) -> np.ndarray:
        return logits if self.calibration is None else self.link.scaled(logits, self.calibration.curves)

    @property
    def _divisor(self) -> np.ndarray | None:
        """What the probabilities are divided by, before a decision."""
        return self.prior if self.decision == "balanced" else None

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration is None:
            return self.link.margins(scores, self.inverse_temperature, self._divisor)
        return self._calibrated_margins(self.logits(scores))

    def _calibrated_margins(self, logits: np.ndarray) -> np.ndarray:
        return self.link.margins(self.link.as_scores(self._scaled(logits)), prior=self._divisor)

    def _deciding_margins(self, scored: Scored) -> np.ndarray:
        """A classifier of the user's decides by itself, until something moves its threshold."""
        if scored.decisions is None or self.calibration is not None or self._divisor is not None:
            return self._margins(scored.scores)
        is_chosen = scored.decisions[:, None] == np.arange(len(self.classes))
        return self.link.as_scores(is_chosen.astype(np.float64))

    def _explanations(self, documents: Any) -> Iterator[Explanations]:
        slopes = None if self.calibration is None else self.calibration.curves[:, 0]

        def on_margins(changes: np.ndarray) -> np.ndarray:
            if slopes is None:
                return self.link.margin_scale(self.inverse_temperature) * changes
            return slopes * self.link.as_scores(self.logits(changes))

        for effects in self.scorer.effects(documents, on_margins):
            yield explanations_of(effects, self.info.feature_names, self.info.in_source)

    def _with_teachers_answers(self, scored: Scored, texts: Any) -> Scored:
        assert self.deferral is not None
        assert self.ask_teacher is not None
        link = (self.uncalibrated or self).link  # whose thresholds the quantiles were measured by
        certainties = np.where(scored.known, link.certainty(self.inverse_temperature * scored.scores), 0)
        unsure = np.flatnonzero(certainties <= self.deferral.threshold(self.defer)).tolist()
        rows = [row for row in unsure if texts[row].strip()]  # of a blank, the teacher knows no more
        if not rows:
            return scored
        scores, known = scored.scores.copy(), scored.known.copy()
        logits = self.ask_teacher([texts[row] for row in rows])
        scores[rows] = self.deferral.student_weight * scores[rows] + logits / self.inverse_temperature
        known[rows] = True
        return Scored(scores, known, n_deferred=len(rows))


def _sample(documents: Any, size: int) -> Any:
    n_rows = documents.shape[0] if hasattr(documents, "shape") else len(documents)
    if n_rows <= size:
        return documents
    rows = np.sort(np.random.default_rng(0).permutation(n_rows)[:size])
    return [documents[row] for row in rows.tolist()] if isinstance(documents, list) else documents[rows]
