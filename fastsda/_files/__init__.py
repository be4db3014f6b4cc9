"""Users' files: reading reviews from them, and writing their rows again with new columns."""

from fastsda._files.reading import Batch, ReviewFile, Reviews, Row, collect, label_key, read_reviews
from fastsda._files.writing import Output, check_output

__all__ = [
    "Batch",
    "Output",
    "ReviewFile",
    "Reviews",
    "Row",
    "check_output",
    "collect",
    "label_key",
    "read_reviews",
]
