"""Where the output goes, in which format, and under which column names."""

import errno
import gzip
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

from fastsda._files.reading.limits import check_columns
from fastsda._files.reading.table import Cells, free_name
from fastsda._files.writing.formats import WRITERS, Batches, write_xlsx
from fastsda._utils.atomic import atomic_write

Destination = str | os.PathLike[str]
# Each row's own cells, and its values for the new columns.
Results = Sequence[tuple[Cells, Sequence[Any]]]


def check_output(path: Destination, inputs: Iterable[Destination | IO[Any]] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs under any name.

    An input may be an open stream, since standard input can be redirected from a file.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "The output must be a file, not a folder", os.fspath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "The output's folder does not exist", os.fspath(path))
    if target.exists() and not target.is_file():
        return
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The output cannot be written", os.fspath(path))
    if any(_is_same_file(target, other) for other in inputs):
        raise ValueError(f"The output {os.fspath(path)} is also an input. Give the output another name.")


class Output:
    """A destination, checked before any work is done.

    Parameters
    ----------
    path : path or None
        The file, whose extension gives the format. None is standard output.
    inputs : iterable of paths or streams
        The files that must not be overwritten.
    stdout_format : {"csv", "tsv", "jsonl", "json"}
        The format of standard output.
    """

    def __init__(
        self,
        path: Destination | None,
        *,
        inputs: Iterable[Destination | IO[Any]] = (),
        stdout_format: str = "csv",
    ) -> None:
        self._path = path
        self._format, self._gzipped = stdout_format, False
        if path is None:
            _check_standard_output(inputs)
        else:
            check_output(path, inputs)
            name = Path(path).name.lower()
            self._format, self._gzipped = Path(name.removesuffix(".gz")).suffix[1:], name.endswith(".gz")
        if self._format not in WRITERS or (self._format == "xlsx" and (self._gzipped or path is None)):
            raise ValueError(
                f"Cannot tell which format to write to {path or 'standard output'}. End the name with .xlsx, "
                "or with .csv, .tsv, .jsonl or .json, which .gz may follow."
            )

    @property
    def is_table(self) -> bool:
        """Whether the format has plain cells only, so that a nested value becomes JSON text."""
        return not self._format.startswith("json")

    def write(
        self,
        batches: Iterable[Results],
        *,
        columns: Sequence[str],
        added: Sequence[str],
        fixed_columns: bool,
        wrap: bool = False,
    ) -> list[str]:
        """Write all the rows, in constant memory, and return the names that the new columns got.

        Parameters
        ----------
        batches : iterable of lists of (cells, values)
            As `Batch.beside` makes them. If the iterable raises, the old file stays.
        columns, fixed_columns
            Those of the `ReviewFile`.
        added : sequence of str
            The names wanted for the new columns. One that is taken is numbered.
        wrap : bool
            Whether a workbook, which must then fit in memory, is laid out for a person to read its texts.
        """
        with ExitStack() as stack:
            # No name can be chosen before every key is known. JSON Lines in a pipeline does not wait.
            if not fixed_columns and (self._path is not None or self._format != "jsonl"):
                batches, columns = _spooled(batches, columns, stack.enter_context(tempfile.TemporaryFile()))
            names = _free_names(added, columns)
            stream = self._open(stack)
            write = partial(write_xlsx, wrap=wrap) if self._format == "xlsx" else WRITERS[self._format]
            write(stream, [*columns, *names], self._joined(batches, names, stream))
            stream.flush()
        return names

    def _open(self, stack: ExitStack) -> Any:
        if self._path is None:
            sys.stdout.flush()
            return sys.stdout.buffer
        stream = stack.enter_context(atomic_write(self._path))
        if self._gzipped:  # Without a name or a time, so that the same rows give the same bytes.
            return stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        return stream

    def _joined(self, batches: Iterable[Results], names: list[str], stream: IO[bytes]) -> Batches:
        for batch in batches:
            rows = []
            for cells, values in batch:
                row = cells.copy()
                row.update(
                    zip(
                        names if cells.keys().isdisjoint(names) else _free_names(names, cells),
                        values,
                        strict=True,
                    )
                )
                rows.append(row)
            yield rows
            if self._path is None:
                stream.flush()


def _check_standard_output(inputs: Iterable[Destination | IO[Any]]) -> None:
    """With `>> input`, the rows would be read back until the disk is full."""
    if any(_is_same_file(sys.stdout, other) for other in inputs):
        raise ValueError("Standard output is redirected to an input. Redirect it to another file.")


def _is_same_file(output: Path | IO[Any], other: Destination | IO[Any]) -> bool:
    if isinstance(other, str | os.PathLike):
        other = Path(os.path.expanduser(other))  # As the readers do.
    try:
        first, second = (
            file.stat() if isinstance(file, Path) else os.fstat(file.fileno()) for file in (output, other)
        )
    except OSError:  # One of the two is not a file that exists.
        return False
    return stat.S_ISREG(first.st_mode) and os.path.samestat(first, second)


def _free_names(names: Sequence[str], columns: Iterable[str]) -> list[str]:
    # Spreadsheets and databases take "Prediction" and "prediction" for one name.
    taken = {column.strip().lower() for column in columns}
    free = []
    for name in names:
        free.append(name + free_name(name.lower(), taken)[len(name) :])
        taken.add(free[-1].lower())
    return free


def _spooled(
    batches: Iterable[Results], columns: Sequence[str], spool: IO[bytes]
) -> tuple[Iterator[Results], list[str]]:
    """Pass the batches through a private temporary file, to learn all their columns."""
    names = dict.fromkeys(columns)
    count = 0
    for batch in batches:
        for cells, _ in batch:
            if not cells.keys() <= names.keys():
                names |= dict.fromkeys(cells)
        check_columns(len(names))
        pickle.dump(batch, spool)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count)), list(names)
