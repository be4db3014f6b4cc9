"""What a model makes of a file, and the web page that shows it, which needs no network and no script."""

from fastsda._report.answer import Answer
from fastsda._report.findings import ClassScores, Confusion, Findings, Scores
from fastsda._report.groups import GroupCollector, GroupFindings
from fastsda._report.highlights import Example, Highlighter, explain_examples
from fastsda._report.page import write_page
from fastsda._report.themes import ThemeCollector
from fastsda._report.wording import shortened

__all__ = [
    "Answer",
    "ClassScores",
    "Confusion",
    "Example",
    "Findings",
    "GroupCollector",
    "GroupFindings",
    "Highlighter",
    "Scores",
    "ThemeCollector",
    "explain_examples",
    "shortened",
    "write_page",
]
