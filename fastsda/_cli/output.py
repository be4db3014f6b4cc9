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
    separator: str = ";",
    keep: Sequence[str] = (),
) -> Written:
    """Write every row, a batch at a time. A row that had a label already keeps it, with no confidence.

    Of the input's columns, only those to `keep` are written, if any are named.
    """
    added = ["prediction", "confidence"]
    if probabilities:
        added += [f"probability_{label}" for label in run.classes]
    column = _LabelColumn(run, None if output.has_lists else separator)
    counts = np.zeros(len(run.classes), np.int64)
    n_labelled = 0

    def results(batch: Batch, predictions: Predictions) -> Results:
        nonlocal counts, n_labelled
        is_sure = predictions.confidences >= (min_confidence or 0)
        decisions = predictions.decisions[is_sure]
        counts += decisions.sum(axis=0)
        n_labelled += len(decisions)
        numbers = [predictions.confidences, *(predictions.probabilities.T if probabilities else [])]
        labels = column.cells(batch, batch.positions[is_sure], decisions)
        return batch.block.select(keep) if keep else batch.block, [labels, *map(batch.spread, numbers)]

    def batches() -> Iterator[Results]:
        yield results(*(next(iter(run), None) or run.empty_batch()))  # which gives the columns their types
        yield from starmap(results, run)

    def again() -> Iterator[Results]:
        nonlocal n_labelled
        counts[:] = n_labelled = 0
        run.restart()
        return batches()

    file = run.documents.file
    columns = output.write(
        batches(),
        columns=keep or file.columns,
        added=added,
        fixed_columns=file.fixed_columns or bool(keep),
        schema=_kept_schema(file, keep),
        again=None if file.is_pipe else again,
    )
    return Written(
        columns=columns,
        labels=dict(zip(run.classes, counts.tolist(), strict=True)),
        n_rows=run.n_rows,
        n_labelled=n_labelled,
        n_unsure=run.n_texts - n_labelled,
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
    return kept.schema


class _LabelColumn:
    """Each row's class or else its several labels, in a list or joined by a `separator`."""

    def __init__(self, run: PredictionRun, separator: str | None) -> None:
        self._classes = run.classes
        self._names = as_arrow(np.array(run.classes))
        self._separator = separator
        self.cells = self._label_sets if run.model.link.is_multilabel else self._single_labels
        positions = {label: position for position, label in enumerate(run.classes)}
        self._kept = {
            cell: tuple(sorted(positions[label] for label in labels))
            for cell, labels in run.documents.given.items()
        }

    def _single_labels(self, batch: Batch, rows: np.ndarray, decisions: np.ndarray) -> pa.Array:
        positions = np.full(len(batch), -1)
        if self._kept:
            positions[:] = [kept[0] if (kept := self._kept.get(cell)) else -1 for cell in batch.labels]
        positions[rows] = decisions.argmax(axis=1)
        return self._names.take(as_arrow(positions, positions >= 0))

    def _label_sets(self, batch: Batch, rows: np.ndarray, decisions: np.ndarray) -> pa.Array:
        sets = [self._kept.get(cell) for cell in batch.labels]
        for row, positions in zip(rows.tolist(), positions_by_row(decisions), strict=True):
            sets[row] = positions
        if self._separator is not None:
            return strings(None if each is None else self._joined(each, self._separator) for each in sets)
        starts = as_arrow(np.cumsum([0, *(len(each or ()) for each in sets)], dtype=np.int32))
        labels = self._names.take(as_arrow(np.array([k for each in sets for k in each or ()], int)))
        is_blank = as_arrow(np.array([each is None for each in sets], bool))
        return pa.ListArray.from_arrays(starts, labels, mask=is_blank)

    def _joined(self, positions: tuple[int, ...], separator: str) -> str:
        """A label that holds the separator needs the text of a list."""
        names = [str(self._classes[k]) for k in positions]
        if any(separator in name for name in names):
            return json.dumps(names, ensure_ascii=False)
        return separator.join(names) or NO_LABEL
