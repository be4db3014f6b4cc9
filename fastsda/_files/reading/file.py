"""A file of reviews as a stream of rows."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from fastsda._files.reading import counts
from fastsda._files.reading.columns import Columns
from fastsda._files.reading.exports import find_export
from fastsda._files.reading.formats import read_table
from fastsda._files.reading.labels import labels_in
from fastsda._files.reading.limits import MAX_FIELD_CHARS, SAMPLE_ROWS, check_field
from fastsda._files.reading.notes import Notes, listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.source import open_source
from fastsda._files.reading.table import Block, Cells, is_blank, names_in
from fastsda._utils.types import Sparse

#: Texts, ``{term: count}`` mappings, or the rows of a matrix.
Documents: TypeAlias = list[Any] | Sparse

# JSON can hold half of a surrogate pair, as when a text was cut inside an emoji. UTF-8 cannot.
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    number: int  # Where it begins, for `ReviewFile.place`.
    cells: Cells  # As the file has them.
    document: Any  # Its text, {term: count} or {index: value}; None if it has no text.
    label: str | None  # As the file spells it.


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, with the document and the label of each. `X` has the documents that are not None."""

    block: Block
    documents: list[Any]
    labels: list[str | None]
    X: Documents

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(Row, self.block.numbers, self.block.rows(), self.documents, self.labels))

    @property
    def rows_with_documents(self) -> list[Row]:
        """Those that `X` has."""
        return [row for row in self.rows if row.document is not None]

    def beside(self, *columns: Sequence[Any]) -> tuple[Block, list[Sequence[Any]]]:
        """Pair the rows with results, which are as long as `X`. A row without a document gets None."""
        if None not in self.documents:
            return self.block, list(columns)
        spread = (
            [None if d is None else next(values) for d in self.documents] for values in map(iter, columns)
        )
        return self.block, list(spread)


class ReviewFile:
    """A file or a folder, whose format and columns have been settled from its first rows.

    Iterate over it for rows, or over `batches`. A path can be read many times, a stream once. A fault
    in the file raises ValueError, with the file's name and the line. `options` are fields of `reading`.
    Unless `fixed_columns`, later rows may have cells that `columns` lacks, as in JSON.
    """

    def __init__(
        self, file: str | os.PathLike[str] | BinaryIO, reading: Reading | None = None, **options: Any
    ) -> None:
        self.name, self.reading, self.told = _name_of(file), replace(reading or Reading(), **options), Notes()
        with self.naming_errors():
            source = open_source(file, self.reading, self.told)
            self._pipe, self._table = source.pipe, (table := read_table(source))
            sample = source.sample(block[:SAMPLE_ROWS].rows() for block in table.blocks())
            if not any(sample):
                raise ValueError("the file has no rows of data.")
            self.format, self.kind, self.schema = table.format, table.kind, table.schema
            self.place = self.told.place
            self.columns, self.fixed_columns = table.columns or names_in(sample), table.columns is not None
            self._export = export = find_export(sample, self.reading.label)
            self.told.guesses.insert(0, f"Read as {table.format}{f', from {export.tool}' if export else ''}.")
            self.text_columns: list[str] = []
            self.label_column = counts.LABEL if self.reading.labelled and table.kind != "text" else None
            if table.kind == "text":
                self._choose_columns(sample)
            elif self.reading.text or self.reading.label:
                raise ValueError(
                    f"{table.format} has no columns. Leave out {self.reading.text_option} and --label."
                )

    @property
    def notes(self) -> list[str]:
        """The guesses, and the repairs to the rows that have been read so far."""
        return self.told.guesses + self.told.repairs

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(batch.rows for batch in self.batches())

    def batches(self, size: int = 2000, *, n_features: int | None = None) -> Iterator[Batch]:
        """Yield the rows as they arrive, up to `size` at a time. `n_features` is as for `stack`."""
        with self.naming_errors():
            if self._pipe:
                self._pipe.begin_last_pass()
            for whole in self._table.blocks():
                for start in range(0, len(whole.numbers), size):
                    block = whole[start : start + size]
                    documents = self._documents(block)
                    yield Batch(block, documents, self._labels(block), self.stack(documents, n_features))

    def stack(self, documents: list[Any], n_features: int | None = None) -> Documents:
        """Make documents into an estimator's input. A matrix is cut or padded to `n_features` columns."""
        documents = [document for document in documents if document is not None]
        return counts.to_matrix(documents, n_features) if self.kind == "matrix" else documents

    def choose(self, option: str) -> str:
        """Advice for an error about columns."""
        if self.kind != "text":
            return f"It was read as {self.format}."
        split = f" If it has more columns, give {self.reading.option('separator')}."
        return self._columns.choose(option) + (split if len(self.columns) == 1 else "")

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Put the file's name before the message of a ValueError."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from error.__cause__

    def _choose_columns(self, sample: list[Cells]) -> None:
        reading, export, guess = self.reading, self._export, self.told.guess
        answers = [
            found if export and isinstance(found := export.answers(row), dict) else {} for row in sample
        ]
        sample = [row | found for row, found in zip(sample, answers, strict=True)]
        self._columns = columns = Columns(self._table.columns, sample, self._table.has_header)
        questions, label, option = names_in(answers), None, reading.label_option
        if reading.labelled and reading.label is not None:
            label = columns.named(str(reading.label), option)
        elif reading.checked:
            label = columns.added_label()
            if label == self.columns[-1]:  # What was typed in afresh counts, whatever a tool had recorded.
                self._export = None
        taken = {label, *questions, *(filter(export.is_bookkeeping, columns.names) if export else ())}
        free = [name for name in columns.names if name not in taken]

        text = [columns.named(name, reading.text_option) for name in reading.text_names]
        if not text:
            text = columns.hinted(reading.text_hint) or [columns.guess_text(free, reading.text_option)]
            if len(columns.names) > 1:
                guess(f"Took the text from {listed(text)}. Change with {reading.text_option}.")
        if label in text:
            raise ValueError(
                f"{shown(label)} cannot be both {reading.text_option} and {option}. {self.choose(option)}"
            )
        if reading.labelled and reading.label is None:
            label = label or columns.guess_label(
                [name for name in free if name not in text], questions, option
            )
            if label is not None:
                guess(f"Took the labels from {shown(label)}. Change with {option}.")
            elif len(columns.names) > len(text):
                guess(f"Found no labels among {listed(columns.names)}. Name a column with {option}.")
        self.text_columns, self.label_column = text, label

    def _documents(self, block: Block) -> list[Any]:
        if self.kind != "text":
            parse = counts.parse_features if self.kind == "matrix" else counts.parse_terms
            return list(map(parse, block.column(counts.COUNTS), map(self.place, block.numbers)))
        texts, *more = columns = [block.column(name) for name in self.text_columns]
        if more or set(map(type, texts)) != {str}:
            texts = ["\n".join(_parts(cells)) for cells in zip(*columns, strict=True)]
        if len(longest := max(texts, key=len)) > MAX_FIELD_CHARS:
            check_field(len(longest), f"the text of {self.place(block.numbers[texts.index(longest)])}")
        return _normalised(texts)

    def _labels(self, block: Block) -> list[str | None]:
        if (name := self.label_column) is None:
            return [None] * len(block.numbers)
        cells, labels = list(block.column(name)), list[str | None]()
        for index, answers in enumerate(map(self._export.answers, block.rows()) if self._export else ()):
            if isinstance(answers, dict):
                cells[index] = answers.get(name, cells[index])
            else:
                self.told.repair(answers, block.numbers[index])
                cells[index] = None
        for number, found in zip(block.numbers, map(labels_in, cells), strict=True):
            if len(found) > 1:
                raise ValueError(
                    f"{self.place(number)} has several labels, {listed(found)}, and multi-label is not "
                    f"supported. Keep one in each row. {self.choose(self.reading.label_option)}"
                )
            labels.append(str(found[0]) if found else None)
        return labels


def _parts(cells: Sequence[Any]) -> Iterator[str]:
    for cell in cells:
        if isinstance(cell, list):
            yield from _parts(cell)
        elif not is_blank(cell):
            yield (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def _normalised(texts: Sequence[str]) -> list[str | None]:
    """Give the same review, whichever system saved it."""
    return [t or None if t.isascii() and "\r" not in t else _tidied(t) for t in map(str.strip, texts)]


def _tidied(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))


def _name_of(file: str | os.PathLike[str] | BinaryIO) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    if not hasattr(file, "read"):
        raise TypeError(f"Expected a path, got {type(file).__name__}.")
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "standard input"
