"""How many terms the "auto" vectoriser keeps."""

import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD

from fastsda import TransferClassifier

RNG = np.random.default_rng(0)
LABELS = np.arange(300) % 2
TEXTS = [f"class{label} " + " ".join(f"w{word}" for word in RNG.integers(7000, size=200)) for label in LABELS]


def bags(texts):
    return [dict.fromkeys(text.split(), 1) for text in texts]


def n_terms(documents, representation, **settings):
    model = TransferClassifier(representation=representation, C=1.0, random_state=0).set_params(**settings)
    return len(model.fit(documents, LABELS).vectorizer_.get_feature_names_out())


@pytest.mark.parametrize("form", [list, bags])
def test_only_max_features_lifts_the_cap_for_a_representation_of_the_users_own(form):
    documents, own = form(TEXTS), TruncatedSVD(2, random_state=0)
    assert n_terms(documents, own) == n_terms(documents, own, vectorizer__min_df=3) == 5000
    uncapped = n_terms(documents, None, vectorizer__min_df=3)
    assert n_terms(documents, own, vectorizer__min_df=3, vectorizer__max_features=100_000) == uncapped > 6000
