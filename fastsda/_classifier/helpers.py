"""Which pretrained model does which job in a fit."""

from typing import Any, NamedTuple, Self, cast

from fastsda._backends import lacks_cupy
from fastsda._classifier.fit.source import Source, are_few
from fastsda._classifier.steps import thawed
from fastsda._input.parameters import is_auto
from fastsda._pretrained import (
    CachedModel,
    Encodings,
    Running,
    WordVectors,
    is_name,
    open_teacher,
    open_vectors,
)
from fastsda._text import ReviewVectorizer


class Helpers(NamedTuple):
    vectors: WordVectors | None
    teacher: Encodings | None

    @classmethod
    def hire(
        cls, estimator: Any, kind: str | None, source: Source, running: Running, *, has_target: bool
    ) -> Self:
        """`kind` describes the documents."""
        given, teacher = estimator.vectors, estimator.teacher
        has_words = is_auto(estimator.vectorizer) or type(thawed(estimator.vectorizer)) is ReviewVectorizer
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
        vectors = None if given is None else open_vectors(given, running)
        # A few examples, or the classes' names, are matched far better by whole texts than by their words.
        reads_texts = vectors is not None and vectors.reads_texts
        is_few = not source.form and are_few(len(source), len(source.classes))
        if teacher is None and reads_texts and has_target and is_few:
            teacher = given
        if teacher is None:
            return cls(vectors, None)
        embedder = open_teacher(teacher, running.device)
        if given is teacher and isinstance(vectors, CachedModel):
            vectors.model = cast(Any, embedder)
        return cls(vectors, Encodings(embedder, running))


def own_device(estimator: Any) -> str:
    """Where our own parts run. To use a GPU they need CuPy, and a pretrained model only PyTorch."""
    is_theirs = is_name(estimator.teacher) or is_name(estimator.vectors)
    return "cpu" if is_theirs and lacks_cupy(estimator.device) else estimator.device
