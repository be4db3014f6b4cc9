"""What a column's name says about its contents."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from enum import IntEnum

TEXT = {
    *("text", "texts", "review", "reviews", "body", "content", "contents", "comment", "comments"),
    *("sentence", "document", "doc", "feedback", "message", "tweet", "phrase"),
    *("texte", "texto", "testo", "kommentar", "commentaire", "comentario"),
}
RATING = {"rating", "ratings", "star", "stars", "overall", "score", "sterne", "etoiles", "estrellas"}
LABEL = {*RATING, "label", "labels", "sentiment", "polarity", "class", "target", "y"}
#: Texts that go with a review, and are not it.
TITLES = {"title", "headline", "heading", "summary", "subject", "name", "url", "address", "location"}
REPLIES = {"reply", "replies", "response", "answer", "owner", "seller", "agent", "staff", "developer"}
#: Other words that name a column far more often than they fill a cell.
OTHERS = {
    *TITLES,
    *("reply", "response", "responses", "answer", "answers", "question", "query", "utterance", "opinion"),
    *("description", "note", "notes", "post", "quote", "verbatim", "category", "topic", "intent", "type"),
    *("tag", "emotion", "id", "date", "author", "user", "product", "complaint", "ticket", "issue", "email"),
    *("sms", "article", "story", "input", "output", "department", "team", "reason", "verdict", "theme"),
}

# Words that leave a name's meaning alone: `reviewText` is as plainly the text as `text` is.
_FILLERS = {"review", "reviews", "star", "customer", "user", "full"}
# With the endings that a repeated name gets from us, from pandas and from R.
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]|[_.](\d+|x|y)$")
_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?i:(?<=^review)(?=text|body|rating|score))")
_MAX_NAME_CHARS = 100


class Fit(IntEnum):
    """How well a name fits a vocabulary."""

    NONE = 0
    QUALIFIED = 1  # `product_rating`
    PLAIN = 2  # `rating`, `reviews.rating`


def fit(name: str, vocabulary: Collection[str]) -> Fit:
    """Judge a name by its last word, which says what the thing is: `review_id` is no review."""
    words = words_of(name)
    if not words or words[-1] not in vocabulary:
        return Fit.NONE
    if all(word in vocabulary or word in _FILLERS for word in words):
        return Fit.PLAIN
    return Fit.NONE if words[-1] == "y" else Fit.QUALIFIED


def words_of(name: str) -> list[str]:
    if len(name) > _MAX_NAME_CHARS:
        return []
    letters = unicodedata.normalize("NFKD", _ASIDE.sub("", name))
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [word.casefold() for word in _WORD_BOUNDARY.split(unaccented.strip()) if word]


def name_key(name: str) -> str:
    """Reduce a name to what matters when a user types it: not case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def is_known(cell: object, wanted: Collection[str], vocabularies: Iterable[set[str]] = (TEXT, LABEL)) -> bool:
    """Whether a cell is plainly the name of a text or label column, or is one that the user gave."""
    if not isinstance(cell, str) or len(cell) > _MAX_NAME_CHARS:
        return cell in wanted
    if any(fit(cell, vocabulary) == Fit.PLAIN for vocabulary in vocabularies):
        return True
    return any(name_key(cell) == name_key(name) for name in wanted if not name.isdecimal())


def is_namelike(cell: object) -> bool:
    """Whether a cell is made of words that name columns, or ends in one as `free_text` does."""
    words = words_of(text := str(cell).strip())
    is_usual = bool(words) and all(word in TEXT | LABEL | OTHERS | _FILLERS for word in words)
    return is_usual or (text.isidentifier() and fit(text, TEXT | LABEL | OTHERS) != Fit.NONE)
