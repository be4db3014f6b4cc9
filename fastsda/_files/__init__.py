"""Users' files: reading reviews from them, and writing their rows again with new columns."""

from fastsda._files.reading.file import Batch, Documents, ReviewFile, Row
from fastsda._files.reading.labels import Label, has_dash_class, label_key
from fastsda._files.reading.notes import listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.reviews import Reviews, collect, read_reviews
from fastsda._files.reading.table import Block, flattened
from fastsda._files.reading.tally import LabelTally
from fastsda._files.writing.output import Output, Results, check_output
from fastsda._files.writing.overlap import Protected, WholeFolder, check_standard_output

__all__ = [
    "Batch",
    "Block",
    "Documents",
    "Label",
    "LabelTally",
    "Output",
    "Protected",
    "Reading",
    "Results",
    "ReviewFile",
    "Reviews",
    "Row",
    "WholeFolder",
    "check_output",
    "check_standard_output",
    "collect",
    "flattened",
    "has_dash_class",
    "label_key",
    "listed",
    "read_reviews",
    "shown",
]
