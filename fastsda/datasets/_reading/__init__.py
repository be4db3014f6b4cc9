"""Read reviews from files as people have them.

Each stage knows only those before it:

1. `_source` gives bytes, from a path, a pipe or an archive, and `_text` decodes them.
2. `_formats` picks the reader that makes a `Table`: `_delimited`, `_xlsx`, `_json`, `_counts` or `_tagged`.
3. `_columns` finds the text and the label, and `_file` streams the rows.
4. `_labels` turns label cells into classes, and `_reviews` collects a whole file.
"""

from ._file import Batch, ReviewFile, Row
from ._labels import label_key
from ._reviews import Reviews, collect, read_reviews

__all__ = ["Batch", "ReviewFile", "Reviews", "Row", "collect", "label_key", "read_reviews"]
