"""What an output must not replace: an input under any name, or a file that a person has typed in."""

import fnmatch
import io
import os
import stat
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias

from fastsda._files.reading.folders import find_parts, folders_of_documents, is_pattern
from fastsda._files.reading.source import ZIP_MAGIC
from fastsda._utils.atomic import atomic_write

_TIME_OF_WRITING = "docProps/core.xml"


@dataclass(frozen=True)
class WholeFolder:
    """An input of which any file, at any depth, may be read. A plain folder means what we read of it."""

    path: str | os.PathLike[str]


#: It may be an open stream, since standard input can be redirected from a file.
Protected: TypeAlias = str | os.PathLike[str] | IO[Any] | WholeFolder


def refuse_inputs(path: str | os.PathLike[str], inputs: Iterable[Protected]) -> None:
    """A new file in a folder is refused too, because the next run would read it."""
    target = Path(os.path.realpath(path))
    for given in inputs:
        if any(_is_same_file(target, file) for file in _files_named(given)) or _matches(path, given):
            raise ValueError(f"The output {os.fspath(path)} is also an input. Give the output another name.")
        for folder in _folders_read(given):
            if folder.samefile(target.parent) or any(_leads_to(file, target) for file in folder.iterdir()):
                raise ValueError(
                    f"The output {os.fspath(path)} is in the folder {folder}, which is an input. Put the "
                    "output in another folder."
                )


def refuse_folder(folder: Path, outputs: Sequence[Path], inputs: Iterable[Protected]) -> None:
    """As `refuse_inputs`, for many outputs in a folder that need not exist yet."""
    targets = {Path(os.path.realpath(output)) for output in outputs}
    above = {parent for target in targets for parent in target.parents}
    for given in inputs:
        read = [Path(os.path.realpath(each)) for each in _folders_read(given)]
        files = [*_files_named(given), *(file for each in read for file in each.iterdir())]
        real_files = {Path(os.path.realpath(file)) for file in files if isinstance(file, Path)}
        if targets & real_files or above.intersection(read) or any(_matches(each, given) for each in outputs):
            raise ValueError(f"The outputs in {folder} would be among the inputs. Give -o another folder.")


def check_standard_output(inputs: Iterable[Protected]) -> None:
    """`>> input` would spoil the input, and could fill the disk."""
    if _regular_file(sys.stdout) is None:
        return
    for given in inputs:
        files = [
            *_files_named(given),
            *(file for folder in _folders_read(given) for file in folder.iterdir()),
        ]
        if any(_is_same_file(sys.stdout, file) for file in files):
            raise ValueError("Standard output is redirected to an input. Redirect it to another file.")


def _expanded(given: Protected) -> Path | IO[Any]:
    file = given.path if isinstance(given, WholeFolder) else given
    return Path(os.path.expanduser(file)) if isinstance(file, str | os.PathLike) else file  # As readers do.


def _files_named(given: Protected) -> Sequence[Path | IO[Any]]:
    file = _expanded(given)
    if not (isinstance(file, Path) and is_pattern(file)):
        return [file]
    root, names, _ = find_parts(file.absolute())
    return [root / name for name in names]


def _matches(output: str | os.PathLike[str], given: Protected) -> bool:
    if not (isinstance(pattern := _expanded(given), Path) and is_pattern(pattern)):
        return False
    name = os.path.realpath(output)
    wanted = os.path.realpath(pattern)
    is_as_deep = "**" in wanted or name.count(os.sep) == wanted.count(os.sep)
    return is_as_deep and fnmatch.fnmatch(name, wanted.replace(f"**{os.sep}", "*"))


def _folders_read(given: Protected) -> Iterable[Path]:
    root = _expanded(given)
    if not (isinstance(root, Path) and root.is_dir()):
        return ()
    is_whole = isinstance(given, WholeFolder) or find_parts(root).names
    return _folders_under(root) if is_whole else folders_of_documents(root)


def _folders_under(root: Path) -> Iterator[Path]:
    seen = set[str]()
    for folder, below, _ in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # Links may go in a circle.
            below.clear()
        else:
            seen.add(real)
            yield Path(folder)


def _leads_to(file: Path, target: Path) -> bool:
    if target.exists():
        return _is_same_file(target, file)
    return file.is_symlink() and Path(os.path.realpath(file)) == target


def _is_same_file(output: Path | IO[Any], other: Path | IO[Any]) -> bool:
    first, second = _regular_file(output), _regular_file(other)
    return first is not None and second is not None and os.path.samestat(first, second)


def _regular_file(file: Path | IO[Any]) -> os.stat_result | None:
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except OSError:  # It does not exist, or is a stream in memory.
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def write_unless_taken(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """As `atomic_write`, but a file with contents is left alone, and is an error if they differ.

    The file is not searched for labels, since those may be typed anywhere and saved in any form.
    """
    if not (os.path.isfile(path) and os.path.getsize(path)):
        with atomic_write(path) as stream:
            yield stream
        return
    yield (draft := io.BytesIO())
    if not _holds(Path(path), draft.getvalue()):
        raise ValueError(
            f"{os.fspath(path)} exists with other contents, and may hold your labels. Give the output "
            "another name, or delete that file."
        )


def _holds(path: Path, contents: bytes) -> bool:
    if not contents.startswith(ZIP_MAGIC):
        return path.stat().st_size == len(contents) and path.read_bytes() == contents
    try:  # A workbook records when it was written, so no two have the same bytes.
        return _parts(path) == _parts(io.BytesIO(contents))
    except zipfile.BadZipFile:
        return False


def _parts(workbook: Path | BinaryIO) -> list[tuple[str, int, int]]:
    with zipfile.ZipFile(workbook) as archive:
        parts = archive.infolist()
    return [(part.filename, part.file_size, part.CRC) for part in parts if part.filename != _TIME_OF_WRITING]
