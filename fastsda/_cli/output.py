"""Writing a file's rows again, with a model's labels beside them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastsda._cli.prediction import PredictionRun, positions_by_row
from fastsda._files import NO_LABEL, Batch, Label, Output, Results, as_arrow, strings

_DECIMALS = 4


@dataclass(frozen=True)
class Written:
    """The names that the new columns got, and counts of rows: by label, labelled, and left as unsure."""

    columns: list[str]
    labels: dict[Label, int]
    n_labelled: int
    n_unsure: int
    min_confidence: float | None
    notes: list[str]


def write_labels(
    run: PredictionRun,
    output: Output,
    *,
    probabilities: bool,
    min_confidence: float | None,
    separator: str = ";",
) -> Written:
    """Write every row, a batch at a time. A row that had a label already keeps it, with no confidence."""
    added = ["prediction", "confidence"]
    if probabilities:
        added += [f"probability_{label}" for label in run.classes]
    column = _LabelColumn(run, None if output.has_lists else separator)
    counts = np.zeros(len(run.classes), np.int64)
    n_labelled = n_unsure = 0

    def batches() -> Iterator[Results]:
        nonlocal counts, n_labelled, n_unsure
        for batch, predictions in run:
            confidences = predictions.confidences.round(_DECIMALS)  # first, so the limit holds as written
            is_sure = confidences >= (min_confidence or 0)
            decisions = predictions.decisions[is_sure]
            counts += decisions.sum(axis=0)
            n_labelled += len(decisions)
            n_unsure += len(is_sure) - len(decisions)
            by_class = list(predictions.probabilities.round(_DECIMALS).T) if probabilities else []
            labels = column.cells(batch, batch.positions[is_sure], decisions)
            yield batch.block, [labels, *map(batch.spread, [confidences, *by_class])]

    file = run.documents.file
    columns = output.write(
        batches(), columns=file.columns, added=added, fixed_columns=file.fixed_columns, schema=file.schema
    )
    by_label = dict(zip(run.classes, counts.tolist(), strict=True))
    return Written(columns, by_label, n_labelled, n_unsure, min_confidence, output.notes)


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
