"""Many files as one table: the parts that Spark, Dask and Hugging Face write, or a file for each document."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from fastsda._files.arrays import strings
from fastsda._files.reading.formats import read_table
from fastsda._files.reading.notes import Notes, counted, listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.source import PACKED, ByteSource, open_source, read_path
from fastsda._files.reading.table import Block, Cells, ParsedTable, blocks_of, in_runs
from fastsda._files.reading.text import Text

_PART = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|pq|arrow|feather|xlsx?|ods|part)|part-\d.*", re.I)
_CLUTTER = re.compile(r"[._~].*|readme(\.\w+)?|(dataset_(infos?|dict)|state)\.json", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z=])(train|test|validation|valid|dev)(?![a-z])")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_ROWS_OF_A_PART = 2**40  # So that one number can give both the part and the line.

_NO_CLASS = ("unsup", "unlabeled", "unlabelled")
_NOT_TEXTS = (".gz", ".zip", ".pdf", ".rtf", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")
_NO_DOCUMENT = re.compile(r"\..*|__macosx|readme(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)


def is_pattern(path: Path) -> bool:
    return not path.exists() and any(mark in str(path) for mark in "*?[")


def find_parts(path: Path) -> tuple[Path, list[str]]:
    """The folder and the files, in order, of a pattern, or of a folder that holds tables and not texts."""
    root = path if path.is_dir() else next(parent for parent in path.parents if parent.is_dir())
    found = glob.glob("**" if path.is_dir() else str(path.relative_to(root)), root_dir=root, recursive=True)
    paths = [each for each in map(Path, found) if not any(map(_CLUTTER.fullmatch, each.parts))]
    names = [each.as_posix() for each in paths if (root / each).is_file()]
    names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))  # 2 before 10
    if not path.is_dir():
        return root, names
    parts = [name for name in names if _PART.fullmatch(PACKED.sub("", name.rpartition("/")[2]))]
    classes = {name.partition("/")[0] for name in set(names) - set(parts) if "/" in name}
    return root, parts if 2 * len(parts) > len(names) and len(classes) < 2 else []


class Parts:
    """The first file that has any bytes settles how the others are read."""

    def __init__(self, root: Path, names: list[str], reading: Reading, notes: Notes) -> None:
        self._root = root
        self._reading = reading
        self._notes = notes
        if len(splits := {split for name in names for split in _SPLIT.findall(name)}) > 1:
            raise ValueError(
                f"the files are of several splits, {listed(sorted(splits))}. Name one file, or give a "
                "pattern in quotes, such as 'data/train*'."
            )
        self._names = [name for name in names if (root / name).stat().st_size] or names[:1]
        with self._opened(0) as (first, own):
            notes.guesses += [f"Read {counted(len(names), 'file')} as one table.", *own.guesses]
        self._first = first
        self._reading = replace(reading, **first.options)
        notes.place = lambda n: (
            f"{own.place(n % _ROWS_OF_A_PART)} of {shown(self._names[n // _ROWS_OF_A_PART])}"
        )
        keys = dict.fromkeys(key for name in self._names for key in _partition(name))
        self._keys = [key for key in keys if key not in (first.columns or ())]
        self._schema = self._common_schema()
        columns = first.columns and [*first.columns, *self._keys]
        self.table = replace(first, blocks=self._blocks, columns=columns, schema=self._schema)

    @contextmanager
    def _opened(self, index: int) -> Iterator[tuple[ParsedTable, Notes]]:
        own = Notes()
        try:
            table = read_table(open_source(self._root / self._names[index], self._reading, own))
            if index and _layout(table) != _layout(self._first):
                raise ValueError(
                    f"it is {_described(table)}, and {shown(self._names[0])} is {_described(self._first)}. "
                    "Name one file, or give a pattern in quotes that matches the parts of one table."
                )
            yield table, own
        except ValueError as error:
            raise ValueError(f"{shown(self._names[index])}: {error}") from None

    def _common_schema(self) -> pa.Schema | None:
        """A column that is empty or whole in one part may have another type in the next."""
        if (schema := self._first.schema) is None:
            return None
        for index in range(1, len(self._names) if self._first.format in ("Parquet", "Arrow") else 0):
            with self._opened(index) as (table, _):
                try:
                    schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
                except pa.ArrowException as error:
                    raise ValueError(f"its types are unlike those of the other parts ({error}).") from None
        return pa.schema([*schema, *((key, pa.string()) for key in self._keys)], schema.metadata)

    def _blocks(self) -> Iterator[Block]:
        for index, name in enumerate(self._names):
            start = index * _ROWS_OF_A_PART
            values = {key: _partition(name).get(key) for key in self._keys}
            with self._opened(index) as (table, own):
                for block in table.blocks():
                    headings = frozenset(_shifted(list(block.headings), start))
                    widened = self._widened(block, values)
                    yield replace(widened, numbers=_shifted(block.numbers, start), headings=headings)
            self._notes.include(own, start)

    def _widened(self, block: Block, values: dict[str, str | None]) -> Block:
        if self._schema is None:
            if not values:
                return block
            rows = [row | {key: row.get(key, values[key]) for key in values} for row in block.rows()]
            return Block(block.numbers, rows)
        added = {key: pa.repeat(strings([value])[0], len(block.numbers)) for key, value in values.items()}
        arrays = [added[name] if name in added else block.array(name) for name in self._schema.names]
        cells = pa.record_batch(list(map(pa.Array.cast, arrays, self._schema.types)), schema=self._schema)
        return Block(block.numbers, cells)


def _shifted(numbers: Sequence[int], start: int) -> Sequence[int]:
    if isinstance(numbers, range):
        return range(start + numbers.start, start + numbers.stop)
    return [start + number for number in numbers]


def _partition(name: str) -> dict[str, str | None]:
    """The values that folders such as ``year=2024`` give to the rows beneath them."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def _layout(table: ParsedTable) -> tuple[object, ...]:
    return table.kind, table.schema is None, sorted(table.columns or ())


def _described(table: ParsedTable) -> str:
    return table.format + (f" with the columns {listed(table.columns)}" if table.columns else "")


def read_folder(root: Path, reading: Reading, notes: Notes) -> ParsedTable:
    entries = _entries(root)
    folders = [entry for entry in entries if entry.is_dir()]
    paths = [path for folder in folders for path in _entries(folder)] if folders else entries
    names = [path.relative_to(root).as_posix() for path in paths]
    if not paths:
        raise FileNotFoundError(f"{root}: the folder holds no documents. Name a file, or another folder.")
    if odd := [
        n for n, p in zip(names, paths, strict=True) if not p.is_file() or p.suffix.lower() in _NOT_TEXTS
    ]:
        raise ValueError(
            f"the folder holds {listed(odd[:3])}, where plain texts were expected. Name a file, or a "
            "folder that holds a folder of texts for each class."
        )
    if folders and (n_loose := len(entries) - len(folders)):
        notes.guess(f"Skipped {counted(n_loose, 'file')} outside the folders of the classes.")
    notes.place = lambda number: shown(names[number - 1])

    def rows() -> Iterator[tuple[int, Cells]]:
        for number, (name, path) in enumerate(zip(names, paths, strict=True), 1):
            own = Notes(notes.guesses)
            try:
                text = Text(ByteSource(name, partial(read_path, path), reading, own)).whole()
            except ValueError as error:
                raise ValueError(f"{shown(name)}: {error}") from None
            for (note, noun), (count, _, _) in own.counts.items():
                notes.repair(note, number, count, noun)
            label = {"label": None if path.parent.name.lower() in _NO_CLASS else path.parent.name}
            yield number, {"file": name, "text": text, **(label if folders else {})}

    columns = ["file", "text", "label"] if folders else ["file", "text"]
    return ParsedTable("a folder of documents", lambda: blocks_of(in_runs(rows())), columns)


def folders_of_documents(root: Path) -> list[Path]:
    """The folders whose files `read_folder` reads."""
    return [entry for entry in _entries(root) if entry.is_dir()] or [root]


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not _NO_DOCUMENT.fullmatch(entry.name))
