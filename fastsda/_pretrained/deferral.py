"""Handing the texts of which the student is least sure to the teacher, when predicting."""

import hashlib
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from fastsda._model import Model, Scored
from fastsda._pretrained.embedders import (
    Embedder,
    Encodings,
    Running,
    check_teacher,
    check_width,
    is_name,
    open_teacher,
)
from fastsda._pretrained.reader import Reader
from fastsda._pretrained.sentence_model import Origin

N_MARGINS = 201
_STUDENT_WEIGHT = 0.5  # in a deferred answer, beside a teacher that is the better of the two
_MOST_REMEMBERED = 50_000
_ROUNDING = 1e-3  # of a fingerprint's length, between machines


@dataclass(frozen=True, eq=False)
class Deferral:
    """What a model keeps of its teacher. A deferred text's logits are the reader's plus some of its own."""

    reader: Reader
    student_weight: float

    #: Evenly spaced quantiles of the student's margins on target texts that it had not trained on.
    margins: np.ndarray

    fingerprint: np.ndarray | None

    #: How many target texts the teacher labelled.
    n_taught: int

    origin: Origin | None = None

    @classmethod
    def of(cls, reader: Reader, own: float, margins: np.ndarray, teacher: Embedder, n_taught: int) -> Self:
        """`own` is the part that the untaught model had in the labels."""
        quantiles = np.quantile(margins, np.linspace(0, 1, N_MARGINS))
        return cls(
            reader, 1.0 if own else _STUDENT_WEIGHT, quantiles, teacher.fingerprint, n_taught, teacher.origin
        )

    def threshold(self, share: float) -> float:
        if share == 1:
            return np.inf
        return float(np.interp(share, np.linspace(0, 1, len(self.margins)), self.margins))


class Consultant:
    """A fitted model's line to its teacher, which is loaded when first needed. It remembers its answers."""

    def __init__(self, deferral: Deferral, teacher: Any, embedder: Embedder | None = None) -> None:
        self.deferral, self.teacher, self.embedder = deferral, teacher, embedder
        self._answers: dict[bytes, np.ndarray] = {}

    @classmethod
    def after_fit(
        cls, deferral: Deferral | None, teacher: Any, asked: Encodings | None, defer: float
    ) -> Self | None:
        if deferral is None or asked is None:
            return None
        # A transformer is large, so it stays in memory only if it will be asked again.
        consultant = cls(deferral, teacher, asked.embedder if defer else None)
        consultant._remember(asked)
        return consultant

    def _remember(self, encodings: Encodings) -> dict[bytes, np.ndarray]:
        check_width(encodings.embeddings, self.deferral.reader.coef.shape[1])
        logits = self.deferral.reader.logits(encodings.embeddings)
        answers = dict(zip(map(_digest, encodings.texts), logits, strict=True))
        if len(self._answers) + len(answers) > _MOST_REMEMBERED:
            self._answers = {}
        if len(answers) <= _MOST_REMEMBERED:
            self._answers.update(answers)
        return answers

    def revise(
        self, scored: Scored, texts: list[str], model: Model, share: float, running: Running
    ) -> Scored:
        """The scores, with those of the least sure texts replaced."""
        margins = model.sureness(scored.scores) * scored.known
        unsure = np.flatnonzero(margins <= self.deferral.threshold(share)).tolist()
        rows = [row for row in unsure if texts[row].strip()]  # of a blank, the teacher knows no more
        if not rows:
            return scored
        scores, known = scored.scores.copy(), scored.known.copy()
        logits = self._logits([texts[row] for row in rows], running)
        scores[rows] = self.deferral.student_weight * scores[rows] + logits / model.sharpness
        known[rows] = True
        return Scored(scores, known, n_deferred=len(rows))

    def _logits(self, texts: list[str], running: Running) -> np.ndarray:
        digests, earlier = list(map(_digest, texts)), self._answers
        answers = {digest: earlier[digest] for digest in digests if digest in earlier}
        if new := [text for text, digest in zip(texts, digests, strict=True) if digest not in answers]:
            encodings = Encodings(self._opened(running.device), running)
            encodings.embed(new, "texts")
            answers |= self._remember(encodings)
        return np.array([answers[digest] for digest in digests])

    def _opened(self, device: str) -> Embedder:
        if self.embedder is None or getattr(self.embedder, "device", device) != device:
            check_teacher(self.teacher)
            expected = self.deferral.fingerprint
            if self.teacher is None or is_name(self.teacher) != (expected is not None):
                cure = "that object" if expected is None else "its name or folder"
                raise ValueError(
                    "To defer, the model needs the teacher that it was fitted with"
                    f"{', which was your own object' * (expected is None)}. Call set_params(teacher={cure}), "
                    "or set defer=0."
                )
            embedder = open_teacher(self.teacher, device, self.deferral.origin)
            if expected is not None and not _is_same(embedder.fingerprint, expected):
                raise ValueError(
                    f"The teacher {str(self.teacher)!r} is not the one that this model was fitted with: its "
                    "fingerprint differs. Give the model the original, fit it again, or set defer=0."
                )
            self.embedder = embedder
        return self.embedder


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
