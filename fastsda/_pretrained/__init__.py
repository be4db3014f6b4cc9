"""What a pretrained model knows, and all that touches sentence-transformers.

`vectors` gives words their meanings. For a teacher, an `embedders.Embedder` turns texts into numbers, and a
`Reader` those into logits. `trial` decides how far to trust them, and `deferral` asks again when predicting.
"""

from fastsda._pretrained.deferral import Consultant, Deferral, check_defer
from fastsda._pretrained.embedders import Encodings, Running, check_teacher, is_name, open_teacher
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
from fastsda._pretrained.vector_cache import CachedModel
from fastsda._pretrained.vectors import WordVectors, meanings_of, open_vectors

__all__ = [
    "BLENDED",
    "DROPPED",
    "CachedModel",
    "Consultant",
    "Deferral",
    "Encodings",
    "Reader",
    "Running",
    "Verdict",
    "WordVectors",
    "check_defer",
    "check_teacher",
    "is_name",
    "meanings_of",
    "open_teacher",
    "open_vectors",
    "rows_to_teach",
    "shift_to_valley",
    "try_teacher",
    "try_teacher_on_labels",
]
