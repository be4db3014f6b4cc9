from fastsda._text import MAX_TEXTS as MOST_TEXTS
from fastsda._text import Contrast, Phrase, Terms, is_quotable, untagged

__all__ = ["MOST_TEXTS", "Contrast", "Phrase", "Terms", "is_quotable", "untagged"]
