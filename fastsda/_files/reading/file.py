"""A file of reviews as a stream of rows."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from fastsda._files.reading import counts
from fastsda._files.reading.columns import Columns, added_label
from fastsda._files.reading.formats import read_table
from fastsda._files.reading.labels import label_key
from fastsda._files.reading.limits import MAX_FIELD_CHARS, check_field
from fastsda._files.reading.source import open_source
from fastsda._files.reading.table import Cells, flattened, is_blank, names_in
from fastsda._files.reading.wording import listed, shown
from fastsda._utils.types import Sparse

#: Texts, ``{term: count}`` mappings, or the rows of a matrix.
Documents: TypeAlias = list[Any] | Sparse

# JSON can hold half of a surrogate pair, as when a text was cut inside an emoji. UTF-8 cannot.
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    """One row of a file.

    Attributes
    ----------
    number : int
        Where it begins: a line, a workbook's row or a JSON document's item.
    cells : dict
        All its cells by column, as the file has them.
    document : str, dict or None
        Its text, ``{term: count}`` or ``{index: value}``; None if it has no text.
    label : str or None
        Its label as the file spells it; None if it has none.
    """

    number: int
    cells: Cells
    document: Any
    label: str | None


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, and as `X` the documents of those that have one."""

    rows: list[Row]
    X: Documents

    def beside(self, *columns: Sequence[Any]) -> list[tuple[Cells, tuple[Any, ...]]]:
        """Pair each row's cells with its results, from columns that are as long as `X`.

        A row without a document gets None in each column.
        """
        results = zip(*columns, strict=True)
        blank = (None,) * len(columns)
        return [(row.cells, blank if row.document is None else next(results)) for row in self.rows]


class ReviewFile:
    """A file whose format and columns have been settled from its first rows.

    Iterate over it for rows, or over `batches`. A path can be read many times, a stream once. A fault
    in the file raises ValueError, with the file's name and the line.

    Parameters
    ----------
    file : path or binary stream
        A stream need not be seekable, and is left open.
    text, label, encoding
        As for `read_reviews`.
    labelled : bool
        If False, no label is looked for.
    checked : bool
        If True, the label column that `fastsda sample` adds is preferred to a guess.
    text_hint : sequence of str
        The text columns to prefer to a guess, if the file has them all.
    text_option, label_option : str
        The options that messages name for choosing the text and the label.

    Attributes
    ----------
    name, format, text_option : str
        For messages.
    kind : {"text", "terms", "matrix"}
        What the documents are.
    columns : list of str
        The names of the cells.
    fixed_columns : bool
        If False, as for JSON, later rows may have cells that `columns` lacks.
    text_columns : list of str
    label_column : str or None
    notes : list of str
        The guesses that were made.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | BinaryIO,
        *,
        text: str | Sequence[str] | None = None,
        label: str | None = None,
        encoding: str | None = None,
        labelled: bool = True,
        checked: bool = False,
        text_hint: Sequence[str] = (),
        text_option: str = "--text",
        label_option: str = "--label",
    ) -> None:
        self.name, self.text_option = _name_of(file), text_option
        self.notes: list[str] = []
        text_names = [str(name) for name in ([text] if isinstance(text, str | int) else text or [])]
        label_name = str(label) if labelled and label is not None else None
        wanted = [*text_names, *text_hint, *filter(None, [label_name])]

        with self.naming_errors():
            source = open_source(file, self.notes)
            self._pipe = source.pipe
            self._table = table = read_table(source, encoding, wanted, self.notes)
            sample = table.sample()
            if not any(sample):
                raise ValueError("the file has no rows of data.")
            self.format, self.kind = table.format, table.kind
            self.columns = table.columns or names_in(sample)
            self.fixed_columns = table.columns is not None
            self.notes.insert(0, f"Read as {table.format}.")

            self.text_columns: list[str] = []
            self.label_column: str | None = None
            if table.kind == "text":
                columns = Columns(table.columns, sample, table.has_header)
                self.label_column = None if label_name is None else columns.named(label_name, label_option)
                if checked and label_name is None:
                    self.label_column = added_label(self.columns)
                self._choose_text(columns, text_names, text_hint, text_option)
                if labelled and label_name is None:
                    self._guess_label(columns, label_option)
            elif text_names or label_name:
                raise ValueError(f"{table.format} has no columns. Leave out {text_option} and --label.")
            elif labelled:
                self.label_column = counts.LABEL

    def __iter__(self) -> Iterator[Row]:
        with self.naming_errors():
            if self._pipe:
                self._pipe.begin_last_pass()
            read_document = self._text if self.kind == "text" else self._counts
            for number, cells in self._table.rows():
                flat = cells if self.fixed_columns else flattened(cells)
                label = (
                    None if self.label_column is None else self._label(flat.get(self.label_column), number)
                )
                yield Row(number, cells, read_document(flat, number), label)

    def batches(self, size: int = 1000, *, n_features: int | None = None) -> Iterator[Batch]:
        """Yield the rows, `size` at a time. `n_features` is as for `stack`."""
        stream = iter(self)
        while rows := list(islice(stream, size)):
            documents = [row.document for row in rows if row.document is not None]
            yield Batch(rows, self.stack(documents, n_features))

    def stack(self, documents: list[Any], n_features: int | None = None) -> Documents:
        """Make documents into an estimator's input. A matrix is cut or padded to `n_features` columns."""
        return counts.to_matrix(documents, n_features) if self.kind == "matrix" else documents

    def place(self, number: int) -> str:
        """Say where a row is, for a message."""
        return f"{self._table.unit} {number}"

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Put the file's name before the message of a ValueError."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from error.__cause__

    def _choose_text(self, columns: Columns, names: list[str], hint: Sequence[str], option: str) -> None:
        if names:
            self.text_columns = [columns.named(name, option) for name in names]
        else:
            self.text_columns = columns.hinted(hint) or [columns.guess_text(self.label_column, option)]
            if len(self.columns) > 1:
                self.notes.append(f"Took the text from {listed(self.text_columns)}. Change with {option}.")
        if self.label_column in self.text_columns:
            raise ValueError(f"{shown(self.label_column)} cannot be both {option} and --label.")

    def _guess_label(self, columns: Columns, option: str) -> None:
        self.label_column = self.label_column or columns.guess_label(self.text_columns, option)
        if self.label_column is not None:
            self.notes.append(f"Took the labels from {shown(self.label_column)}. Change with {option}.")
        elif len(self.columns) > len(self.text_columns):
            self.notes.append(f"Found no labels among {listed(self.columns)}. Name a column with {option}.")

    def _counts(self, cells: Cells, number: int) -> Any:
        if self.kind == "matrix":
            return counts.parse_features(cells[counts.COUNTS], self.place(number))
        return counts.parse_terms(cells[counts.COUNTS], self.place(number)) or None

    def _text(self, cells: Cells, number: int) -> str | None:
        text = cells.get(self.text_columns[0])
        if len(self.text_columns) > 1 or not isinstance(text, str):
            parts = (part for name in self.text_columns for part in _parts(cells.get(name)))
            text = "\n".join(str(part).strip() for part in parts if not is_blank(part))
        if len(text := text.strip()) > MAX_FIELD_CHARS:
            check_field(len(text), f"the text of {self.place(number)}")
        return _normalised(text) or None

    def _label(self, cell: Any, number: int) -> str | None:
        labels = _parts(cell)
        if len(labels) > 1:
            raise ValueError(f"{self.place(number)} has several labels. Give --label a column with one.")
        return str(labels[0]) if labels and label_key(labels[0]) is not None else None


def _normalised(text: str) -> str:
    """Give the same review, whichever system saved it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text.replace("\xa0", " ")))


def _parts(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _name_of(file: str | os.PathLike[str] | BinaryIO) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    if not hasattr(file, "read"):
        raise TypeError(f"Expected a path, got {type(file).__name__}.")
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "standard input"
