"""The teacher's part in a fit: it is tried on the source, labels some of the target, and teaches the head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastsda._classifier.calibration import Calibration, margins_of
from fastsda._classifier.diagnostics import Diagnostic
from fastsda._classifier.heads import Examples, Head
from fastsda._classifier.teacher.deferral import N_MARGINS, Deferral
from fastsda._classifier.teacher.embedders import Encodings
from fastsda._classifier.teacher.lexicon import Lexicon
from fastsda._classifier.teacher.reader import Reader
from fastsda._classifier.teacher.student import Exam, Student
from fastsda._classifier.teacher.trial import Verdict, judge_teacher
from fastsda._classifier.teacher.valley import shift_to_valley
from fastsda._classifier.training import FEWEST_ROWS_A_CLASS, Trained
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut, assign_folds, duplicate_groups
from fastsda._text import ReviewVectorizer
from fastsda._utils.types import Block

# The reader gains nothing from more reviews than these. Short texts are harder and cheaper, so it gets more.
_SOURCE_ROWS, _FEWEST_SOURCE_ROWS_A_CLASS = 256, 40
_SOURCE_CHARACTERS, _MOST_SOURCE_ROWS = 120_000, 1500

_STUDENT_CS = (0.5, 1.5)
_STUDENT_WEIGHT = 0.5  # in a deferred answer, beside a teacher that is the better of the two


class Taught(NamedTuple):
    trained: Trained

    #: None if the teacher was dropped.
    deferral: Deferral | None = None
    diagnostics: Sequence[Diagnostic] = ()


@dataclass(frozen=True, eq=False)
class Lessons:
    """`texts` and `parts` hold the source's rows and then the target's."""

    teacher: Encodings
    n_taught: int
    texts: list[str]
    parts: Sequence[Block]
    examples: Examples
    prior: np.ndarray | None
    seed: int

    #: Which of the target's rows hold a known term.
    known: np.ndarray

    vectorizer: Any

    #: The head is the "auto" classifier, whose first part is the input.
    is_ours: bool

    def run(self, head: Head, untaught: Trained, *, is_foreign: bool, self_training: bool) -> Taught:
        """Teach a head that is trained already. `is_foreign` says that it will fail on the target."""
        rows = self._target_rows()
        reader, verdict = self._try(untaught.held_out, is_foreign=is_foreign)
        if verdict.teacher == 0:
            return Taught(untaught, None, verdict.diagnostics)

        own = self._target_scores(head)[rows] + untaught.calibration.offsets
        logits = verdict.teacher * reader.logits(self._embed(len(self.examples) + rows, "target texts"))
        logits += verdict.own * untaught.calibration.sharpness * own
        shift = self._shift(logits, verdict)
        reader = Reader(verdict.teacher * reader.coef, verdict.teacher * reader.intercept + shift)

        groups = duplicate_groups(self.texts[len(self.examples) :])
        folds = assign_folds(np.isin(groups, groups[rows]), groups, self.seed)
        self_training = self_training and len(rows) < len(groups)
        student = Student(self.parts, self.examples, rows, logits + shift, folds, self_training)
        tried, scores, calibration, _ = self._teach(head, student, reader, verdict)
        if self.prior is not None and self._are_enough(len(groups)):
            calibration = calibration.dividing(self._target_scores(head), self.prior)

        margins = margins_of(calibration.logits(scores + calibration.offsets)) * self.known[tried]
        deferral = Deferral(
            reader,
            student_weight=1.0 if verdict.own else _STUDENT_WEIGHT,
            margins=np.quantile(margins, np.linspace(0, 1, N_MARGINS)),
            fingerprint=self.teacher.embedder.fingerprint,
            n_taught=len(rows),
        )
        return Taught(Trained(calibration, untaught.held_out, self_training), deferral, verdict.diagnostics)

    def _target_rows(self) -> np.ndarray:
        """The rows of up to `n_taught` different texts, drawn at random."""
        texts, first_rows = self.texts[len(self.examples) :], dict[str, int]()
        for row in np.random.default_rng(self.seed).permutation(len(texts)).tolist():
            if texts[row].strip():
                first_rows.setdefault(texts[row], row)
        if not first_rows:
            raise ValueError("Every target text is blank, so the teacher has none to label. Check X_target.")
        return np.sort(list(first_rows.values())[: self.n_taught])

    def _try(self, held_out: HeldOut, *, is_foreign: bool) -> tuple[Reader, Verdict]:
        """Fit the reader on a few rows of each class, and compare it with our own model on them."""
        validated = slice(None) if held_out.rows is None else held_out.rows
        own, counts = (
            np.zeros((len(self.examples), held_out.scores.shape[1])),
            np.zeros(len(self.examples), bool),
        )
        own[validated], counts[validated] = held_out.scores, held_out.weights > 0
        rows = self._source_rows(counts)

        labels, weights = self.examples.labels[rows], self.examples.weights[rows]
        # Each class keeps the weight that it has in the whole source.
        weights = (
            weights
            * (len(rows) * self.examples.shares / np.maximum(np.bincount(labels, weights), 1e-12))[labels]
        )
        folds = assign_folds(labels, duplicate_groups([self.texts[row] for row in rows]), self.seed)
        embeddings = self._embed(rows, "source texts")
        reader, theirs = Reader.fit(
            embeddings, Examples(labels, weights, folds), self.teacher.running.n_threads
        )
        if theirs.rows is not None:
            rows, labels, weights = rows[theirs.rows], labels[theirs.rows], weights[theirs.rows]
        ours = HeldOut(Calibration.fit(held_out).sharpness * own[rows], labels, weights * counts[rows])
        return reader, judge_teacher(theirs._replace(weights=ours.weights), ours, is_foreign=is_foreign)

    def _source_rows(self, is_preferred: np.ndarray) -> np.ndarray:
        order = np.random.default_rng(self.seed).permutation(len(self.examples))
        order, n_classes = order[np.argsort(~is_preferred[order], kind="stable")], self.examples.n_classes
        mean_length = float(np.mean([len(self.texts[row]) for row in order[:_MOST_SOURCE_ROWS]]))
        n_rows = int(np.clip(_SOURCE_CHARACTERS / max(mean_length, 1), _SOURCE_ROWS, _MOST_SOURCE_ROWS))
        each = max(_FEWEST_SOURCE_ROWS_A_CLASS, n_rows // n_classes)
        return np.concatenate([order[self.examples.labels[order] == k][:each] for k in range(n_classes)])

    def _shift(self, logits: np.ndarray, verdict: Verdict) -> np.ndarray:
        if self.prior is None:
            return shift_to_valley(logits)
        unshifted = Calibration(1.0, np.zeros(logits.shape[1]))
        if self._are_enough(len(logits)):
            return unshifted.dividing(logits, self.prior).offsets
        by_bayes = unshifted.reweighted(self.prior / np.maximum(self.examples.shares, 1e-12))
        return verdict.teacher * by_bayes.offsets  # our own logits hold the prior already

    def _teach(self, head: Head, student: Student, reader: Reader, verdict: Verdict) -> Exam:
        strengths = [1.0]
        # Blended answers hold the model's own, and a looser student would be rewarded for recalling them.
        if self.is_ours and is_auto(head.estimator.C) and not verdict.own:
            strengths = [C / (head.estimator.C_ * self.examples.weights.mean()) for C in _STUDENT_CS]
        # The user's own object may charge for each text, or know only theirs, so it is not asked about words.
        is_pretrained = self.teacher.embedder.fingerprint is not None
        if not (self.is_ours and is_pretrained and type(self.vectorizer) is ReviewVectorizer):
            return student.run(head, strengths)
        target = self.parts[0][len(self.examples) :]
        lexicon = Lexicon.fit(
            self.vectorizer, target, lambda words: reader.logits(self.teacher.embed(words, "words"))
        )
        with lexicon.added_to(head.estimator):
            return replace(student, parts=lexicon.extend(self.parts)).run(head, strengths)

    def _are_enough(self, n_rows: int) -> bool:
        return n_rows >= FEWEST_ROWS_A_CLASS * self.examples.n_classes

    def _embed(self, rows: np.ndarray, what: str) -> Any:
        return self.teacher.embed([self.texts[row] for row in rows], what)

    def _target_scores(self, head: Head) -> np.ndarray:
        return head.scores([part[len(self.examples) :] for part in self.parts])
