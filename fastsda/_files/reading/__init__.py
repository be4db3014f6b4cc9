"""Read reviews from files as people have them.

Each stage knows only those before it:

1. `source` gives bytes, from a path, a pipe or an archive, and `text` decodes them.
2. `formats` picks the reader that makes a `ParsedTable`, whose rows come in blocks: `delimited` (with
   `dialect` and `header`), `json_rows`, `columnar`, `workbook` or `corpora`. `folders` joins many files.
3. `exports` knows the labelling tools, `columns` finds the text and the label, and `file` streams them.
4. `labels` says what a label cell means, `tally` settles the classes, and `reviews` collects a whole file.
5. `grouping` gives each row its group, and `dates` its period.
"""
