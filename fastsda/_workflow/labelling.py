"""Writing a file's rows again, with a model's labels beside them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa

from fastsda._files import NO_LABEL, Batch, Label, Output, Results, Spelt, as_arrow, strings
from fastsda._workflow.survey import Survey, count_given, positions_by_row

_DECIMALS = 4


@dataclass(frozen=True)
class Written:
    """The names that the new columns got, and counts of rows: by label, labelled, and left as unsure."""

    columns: list[str]
    labels: dict[Label, int]
    n_labelled: int
    n_unsure: int
    notes: list[str]


def write_labels(
    survey: Survey,
    output: Output,
    *,
    probabilities: bool,
    min_confidence: float | None,
    separator: str | None = None,
) -> Written:
    """Write every row, a batch at a time. A row that had a label already keeps it, with no confidence."""
    file, added = survey.texts.file, ["prediction", "confidence"]
    if probabilities:
        added += [f"probability_{label}" for label in survey.classes]
    column = (
        _LabelSets(survey, None if output.has_lists else separator or ";")
        if survey.is_multilabel
        else _Classes(survey)
    )
    counts, n_rows = np.zeros(len(survey.classes), np.int64), np.zeros(2, np.int64)

    def batches() -> Iterator[Results]:
        for batch, verdicts in survey:
            confidences = verdicts.confidences.round(_DECIMALS)  # first, so the limit holds as written
            is_sure = confidences >= (min_confidence or 0)
            chosen = verdicts.classes[is_sure]
            counts[:] += count_given(chosen, len(counts))
            n_rows[:] += len(chosen), len(is_sure) - len(chosen)
            by_class = list(verdicts.probabilities.round(_DECIMALS).T) if probabilities else []
            labels = column.cells(batch, batch.positions[is_sure], chosen)
            yield batch.block, [labels, *map(batch.spread, [confidences, *by_class])]

    columns = output.write(
        batches(), columns=file.columns, added=added, fixed_columns=file.fixed_columns, schema=file.schema
    )
    n_labelled, n_unsure = n_rows.tolist()
    return Written(
        columns, dict(zip(survey.classes, counts.tolist(), strict=True)), n_labelled, n_unsure, output.notes
    )


class _Classes:
    def __init__(self, survey: Survey) -> None:
        self._names = as_arrow(np.array(survey.classes))
        positions: dict[object, int] = {label: position for position, label in enumerate(survey.classes)}
        self._kept = {cell: positions.get(label, -1) for cell, label in (survey.texts.given or {}).items()}

    def cells(self, batch: Batch, rows: np.ndarray, chosen: np.ndarray) -> pa.Array:
        positions = np.full(len(batch), -1)
        if self._kept:
            positions[:] = [self._kept.get(own, -1) for own in batch.labels]
        positions[rows] = chosen
        return self._names.take(as_arrow(positions, positions >= 0))


class _LabelSets:
    """Lists or, with a `separator`, joined text."""

    def __init__(self, survey: Survey, separator: str | None) -> None:
        self._classes, self._separator = survey.classes, separator
        self._names = as_arrow(np.array(survey.classes))
        positions = {label: position for position, label in enumerate(survey.classes)}
        given = cast(Mapping[Spelt, frozenset[Label]], survey.texts.given or {})
        self._kept = {cell: tuple(sorted(positions[label] for label in own)) for cell, own in given.items()}

    def cells(self, batch: Batch, rows: np.ndarray, chosen: np.ndarray) -> pa.Array:
        sets = [self._kept.get(own) for own in batch.labels]
        for row, positions in zip(rows.tolist(), positions_by_row(chosen), strict=True):
            sets[row] = positions
        if self._separator is not None:
            return strings(None if each is None else self._joined(each, self._separator) for each in sets)
        starts = as_arrow(np.cumsum([0, *(len(each or ()) for each in sets)], dtype=np.int32))
        labels = self._names.take(as_arrow(np.array([k for each in sets for k in each or ()], int)))
        return pa.ListArray.from_arrays(
            starts, labels, mask=as_arrow(np.array([each is None for each in sets], bool))
        )

    def _joined(self, positions: tuple[int, ...], separator: str) -> str:
        """A label that holds the separator needs the text of a list."""
        names = [str(self._classes[k]) for k in positions]
        if any(separator in name for name in names):
            return json.dumps(names, ensure_ascii=False)
        return separator.join(names) or NO_LABEL
