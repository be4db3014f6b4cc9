"""The classes that a model file may hold, by the names that files use. Loading builds no other."""

from importlib import import_module
from typing import NamedTuple


class Part(NamedTuple):
    module: str
    #: State to keep besides the constructor's arguments and the attributes that end in an underscore.
    extra: tuple[str, ...] = ()


PARTS = {
    "MSDA": Part("fastsda._msda"),
    "SDA": Part(
        "fastsda._sda",
        ("_decoders", "_output_biases", "_auto_rates", "_column_sums", "_n_rows_seen", "_seed"),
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
    "TfidfVectorizer": Part("sklearn.feature_extraction.text", ("idf_",)),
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
