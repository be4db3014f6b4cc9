"""All the files of one fit, opened and checked against each other before any work."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from fastsda._files import Documents, Label, Reading, ReviewFile, count_labels
from fastsda._input.documents import join_documents
from fastsda._utils.types import Sparse
from fastsda._workflow.inputs import Input, Texts
from fastsda._workflow.sources import (
    Labelled,
    pooled_labels,
    public_source,
    read_checked,
    read_source,
)


@dataclass(frozen=True)
class Corpus:
    """`X` and `y` are those of the sources, pooled. Only they and the checked rows are in memory."""

    sources: list[Labelled]
    X: Documents
    y: np.ndarray
    target: Texts
    others: list[Texts]
    checked: Labelled | None

    @property
    def counts(self) -> dict[Label, int]:
        return count_labels(self.y)


def read_corpus(
    sources: Sequence[Input],
    target: str | None,
    others: Sequence[str],
    checked: Input | None,
    *,
    public: bool = False,
    source_reading: Reading,
    target_reading: Reading,
    others_reading: Reading,
) -> Corpus:
    """Without a target, the rows of the one source that have no label are the target.

    With `public`, the public reviews come before any other source.
    """
    for path in [sources[0] if target is None else target, *others]:
        if not isinstance(path, str) or path == "-" or Path(path).is_fifo():
            raise ValueError(
                "Unlabelled texts are read more than once, so they cannot be a pipe. Save them to a file."
            )
    files = [ReviewFile(source, source_reading) for source in sources[:1]]
    hint = files[0].text_columns if files else ()
    files += [ReviewFile(source, source_reading, text_hint=hint) for source in sources[1:]]
    target_file = (
        files[0] if target is None else ReviewFile(target, target_reading, labelled=False, text_hint=hint)
    )
    other_files = [ReviewFile(path, others_reading, labelled=False, text_hint=hint) for path in others]
    _check_kinds([*files, target_file, *other_files])

    if public and target_file.kind != "text":
        raise ValueError(f"The public reviews are texts, and {target_file.name} is {target_file.format}.")
    labelled = [
        *([public_source()] if public else []),
        *(read_source(file, is_partial=target is None) for file in files),
    ]
    y = pooled_labels(labelled)
    if target is None and not labelled[0].n_blank:
        raise ValueError(
            f"Every text of {target_file.name} has a label, so none is left to label. Name the file to "
            "label after it."
        )
    streams = [
        Texts(target_file, given=labelled[0].spellings if target is None else None),
        *map(Texts, other_files),
    ]
    if target_file.kind == "matrix":
        _give_one_width(labelled, streams)

    checked_rows = None
    if checked is not None:
        # The options for reading are not for this file, which `sample` wrote.
        reading = Reading(
            text_option="`fastsda calibrate --text`", label_option="`fastsda calibrate --label`"
        )
        hints = {
            "text_hint": target_file.text_columns,
            "label_hint": list(count_labels(y)) * isinstance(y[0], frozenset),
        }
        file = ReviewFile(checked, reading, checked=True, **hints)
        _check_kinds([target_file, file])
        checked_rows = read_checked(file, list(count_labels(y)), streams[0].n_features)
    X = join_documents([source.X for source in labelled])
    return Corpus(labelled, X, y, streams[0], streams[1:], checked_rows)


def _check_kinds(files: Sequence[ReviewFile]) -> None:
    first = files[0]
    if other := next((file for file in files if file.kind != first.kind), None):
        raise ValueError(
            f"{first.name} is {first.format} and {other.name} is {other.format}. Give both as texts, or both "
            "as counts in one format."
        )


def _give_one_width(sources: Sequence[Labelled], streams: Sequence[Texts]) -> None:
    """An svmlight file is only as wide as the highest index that it happens to use."""
    matrices = [cast(Sparse, source.X) for source in sources]
    width = max(cast(Sparse, X).shape[1] for X in chain(matrices, *streams))
    for X in matrices:
        X.resize((X.shape[0], width))  # type: ignore[arg-type]
    for stream in streams:
        stream.n_features = width
