"""What a pretrained model knows, and all that touches sentence-transformers.

`vectors` gives words their vectors. For a teacher, an `embedders.Embedder` turns texts into numbers, and a
`Reader` those into logits. `trial` decides how far to trust them, and `deferral` asks again when predicting.
"""

from fastsda._model import Deferral
from fastsda._pretrained.deferral import TeacherCache, check_defer
from fastsda._pretrained.embedders import (
    EmbeddingCache,
    Encodings,
    Running,
    RunSettings,
    check_teacher,
    is_name,
    load_embedder,
)
from fastsda._pretrained.reader import Reader
from fastsda._pretrained.trial import (
    BLENDED,
    DROPPED,
    Verdict,
    rows_to_teach,
    try_teacher,
    try_teacher_on_labels,
)
from fastsda._pretrained.valley import shift_to_valley
from fastsda._pretrained.vector_cache import EmbeddedVectors
from fastsda._pretrained.vectors import WordVectors, open_vectors, vectors_of_terms

meanings_of = vectors_of_terms

__all__ = [
    "BLENDED",
    "DROPPED",
    "Deferral",
    "EmbeddedVectors",
    "EmbeddingCache",
    "Encodings",
    "Reader",
    "RunSettings",
    "Running",
    "TeacherCache",
    "Verdict",
    "WordVectors",
    "check_defer",
    "check_teacher",
    "is_name",
    "load_embedder",
    "meanings_of",
    "open_vectors",
    "rows_to_teach",
    "shift_to_valley",
    "try_teacher",
    "try_teacher_on_labels",
    "vectors_of_terms",
]
