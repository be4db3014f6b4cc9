"""What may embed texts, and the one way in which the rest of the code loads it and asks it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

from fastsda._pretrained.sentence_model import Origin, SentenceModel, check_text_only
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import is_sparse

_TEXTS_AT_ONCE = 256


class Embedder(Protocol):
    @property
    def origin(self) -> Origin | None: ...

    @property
    def fingerprint(self) -> np.ndarray | None:
        """None for the user's own object, which is never asked about a text of ours."""

    def encode(self, texts: list[str], n_threads: int | None, advance: Callable[[float], object]) -> Any:
        """A row for each text. `advance` is told each further share of the work that is done."""


@dataclass(frozen=True)
class UserEmbedder:
    """The user's object with `encode`, or their fitted transformer."""

    model: Any
    role: str = "teacher"
    origin: Origin | None = None
    fingerprint: np.ndarray | None = None

    def encode(self, texts: list[str], n_threads: int | None, advance: Callable[[float], object]) -> Any:
        order = np.argsort([-len(text) for text in texts], kind="stable")
        blocks = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = [texts[row] for row in order[start : start + _TEXTS_AT_ONCE]]
            blocks.append(_as_rows(self._call(batch), len(batch), self.role))
            check_width(blocks[-1], blocks[0].shape[1], self.role)
            advance(len(batch) / len(texts))
        return _stack(blocks)[np.argsort(order)]

    def _call(self, texts: list[str]) -> Any:
        try:
            return (getattr(self.model, "encode", None) or self.model.transform)(texts)
        except NotFittedError as error:
            raise ValueError(
                "The teacher is not fitted. Fit it first and, since cross-validation and `clone` would undo "
                "that, pass teacher=FrozenEstimator(the fitted one)."
            ) from error


class RunSettings(NamedTuple):
    """The settings that say how to run, and may change after a fit."""

    device: str
    n_threads: int | None
    verbose: bool


class EmbeddingCache:
    """Asks an embedder, and keeps its answers, so that no text is encoded twice."""

    def __init__(self, embedder: Embedder, settings: RunSettings) -> None:
        self.embedder = embedder
        self.settings = settings
        self.texts: dict[str, int] = {}
        self.embeddings: Any = None

    def embed(self, texts: list[str], what: str) -> Any:
        """A finite row for each text. `what` names them beside the progress bar."""
        if new := [text for text in dict.fromkeys(texts) if text not in self.texts]:
            with progress_bar(self.settings.verbose, f"teacher, {len(new):,} {what}", 1) as bar:
                rows = self.embedder.encode(new, self.settings.n_threads, bar.update)
            check_finite(rows, "teacher")
            if self.texts:
                check_width(rows, self.embeddings.shape[1])
            self.embeddings = _stack([self.embeddings, rows]) if self.texts else rows
            self.texts |= {text: row for row, text in enumerate(new, len(self.texts))}
        return self.embeddings[[self.texts[text] for text in texts]]


def is_name(teacher: Any) -> bool:
    return isinstance(teacher, str | os.PathLike)


def check_teacher(teacher: Any) -> None:
    is_object = not isinstance(teacher, str | bytes | type) and any(
        callable(getattr(teacher, method, None)) for method in ("encode", "transform")
    )
    if not (teacher is None or is_object or (is_name(teacher) and str(teacher).strip())):
        raise ValueError(
            "teacher must be None, the name or folder of a sentence-transformers model, an object with "
            f"encode(texts), or a fitted transformer of texts; got {teacher!r:.80}."
        )


def load_embedder(given: Any, device: str, origin: Origin | None = None, role: str = "teacher") -> Embedder:
    """`origin` is that of the fit. While the name is the same, it means what it meant then."""
    if not is_name(given):
        check_text_only(given, f"The {role}")
        return UserEmbedder(given, role)
    name = os.path.expanduser(given)
    if origin is None or origin.name != name:
        return SentenceModel(name, device)
    if origin.folder is None:
        return SentenceModel(name, device, origin.revision)
    # The model and the folder may have moved together. It must never turn into a name on the Hub.
    has_moved = os.path.isdir(name) and not os.path.isdir(origin.folder)
    return SentenceModel(os.path.abspath(name) if has_moved else origin.folder, device)


def check_width(embeddings: Any, width: int, role: str = "teacher") -> None:
    if embeddings.shape[1] != width:
        raise ValueError(
            f"The {role} gave embeddings of {embeddings.shape[1]:,} numbers, and earlier of {width:,}. "
            "It must always give the same columns, with the same meanings."
        )


def _stack(blocks: list[Any]) -> Any:
    if any(map(is_sparse, blocks)):
        return sp.csr_array(sp.vstack(list(map(sp.csr_array, blocks))))
    return np.vstack(blocks)


def _as_rows(answer: Any, n_texts: int, role: str) -> Any:
    if hasattr(answer, "detach"):  # a PyTorch tensor, which may be on a GPU
        answer = answer.detach().cpu().float()
    as_rows: Any = sp.csr_array if sp.issparse(answer) else np.asarray
    try:
        with np.errstate(over="ignore"):  # what overflows is refused as infinite
            rows = as_rows(answer, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {role} must give a row of numbers for each text: {error}") from error
    if rows.ndim != 2 or rows.shape[0] != n_texts or rows.shape[1] == 0:
        raise ValueError(
            f"The {role} must give one row of numbers for each text. For {n_texts:,} texts it gave an "
            f"array of shape {rows.shape}."
        )
    check_finite(rows, role)
    return rows


def check_finite(rows: Any, role: str) -> None:
    if not np.isfinite(rows.data if is_sparse(rows) else rows).all():
        raise ValueError(
            f"The {role} gave NaN or infinity in an embedding. Check what it does with empty texts, or use "
            "another."
        )
