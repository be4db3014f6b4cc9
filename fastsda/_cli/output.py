"""Writing a file's rows again, with a model's labels beside them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
import pyarrow as pa

from fastsda._cli.prediction import PredictionRun, Predictions, positions_by_row
from fastsda._files import NO_LABEL, Batch, Block, Label, Output, Results, ReviewFile, as_arrow, strings


@dataclass(frozen=True)
class Written:
    """The names that the new columns got, and counts of the rows that were written."""

    columns: list[str]
    labels: dict[Label, int]
    n_rows: int
    n_labelled: int
    n_unsure: int
    n_no_text: int
    n_given: int
    min_confidence: float | None
    notes: list[str]

    @classmethod
    def of_all(cls, parts: Sequence["Written"]) -> "Written":
        labels = Counter[Label]()
        for part in parts:
            labels.update(part.labels)
        notes = []
        if len({tuple(part.columns) for part in parts}) > 1:
            notes.append("Warning: the new columns' names differ by part, since some parts had taken them.")
        return cls(
            columns=list(dict.fromkeys(name for part in parts for name in part.columns)),
            labels=dict(labels),
            n_rows=sum(part.n_rows for part in parts),
            n_labelled=sum(part.n_labelled for part in parts),
            n_unsure=sum(part.n_unsure for part in parts),
            n_no_text=sum(part.n_no_text for part in parts),
            n_given=sum(part.n_given for part in parts),
            min_confidence=parts[0].min_confidence if parts else None,
            notes=notes,
        )


def write_labels(
    run: PredictionRun,
    output: Output,
    *,
    probabilities: bool,
    min_confidence: float | None,
    keep: Sequence[str] = (),
) -> Written:
    """Write every row, a batch at a time. A row that had a label already keeps it, with no confidence.

    Of the input's columns, only those to `keep` are written, if any are named.
    """
    new: _Scores | _Labels
    if run.model.link.is_numeric:
        new = _Scores(run)
    else:
        separator = run.model.info.label_separator or ";"
        new = _Labels(run, probabilities, min_confidence, None if output.has_lists else separator)

    def results(batch: Batch, predictions: Predictions) -> Results:
        return batch.block.select(keep) if keep else batch.block, new.columns(batch, predictions)

    def batches() -> Iterator[Results]:
        yield results(*(next(iter(run), None) or run.empty_batch()))  # which gives the columns their types
        yield from starmap(results, run)

    def again() -> Iterator[Results]:
        new.counts.clear()
        new.n_unsure = 0
        run.restart()
        return batches()

    file = run.documents.file
    if run.documents.select is iter:
        output.check_room(file, len(keep or file.columns) + len(new.names))
    columns = output.write(
        batches(),
        columns=keep or file.columns,
        added=new.names,
        fixed_columns=file.fixed_columns or bool(keep),
        schema=_kept_schema(file, keep),
        fixed_dictionaries=file.fixed_dictionaries,
        again=None if file.is_pipe else again,
    )
    return Written(
        columns=columns,
        labels=dict(new.counts),
        n_rows=run.n_rows,
        n_labelled=run.n_texts - new.n_unsure,
        n_unsure=new.n_unsure,
        n_no_text=run.n_no_text,
        n_given=run.n_given,
        min_confidence=min_confidence,
        notes=output.notes,
    )


def _kept_schema(file: ReviewFile, keep: Sequence[str]) -> pa.Schema | None:
    """Without the metadata, which describes columns that are gone."""
    if file.schema is None or not keep:
        return file.schema
    no_rows = pa.record_batch([pa.nulls(0, type) for type in file.schema.types], file.schema.names)
    kept = Block([], no_rows).select(keep).cells
    assert not isinstance(kept, list)
    own = dict(zip(file.schema.names, file.schema, strict=True))
    return pa.schema(own.get(field.name, field) for field in kept.schema)


class _Scores:
    """A regressor's column."""

    def __init__(self, run: PredictionRun) -> None:
        self.names = ["score"]
        self.counts = Counter[Label]()
        self.n_unsure = 0
        self._given = {cell: float(score) for cell, [score] in run.documents.given.items()}

    def columns(self, batch: Batch, predictions: Predictions) -> list[pa.Array]:
        scores = np.full(len(batch), np.nan)
        if self._given:
            scores[:] = [self._given.get(cell, np.nan) for cell in batch.labels]
        scores[batch.positions] = predictions.numbers
        return [as_arrow(scores, ~np.isnan(scores))]


class _Labels:
    """A classifier's columns, which it counts. Several labels are in a list, or joined by a `separator`."""

    def __init__(
        self, run: PredictionRun, probabilities: bool, min_confidence: float | None, separator: str | None
    ) -> None:
        self.names = ["prediction", "confidence"]
        if probabilities:
            self.names += [f"probability_{label}" for label in run.classes]
        self.counts = Counter[Label]()
        self.n_unsure = 0
        self._has_probabilities = probabilities
        self._min_confidence = min_confidence or 0
        self._classes = run.classes
        self._class_names = as_arrow(np.array(run.classes))
        self._separator = separator
        self._cells = self._label_sets if run.model.link.is_multilabel else self._single_labels
        positions = {label: position for position, label in enumerate(run.classes)}
        self._kept = {
            cell: tuple(sorted(positions[label] for label in labels))
            for cell, labels in run.documents.given.items()
        }

    def columns(self, batch: Batch, predictions: Predictions) -> list[pa.Array]:
        is_sure = predictions.confidences >= self._min_confidence
        decisions = predictions.decisions[is_sure]
        self.counts.update(dict(zip(self._classes, decisions.sum(axis=0).tolist(), strict=True)))
        self.n_unsure += len(is_sure) - len(decisions)
        by_class = list(predictions.probabilities.T) if self._has_probabilities else []
        labels = self._cells(batch, batch.positions[is_sure], decisions)
        return [labels, *map(batch.spread, [predictions.confidences, *by_class])]

    def _single_labels(self, batch: Batch, rows: np.ndarray, decisions: np.ndarray) -> pa.Array:
        positions = np.full(len(batch), -1)
        if self._kept:
            positions[:] = [kept[0] if (kept := self._kept.get(cell)) else -1 for cell in batch.labels]
        positions[rows] = decisions.argmax(axis=1)
        return self._class_names.take(as_arrow(positions, positions >= 0))

    def _label_sets(self, batch: Batch, rows: np.ndarray, decisions: np.ndarray) -> pa.Array:
        sets = [self._kept.get(cell) for cell in batch.labels]
        for row, positions in zip(rows.tolist(), positions_by_row(decisions), strict=True):
            sets[row] = positions
        if self._separator is not None:
            return strings(None if each is None else self._joined(each, self._separator) for each in sets)
        starts = as_arrow(np.cumsum([0, *(len(each or ()) for each in sets)], dtype=np.int32))
        labels = self._class_names.take(as_arrow(np.array([k for each in sets for k in each or ()], int)))
        is_blank = as_arrow(np.array([each is None for each in sets], bool))
        return pa.ListArray.from_arrays(starts, labels, mask=is_blank)

    def _joined(self, positions: tuple[int, ...], separator: str) -> str:
        """A label that holds the separator needs the text of a list."""
        names = [str(self._classes[k]) for k in positions]
        if any(separator in name for name in names):
            return json.dumps(names, ensure_ascii=False)
        return separator.join(names) or NO_LABEL
