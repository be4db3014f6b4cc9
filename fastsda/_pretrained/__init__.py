"""What a pretrained model knows, and all that touches sentence-transformers.

`vectors` gives words their vectors. For a teacher, an `embedders.Embedder` turns texts into numbers, and a
`LinearProbe` those into logits. `evaluation` decides how far to trust them, and `deferral` asks again when
predicting.
"""

from fastsda._model import Deferral
from fastsda._pretrained.deferral import TeacherCache, check_defer
from fastsda._pretrained.embedders import (
    EmbeddingCache,
    RunSettings,
    check_teacher,
    is_name,
    load_embedder,
)
from fastsda._pretrained.evaluation import BLENDED, DROPPED, Verdict, evaluate_teacher
from fastsda._pretrained.probe import LinearProbe
from fastsda._pretrained.vector_cache import EmbeddedVectors
from fastsda._pretrained.vectors import WordVectors, open_vectors, vectors_of_terms

__all__ = [
    "BLENDED",
    "DROPPED",
    "Deferral",
    "EmbeddedVectors",
    "EmbeddingCache",
    "LinearProbe",
    "RunSettings",
    "TeacherCache",
    "Verdict",
    "WordVectors",
    "check_defer",
    "check_teacher",
    "evaluate_teacher",
    "is_name",
    "load_embedder",
    "open_vectors",
    "vectors_of_terms",
]
