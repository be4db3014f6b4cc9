"""`classifier_` takes what `vectorizer_` gives, and agrees with the model that holds both."""

import numpy as np
import pytest
from models.make import BOOKS, KINDS, on_texts
from numpy.testing import assert_allclose, assert_array_equal
from support import doubted

from fastsda import MSDA

pytestmark = doubted("few_labelled_rows", "near_chance", "small_class", "weak_transfer")

AUTO = (
    *("texts", "three-classes", "term-counts", "bag-matrix", "dense-matrix", "frozen", "calibrated"),
    *("calibrated-three-classes", "reviews-checked", "several-labels", "several-labels-checked"),
)
MODELS = {kind: KINDS[f"classifier-{kind}"] for kind in AUTO} | {
    "balanced": lambda: on_texts(decision="balanced", target_prior={"bad": 0.2, "good": 0.8}),
    "own representation": lambda: on_texts(representation=MSDA(n_layers=1)),
}


@pytest.mark.parametrize("kind", MODELS)
def test_the_auto_classifier_gives_the_models_answers(kind):
    model, X = MODELS[kind]()
    matrix = np.array(X) if model.vectorizer_ is None else model.vectorizer_.transform(X)
    assert_allclose(model.classifier_.decision_function(matrix), model.decision_function(X), atol=1e-5)
    assert_allclose(model.classifier_.predict_proba(matrix), model.predict_proba(X), atol=1e-5)
    assert_array_equal(model.classifier_.predict(matrix), model.predict(X))


def test_it_refuses_another_width():
    model, _ = on_texts()
    with pytest.raises(ValueError, match="X has 3 features"):
        model.classifier_.decision_function(model.vectorizer_.transform(BOOKS[0])[:, :3])
