"""Where the output goes, in which format, and under which column names."""

import errno
import gzip
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fastsda._files.arrays import bytes_of, strings
from fastsda._files.reading.notes import counted
from fastsda._files.reading.table import Block, free_name, names_in
from fastsda._files.writing.columnar import find_schema, write_columnar
from fastsda._files.writing.overlap import Protected, check_standard_output, refuse_inputs
from fastsda._files.writing.taken import write_unless_taken
from fastsda._files.writing.text import FormulaGuard, delimited_lines, json_array_lines, json_lines
from fastsda._files.writing.xlsx import write_xlsx
from fastsda._utils.atomic import atomic_write

Destination = str | os.PathLike[str]
#: Some rows, and their values for each new column.
Results = tuple[Block, Sequence[pa.Array]]

_TEXT_FORMATS = ("csv", "tsv", "jsonl", "json")
_COLUMNAR_FORMATS = ("parquet", "arrow", "feather")


def check_output(path: Destination, inputs: Iterable[Protected] = ()) -> None:
    """Refuse a path that cannot be written, or that would change one of the inputs."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "The output must be a file, not a folder", os.fspath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "The output's folder does not exist", os.fspath(path))
    if target.exists() and not target.is_file():
        return
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The output cannot be written", os.fspath(path))
    refuse_inputs(path, inputs)


class Output:
    """A file, whose extension gives the format, or None for standard output. It is checked before any work.

    `inputs` must not be overwritten. With `raw`, no apostrophe is put before formulas. `escape` makes a line
    harmless, for a terminal. Unless it `replaces`, `write` refuses a file that has other contents.
    """

    def __init__(
        self,
        path: Destination | None,
        *,
        inputs: Iterable[Protected] = (),
        stdout_format: str = "csv",
        raw: bool = False,
        escape: Callable[[str], str] | None = None,
        replaces: bool = True,
    ) -> None:
        self._path = path
        self._raw = raw
        self._escape = escape
        self._guard = FormulaGuard()
        self._format = stdout_format
        self._gzipped = False
        self._replaces = replaces
        if path is not None:
            check_output(path, inputs)
            name = Path(path).name.lower()
            self._format = Path(name.removesuffix(".gz")).suffix[1:]
            self._gzipped = name.endswith(".gz")
        else:
            check_standard_output(inputs)
        if self._format not in (
            _TEXT_FORMATS if self._gzipped else (*_TEXT_FORMATS, *_COLUMNAR_FORMATS, "xlsx")
        ):
            raise ValueError(
                f"Cannot tell which format to write to {path}. End the name with .xlsx, .parquet, .arrow or "
                ".feather, or with .csv, .tsv, .jsonl or .json, which .gz may follow."
            )
        self.is_table = not self._format.startswith("json")
        self.has_lists = not self.is_table or self._format in _COLUMNAR_FORMATS

    @property
    def notes(self) -> list[str]:
        """What was changed in writing."""
        if not self._guard.n_changed:
            return []
        cells = counted(self._guard.n_changed, "cell")
        return [f"Put an apostrophe before {cells} that a spreadsheet would run. Turn this off with --raw."]

    def write(
        self,
        batches: Iterable[Results],
        *,
        columns: Sequence[str],
        added: Sequence[str],
        fixed_columns: bool,
        schema: pa.Schema | None = None,
        wrap: bool = False,
    ) -> list[str]:
        """Write all the rows, in constant memory. If `batches` raises, the old file stays.

        Returns the names that the `added` columns got, since one that is taken is numbered. `wrap` is as
        for `write_xlsx`, and the other arguments are those of the `ReviewFile`.
        """
        with ExitStack() as stack:
            # No name or type can be chosen before every row is known. JSON Lines in a pipeline does not wait.
            lacks_types = self._format in _COLUMNAR_FORMATS and schema is None
            if lacks_types or (not fixed_columns and (self._path or self._format != "jsonl")):
                again, columns = _spooled(batches, columns, stack.enter_context(tempfile.TemporaryFile()))
                batches = again()
                if lacks_types:
                    schema = find_schema(columns, (block for block, _ in batches))
                    batches = again()
            names = _free_names(added, columns)
            stream = self._open(stack)
            batches = iter(batches)
            if schema is not None and self._format in _COLUMNAR_FORMATS:
                batches = chain([first := next(batches)], batches)
                new = [(name, values.type) for name, values in zip(names, first[1], strict=True)]
                schema = pa.schema([*schema, *new], schema.metadata)
            blocks = (_joined(block, names, values) for block, values in batches)
            if self._format in _COLUMNAR_FORMATS:
                write_columnar(stream, self._format, schema, blocks)
            elif self._format == "xlsx":
                write_xlsx(stream, [*columns, *names], blocks, wrap)
            else:
                self._write_text(stream, [*columns, *names], blocks)
        return names

    def _open(self, stack: ExitStack) -> Any:
        if self._path is None:
            sys.stdout.flush()
            return sys.stdout.buffer
        writing = atomic_write(self._path) if self._replaces else write_unless_taken(self._path)
        stream = stack.enter_context(writing)
        if self._gzipped:  # Without a name or a time, so that the same rows give the same bytes.
            return stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        return stream

    def _write_text(self, stream: IO[bytes], columns: list[str], blocks: Iterator[Block]) -> None:
        if self.is_table:
            separator = "," if self._format == "csv" else "\t"
            pieces = delimited_lines(columns, blocks, separator, None if self._raw else self._guard)
        else:
            pieces = json_lines(blocks) if self._format == "jsonl" else json_array_lines(blocks)
        for lines in pieces:
            if self._escape:
                lines = strings(self._escape(line[:-1]) + "\n" for line in lines.to_pylist())
            stream.write(bytes_of(lines)[0].data)
            if self._path is None:
                stream.flush()


def _free_names(names: Sequence[str], columns: Iterable[str]) -> list[str]:
    # Spreadsheets and databases take "Prediction" and "prediction" for one name.
    taken = {column.strip().lower() for column in columns}
    free = []
    for name in names:
        free.append(name + free_name(name.lower(), taken)[len(name) :])
        taken.add(free[-1].lower())
    return free


def _joined(block: Block, names: list[str], values: Sequence[pa.Array]) -> Block:
    if not isinstance(cells := block.cells, list):
        return Block(block.numbers, pa.record_batch([*cells.columns, *values], [*cells.schema.names, *names]))
    rows = [
        row | dict(zip(names if row.keys().isdisjoint(names) else _free_names(names, row), new, strict=True))
        for row, *new in zip(cells, *(column.to_pylist() for column in values), strict=True)
    ]
    return Block(block.numbers, rows)


def _spooled(
    batches: Iterable[Results], columns: Sequence[str], spool: IO[bytes]
) -> tuple[Callable[[], Iterator[Results]], Sequence[str]]:
    """Put the batches in a private temporary file. Returns a way to read them, and all their columns."""
    count = 0
    for block, values in batches:
        columns = names_in([columns, *block.cells]) if isinstance(block.cells, list) else columns
        pickle.dump((block, values), spool)
        count += 1

    def again() -> Iterator[Results]:
        spool.seek(0)
        return (pickle.load(spool) for _ in range(count))

    return again, columns
