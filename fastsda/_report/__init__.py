"""What a model makes of a file, and the web page that shows it, which needs no network and no script."""

from fastsda._report.findings import ClassScores, Confusion, Findings, Scores
from fastsda._report.groups import GroupCollector
from fastsda._report.highlights import Example, Highlighter, explain_examples
from fastsda._report.page import write_page

__all__ = [
    "ClassScores",
    "Confusion",
    "Example",
    "Findings",
    "GroupCollector",
    "Highlighter",
    "Scores",
    "explain_examples",
    "write_page",
]
