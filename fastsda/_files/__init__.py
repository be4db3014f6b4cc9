"""Users' files: reading reviews from them, and writing their rows again with new columns."""

from fastsda._files.reading import (
    Batch,
    Documents,
    Label,
    LabelTally,
    ReviewFile,
    Reviews,
    Row,
    Stars,
    collect,
    flattened,
    label_key,
    listed,
    read_reviews,
    shown,
)
from fastsda._files.writing import Output, Results, check_output

__all__ = [
    "Batch",
    "Documents",
    "Label",
    "LabelTally",
    "Output",
    "Results",
    "ReviewFile",
    "Reviews",
    "Row",
    "Stars",
    "check_output",
    "collect",
    "flattened",
    "label_key",
    "listed",
    "read_reviews",
    "shown",
]
