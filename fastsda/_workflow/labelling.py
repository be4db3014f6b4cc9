"""Writing a file's rows again, with a model's labels beside them."""

import gc
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastsda._files import Label, Output, Results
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
    choices = np.array([*survey.classes, None], dtype=object)  # the last is for unsure rows
    counts = np.zeros(len(choices), np.int64)

    def batches() -> Iterator[Results]:
        for batch, verdicts in survey:
            confidences = verdicts.confidences.round(_DECIMALS)  # first, so the limit holds as written
            chosen = np.where(confidences >= (min_confidence or 0), verdicts.classes, len(choices) - 1)
            counts[:] += np.bincount(chosen, minlength=len(choices))
            by_class = verdicts.probabilities.round(_DECIMALS).T.tolist() if probabilities else []
            block, (labels, *others) = batch.beside(choices[chosen].tolist(), confidences.tolist(), *by_class)
            if given is not None:
                labels = [
                    given.get(own or "", label) for own, label in zip(batch.labels, labels, strict=True)
                ]
            yield block, [labels, *others]

    gc.freeze()  # or the collector would go through all of scikit-learn every few batches
    try:
        columns = output.write(
            batches(), columns=file.columns, added=added, fixed_columns=file.fixed_columns, schema=file.schema
        )
    finally:
        gc.unfreeze()
    *labelled, n_unsure = counts.tolist()
    return Written(columns, dict(zip(survey.classes, labelled, strict=True)), n_unsure, output.notes)
