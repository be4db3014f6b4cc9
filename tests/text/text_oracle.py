"""Plain Python that the text kernel must agree with."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np

from fastsda._text import ReviewVectorizer
from fastsda._text.alphabet import alphabet
from fastsda._text.rules import PUNCTUATION, RULES

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_TOKEN = re.compile(
    f"[{_UNSPACED}\u2600-\u27bf\u2b50\U0001f300-\U0001faff.,;!?]"
    f"|(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")
STEMS = "do does did is was are were has have had would could should ca wo".split()  # noqa: SIM905
_RUN_TOGETHER = {f"{stem}nt": (stem, "not") for stem in STEMS} | {"cannot": ("ca", "not")}
_NEGATIONS = {"not", "no", "never", "nothing", "without", "hardly"}


def released_tokens(text):
    """The tokeniser of release 0.1.0. Never change it."""
    text = text.replace("\u2019", "'").replace("\u00b4", "'").replace("\u3002", ".")
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    tokens = _TOKEN.findall(re.sub(r"<br ?/?>", " ", text).replace("n't", " not"))
    return [part for token in tokens for part in _RUN_TOGETHER.get(token, (token,))]


TOKENIZERS = {1: released_tokens, 2: RULES[2].tokenize, 3: RULES[3].tokenize}


def terms_of(tokens, version):
    """As pairs of words. The first of a unigram is empty."""
    ends_a_clause = set(RULES[version].reserved)
    found, reach = set(zip(tokens, tokens[1:], strict=False)), 0  # noqa: RUF007
    for token in tokens:
        if token in ends_a_clause:
            reach = 0
        found.add(("not" if reach > 0 else "", token))
        reach = 5 if token in _NEGATIONS else reach - 1
    return found


def rank(tokens):
    """The order in which the kernel compares documents: by length, and then by a hash."""
    golden, size, total = 0x9E3779B97F4A7C15, 2**64, 0
    for word in alphabet(3).encode_words(tokens):
        own = 0
        for letter in word:
            own = ((own ^ own >> 29) + letter) * golden % size
        total = ((total << 23 | total >> 41) * golden + (own ^ own >> 32)) % size
    return len(tokens), total


def is_near_copy(tokens, earlier):
    own, theirs = (
        [word for word in dict.fromkeys(each) if word not in set(PUNCTUATION)] for each in (tokens, earlier)
    )
    sample = theirs if len(theirs) <= 32 else [theirs[i * len(theirs) // 32] for i in range(32)]
    n_shared = len(set(sample) & set(own))
    return n_shared >= 0.75 * len(sample) and n_shared >= min(8, len(own) / 2)


def count_originals(documents, limit):
    originals = []
    for tokens in documents:
        if len(originals) < limit and not any(is_near_copy(tokens, earlier) for earlier in originals):
            originals.append(tokens)
    return len(originals)


def without_terms_of_near_copies(terms, documents, version, min_df, n_rows):
    documents, documents_with = sorted(documents, key=rank), defaultdict(list)
    if count_originals(documents, 21) <= min(20, n_rows / 5):
        return terms
    for tokens in documents:
        for term in terms_of(tokens, version):
            documents_with[term].append(tokens)
    rare = {term for term in terms if len(documents_with[term]) <= 20}
    copied = {term for term in rare if count_originals(documents_with[term], min_df) < min_df}
    copied |= {term for term in rare if any(("", word) in copied for word in term)}
    return [term for term in terms if term not in copied] or terms


def fitted(documents, version, max_features=None, min_df=1):
    """A vectoriser for these lists of tokens, made without the kernel."""
    n_rows, documents = len(documents), set(map(tuple, documents))
    min_df = 1 if len(documents) <= min(20, n_rows / 5) else min_df
    words = dict.fromkeys([*RULES[version].reserved, *sorted(token for each in documents for token in each)])
    numbers = {word: number for number, word in enumerate(words)}
    counts = Counter(term for tokens in documents for term in terms_of(tokens, version))
    common = [term for term in counts if counts[term] >= min_df] or counts
    kept = sorted(common, key=lambda term: (-counts[term], numbers[term[0]], numbers[term[1]]))[:max_features]
    if 1 < min_df <= max(counts.values()):
        kept = without_terms_of_near_copies(kept, documents, version, min_df, n_rows)

    used = {*RULES[version].reserved, *(word for term in kept for word in term)}
    vectorizer = ReviewVectorizer()
    vectorizer.words_ = numbers = {word: at for at, word in enumerate(filter(used.__contains__, words))}
    vectorizer.terms_ = np.sort(np.array([numbers[a] << 32 | numbers[b] for a, b in kept], np.int64))
    vectorizer.token_rules_ = version
    return vectorizer


def rows_of(vectorizer, documents):
    """Each document's columns, ascending."""
    words = list(vectorizer.words_)
    columns = {
        (words[code >> 32], words[code % 2**32]): at for at, code in enumerate(vectorizer.terms_.tolist())
    }
    found = (terms_of(tokens, vectorizer.token_rules_) for tokens in documents)
    return [sorted(columns[term] for term in terms if term in columns) for terms in found]


def listed(matrix):
    return [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:-1])]
