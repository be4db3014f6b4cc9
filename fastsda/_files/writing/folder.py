"""A folder with an output for each part of the input, and the records by which a later run goes on.

A record is written after the file that it vouches for. It holds only while that file and its input are
unchanged, so a run may be killed at any moment.
"""

import errno
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from fastsda._files.reading.folders import Listing, find_parts, is_pattern
from fastsda._files.reading.notes import listed
from fastsda._files.writing.protection import Protected, refuse_folder
from fastsda._utils.atomic import atomic_write, remove_drafts

_RECORDS = ".fastsda"
_SETTINGS = "settings.json"


@dataclass(frozen=True)
class Shard:
    """`name` is relative to both folders. `stamp` is that of the input when this run began."""

    name: str
    input: Path
    output: Path
    stamp: list[int]
    _records: Path

    def kept_file(self, purpose: str) -> Path:
        """Where to keep something about this part, out of the way of those who read the outputs."""
        return self._records / f"{sha256(os.fsencode(self.name)).hexdigest()[:32]}.{purpose}"

    def record(self, step: str, made: Path, result: Mapping[str, Any]) -> None:
        """Vouch for the file that a step has made."""
        if _stamp(self.input) != self.stamp:
            made.unlink()
            raise ValueError(f"{self.input}: it changed while it was read.")
        record = {"input": self.stamp, "size": made.stat().st_size, "result": result}
        _write_json(self.kept_file(step), record)

    def recall(self, step: str, made: Path) -> dict[str, Any] | None:
        """The result of a step, if its record still holds."""
        record = _read_json(self.kept_file(step))
        if record.get("input") == self.stamp and made.is_file() and record["size"] == made.stat().st_size:
            return record["result"]
        return None

    def forget(self, step: str, made: Path) -> None:
        self.kept_file(step).unlink(missing_ok=True)
        made.unlink(missing_ok=True)


class OutputFolder:
    """`given` is a file, a folder or a pattern. Nothing is written before `opened`."""

    def __init__(self, path: str, given: str, protected: Iterable[Protected]) -> None:
        self._path = Path(path)
        self._records = self._path / _RECORDS
        if self._path.exists() and not self._path.is_dir():
            raise NotADirectoryError(errno.ENOTDIR, "The output must be a folder, not a file", path)
        root, names, _ = listing = _find_inputs(given)
        self.notes = listing.notes
        self.parts = [
            Shard(name, root / name, self._path / name, _stamp(root / name), self._records) for name in names
        ]
        refuse_folder(self._path, [part.output for part in self.parts], [given, *protected])

    @contextmanager
    def opened(self, settings: Mapping[str, object]) -> Iterator[None]:
        """Keep other runs out. `settings` must be those of the results that are there, if any are."""
        from filelock import FileLock, Timeout

        self._refuse_others_files()
        self._records.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._records / "lock").acquire(timeout=0)
        except Timeout:
            raise ValueError(f"Another run is writing to {self._path}. Wait for it to end.") from None
        with lock:
            self._settle(settings)
            for folder in {self._records, *(part.output.parent for part in self.parts)}:
                folder.mkdir(parents=True, exist_ok=True)
                remove_drafts(folder)
            yield

    def _refuse_others_files(self) -> None:
        ours = set(_read_json(self._records / _SETTINGS).get("parts", []))
        if taken := [part.name for part in self.parts if part.name not in ours and part.output.exists()]:
            raise ValueError(
                f"{self._path} already has {listed(taken[:3])}, with no record of how it was made. Give -o "
                "another folder, or delete what is there."
            )

    def _settle(self, settings: Mapping[str, object]) -> None:
        file = self._records / _SETTINGS
        before = _read_json(file)
        names = [part.name for part in self.parts]
        present = [name for name in before.get("parts", []) if (self._path / name).exists()]
        earlier = before.get("settings", {})
        if changed := [key for key, value in settings.items() if earlier.get(key) != value]:
            if present:
                raise ValueError(
                    f"{self._path} has results that differ in {' and '.join(changed)}. Run it as before, "
                    "give -o another folder, or delete this one."
                )
            for record in self._records.glob("*.*"):
                record.unlink()
        if strays := sorted(set(present) - set(names)):
            raise ValueError(
                f"{self._path} has results for {listed(strays[:3])}, which the input lacks. Delete those, or "
                "give -o another folder."
            )
        _write_json(file, {"settings": settings, "parts": names})


def _find_inputs(given: str) -> Listing:
    path = Path(given).expanduser()
    if path.is_file():
        return Listing(path.parent, [path.name], [])
    if not (path.exists() or is_pattern(path)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), given)
    listing = find_parts(path) if path.is_dir() or is_pattern(path) else Listing(path, [], [])
    if not listing.names:
        raise ValueError(f"{given} has no tables to label one by one. Give -o a file, such as all.jsonl.")
    if any(os.pardir in Path(name).parts for name in listing.names):
        raise ValueError(f"The outputs of {given} would leave their folder. Write it without '..'.")
    return listing


def _stamp(path: Path) -> list[int]:
    """A program can put back the time of a file's modification, but not that of its last change."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _read_json(path: Path) -> dict[str, Any]:
    """A record that is missing or damaged vouches for nothing."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _write_json(path: Path, record: Mapping[str, object]) -> None:
    with atomic_write(path) as stream:
        stream.write(json.dumps(record).encode())
