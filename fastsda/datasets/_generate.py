"""Generated reviews that shift between domains as real ones do."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from numbers import Integral, Real
from random import Random
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from fastsda.datasets._domain import Domain, Seed, select_domains

# Set so that a linear SVM scores about as it does on the Amazon benchmark, in and across domains.
OPINIONS = (3, 9)  # The fewest and the most opinion sentences in a review.
MISLEADING = 0.09  # Share of reviews whose tone contradicts their label.
DISSENT = 0.06  # Share of opinions that go against the review's tone.
SHARED = 0.2  # Share of opinions in words that every domain uses.
NEGATED = 0.06  # Share of opinions put as "not" and a word of the other side.

OPINION_SENTENCES = (
    "The {part} is {opinion}.",
    "I found the {part} {opinion}.",
    "This {product} is {opinion}.",
    "To me the {part} seemed {opinion}.",
    "My {person} thinks the {part} is {opinion}.",
    "It turned out {opinion}.",
    "As for the {part}, it was {opinion}.",
    "Overall the {product} felt {opinion}.",
)
NEUTRAL_SENTENCES = (
    "I bought this {product} {time}.",
    "My {person} gave me the {product} {time}.",
    "The {product} arrived {time}.",
    "I chose it for the {part}.",
    "We ordered one for my {person}.",
    "Other reviews mention the {part}.",
    "This is my second {product}.",
)


def make_reviews(
    n_samples: int = 2000,
    *,
    domains: Iterable[str] = ("books", "dvd", "electronics", "kitchen"),
    n_test: int = 400,
    n_unlabeled: int = 2000,
    positive_share: float = 0.5,
    random_state: Seed = None,
) -> dict[str, Domain]:
    """Generate product reviews for several domains.

    A review mixes neutral remarks with opinions, some negated and some at odds with its label. A few
    opinions use words that all domains share and the rest use the domain's own, so a classifier loses
    accuracy on another domain, and adaptation wins much of it back.

    Parameters
    ----------
    n_samples : int, default=2000
        The number of train reviews in each domain.
    domains : iterable of str, default=("books", "dvd", "electronics", "kitchen")
        Any of these four.
    n_test : int, default=400
        The number of test reviews in each domain.
    n_unlabeled : int, default=2000
        The number of unlabelled reviews in each domain. With 0, `X_unlabeled` is None.
    positive_share : float, default=0.5
        The share of positive reviews in each part, exact to the nearest review.
    random_state : int, RandomState or None, default=None
        Seeds the reviews. Each part of each domain is unaffected by what else is asked for.

    Returns
    -------
    dict of str to Domain
        Lists of str, with labels 0 for negative and 1 for positive.

    Examples
    --------
    >>> from fastsda.datasets import make_reviews
    >>> make_reviews(100, domains=["kitchen"], n_test=20, random_state=0)
    {'kitchen': Domain(100 train rows, 20 test rows)}
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=0)
    check_scalar(n_test, "n_test", Integral, min_val=0)
    check_scalar(n_unlabeled, "n_unlabeled", Integral, min_val=0)
    if not (isinstance(positive_share, Real) and 0 <= float(positive_share) <= 1):
        raise ValueError(f"positive_share must be a number from 0 to 1, got {positive_share!r}.")
    seed = check_random_state(random_state).randint(2**31 - 1)

    def write(domain: str, part: str, size: int) -> tuple[list[str], np.ndarray]:
        # The standard generator draws single values many times faster than NumPy's.
        rng = Random(f"{seed} {domain} {part}")
        labels = [int(i < round(size * positive_share)) for i in range(size)]
        rng.shuffle(labels)
        reviewer = _Reviewer(domain, rng)
        return [reviewer.review(bool(label)) for label in labels], np.array(labels, dtype=np.int64)

    return {
        name: Domain(
            *write(name, "train", n_samples),
            *write(name, "test", n_test),
            X_unlabeled=write(name, "unlabeled", n_unlabeled)[0] or None,
        )
        for name in select_domains(domains, _lexicon()["domains"])
    }


class _Reviewer:
    """Writes the reviews of one domain."""

    def __init__(self, domain: str, rng: Random) -> None:
        self.rng = rng
        self.shared = _word_lists(_lexicon()["shared"])
        self.own = _word_lists(_lexicon()["domains"][domain])

    def review(self, positive: bool) -> str:
        rng = self.rng
        if rng.random() < MISLEADING:
            positive = not positive
        constants = {
            "product": self.pick(self.own["products"]),
            "person": self.pick(self.shared["people"]),
            "time": self.pick(self.shared["times"]),
        }
        remarks = [(sentence, "") for sentence in rng.sample(NEUTRAL_SENTENCES, rng.randint(0, 2))]
        for _ in range(rng.randint(*OPINIONS)):
            dissents = rng.random() < DISSENT
            remarks.append((rng.choice(OPINION_SENTENCES), self.opinion(positive != dissents)))
        return " ".join(
            sentence.format(part=self.pick(self.own["parts"]), opinion=opinion, **constants)
            for sentence, opinion in remarks
        )

    def opinion(self, positive: bool) -> str:
        words = self.shared if self.rng.random() < SHARED else self.own
        negated = self.rng.random() < NEGATED
        adjective = self.pick(words["positive" if positive != negated else "negative"])
        if negated:
            return f"not {adjective}"
        return f"{self.pick(self.shared['adverbs'])} {adjective}" if self.rng.random() < 0.25 else adjective

    def pick(self, words: list[str]) -> str:
        # Squaring favours the head of the list and leaves a tail of rare words, as in real text.
        return words[int(len(words) * self.rng.random() ** 2)]


@cache
def _lexicon() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "lexicon.toml").read_text(encoding="utf-8"))


def _word_lists(table: dict[str, str]) -> dict[str, list[str]]:
    return {kind: [word.strip() for word in words.split(",")] for kind, words in table.items()}
