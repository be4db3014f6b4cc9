"""Opening a saved model, and its one pass over a file, which scores each row once in bounded memory."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from tqdm import tqdm

from fastsda._cli.files import DocumentFile
from fastsda._cli.options import NEEDS_CHECKED_ROWS, refuse_for_scores
from fastsda._cli.printing import shows_progress
from fastsda._files import Batch, Block, Grouping
from fastsda._kernels.cores import threads_for
from fastsda._model import Model, TermTable
from fastsda._persistence import NeedsEstimatorError, load, read_model
from fastsda._report import Findings, GroupCollector, Highlighter, ThemeCollector
from fastsda._utils.prefetch import prefetch

if TYPE_CHECKING:
    from fastsda._classifier import TransferEstimator

_CELLS_AT_ONCE = 2**20  # of a batch's probabilities
_OTHER_THREADS = 2  # one reads, and one writes
_PREFETCHED = 4  # enough to go on while a row group is written


def open_model(arguments: argparse.Namespace) -> Model:
    """A default model opens without scikit-learn, whose import takes longer than most files do."""
    if arguments.device == "cpu" and not arguments.defer:
        with suppress(NeedsEstimatorError):
            model = read_model(arguments.model, n_threads=arguments.threads)
            _check_kind(arguments, is_numeric=model.link.is_numeric)
            return model if arguments.decision is None else model.using(decision=arguments.decision)
    from fastsda._classifier import current_model

    return current_model(open_estimator(arguments))


def open_estimator(arguments: argparse.Namespace) -> "TransferEstimator":
    """Without --defer or --decision, it does as it did when it was saved."""
    from fastsda._classifier import TransferEstimator, TransferRegressor

    path = arguments.model
    estimator = load(path, device=arguments.device)
    if not isinstance(estimator, TransferEstimator):
        raise ValueError(
            f"{path} holds {type(estimator).__name__}, not TransferClassifier or TransferRegressor. "
            "Make a model with `fastsda adapt --model`."
        )
    _check_kind(arguments, is_numeric=isinstance(estimator, TransferRegressor))
    if arguments.defer and estimator.teacher is None:
        raise ValueError(f"--defer needs a teacher, and {path} names none. Use `fastsda adapt --teacher`.")
    given = {name: value for name in ("defer", "decision") if (value := getattr(arguments, name)) is not None}
    # The saved settings suited the machine that fitted it.
    return estimator.set_params(verbose=False, n_threads=arguments.threads, **given)


def _check_kind(arguments: argparse.Namespace, *, is_numeric: bool) -> None:
    if is_numeric:
        refuse_for_scores(arguments, f"{arguments.model} predicts numbers")
    elif getattr(arguments, "score", None) is not None:
        raise ValueError(f"--score is for numbers, and {arguments.model} predicts classes. Use --label.")


def is_quick(model: Model) -> bool:
    """Whether another thread may score. No signal reaches one that waits for a teacher or a user's parts."""
    return isinstance(model.scorer, TermTable) and not model.defer


class Predictions(NamedTuple):
    """For the rows of a batch that have a document. The matrices have a column for each class."""

    decisions: np.ndarray
    probabilities: np.ndarray
    confidences: np.ndarray

    #: A regressor's. Its decisions and confidences mean nothing.
    numbers: np.ndarray


def positions_by_row(decisions: np.ndarray) -> list[tuple[int, ...]]:
    """Of the classes that each row is given."""
    columns = iter((np.flatnonzero(decisions) % decisions.shape[1]).tolist())
    return [tuple(islice(columns, n)) for n in decisions.sum(axis=1).tolist()]


class PredictionRun:
    """Iterate over it for each batch with its predictions, if you need them, and then ask for the `findings`.

    With `overlaps`, it may read and score in other threads while the caller writes.
    """

    def __init__(
        self,
        model: Model,
        documents: DocumentFile,
        groupings: Sequence[Grouping] = (),
        *,
        highlights: bool,
        overlaps: bool = False,
        has_bar: bool = True,
    ) -> None:
        if groupings and model.calibration is None:
            raise ValueError(NEEDS_CHECKED_ROWS)
        self.model = model
        self.documents = documents
        self.classes = model.classes.tolist()
        self._groupings = groupings
        self._has_highlights = highlights
        self._has_bar = has_bar and shows_progress()
        self._overlaps = overlaps and is_quick(model) and not documents.file.is_pipe
        self._start()

    def restart(self) -> None:
        """Forget the rows so far, and begin again with the first."""
        for _ in self._pass:  # or another thread could go on counting
            pass
        self._start()

    def _start(self) -> None:
        model = self.model
        documents = self.documents
        self._prevalence = None if model.calibration is None else model.prevalence_estimator()
        self._groups = self._highlighter = self._themes = None
        if self._groupings and self._prevalence is not None:
            self._groups = GroupCollector(self._groupings, model, self._prevalence)
        if self._has_highlights:
            self._highlighter = Highlighter(model, documents.stack, documents.file.place)
            if documents.file.kind == "text":
                self._themes = ThemeCollector(self.classes, model.n_threads)
        self._counts = np.zeros(len(self.classes), np.int64)
        self.n_rows = self.n_texts = self.n_given = self._n_no_known_term = self._n_deferred = 0

        batches = documents.batches(1 + _CELLS_AT_ONCE // len(self.classes))
        if self._overlaps:
            self._pass = prefetch(self._run(prefetch(batches, _PREFETCHED)), _PREFETCHED)
        else:
            self._pass = self._run(batches)

    def __iter__(self) -> Iterator[tuple[Batch, Predictions]]:
        return self._pass

    @property
    def n_no_text(self) -> int:
        return self.n_rows - self.n_given - self.n_texts

    def empty_batch(self) -> tuple[Batch, Predictions]:
        batch = Batch(Block([], []), [], np.empty(0, np.intp), [], [])
        return batch, self._predict(batch)

    def findings(self) -> Findings:
        """Finish the pass."""
        for _ in self._pass:
            pass
        shares = groups = None
        diagnostics = list(self.model.info.diagnostics)
        if self._prevalence is not None and self.n_texts:
            shares = self._prevalence.shares()
            diagnostics += self._prevalence.diagnostics()
            if self._groups is not None:
                groups = self._groups.breakdowns()
        elif self._highlighter is not None:
            diagnostics += self._highlighter.diagnostics()
        predictions = dict(zip(self.classes, self._counts.tolist(), strict=True))
        prior = dict(zip(self.classes, self.model.prior.tolist(), strict=True))
        is_numeric = self.model.link.is_numeric
        return Findings(
            file=self.documents.file.name,
            is_multilabel=self.model.link.is_multilabel,
            n_rows=self.n_rows,
            n_texts=self.n_texts,
            n_no_text=self.n_no_text,
            n_given=self.n_given,
            n_no_known_term=self._n_no_known_term,
            n_deferred=self._n_deferred if self.model.defer else None,
            predictions={} if is_numeric else predictions,
            prior={} if is_numeric else prior,
            shares=shares,
            n_checked=0 if self.model.calibration is None else self.model.calibration.n_rows,
            groups=groups,
            diagnostics=diagnostics,
            highlights=None if self._highlighter is None else self._highlighter.highlights(),
            for_themes=self._themes,
        )

    def _run(self, batches: Iterator[Batch]) -> Iterator[tuple[Batch, Predictions]]:
        given = self.documents.given
        with tqdm(desc="labelling", unit=" rows", disable=not self._has_bar, leave=False) as bar:
            for batch in batches:
                self.n_rows += len(batch)
                if given:
                    self.n_given += sum(label in given for label in batch.labels)
                with self.documents.file.naming_errors():
                    predictions = self._predict(batch)
                yield batch, predictions
                bar.update(len(batch))

    def _predict(self, batch: Batch) -> Predictions:
        model = self.model
        if not (n_texts := len(batch.positions)):
            nothing = np.empty((0, len(self.classes)))
            return Predictions(nothing.astype(bool), nothing, np.empty(0), np.empty(0))
        documents = self.documents.validate(batch.X)
        if self._overlaps:  # a scoring thread that has no core of its own makes the others spin
            n_threads = threads_for(documents.n_characters, model.n_threads)
            model = replace(model, n_threads=max(1, n_threads - _OTHER_THREADS))
        scored = model.score(documents)
        decisions = model.decisions(scored)
        probabilities = model.probabilities(scored).astype(np.float64)
        confidences = model.link.confidences(probabilities, decisions)

        self._counts += decisions.sum(axis=0)
        self.n_texts += n_texts
        self._n_no_known_term += n_texts - int(scored.known.sum())
        self._n_deferred += scored.n_deferred
        groups: tuple[Any, ...] = ()
        if self._groups is not None:
            groups = self._groups.add(batch, documents, scored, probabilities)
        elif self._prevalence is not None:
            self._prevalence.add(scored, documents)
        if self._themes is not None:
            self._themes.add(batch, decisions, *groups)
        if self._highlighter is not None:
            self._highlighter.add(batch, model.favourites(scored), probabilities, confidences, scored.known)
        numbers = model.numbers(scored) if model.link.is_numeric else np.empty(0)
        return Predictions(decisions, probabilities, confidences, numbers)
