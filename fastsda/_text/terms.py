"""A fitted vocabulary, ready to read texts."""

from collections.abc import Iterable, Sequence

import numpy as np

from fastsda._kernels.cores import threads_for
from fastsda._kernels.texts import Texts
from fastsda._kernels.vocabulary import Vocabulary
from fastsda._text.alphabet import alphabet
from fastsda._text.rules import PUNCTUATION, RULES
from fastsda._text.spellings import Stretches, credit_words, find_spellings

#: A term is a 64-bit code: a word's number in the low half and, for a pair, the word before in the high.
HALF = 32


class Terms:
    """`words` gives each its number, and `codes` ascend. It never changes, and threads may share it."""

    def __init__(self, words: dict[str, int], codes: np.ndarray, rules: int) -> None:
        self.words = words
        self.codes = codes
        self.rules = rules
        try:
            if rules not in RULES:
                raise ValueError(f"this release has no token rules {rules!r}")
            if list(words.values()) != list(range(len(words))):
                raise ValueError("its words are not numbered in order")
            aligned = np.require(codes.astype(np.int64, casting="equiv", copy=False), requirements=["C", "A"])
            self.kernel = Vocabulary(alphabet(rules).normalizer, list(words), aligned)
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(
                f"The vocabulary is damaged, or from a later release: {error}. Upgrade fastsda, or fit again."
            ) from None

    def rows(self, texts: Iterable[str], n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The texts' columns, one text after another, and where each text's start."""
        texts = texts if isinstance(texts, Texts) else Texts(texts)
        return self.kernel.rows(texts, threads_for(texts.n_characters, n_threads))

    def spellings(self, text: str) -> dict[int, str]:
        """For each column that the text holds, the stretch of it where that term first occurs.

        A stretch is in lower case, on one line. Several columns can share one: "do", "not" and
        "do not" are all "don't".
        """
        return find_spellings(text, self.kernel, self.codes, alphabet(self.rules))

    def credit(
        self, texts: Sequence[str], rows: np.ndarray, columns: np.ndarray, effects: np.ndarray
    ) -> Stretches:
        return credit_words(texts, self.kernel, alphabet(self.rules), rows, columns, effects)

    def names(self) -> np.ndarray:
        words = np.array(list(self.words), dtype=object)
        first, second = halves(self.codes)
        return np.where(first == 0, words[second], words[first] + " " + words[second])

    def is_pair(self) -> np.ndarray:
        """For each column, whether its term has two words."""
        return halves(self.codes)[0] > 0

    def is_word(self) -> np.ndarray:
        """For each column, whether its term holds more than punctuation."""
        is_mark = np.zeros(len(self.words), bool)
        is_mark[[self.words[mark] for mark in ("", *PUNCTUATION)]] = True
        first, second = halves(self.codes)
        return ~(is_mark[first] & is_mark[second])


def halves(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return codes >> HALF, codes & (2**HALF - 1)
