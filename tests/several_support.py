"""Made-up tickets, each about any of three things."""

import numpy as np

WORDS = {
    "billing": ["invoice", "charged", "refund"],
    "late": ["overdue", "delayed", "waiting"],
    "smashed": ["cracked", "smashed", "leaks"],
}
LABELS = list(WORDS)
_FILLERS = "hello we ordered the thing my parcel is it was came today please look at this order for me again"


def tickets(n_rows, seed, rates=(0.3, 0.3, 0.06)):
    """Now and then a word is missing, or is there without its label."""
    rng, texts, sets = np.random.default_rng(seed), [], []
    for _ in range(n_rows):
        sets.append({label for label, rate in zip(LABELS, rates, strict=True) if rng.random() < rate})
        said = [
            rng.choice(WORDS[label])
            for label in LABELS
            if rng.random() < (0.95 if label in sets[-1] else 0.005)
        ]
        texts.append(" ".join(rng.permutation([*said, *rng.choice(_FILLERS.split(), 6)])))
    return texts, sets


def matrix_of(sets):
    return np.array([[label in row for label in LABELS] for row in sets], np.int64)
