"""Asking the teacher when predicting, for the texts that a model defers to it."""

import hashlib
from numbers import Real
from typing import Any, Self

import numpy as np

from fastsda._model import Deferral
from fastsda._pretrained.embedders import (
    Embedder,
    EmbeddingCache,
    RunSettings,
    check_teacher,
    check_width,
    is_name,
    load_embedder,
)
from fastsda._pretrained.sentence_model import Origin

_MAX_REMEMBERED = 50_000
_ROUNDING = 1e-3  # of a fingerprint's length, between machines


class TeacherCache:
    """A fitted model's line to its teacher, which is loaded when first needed. It remembers its answers."""

    def __init__(self, deferral: Deferral, teacher: Any, embedder: Embedder | None = None) -> None:
        self.deferral = deferral
        self.teacher = teacher
        self.embedder = embedder
        self._answers: dict[bytes, np.ndarray] = {}

    @classmethod
    def after_fit(
        cls, deferral: Deferral | None, teacher: Any, asked: EmbeddingCache | None, defer: float
    ) -> Self | None:
        if deferral is None or asked is None:
            return None
        # A transformer is large, so it stays in memory only if it will be asked again.
        cache = cls(deferral, teacher, asked.embedder if defer else None)
        cache._remember(asked)
        return cache

    def logits(self, texts: list[str], settings: RunSettings) -> np.ndarray:
        digests = list(map(_digest, texts))
        earlier = self._answers  # another thread may start afresh
        answers = {digest: earlier[digest] for digest in digests if digest in earlier}
        if new := [text for text, digest in zip(texts, digests, strict=True) if digest not in answers]:
            embedded = EmbeddingCache(self._opened(settings.device), settings)
            embedded.embed(new, "texts")
            answers |= self._remember(embedded)
        return np.array([answers[digest] for digest in digests])

    def _remember(self, embedded: EmbeddingCache) -> dict[bytes, np.ndarray]:
        check_width(embedded.embeddings, self.deferral.coef.shape[1])
        logits = embedded.embeddings @ self.deferral.coef.T + self.deferral.intercept
        answers = dict(zip(map(_digest, embedded.texts), logits, strict=True))
        if len(self._answers) + len(answers) > _MAX_REMEMBERED:
            self._answers = {}
        if len(answers) <= _MAX_REMEMBERED:
            self._answers.update(answers)
        return answers

    def _opened(self, device: str) -> Embedder:
        if self.embedder is not None and getattr(self.embedder, "device", device) == device:
            return self.embedder
        check_teacher(self.teacher)
        deferral = self.deferral
        had_name = deferral.fingerprint is not None
        if self.teacher is None or is_name(self.teacher) != had_name:
            which, cure = (
                ("", "its name or folder") if had_name else (", which was your own object", "that object")
            )
            raise ValueError(
                f"To defer, the model needs the teacher that it was fitted with{which}. Call "
                f"set_params(teacher={cure}), or set defer=0."
            )
        origin = None if deferral.name is None else Origin(deferral.name, deferral.folder, deferral.revision)
        embedder = load_embedder(self.teacher, device, origin)
        if deferral.fingerprint is not None and not _is_same(embedder.fingerprint, deferral.fingerprint):
            raise ValueError(
                f"The teacher {str(self.teacher)!r} is not the one that this model was fitted with: its "
                "fingerprint differs. Give the model the original, fit it again, or set defer=0."
            )
        self.embedder = embedder
        return embedder


def check_defer(defer: Any, *, has_teacher: bool) -> None:
    if isinstance(defer, bool) or not (isinstance(defer, Real) and 0 <= float(defer) <= 1):
        raise ValueError(f"defer must be a share from 0 to 1, such as 0.3; got {defer!r}.")
    if defer and not has_teacher:
        raise ValueError(f"defer={defer!r} needs a model that is fitted with a teacher. Give one, or use 0.")


def _is_same(found: np.ndarray | None, expected: np.ndarray) -> bool:
    if found is None or found.shape != expected.shape:
        return False
    return bool(np.linalg.norm(found - expected) <= _ROUNDING * np.linalg.norm(expected))


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
