"""Users' files: reading reviews from them, and writing their rows again with new columns."""

from importlib import import_module
from typing import TYPE_CHECKING

from fastsda._files.reading.labels import MARKS, NO_LABEL, Label, Spelt, blank_marks, label_key
from fastsda._files.reading.notes import NoRowsError, counted, listed, shown
from fastsda._files.reading.options import Reading
from fastsda._files.reading.reviews import Reviews, collect, count_labels, read_reviews

if TYPE_CHECKING:
    from fastsda._files.arrays import as_arrow, bytes_of, from_bytes, strings
    from fastsda._files.reading.file import ReviewFile
    from fastsda._files.reading.grouping import Grouping
    from fastsda._files.reading.table import Batch, Block, Cells, Documents, flattened
    from fastsda._files.reading.tally import LabelTally, ScoreReader
    from fastsda._files.writing.folder import OutputFolder, Shard
    from fastsda._files.writing.formats import Format, format_of_part
    from fastsda._files.writing.output import Output, Results, check_output
    from fastsda._files.writing.protection import Protected, WholeFolder, check_standard_output

__all__ = [
    "MARKS",
    "NO_LABEL",
    "Batch",
    "Block",
    "Cells",
    "Documents",
    "Format",
    "Grouping",
    "Label",
    "LabelTally",
    "NoRowsError",
    "Output",
    "OutputFolder",
    "Protected",
    "Reading",
    "Results",
    "ReviewFile",
    "Reviews",
    "ScoreReader",
    "Shard",
    "Spelt",
    "WholeFolder",
    "as_arrow",
    "blank_marks",
    "bytes_of",
    "check_output",
    "check_standard_output",
    "collect",
    "count_labels",
    "counted",
    "flattened",
    "format_of_part",
    "from_bytes",
    "label_key",
    "listed",
    "read_reviews",
    "shown",
    "strings",
]

# These names load on first use, so that only a program that reads a file imports pyarrow.
_HOMES = {
    "arrays": ["as_arrow", "bytes_of", "from_bytes", "strings"],
    "reading.file": ["ReviewFile"],
    "reading.grouping": ["Grouping"],
    "reading.table": ["Batch", "Block", "Cells", "Documents", "flattened"],
    "reading.tally": ["LabelTally", "ScoreReader"],
    "writing.folder": ["OutputFolder", "Shard"],
    "writing.formats": ["Format", "format_of_part"],
    "writing.output": ["Output", "Results", "check_output"],
    "writing.protection": ["Protected", "WholeFolder", "check_standard_output"],
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
