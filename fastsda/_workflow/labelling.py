"""Writing a file's rows again, with a model's labels beside them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastsda._files import Label, Output, Results, as_arrow
from fastsda._workflow.survey import Survey

_DECIMALS = 4


@dataclass(frozen=True)
class Written:
    """The names that the new columns got, the rows given each label, and those left blank as unsure."""

    columns: list[str]
    labels: dict[Label, int]
    n_unsure: int
    notes: list[str]


def write_labels(
    survey: Survey, output: Output, *, probabilities: bool, min_confidence: float | None
) -> Written:
    """Write every row, a batch at a time. A row that had a label already keeps it, with no confidence."""
    file, given = survey.texts.file, survey.texts.given
    added = ["prediction", "confidence"]
    if probabilities:
        added += [f"probability_{label}" for label in survey.classes]
    names, unsure = as_arrow(np.array(survey.classes)), len(survey.classes)
    positions = {label: position for position, label in enumerate(survey.classes)}
    kept = {spelling: positions.get(label, unsure) for spelling, label in (given or {}).items()}
    counts = np.zeros(unsure + 1, np.int64)

    def batches() -> Iterator[Results]:
        for batch, verdicts in survey:
            confidences = verdicts.confidences.round(_DECIMALS)  # first, so the limit holds as written
            chosen = np.where(confidences >= (min_confidence or 0), verdicts.classes, unsure)
            counts[:] += np.bincount(chosen, minlength=len(counts))
            rows = np.full(len(batch), unsure)
            if kept:
                rows[:] = [kept.get(own or "", unsure) for own in batch.labels]
            rows[batch.positions] = chosen
            by_class = list(verdicts.probabilities.round(_DECIMALS).T) if probabilities else []
            labels = names.take(as_arrow(rows, rows != unsure))
            yield batch.block, [labels, *map(batch.spread, [confidences, *by_class])]

    columns = output.write(
        batches(), columns=file.columns, added=added, fixed_columns=file.fixed_columns, schema=file.schema
    )
    *labelled, n_unsure = counts.tolist()
    return Written(columns, dict(zip(survey.classes, labelled, strict=True)), n_unsure, output.notes)
