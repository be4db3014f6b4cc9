"""Read reviews from files as people have them.

Each stage knows only those before it:

1. `source` gives bytes, from a path, a pipe or an archive, and `text` decodes them.
2. `formats` picks the reader that makes a `Table`: `delimited`, `xlsx`, `json_records`, `counts` or `tagged`.
3. `columns` finds the text and the label, and `file` streams the rows.
4. `labels` turns label cells into classes, `tally` does so for a pass, and `reviews` collects a whole file.
"""

from fastsda._files.reading.file import Batch, Documents, ReviewFile, Row
from fastsda._files.reading.labels import Label, Stars, label_key
from fastsda._files.reading.reviews import Reviews, collect, read_reviews
from fastsda._files.reading.table import flattened
from fastsda._files.reading.tally import LabelTally
from fastsda._files.reading.wording import listed, shown

__all__ = [
    "Batch",
    "Documents",
    "Label",
    "LabelTally",
    "ReviewFile",
    "Reviews",
    "Row",
    "Stars",
    "collect",
    "flattened",
    "label_key",
    "listed",
    "read_reviews",
    "shown",
]
