"""Word vectors that an embedder makes. A named model's are kept on disk, so that the next fit needs neither
the time nor PyTorch.

Each fit that embeds new words adds a file of its own, atomically, so processes need no lock. A file holds
digests in place of the words, which come from users' texts.
"""

import hashlib
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import numpy as np

from fastsda._input.matrix import as_dense
from fastsda._pretrained.embedders import Embedder, RunSettings, check_finite, load_embedder
from fastsda._pretrained.sentence_model import SentenceModel, cached_revision
from fastsda._utils.atomic import atomic_write
from fastsda._utils.progress import progress_bar

_VERSION = 1  # raise it when a word would be embedded in another way
_MAX_FILES = 16


class EmbeddedVectors:
    """The embedder is loaded when it is first needed. It could embed whole texts too."""

    def __init__(self, given: Any, settings: RunSettings) -> None:
        self._given = given
        self._settings = settings

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self._given, self._settings.device, role="vectors' encoder")

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        """The vectors of those words that it knows, and of up to `n_common` of its commonest."""
        return dict(zip(words, self._embed(list(words)), strict=True))

    def _embed(self, words: list[str]) -> np.ndarray:
        embedder = self.embedder  # before the bar, since loading may draw its own
        description = f"vectors, {len(words):,} words"
        with progress_bar(self._settings.verbose, description, 1, may_be_long=True) as bar:
            return as_dense(embedder.encode(words, self._settings.n_threads, bar.update))


class CachedVectors(EmbeddedVectors):
    @property
    def _model(self) -> SentenceModel:
        return cast(SentenceModel, self.embedder)

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        revision = cached_revision(self._given) or self._model.revision
        home = Path(os.environ.get("FASTSDA_CACHE") or "~/.cache/fastsda").expanduser()
        # The name counts too, since it can decide the prefix.
        folder = home / "vectors" / _digest(f"{_VERSION} {Path(self._given).name} {revision}").hex()
        words = list(dict.fromkeys([*words, *self._common_words(folder)[:n_common]]))
        files = sorted(folder.glob("*.npy"))
        found = _look_up(words, files)
        if new := [word for word in words if word not in found]:
            table = self._new_table(new)
            found |= zip(new, table["vector"], strict=True)
            merged = files if len(files) >= _MAX_FILES else []
            if _keep(folder / f"{uuid4().hex}.npy", _sorted([table, *_tables(merged)])):
                for file in merged:  # none is mapped by now, or Windows would not delete it
                    with suppress(OSError):  # another process may have merged it too, or be reading it
                        file.unlink()
        return {word: found[word] for word in words}

    def _common_words(self, folder: Path) -> list[str]:
        with suppress(OSError, ValueError):
            return (folder / "common.txt").read_text("utf-8").split()
        words = self._model.whole_words()
        _keep(folder / "common.txt", "\n".join(words).encode())
        return words

    def _new_table(self, words: list[str]) -> np.ndarray:
        rows = self._embed(words)
        check_finite(rows, f"model {self._given!r}")
        table = np.empty(len(words), [("digest", "S16"), ("vector", np.float32, rows.shape[1:])])
        table["digest"] = list(map(_digest, words))
        table["vector"] = rows
        return table


def _digest(word: str) -> bytes:
    return hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=16).digest()


def _look_up(words: list[str], files: list[Path]) -> dict[str, np.ndarray]:
    digests = np.array(list(map(_digest, words)), "S16")
    found: dict[str, np.ndarray] = {}
    for table in _tables(files):
        places = np.searchsorted(table["digest"], digests).clip(max=len(table) - 1)
        rows = np.flatnonzero(table["digest"][places] == digests)
        found |= zip([words[row] for row in rows.tolist()], table["vector"][places[rows]], strict=True)
    return found


def _tables(files: list[Path]) -> list[np.ndarray]:
    return [table for table in map(_read, files) if table is not None]


def _read(file: Path) -> np.ndarray | None:
    """A file that is gone or damaged costs only the time to embed its words again."""
    with suppress(OSError, ValueError, EOFError):
        table = np.asarray(np.load(file, mmap_mode="r"))
        if table.dtype.names == ("digest", "vector") and len(table):
            return table
    return None


def _sorted(tables: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(tables)
    return joined[np.unique(joined["digest"], return_index=True)[1]]


def _keep(file: Path, content: bytes | np.ndarray) -> bool:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as stream:
            if isinstance(content, bytes):
                stream.write(content)
            else:
                np.save(stream, content)
    except OSError as error:
        if os.path.exists(file):  # another fit wrote it too, and Windows replaces no file that is being read
            return True
        message = f"The word vectors could not be cached: {error}. Set $FASTSDA_CACHE to a writable folder."
        warnings.warn(message, stacklevel=2)
        return False
    return True
