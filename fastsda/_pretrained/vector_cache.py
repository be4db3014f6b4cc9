"""A named model's word vectors, kept on disk so that the next fit needs neither the time nor PyTorch.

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
from typing import ClassVar
from uuid import uuid4

import numpy as np

from fastsda._pretrained import embedders
from fastsda._pretrained.sentence_model import Pretrained, cached_revision
from fastsda._utils.atomic import atomic_write
from fastsda._utils.progress import progress_bar

_VERSION = 1  # raise it when a word would be embedded in another way
_MOST_FILES = 16


class CachedModel:
    reads_texts: ClassVar = True

    def __init__(self, name: str, running: embedders.Running) -> None:
        self._name, self._running = name, running

    @cached_property
    def model(self) -> Pretrained:
        return embedders.Pretrained(self._name, self._running.device)

    def find(self, words: Sequence[str], n_common: int) -> dict[str, np.ndarray]:
        revision = cached_revision(self._name) or self.model.revision
        home = Path(os.environ.get("FASTSDA_CACHE") or "~/.cache/fastsda").expanduser()
        # The name counts too, since it can decide the prefix.
        folder = home / "vectors" / _digest(f"{_VERSION} {Path(self._name).name} {revision}").hex()
        words = list(dict.fromkeys([*words, *self._common_words(folder)[:n_common]]))
        digests = np.array(list(map(_digest, words)), "S16")
        files = dict(_read(file) for file in sorted(folder.glob("*.npy")))
        shelves = [shelf for shelf in files.values() if shelf is not None]

        found: dict[str, np.ndarray] = {}
        for shelf in shelves:
            places = np.searchsorted(shelf["digest"], digests).clip(max=len(shelf) - 1)
            rows = np.flatnonzero(shelf["digest"][places] == digests)
            found |= zip([words[row] for row in rows.tolist()], shelf["vector"][places[rows]], strict=True)
        if new := [word for word in words if word not in found]:
            shelf = self._embed(new)
            found |= zip(new, shelf["vector"], strict=True)
            is_crowded = len(files) >= _MOST_FILES
            if _keep(folder / f"{uuid4().hex}.npy", _sorted([shelf, *shelves * is_crowded])) and is_crowded:
                for file in files:
                    with suppress(OSError):  # another process may have merged it too
                        file.unlink()
        return {word: found[word] for word in words}

    def _common_words(self, folder: Path) -> list[str]:
        with suppress(OSError, ValueError):
            return (folder / "common.txt").read_text("utf-8").split()
        words = self.model.whole_words()
        _keep(folder / "common.txt", "\n".join(words).encode())
        return words

    def _embed(self, words: list[str]) -> np.ndarray:
        model = self.model
        with progress_bar(self._running.verbose, f"vectors, {len(words):,} words", 1) as bar:
            rows = model.encode(words, self._running.n_threads, bar.update)
        embedders.check_finite(rows, f"model {self._name!r}")
        shelf = np.empty(len(words), [("digest", "S16"), ("vector", np.float32, rows.shape[1:])])
        shelf["digest"], shelf["vector"] = list(map(_digest, words)), rows
        return shelf


def _digest(word: str) -> bytes:
    return hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=16).digest()


def _read(file: Path) -> tuple[Path, np.ndarray | None]:
    """A file that is gone or damaged costs only the time to embed its words again."""
    with suppress(OSError, ValueError, EOFError):
        shelf = np.asarray(np.load(file, mmap_mode="r"))
        if shelf.dtype.names == ("digest", "vector") and len(shelf):
            return file, shelf
    return file, None


def _sorted(shelves: list[np.ndarray]) -> np.ndarray:
    joined = np.concatenate(shelves)
    return joined[np.unique(joined["digest"], return_index=True)[1]]


def _keep(file: Path, content: bytes | np.ndarray) -> bool:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as stream:
            stream.write(content) if isinstance(content, bytes) else np.save(stream, content)
    except OSError as error:
        message = f"The word vectors could not be cached: {error}. Set $FASTSDA_CACHE to a writable folder."
        warnings.warn(message, stacklevel=2)
        return False
    return True
