"""Write a file so that a reader sees the old contents or the new, never a part."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DRAFT = re.compile(r"\..*\.[0-9a-f]{12}\.tmp", re.DOTALL)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` when the block ends without an error.

    As with `open`, a symbolic link is followed, an old file keeps its permissions and a new one gets
    those of the umask. A killed process leaves `path` whole, and a hidden ``.tmp`` file beside it.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device has no contents to protect, and must not be replaced.
        with open(path, "wb") as stream:
            yield stream
        return

    target = Path(os.path.realpath(path))
    # Not tempfile, whose files only their owner can read. The name is cut to stay a legal length.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as stream:
            with suppress(OSError):  # No old file, or a file system without permissions.
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and (error.filename == str(draft) or error.errno in DISK_FULL):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left. Nothing else may be writing to the folder."""
    for path in folder.glob(".*.tmp"):
        if _DRAFT.fullmatch(path.name):
            path.unlink()
