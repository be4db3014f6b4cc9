"""All the files of one fit, opened and checked against each other before any work, and its estimator."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from fastsda._classifier import TransferClassifier, TransferEstimator, TransferRegressor
from fastsda._cli.files import DocumentFile, Input
from fastsda._cli.labelled import LabelledRows, pool_sources, read_checked, read_public_reviews, read_source
from fastsda._cli.printing import shows_progress
from fastsda._cli.stored import StoredSources
from fastsda._files import Documents, Label, Reading, ReviewFile, label_key
from fastsda._input.labels import read_prior
from fastsda._utils.reservoir import Reservoir
from fastsda._utils.types import Sparse

#: Of each domain, for the distance between them.
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class TrainingFiles:
    """Only the sources, which `pooled` joins, and the checked rows are in memory."""

    sources: list[LabelledRows]
    pooled: LabelledRows
    target: DocumentFile
    others: list[DocumentFile]
    checked: LabelledRows | None

    @property
    def unlabelled_files(self) -> list[ReviewFile]:
        """A partly labelled target counts as a source."""
        return [documents.file for documents in (self.target, *self.others) if not documents.given]


@dataclass(frozen=True)
class SourceFiles:
    """The files of a fit that has no target. No text of theirs is in memory."""

    sources: list[LabelledRows]
    pooled: LabelledRows

    #: The documents that go with `pooled.y`.
    X: Any
    others: list[DocumentFile]
    text_columns: tuple[str, ...]


class SampledStream:
    """Batches for a fit. They are counted and sampled as they go by, which saves reading the file again."""

    n_texts: int
    sample: Documents

    def __init__(self, documents: DocumentFile, seed: int) -> None:
        self._documents = documents
        self._seed = seed

    def __iter__(self) -> Iterator[Documents]:
        file = self._documents.file
        reservoir = Reservoir(SAMPLE_ROWS, self._seed)
        for batch in self._documents.batches():
            if len(batch.positions):
                reservoir.add_lazily(len(batch.positions), batch.document)
                yield batch.X
        if not reservoir.n_seen:
            raise ValueError(f"{file.name}: no row has any text. {file.choose(file.reading.text_option)}")
        self.n_texts = reservoir.n_seen
        self.sample = file.stack(reservoir.sample().tolist(), self._documents.n_features)


def read_training_files(
    sources: Sequence[Input],
    target: str | None,
    others: Sequence[str],
    checked: Input | None,
    *,
    public: bool,
    source_reading: Reading,
    target_reading: Reading,
    others_reading: Reading,
) -> TrainingFiles:
    """Without a target, the rows of the one source that have no label are the target.

    With `public`, the public reviews come before any other source.
    """
    is_partial = target is None
    _refuse_pipes([sources[0] if target is None else target, *others])
    files, hint = _open_alike(sources, source_reading)
    target_file = (
        files[0] if target is None else ReviewFile(target, target_reading, labelled=False, text_hint=hint)
    )
    other_files = [ReviewFile(path, others_reading, labelled=False, text_hint=hint) for path in others]
    _check_kinds([*files, target_file, *other_files])
    if public:
        _check_beside_public(target_file)

    labelled = [read_public_reviews()] if public else []
    labelled += [read_source(file, is_partial=is_partial) for file in files]
    target_documents = DocumentFile(target_file, given=labelled[0].cells if is_partial else {})
    other_documents = list(map(DocumentFile, other_files))
    if target_file.kind == "matrix":
        _give_one_width(labelled, [target_documents, *other_documents])
    pooled = pool_sources(labelled)
    if is_partial and not labelled[0].n_blank:
        raise ValueError(
            f"Every text of {target_file.name} has a label, so none is left to label. Name the file to "
            "label after it."
        )
    checked_rows = None if checked is None else _read_sample(checked, pooled, target_documents)
    return TrainingFiles(labelled, pooled, target_documents, other_documents, checked_rows)


@contextmanager
def open_sources(
    sources: Sequence[Input],
    others: Sequence[str],
    *,
    public: bool,
    source_reading: Reading,
    others_reading: Reading,
) -> Iterator[SourceFiles]:
    """Texts wait in temporary files. Counts of terms are held in memory."""
    _refuse_pipes(others)
    files, hint = _open_alike(sources, source_reading)
    unlabelled = [
        DocumentFile(ReviewFile(path, others_reading, labelled=False, text_hint=hint)) for path in others
    ]
    if every_file := [*files, *(other.file for other in unlabelled)]:
        _check_kinds(every_file)
        if public:
            _check_beside_public(every_file[0])

    if files and files[0].kind != "text":
        labelled = list(map(read_source, files))
        if files[0].kind == "matrix":
            _give_one_width(labelled, unlabelled)
        pooled = pool_sources(labelled)
        yield SourceFiles(labelled, pooled, pooled.X, unlabelled, hint)
        return
    with StoredSources() as stored:
        labelled = [stored.add_rows(read_public_reviews())] if public else []
        labelled += map(stored.add_file, files)
        texts = stored.texts()
        pooled = replace(pool_sources(labelled), repeats=texts.repeats)
        yield SourceFiles(labelled, pooled, texts, unlabelled, hint)


def new_estimator(arguments: argparse.Namespace, pooled: LabelledRows) -> TransferEstimator:
    common = {
        "vectors": arguments.vectors,
        "device": arguments.device,
        "n_threads": arguments.threads,
        "random_state": arguments.seed,
        "verbose": shows_progress(),
    }
    if pooled.is_numeric:
        return TransferRegressor(**common)
    given = {"n_taught": arguments.taught, "defer": arguments.defer, "decision": arguments.decision}
    return TransferClassifier(
        target_prior=arguments.prior and _read_prior(arguments.prior, list(pooled.counts)),
        teacher=arguments.teacher,
        **common,
        **{name: value for name, value in given.items() if value is not None},
    )


def _read_prior(shares: list[tuple[str, float]], classes: list[Label]) -> dict[Label, float]:
    """A class may be named in any of its spellings."""
    class_of = {label_key(label): label for label in classes}
    prior = {class_of.get(label_key(label), label): share for label, share in shares}
    if len(prior) < len(shares):
        raise ValueError("--prior names a class twice. Give it once for each class.")
    read_prior(prior, np.array(classes), "--prior")  # as `fit` will, but in the option's name
    return prior


def describe_validation(estimator: TransferEstimator, pooled: LabelledRows) -> str:
    score = estimator.validation_score_
    if pooled.is_numeric:
        return f"a correlation of {score:.2f}"
    if pooled.is_multilabel:
        return f"{score:.1%} micro-F1"
    return f"{score:.1%} balanced accuracy, where chance is {1 / len(pooled.counts):.1%}"


def _refuse_pipes(unlabelled: Sequence[Input]) -> None:
    for path in unlabelled:
        if not isinstance(path, str) or path == "-" or Path(path).is_fifo():
            raise ValueError(
                "Unlabelled texts are read more than once, so they cannot be a pipe. Save them to a file."
            )


def _open_alike(sources: Sequence[Input], reading: Reading) -> tuple[list[ReviewFile], tuple[str, ...]]:
    """The files, and the first one's columns of text, which the others are searched for first."""
    files = [ReviewFile(source, reading) for source in sources[:1]]
    hint = tuple(files[0].text_columns) if files else ()
    return files + [ReviewFile(source, reading, text_hint=hint) for source in sources[1:]], hint


def _check_beside_public(file: ReviewFile) -> None:
    if file.kind != "text":
        raise ValueError(f"The public reviews are texts, and {file.name} is {file.format}.")


def _read_sample(checked: Input, pooled: LabelledRows, target: DocumentFile) -> LabelledRows:
    """The options for reading are not for this file, which `sample` wrote."""
    classes = list(pooled.counts)
    file = ReviewFile(
        checked,
        checked=True,
        text_hint=target.file.text_columns,
        label_hint=classes if pooled.is_multilabel else (),
        separator_hint=pooled.separator,
        text_option="`fastsda calibrate --text`",
        label_option="`fastsda calibrate --label`",
    )
    _check_kinds([target.file, file])
    return read_checked(file, classes, target.n_features)


def _check_kinds(files: Sequence[ReviewFile]) -> None:
    first = files[0]
    if other := next((file for file in files if file.kind != first.kind), None):
        raise ValueError(
            f"{first.name} is {first.format} and {other.name} is {other.format}. Give both as texts, or both "
            "as counts in one format."
        )


def _give_one_width(sources: Sequence[LabelledRows], streams: Sequence[DocumentFile]) -> None:
    """An svmlight file is only as wide as the highest index that it happens to use."""
    matrices = [cast(Sparse, source.X) for source in sources]
    streamed = (cast(Sparse, batch.X) for stream in streams for batch in stream.batches())
    width = max(X.shape[1] for X in chain(matrices, streamed))
    for X in matrices:
        X.resize((X.shape[0], width))  # type: ignore[arg-type]
    for stream in streams:
        stream.n_features = width
