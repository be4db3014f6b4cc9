"""A file of reviews as a stream of rows."""

import errno
import os
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastsda._files.arrays import as_arrow, as_mask, bytes_of, strings
from fastsda._files.reading import corpora
from fastsda._files.reading.columnar import class_names
from fastsda._files.reading.columns import Columns
from fastsda._files.reading.exports import find_export
from fastsda._files.reading.folders import Parts, find_parts, is_pattern, read_folder
from fastsda._files.reading.formats import read_table
from fastsda._files.reading.labels import Spelt, label_key, spelt
from fastsda._files.reading.limits import MAX_FIELD_CHARS, SAMPLE_ROWS, check_field
from fastsda._files.reading.notes import NoRowsError, Notes, listed, shown
from fastsda._files.reading.options import NONE, Reading
from fastsda._files.reading.source import Pipe, first_rows, open_source
from fastsda._files.reading.table import Batch, Block, Cells, Documents, ParsedTable, is_blank, names_in

_MAX_ROWS = 2**16  # of a batch
_USUAL_SEPARATORS = ";|,#"

# JSON can hold half of a surrogate pair, as when a text was cut inside an emoji. UTF-8 cannot.
_SURROGATE = re.compile("[\ud800-\udfff]")


class ReviewFile:
    """A file, a folder or a pattern, whose format and columns have been settled from its first rows.

    Iterate over its `batches`. A path can be read many times, a stream once. A fault
    in the file raises ValueError, with the file's name and the line. `options` are fields of `reading`.
    Unless `fixed_columns`, later rows may have cells that `columns` lacks, as in JSON.
    """

    def __init__(
        self, file: str | os.PathLike[str] | BinaryIO, reading: Reading | None = None, **options: Any
    ) -> None:
        self.name = _name_of(file)
        self.reading = replace(reading or Reading(), **options)
        self.told = Notes()
        with self.naming_errors():
            table, self._pipe, is_live = _open(file, self.reading, self.told)
            self._table = table
            self._class_names = class_names(table.schema)
            sample = first_rows((block[:SAMPLE_ROWS].data_rows() for block in table.blocks()), is_live)
            is_short = len(sample) < SAMPLE_ROWS and not is_live and not table.has_header
            is_all_blank = is_short and all(is_blank(cell) for row in sample for cell in row.values())
            if not sample or (not self.reading.is_part and (is_all_blank or not any(sample))):
                raise NoRowsError("the file has no rows of data.")
            self.format = table.format
            self.kind = table.kind
            self.schema = table.schema
            self.fixed_dictionaries = table.fixed_dictionaries
            self.place = self.told.place
            self.columns = table.columns or names_in(sample)
            self.fixed_columns = table.columns is not None
            self._export = export = find_export(sample, next(iter(self.reading.label_names), None))
            self.told.guesses.insert(0, f"Read as {table.format}{f', from {export.tool}' if export else ''}.")
            self.text_columns: list[str] = []
            self.label_columns: list[str] = []  # If there are several, with a 0 or a 1 in each, or a name.
            self.label_column = corpora.LABEL if self.reading.labelled and table.kind != "text" else None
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

    @property
    def promises_several(self) -> bool:
        """Whether a row may have several labels, even if none does."""
        is_joined = self.reading.joiner not in (None, NONE)
        return is_joined or bool(self.label_columns or self.reading.label_hint)

    @property
    def label_separator(self) -> str:
        """What stands between several labels in a cell, if that is known."""
        joiner = self.reading.joiner or (self._export.separator if self._export else "")
        return "" if joiner == NONE else joiner

    @property
    def marks_no_label(self) -> bool:
        """Whether its layout tells a row to which no label applies from one that nobody has labelled."""
        return self._export is not None and self._export.is_seen is not None

    @property
    def is_pipe(self) -> bool:
        return self._pipe is not None

    @property
    def settled(self) -> Reading:
        """What reads another part of the same table as this one was read."""
        return replace(self.reading, text=self.text_columns, is_part=True, **self._table.options)

    def batches(
        self,
        size: int | None = None,
        *,
        n_features: int | None = None,
        passed_over: Container[Spelt] = (),
        select: Callable[[Iterator[Block]], Iterator[Block]] = iter,
    ) -> Iterator[Batch]:
        """Yield the rows as they arrive, up to `size` at a time.

        `n_features` is as for `stack`. A row whose label is `passed_over` is taken to have no document.
        `select` may leave rows out altogether.
        """
        size = min(size or _MAX_ROWS, _MAX_ROWS)
        with self.naming_errors():
            if self._pipe:
                self._pipe.begin_last_pass()
            for whole in select(self._table.blocks()):
                for start in range(0, len(whole.numbers), size):
                    yield self._batch(whole[start : start + size], n_features, passed_over)

    def count_rows(self) -> int:
        """As many as the file is known to have without parsing it, which may be none."""
        with self.naming_errors():
            return self._table.count_rows()

    def stack(self, documents: list[Any], n_features: int | None = None) -> Documents:
        """Make documents into an estimator's input. A matrix is cut or padded to `n_features` columns."""
        return corpora.to_matrix(documents, n_features) if self.kind == "matrix" else documents

    def column_named(self, name: str, option: str) -> str:
        with self.naming_errors():
            if self.kind != "text":
                raise ValueError(f"{self.format} has no columns. Leave out {option}.")
            return self._columns.named(name, option)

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
            kind = NoRowsError if isinstance(error, NoRowsError) else ValueError
            raise kind(f"{self.name}: {error}") from error.__cause__

    def _choose_columns(self, sample: list[Cells]) -> None:
        reading = self.reading
        export = self._export
        guess = self.told.guess
        answers = [
            found if export and isinstance(found := export.answers(row), dict) else {} for row in sample
        ]
        sample = [row | found for row, found in zip(sample, answers, strict=True)]
        self._columns = columns = Columns(
            self._table.columns, sample, self._table.has_header, self._table.header
        )
        questions = names_in(answers)
        label = None
        option = reading.label_option
        named = []
        for name in reading.label_names if reading.labelled else ():
            column = columns.named(name, option)
            named += [column] if name.isdecimal() or reading.numeric else columns.twins(column)
        named = list(dict.fromkeys(named))
        if not named and reading.checked:
            label = columns.added_label()
            if label == self.columns[-1]:  # What was typed in afresh counts, whatever a tool had recorded.
                self._export = None
        if (
            not (named or export)
            and (label is None or not columns.is_filled(label))
            and reading.label_hint[1:]
        ):
            named = columns.hinted(list(map(str, reading.label_hint)))
        label = next(iter(named), label)
        self.label_columns = named if named[1:] else []
        taken = {label, *named, *questions, *(filter(export.is_bookkeeping, columns.names) if export else ())}
        free = [name for name in columns.names if name not in taken]

        text = [columns.named(name, reading.text_option) for name in reading.text_names]
        if not text:
            text = columns.hinted(reading.text_hint) or [columns.guess_text(free, reading.text_option)]
            if len(columns.names) > 1:
                guess(f"Took the text from {listed(text)}. Change with {reading.text_option}.")
        if both := [name for name in text if name in (label, *named)]:
            raise ValueError(
                f"{shown(both[0])} cannot be both {reading.text_option} and {option}. {self.choose(option)}"
            )
        if reading.labelled and not named:
            questions = questions or [name for name in self._class_names if name == "label"]
            others = [name for name in free if name not in text]
            label = label or columns.guess_label(others, questions or list(self._class_names), option)
            if label is not None:
                twins = [label] if reading.numeric or reading.checked else columns.twins(label)
                self.label_columns = twins if twins[1:] else []
                guess(f"Took the labels from {listed(twins)}. Change with {option}.")
            elif len(columns.names) > len(text):
                guess(f"Found no labels among {listed(columns.names)}. Name a column with {option}.")
        self.text_columns = text
        self.label_column = label

    def _batch(self, block: Block, n_features: int | None, passed_over: Container[Spelt]) -> Batch:
        labels = self._labels(block)
        if self.kind == "text":
            documents, is_found = self._texts(block)
        else:
            parse = corpora.parse_features if self.kind == "matrix" else corpora.parse_terms
            documents = list(map(parse, block.column(corpora.COUNTS), map(self.place, block.numbers)))
            is_found = np.array([document is not None for document in documents])
        if block.headings and block.numbers[0] <= max(block.headings):
            is_found &= [number not in block.headings for number in block.numbers]
        if passed_over:
            is_found &= [label not in passed_over for label in labels]
        if isinstance(documents, list):
            found = list(compress(documents, is_found))
        else:
            found = documents if is_found.all() else documents.filter(as_arrow(is_found))
        return Batch(block, labels, np.flatnonzero(is_found), found, self.stack(found, n_features))

    def _texts(self, block: Block) -> tuple[pa.Array, np.ndarray]:
        """The texts as they are written, and which of them are not blank."""
        texts = block.texts(self.text_columns[0]) if len(self.text_columns) == 1 else None
        if texts is None:
            rows = zip(*map(block.column, self.text_columns), strict=True)
            texts = strings(_SURROGATE.sub("\ufffd", "\n".join(_parts(cells))) for cells in rows)
        sizes = np.diff(bytes_of(texts)[1])
        for row in np.flatnonzero(sizes > MAX_FIELD_CHARS).tolist():
            check_field(len(texts[row].as_py() or ""), f"the text of {self.place(block.numbers[row])}")
        return texts, (sizes > 0) & as_mask(pc.invert(pc.utf8_is_space(texts)))

    def _labels(self, block: Block) -> list[Spelt]:
        if (name := self.label_column) is None:
            return [None] * len(block.numbers)
        if self.label_columns:
            rows = list(zip(*map(block.column, self.label_columns), strict=True))
            rows = _without_headings(rows, block, (None,) * len(self.label_columns))
            return _map_distinct(_of_columns, rows)
        cells = block.column(name)
        export = self._export
        known = self.reading.label_hint
        if names := self._class_names.get(name):
            cells = _map_distinct(partial(_named, names=names), cells)
        for index, row in enumerate(block.rows() if export else ()):
            if export is not None and isinstance(answers := export.answers(row), dict):
                cell = answers.get(name, cells[index])
                cells[index] = [] if is_blank(cell) and export.is_seen and export.is_seen(row) else cell
            else:
                self.told.repair(str(answers), block.numbers[index])
                cells[index] = None
        if self.reading.joiner is None and known:  # The model's labels show which separator is meant.
            separators = list(filter(None, [self.reading.separator_hint, *_USUAL_SEPARATORS]))
        else:
            separators = list(filter(None, [self.reading.joiner or self.label_separator]))
        cells = _without_headings(cells, block, None)
        if self.reading.numeric and _are_finite_numbers(cells):  # scores may all differ
            return list(map(str, cells))
        keys = set(map(label_key, known))

        def read(cell: Any) -> Spelt:
            try:
                return spelt(cell, separators, keys)
            except ValueError as error:
                raise ValueError(f"on {self.place(block.numbers[cells.index(cell)])}, {error}") from None

        return _map_distinct(read, cells)


def _of_columns(cells: Sequence[Any]) -> Spelt:
    """A row of blanks is not labelled."""
    spellings = tuple("" if label_key(cell) is None else str(cell) for cell in cells)
    return spellings if any(spellings) else None


def _map_distinct(function: Callable[[Any], Any], cells: list[Any]) -> list[Any]:
    """Call it once for each different cell. A list has no hash, and 1 equals True, so they go by repr."""
    keys = list(map(repr, cells))
    results = {key: function(cell) for key, cell in dict(zip(keys, cells, strict=True)).items()}
    return list(map(results.__getitem__, keys))


def _are_finite_numbers(cells: list[Any]) -> bool:
    try:
        return set(map(type, cells)) <= {str, int, float} and bool(np.isfinite(np.array(cells, float)).all())
    except (ValueError, OverflowError):
        return False


def _without_headings(cells: list[Any], block: Block, blank: Any) -> list[Any]:
    if not block.headings or block.numbers[0] > max(block.headings):
        return cells
    return [
        blank if number in block.headings else cell for number, cell in zip(block.numbers, cells, strict=True)
    ]


def _named(cell: Any, names: Mapping[int, str]) -> Any:
    if isinstance(cell, list):
        return [_named(each, names) for each in cell]
    return names.get(cell) if isinstance(cell, int) else cell


def _open(
    file: str | os.PathLike[str] | BinaryIO, reading: Reading, notes: Notes
) -> tuple[ParsedTable, Pipe | None, bool]:
    if isinstance(file, str | os.PathLike):
        path = Path(file).expanduser().absolute()
        if path.is_dir() or is_pattern(path):
            listing = find_parts(path)
            if listing.names:
                return Parts(listing, reading, notes).table, None, False
            if not path.is_dir():
                raise FileNotFoundError(errno.ENOENT, "No such file, and no file matches it", os.fspath(file))
            return read_folder(path, reading, notes), None, False
    source = open_source(file, reading, notes)
    return read_table(source), source.pipe, source.is_live


def _parts(cells: Sequence[Any]) -> Iterator[str]:
    for cell in cells:
        if isinstance(cell, list):
            yield from _parts(cell)
        elif not is_blank(cell):
            yield cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _name_of(file: str | os.PathLike[str] | BinaryIO) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    if not hasattr(file, "read"):
        raise TypeError(f"Expected a path, got {type(file).__name__}.")
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "standard input"
