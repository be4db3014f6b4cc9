"""Many files as one table: the parts that Spark, Dask and Hugging Face write, or a file for each document."""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from fastsda._files.arrays import strings
from fastsda._files.arrow_types import converted, plain
from fastsda._files.reading.formats import read_table
from fastsda._files.reading.notes import Notes, counted, listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.source import CLUTTER, PACKED, ByteSource, open_source, read_path, skipped_note
from fastsda._files.reading.table import Block, Cells, ParsedTable, blocks_of, in_runs
from fastsda._files.reading.text import Text

_PART = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|pq|arrow|feather|xlsx?|ods|part)|part-\d.*", re.I)
_HIDDEN_PART = re.compile(r"(^|/)[_~][^/=]*(/|$)")  # As Spark and Dask pass them over.
#: Tables that keep their old parts beside the new, by the folder of the log that tells them apart.
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_SPLIT = re.compile(r"(?<![a-z=])(train|test|validation|valid|dev)(?![a-z])")
_STATE = "state.json"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_ROWS_OF_A_PART = 2**40  # So that one number can give both the part and the line.

_TYPED_FORMATS = ("Parquet", "Arrow")
_NO_CLASS = ("unsup", "unlabeled", "unlabelled")
_NOT_TEXTS = (".gz", ".zip", ".pdf", ".rtf", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")


def is_pattern(path: Path) -> bool:
    return not path.exists() and any(mark in str(path) for mark in "*?[")


class Listing(NamedTuple):
    """The files that are read, in order, and those that are not. Their names are relative to `root`."""

    root: Path
    names: list[str]
    skipped: list[str]

    @property
    def notes(self) -> list[str]:
        return skipped_note(self.skipped)


def find_parts(path: Path) -> Listing:
    """Those of a pattern, or of a folder that holds tables. A folder of texts has none."""
    root = path if path.is_dir() else next(parent for parent in path.parents if parent.is_dir())
    found = glob.glob("**" if path.is_dir() else str(path.relative_to(root)), root_dir=root, recursive=True)
    files = [Path(name).as_posix() for name in found if (root / name).is_file()]
    files.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))  # 2 before 10
    folders = {Path(name).parent for name in files}
    _refuse_logged_tables(root, folders)
    saved = {folder: own for folder in folders if (own := _saved_by_hugging_face(root / folder))}
    files = [name for name in files if not (Path(name).parent in saved and Path(name).name == _STATE)]
    names = [
        name
        for name in files
        if not (CLUTTER.fullmatch(name) or _HIDDEN_PART.search(name))
        and Path(name).name in saved.get(Path(name).parent, [Path(name).name])
    ]
    if path.is_dir():
        parts = [name for name in names if _PART.fullmatch(PACKED.sub("", name.rpartition("/")[2]))]
        classes = {name.partition("/")[0] for name in set(names) - set(parts) if "/" in name}
        names = parts if 2 * len(parts) > len(names) and len(classes) < 2 else []
    return Listing(root, names, sorted(set(files) - set(names)))


def _refuse_logged_tables(root: Path, folders: set[Path]) -> None:
    below = {(root / folder).absolute() for folder in folders}
    for folder in sorted(below.union(*(each.parents for each in below))):
        for log, kind in _LOGS.items():
            if os.path.isdir(folder / log):
                raise ValueError(
                    f"{folder} is a {kind} table, whose files include rows that were replaced or deleted. "
                    "Export it as plain Parquet."
                )


def _saved_by_hugging_face(folder: Path) -> set[str]:
    """The files of a data set that `save_to_disk` wrote. What `map` has cached lies beside them."""
    names = set()
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        names = {str(each["filename"]) for each in json.loads((folder / _STATE).read_bytes())["_data_files"]}
    if missing := sorted(name for name in names if not (folder / name).is_file()):
        raise ValueError(
            f"{folder / _STATE} lists {listed(missing)}, which the folder lacks. Get a fresh copy."
        )
    return names


class Parts:
    """The first file that has any bytes settles how the others are read."""

    def __init__(self, listing: Listing, reading: Reading, notes: Notes) -> None:
        root, names, _ = listing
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
            notes.guesses += [
                f"Read {counted(len(names), 'file')} as one table.",
                *listing.notes,
                *own.guesses,
            ]
        self._first = first
        self._reading = replace(reading, **first.options)
        notes.place = lambda n: (
            f"{own.place(n % _ROWS_OF_A_PART)} of {shown(self._names[n // _ROWS_OF_A_PART])}"
        )
        keys = dict.fromkeys(key for name in self._names for key in _partition(name))
        self._keys = [key for key in keys if key not in (first.columns or ())]
        self._schema = self._common_schema()
        columns = first.columns and [*first.columns, *self._keys]
        self.table = replace(
            first,
            blocks=self._blocks,
            columns=columns,
            schema=self._schema,
            count_rows=self._count_rows,
            fixed_dictionaries=first.fixed_dictionaries and len(self._names) == 1,
        )

    def _count_rows(self) -> int:
        total = 0
        for index in range(len(self._names) if self._first.format in _TYPED_FORMATS else 0):
            with self._opened(index) as (table, _):
                total += table.count_rows()
        return total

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
        for index in range(1, len(self._names) if self._first.format in _TYPED_FORMATS else 0):
            with self._opened(index) as (table, _):
                try:
                    schema = _unified(schema, table.schema)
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
        cells = pa.record_batch(list(map(converted, arrays, self._schema.types)), schema=self._schema)
        return Block(block.numbers, cells)


def _unified(first: pa.Schema, second: pa.Schema) -> pa.Schema:
    """A column keeps its encoding only if both have the same."""
    unlike = {field.name for field in first if field.type != second.field(field.name).type}
    schemas = [
        pa.schema([pa.field(f.name, plain(f.type)) if f.name in unlike else f for f in each], each.metadata)
        for each in (first, second)
    ]
    return pa.unify_schemas(schemas, promote_options="permissive")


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
    folders = _class_folders(root)
    found = sorted({path for folder in [root, *folders] for path in folder.iterdir()} - set(folders))
    files = {path.relative_to(root).as_posix(): path for path in found}
    names = [name for name in files if not CLUTTER.fullmatch(name) and ("/" in name or not folders)]
    paths = [files[name] for name in names]
    if not paths:
        raise FileNotFoundError(f"{root}: the folder holds no documents. Name a file, or another folder.")
    if odd := [
        n for n, p in zip(names, paths, strict=True) if not p.is_file() or p.suffix.lower() in _NOT_TEXTS
    ]:
        raise ValueError(
            f"the folder holds {listed(odd[:3])}, where plain texts were expected. Name a file, or a "
            "folder that holds a folder of texts for each class."
        )
    notes.guesses += skipped_note(sorted(files.keys() - set(names)))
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
    return _class_folders(root) or [root]


def _class_folders(root: Path) -> list[Path]:
    return sorted(path for path in root.iterdir() if path.is_dir() and not CLUTTER.fullmatch(f"{path.name}/"))
