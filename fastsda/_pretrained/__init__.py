"""What a pretrained model knows, and all that touches sentence-transformers.

An `embedders.Embedder` turns texts into numbers, and a `Reader` those into logits. `trial` decides how far to
trust them, and `deferral` asks again when predicting.
"""

from fastsda._pretrained.deferral import Consultant, Deferral, check_defer
from fastsda._pretrained.embedders import Encodings, Running, check_teacher, is_name, open_teacher
from fastsda._pretrained.lexicon import word_leanings
from fastsda._pretrained.reader import Reader
from fastsda._pretrained.trial import BLENDED, DROPPED, rows_to_teach, try_teacher
from fastsda._pretrained.valley import shift_to_valley

__all__ = [
    "BLENDED",
    "DROPPED",
    "Consultant",
    "Deferral",
    "Encodings",
    "Reader",
    "Running",
    "check_defer",
    "check_teacher",
    "is_name",
    "open_teacher",
    "rows_to_teach",
    "shift_to_valley",
    "try_teacher",
    "word_leanings",
]
