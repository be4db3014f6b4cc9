"""model2vec: a table of token vectors distilled from a transformer, with its own trained classifier."""

import logging
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import numpy as np

E5 = "intfloat/e5-small-v2"
KEPT = Path("~/.cache/fastsda-benchmarks/model2vec-e5").expanduser()


@cache
def distilled():
    from model2vec import StaticModel
    from model2vec.distill import distill

    if not KEPT.is_dir():
        distill(E5).save_pretrained(KEPT)
    return StaticModel.from_pretrained(KEPT)


class StaticPeer:
    """With its defaults, but for classes of equal weight, as the others have."""

    def fit(self, texts, labels):
        from model2vec.train import StaticModelForClassification

        self.classes_, positions = np.unique(labels, return_inverse=True)
        model = StaticModelForClassification.from_static_model(model=distilled())
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            model.fit(list(texts), positions.tolist(), class_weight="balanced", device="cpu")
        self.pipeline_ = model.to_pipeline()
        return self

    def predict(self, texts):
        return self.classes_[np.asarray(self.pipeline_.predict(texts), int)]
