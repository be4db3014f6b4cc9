"""Where the output goes, and under which column names."""

import errno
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
from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.json_rows import JsonBlock
from fastsda._files.reading.notes import counted
from fastsda._files.reading.table import Block, free_name, names_in
from fastsda._files.writing.columnar import find_schema, write_columnar
from fastsda._files.writing.formats import Format, compressing, format_of_name
from fastsda._files.writing.protection import (
    Protected,
    check_standard_output,
    refuse_inputs,
    write_unless_taken,
)
from fastsda._files.writing.text import (
    FormulaGuard,
    delimited_lines,
    extended_json_lines,
    json_array_lines,
    json_lines,
)
from fastsda._files.writing.xlsx import check_sheet, write_xlsx
from fastsda._utils.atomic import atomic_write

Destination = str | os.PathLike[str]
#: Some rows, and their values for each new column.
Results = tuple[Block, Sequence[pa.Array]]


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
    if target.exists():
        try:
            target.open("r+b").close()
        except PermissionError:  # Windows lets nobody replace a file that Excel has open.
            message = "The output is open in another program, or is read-only. Close it, or name another"
            raise PermissionError(errno.EACCES, message, os.fspath(path)) from None


class _NamesTakenError(Exception):
    """Its arguments are names that the first rows did not show."""


class Output:
    """A file, or None for standard output. It is checked before any work.

    Without a `format`, the file's extension gives it. `inputs` must not be overwritten. With `raw`, no
    apostrophe is put before formulas. `escape` makes a line harmless, for a terminal. Unless it `replaces`,
    `write` refuses a file that has other contents.
    """

    def __init__(
        self,
        path: Destination | None,
        *,
        inputs: Iterable[Protected] = (),
        stdout_format: str = "csv",
        format: Format | None = None,
        raw: bool = False,
        escape: Callable[[str], str] | None = None,
        replaces: bool = True,
    ) -> None:
        self._path = path
        self._raw = raw
        self._escape = escape
        self._guard = FormulaGuard()
        self._replaces = replaces
        if path is None:
            check_standard_output(inputs)
            self._format = Format(stdout_format)
        else:
            check_output(path, inputs)
            self._format = format or format_of_name(path)
        self.is_table = not self._format.name.startswith("json")
        self.has_lists = not self.is_table or self._format.is_columnar

    @property
    def notes(self) -> list[str]:
        """What was changed in writing."""
        if not self._guard.n_changed:
            return []
        cells = counted(self._guard.n_changed, "cell")
        return [f"Put an apostrophe before {cells} that a spreadsheet would run. Turn this off with --raw."]

    def check_room(self, file: ReviewFile, n_columns: int) -> None:
        """Refuse a file whose rows the format cannot hold, if the file tells their number."""
        if self._format.name == "xlsx":
            check_sheet(file.count_rows() + 1, n_columns)

    def write(
        self,
        batches: Iterable[Results],
        *,
        columns: Sequence[str],
        added: Sequence[str],
        fixed_columns: bool,
        schema: pa.Schema | None = None,
        fixed_dictionaries: bool = False,
        wrap: bool = False,
        again: Callable[[], Iterable[Results]] | None = None,
    ) -> list[str]:
        """Write all the rows, in constant memory. If `batches` raises, the old file stays.

        Returns the names that the `added` columns got, since one that is taken is numbered. `wrap` is as
        for `write_xlsx`, `again` gives the batches anew if that can be done, and the other arguments are
        those of the `ReviewFile`.
        """
        format = self._format
        # No name or type can be chosen before every row is known. JSON Lines seldom need another name, so
        # they start again if they do, and in a pipeline they do not wait.
        may_start = fixed_columns or (format.name == "jsonl" and (again is not None or self._path is None))
        lacks_types = format.is_columnar and schema is None
        with ExitStack() as stack:
            if lacks_types or not may_start:
                spool = stack.enter_context(tempfile.TemporaryFile())
                again, columns = _spooled(batches, columns, spool, keeps_lines=format.name == "jsonl")
                if lacks_types:
                    schema = find_schema(columns, (block for block, _ in again()))
                batches = again()
            while True:
                names = _free_names(added, columns)
                try:
                    self._write(iter(batches), columns, names, schema, fixed_dictionaries, wrap)
                    return names
                except _NamesTakenError as taken:
                    assert again is not None
                    columns = [*columns, *taken.args]
                    batches = again()

    def _write(
        self,
        batches: Iterator[Results],
        columns: Sequence[str],
        names: list[str],
        schema: pa.Schema | None,
        fixed_dictionaries: bool,
        wrap: bool,
    ) -> None:
        format = self._format
        header = [*columns, *names]
        with ExitStack() as stack:
            stream = self._open(stack)
            if format.is_columnar:
                assert schema is not None
                batches = chain([first := next(batches)], batches)
                new = [(name, values.type) for name, values in zip(names, first[1], strict=True)]
                schema = pa.schema([*schema, *new], schema.metadata)
            blocks = (_joined(block, names, values) for block, values in batches)
            if format.is_columnar:
                write_columnar(stream, format.name, format.page_codec, schema, blocks, fixed_dictionaries)
            elif format.name == "xlsx":
                write_xlsx(stream, header, blocks, wrap)
            elif format.name == "jsonl":
                self._write_lines(stream, (self._json_lines(block, names, new) for block, new in batches))
            elif format.name == "json":
                self._write_lines(stream, json_array_lines(blocks))
            else:
                guard = None if self._raw else self._guard
                self._write_lines(stream, delimited_lines(header, blocks, format.separator, guard))

    def _json_lines(self, block: Block, names: list[str], values: Sequence[pa.Array]) -> pa.Array:
        taken = block.names_like(names)
        if taken and self._path is not None:
            raise _NamesTakenError(*taken)
        if taken or not isinstance(block, JsonBlock):
            return json_lines(_joined(block, names, values))
        return extended_json_lines(block.lines, Block(block.numbers, pa.record_batch(list(values), names)))

    def _open(self, stack: ExitStack) -> Any:
        if self._path is None:
            sys.stdout.flush()
            return sys.stdout.buffer
        writing = atomic_write(self._path) if self._replaces else write_unless_taken(self._path)
        stream = stack.enter_context(writing)
        codec = self._format.codec
        return stream if codec is None else stack.enter_context(compressing(stream, codec))

    def _write_lines(self, stream: IO[bytes], pieces: Iterable[pa.Array]) -> None:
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


def _parsed(block: Block) -> Block:
    return block.parsed if isinstance(block, JsonBlock) else block


def _joined(block: Block, names: list[str], values: Sequence[pa.Array]) -> Block:
    if not isinstance(cells := _parsed(block).cells, list):
        return Block(block.numbers, pa.record_batch([*cells.columns, *values], [*cells.schema.names, *names]))
    rows = [
        row | dict(zip(names if row.keys().isdisjoint(names) else _free_names(names, row), new, strict=True))
        for row, *new in zip(cells, *(column.to_pylist() for column in values), strict=True)
    ]
    return Block(block.numbers, rows)


def _spooled(
    batches: Iterable[Results], columns: Sequence[str], spool: IO[bytes], keeps_lines: bool
) -> tuple[Callable[[], Iterable[Results]], Sequence[str]]:
    """Put the batches in a private temporary file. Returns a way to read them, and all their columns."""
    count = 0
    for block, values in batches:
        parsed = _parsed(block)
        if isinstance(parsed.cells, list):
            columns = names_in([columns, *parsed.cells])
        pickle.dump((block if keeps_lines else parsed, values), spool)
        count += 1

    def again() -> Iterator[Results]:
        spool.seek(0)
        return (pickle.load(spool) for _ in range(count))

    return again, columns
