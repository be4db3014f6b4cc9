"""The classes that a model file may hold, by the names that files use. Loading builds no other.

A file keeps a part's constructor arguments (so all the fields of a dataclass) and its public attributes
that end in an underscore. To make more of a fitted model survive:

- A new class or dataclass: add `"Name": Part("its.module")` to PARTS. Until then, `save` refuses it.
- A new private attribute: add its name to its class's `extra`. Until then, it is lost on saving, and
  tests/test_persistence.py fails and names it.

Released files must open for ever (tests/models). So keep every released name, and give a new field or
attribute a default, on its class, that means what the older files meant.
"""

from importlib import import_module
from typing import NamedTuple


class Part(NamedTuple):
    module: str
    #: State to keep besides the constructor's arguments and the attributes that end in an underscore.
    extra: tuple[str, ...] = ()

    @property
    def is_ours(self) -> bool:
        return self.module.startswith("fastsda.")


PARTS = {
    "MSDA": Part("fastsda._msda"),
    "SDA": Part(
        "fastsda._sda",
        ("_decoders", "_output_biases", "_column_sums", "_column_squares", "_n_rows_seen", "_seed"),
    ),
    "FactoredWeights": Part("fastsda._layer"),
    "TransferClassifier": Part(
        "fastsda._classifier", ("_document_kind", "_features", "_calibration", "_text_columns")
    ),
    "CommonTermsMSDA": Part("fastsda._classifier.representation"),
    "Features": Part("fastsda._classifier.features"),
    "Calibration": Part("fastsda._classifier.calibration"),
    "LinearClassifier": Part("fastsda._linear"),
    "ReviewVectorizer": Part("fastsda._text"),
    "TermVectorizer": Part("fastsda._text"),
    "Pipeline": Part("sklearn.pipeline"),
    "FrozenEstimator": Part("sklearn.frozen"),
    "CountVectorizer": Part("sklearn.feature_extraction.text"),
    # idf_ is the public way to restore it, but does not exist with use_idf=False.
    "TfidfVectorizer": Part("sklearn.feature_extraction.text", ("_tfidf", "idf_")),
    "HashingVectorizer": Part("sklearn.feature_extraction.text"),
    "TfidfTransformer": Part("sklearn.feature_extraction.text"),
    "DictVectorizer": Part("sklearn.feature_extraction"),
    "Binarizer": Part("sklearn.preprocessing"),
    "Normalizer": Part("sklearn.preprocessing"),
    "MaxAbsScaler": Part("sklearn.preprocessing"),
    "StandardScaler": Part("sklearn.preprocessing"),
    "TruncatedSVD": Part("sklearn.decomposition"),
    "PCA": Part("sklearn.decomposition"),
    "LogisticRegression": Part("sklearn.linear_model"),
    "SGDClassifier": Part("sklearn.linear_model"),
    "LinearSVC": Part("sklearn.svm"),
    "MultinomialNB": Part("sklearn.naive_bayes"),
}


def part_class(name: str) -> type:
    return getattr(import_module(PARTS[name].module), name)
