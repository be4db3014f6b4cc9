"""Made-up reviews with stars. The more stars, the more of a review's words of opinion are good ones."""

import numpy as np


def _words(stem):
    return [stem + letter for letter in "abcdefgh"]


#: Bad words, then good ones: those that every domain uses, and each one's own.
GENERAL = _words("awful"), _words("superb")
OWN = {"books": (_words("dull"), _words("witty")), "pans": (_words("leaky"), _words("sturdy"))}
_PLAIN = _words("plain")


def scored_texts(n_rows, domain, *, seed, stars=(1, 5)):
    rng = np.random.default_rng(seed)
    scores = rng.uniform(*stars, n_rows).round(2)
    texts = []
    for score in scores:
        are_good = (rng.random(12) < (score - 1) / 4).astype(int)
        words = [rng.choice((GENERAL if k < 4 else OWN[domain])[sign]) for k, sign in enumerate(are_good)]
        texts.append(" ".join(rng.permutation([*words, *rng.choice(_PLAIN, 20)])))
    return texts, scores
