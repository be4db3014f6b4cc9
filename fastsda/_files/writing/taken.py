"""Writing a file that a person goes on to type in, so that a second run loses nothing."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fastsda._files.reading.source import ZIP_MAGIC
from fastsda._utils.atomic import atomic_write

_TIME_OF_WRITING = "docProps/core.xml"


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
