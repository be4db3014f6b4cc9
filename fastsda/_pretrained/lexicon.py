"""What the teacher makes of single words. It tells the student of words that few taught texts hold."""

from collections.abc import Callable

import numpy as np

from fastsda._utils.types import Sparse

_MOST_WORDS = 8000  # they take as long to encode as 300 reviews


def word_leanings(
    names: list[str], target: Sparse, ask: Callable[[list[str]], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the target's commonest words, and a row for each. `ask` gives the teacher's logits."""
    commonest = np.argsort(-np.bincount(target.indices, minlength=len(names)), kind="stable").tolist()
    columns = [column for column in commonest if " " not in names[column]][:_MOST_WORDS]
    logits = ask([names[column] for column in columns])
    logits -= np.median(logits, axis=0)
    leanings = dict(zip(columns, logits * np.abs(logits), strict=True))  # a slight leaning is mostly noise
    if logits.shape[1] == 1:
        column_of = {name: column for column, name in enumerate(names)}
        negated = {column_of.get(f"not {names[column]}"): -leanings[column] for column in columns}
        leanings |= {column: leaning for column, leaning in negated.items() if column is not None}
    columns = sorted(leanings)
    return np.array(columns), np.array([leanings[column] for column in columns], np.float32)
