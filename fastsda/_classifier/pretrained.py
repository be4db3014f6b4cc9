"""Which pretrained model does which job in a fit."""

from typing import Any

from fastsda._backends import lacks_cupy
from fastsda._classifier.fit.source import Source
from fastsda._classifier.steps import unfreeze
from fastsda._input.parameters import is_auto
from fastsda._pretrained import (
    EmbeddedVectors,
    EmbeddingCache,
    RunSettings,
    WordVectors,
    is_name,
    load_embedder,
    open_vectors,
)
from fastsda._text import ReviewVectorizer


def load_pretrained(
    estimator: Any, kind: str | None, source: Source, settings: RunSettings, *, has_target: bool
) -> tuple[WordVectors | None, EmbeddingCache | None]:
    """The vectors and the teacher. `kind` describes the documents."""
    given = estimator.vectors
    teacher = estimator.teacher
    has_words = is_auto(estimator.vectorizer) or type(unfreeze(estimator.vectorizer)) is ReviewVectorizer
    takes_vectors = kind == "texts" and has_words and is_auto(estimator.classifier)
    if given is not None and not takes_vectors:
        raise ValueError(
            'vectors need texts, with the "auto" vectorizer and classifier, whose weights they fold '
            "into. Leave those at their defaults, or set vectors=None."
        )
    if teacher is not None and kind != "texts":
        raise ValueError(
            f"A teacher reads texts, and X holds {kind or 'a matrix'}. Pass the texts themselves, or set "
            "teacher=None."
        )
    if teacher is not None and not has_target:
        raise ValueError(
            "A teacher labels target texts, and there are none. Pass X_target, or set teacher=None."
        )

    if given is None and is_name(teacher) and takes_vectors:
        given = teacher
    vectors = None if given is None else open_vectors(given, settings)
    if isinstance(vectors, EmbeddedVectors):
        # A few examples, or the classes' names, are matched far better by whole texts than by their words.
        is_few_shot = has_target and source.has_few_rows
        if teacher is given or (teacher is None and is_few_shot):
            return vectors, EmbeddingCache(vectors.embedder, settings)
    if teacher is None:
        return vectors, None
    return vectors, EmbeddingCache(load_embedder(teacher, settings.device), settings)


def own_device(estimator: Any) -> str:
    """Where our own parts run. To use a GPU they need CuPy, and a pretrained model only PyTorch."""
    is_theirs = is_name(estimator.teacher) or is_name(estimator.vectors)
    return "cpu" if is_theirs and lacks_cupy(estimator.device) else estimator.device
