"""One pass of a model over a file, in bounded memory. Each row is scored once, for every purpose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from fastsda._files import Batch, Grouping, Label
from fastsda._model import Diagnostic, judge
from fastsda._shares import Share, ShareTally
from fastsda._workflow.ahead import ahead
from fastsda._workflow.doubts import caught, distinct
from fastsda._workflow.groups import Groups, GroupSurvey
from fastsda._workflow.highlights import Highlighter, Highlights
from fastsda._workflow.inputs import Texts
from fastsda._workflow.models import Served

NEEDS_CHECKED_ROWS = (
    "--by needs checked rows, since the predictions alone misjudge each group's shares. Draw about 200 with "
    "`fastsda sample`, label them, and give them to `fastsda calibrate` or to `fastsda adapt --checked`."
)

_CELLS_AT_ONCE = 2**20  # of a batch's probabilities


class Verdicts(NamedTuple):
    """For each row of a batch that has a document: its class's position, and the probabilities.

    With several labels a text, `classes` says whether it has each, and its confidence is that of the answer
    of which the model is least sure.
    """

    classes: np.ndarray
    confidences: np.ndarray
    probabilities: np.ndarray


def count_given(classes: np.ndarray, n_classes: int) -> np.ndarray:
    """How many rows have each label. `classes` is as in `Verdicts`."""
    return classes.sum(axis=0) if classes.ndim == 2 else np.bincount(classes, minlength=n_classes)


def positions_by_row(given: np.ndarray) -> list[tuple[int, ...]]:
    """Of the labels that each row has."""
    columns = iter((np.flatnonzero(given) % given.shape[1]).tolist())
    return [tuple(islice(columns, n)) for n in given.sum(axis=1).tolist()]


@dataclass(frozen=True)
class Findings:
    """What a model makes of a file.

    Attributes
    ----------
    file : str
    is_multilabel : bool
    n_rows, n_texts, n_no_text : int
    n_given : int
        The rows of a partly labelled file that have a label already.
    n_no_known_term : int
        The texts about which the model knows nothing.
    n_deferred : int or None
        The texts that the teacher answered. None if the model does not defer.
    predictions : {label: count}
    shares : {label: Share} or None
        None unless the model is calibrated, and the file has a text.
    groups : Groups or None
    diagnostics : list of Diagnostic
    highlights : Highlights or None
        Only if they were asked for.
    """

    file: str
    is_multilabel: bool
    n_rows: int
    n_texts: int
    n_no_text: int
    n_given: int
    n_no_known_term: int
    n_deferred: int | None
    predictions: dict[Label, int]
    shares: dict[Label, Share] | None
    groups: Groups | None
    diagnostics: list[Diagnostic]
    highlights: Highlights | None


class Survey:
    """Iterate over it for each batch with its verdicts, if you need them, and then ask for the `findings`."""

    def __init__(
        self,
        served: Served,
        texts: Texts,
        *,
        highlights: bool,
        verbose: bool,
        grouping: Grouping | None = None,
    ) -> None:
        if grouping is not None and not served.is_calibrated:
            raise ValueError(NEEDS_CHECKED_ROWS)
        self._groups = None if grouping is None else GroupSurvey(grouping, quotes=highlights)
        self.texts, self.classes = texts, served.model.classes_.tolist()
        self._served, self._model, self._verbose = served, served.model, verbose
        self._shares: ShareTally | None = None
        self._highlighter = Highlighter(served.model, texts) if highlights else None
        self._counts = np.zeros(len(self.classes), np.int64)
        self.is_multilabel = served.is_multilabel
        self._n_rows = self._n_texts = self._n_given = self._n_no_known_term = self._n_deferred = 0
        # A pipe may fall silent for ever, and no signal reaches a thread that waits for it.
        stage = ahead if served.overlaps and not texts.file.is_pipe else iter
        self._pass = stage(self._run(stage(texts.batches(1 + _CELLS_AT_ONCE // len(self.classes)))))

    def __iter__(self) -> Iterator[tuple[Batch, Verdicts]]:
        return self._pass

    def findings(self, warnings: Sequence[Diagnostic] = ()) -> Findings:
        """Finish the pass. `warnings` are those that were raised before it."""
        for _ in self._pass:
            pass
        with caught("unlike_checked_sample") as mismatches:
            shares = self._shares.shares() if self._shares is not None else None
            groups = self._groups.groups(self._shares) if self._groups and self._shares else None
        return Findings(
            file=self.texts.file.name,
            is_multilabel=self.is_multilabel,
            n_rows=self._n_rows,
            n_texts=self._n_texts,
            n_no_text=self._n_rows - self._n_given - self._n_texts,
            n_given=self._n_given,
            n_no_known_term=self._n_no_known_term,
            n_deferred=self._n_deferred if self._served.defers else None,
            predictions=dict(zip(self.classes, self._counts.tolist(), strict=True)),
            shares=shares,
            groups=groups,
            diagnostics=distinct([*self._model.diagnostics_, *self._served.stale, *warnings, *mismatches]),
            highlights=None if self._highlighter is None else self._highlighter.highlights(),
        )

    def _run(self, batches: Iterator[Batch]) -> Iterator[tuple[Batch, Verdicts]]:
        with tqdm(desc="labelling", unit=" rows", disable=not self._verbose, leave=False) as bar:
            for batch in batches:
                self._n_rows += len(batch)
                if self.texts.given is not None:
                    self._n_given += sum(label in self.texts.given for label in batch.labels)
                yield batch, self._judge(batch)
                bar.update(len(batch))

    def _judge(self, batch: Batch) -> Verdicts:
        if not (n_texts := len(batch.positions)):
            nothing = np.empty((0, len(self.classes)))
            return Verdicts(nothing > 0 if self.is_multilabel else np.empty(0, np.intp), np.empty(0), nothing)
        with self.texts.file.naming_errors():
            fitted, scored = judge(self._model, batch.X)
        classes, probabilities = (
            fitted.decisions(scored),
            fitted.probabilities(scored.scores).astype(np.float64),
        )
        favourites = probabilities.argmax(axis=1) if self.is_multilabel else classes
        confidences = strengths = probabilities[np.arange(n_texts), favourites]
        if self.is_multilabel:
            confidences = np.where(classes, probabilities, 1 - probabilities).min(axis=1)
        self._counts += count_given(classes, len(self.classes))
        self._n_texts += n_texts
        self._n_no_known_term += n_texts - int(scored.known.sum())
        self._n_deferred += scored.n_deferred
        if fitted.checked is not None:
            self._shares = self._shares or ShareTally(fitted)
            with self.texts.file.naming_errors():
                self._shares.add(scored, *(self._groups.add(batch, favourites) if self._groups else ()))
        if self._highlighter is not None:
            self._highlighter.add(batch, favourites, strengths, confidences, scored.known)
        return Verdicts(classes, confidences, probabilities)
