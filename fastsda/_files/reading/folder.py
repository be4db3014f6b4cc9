"""A folder with a file for each document, and a folder for each class."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fastsda._files.reading.notes import Notes, counted, listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.source import ByteSource, read_path
from fastsda._files.reading.table import Cells, ParsedTable, blocks_of, in_runs
from fastsda._files.reading.text import Text

_NO_CLASS = ("unsup", "unlabeled", "unlabelled")
_NOT_TEXTS = (".gz", ".zip", ".pdf", ".rtf", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet")
_CLUTTER = re.compile(r"\..*|__macosx|readme(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)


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
    return sorted(entry for entry in folder.iterdir() if not _CLUTTER.fullmatch(entry.name))
