"""The data sets that are published as bags of words."""

from collections.abc import Iterable
from itertools import chain
from numbers import Integral

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_scalar

from fastsda.datasets._domain import Domain, Seed, select_domains, split_rows
from fastsda.datasets._download import DataHome, fetch_files
from fastsda.datasets._formats import parse_svmlight, parse_term_counts

AMAZON4 = ("books", "dvd", "electronics", "kitchen")


def fetch_amazon4(
    *,
    domains: Iterable[str] | None = None,
    binary: bool = False,
    data_home: DataHome = None,
    download_if_missing: bool = True,
) -> dict[str, Domain]:
    """Load the papers' benchmark: 27,677 Amazon reviews as counts of 5,000 unigrams and bigrams.

    Collected by Blitzer, Dredze and Pereira (2007); as prepared by Chen (2012) and Ganin (2016).

    Parameters
    ----------
    domains : iterable of str, optional
        Any of "books", "dvd", "electronics" and "kitchen". By default all.
    binary : bool, default=False
        Whether to give 1 for each term that is present, instead of its count.
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    dict of str to Domain
        Matrices are float32 `csr_array`. `X_train` has 2,000 rows. `X_test` is the part that the papers
        call unlabelled, so `X_unlabeled` is None.

    Raises
    ------
    OSError
        If the files cannot be obtained.

    Examples
    --------
    >>> from fastsda.datasets import fetch_amazon4
    >>> fetch_amazon4(domains=["books"], binary=True)["books"].X_train.shape
    (2000, 5000)
    """
    files = {
        name: [f"{name}_train.svmlight", f"{name}_test.svmlight"] for name in select_domains(domains, AMAZON4)
    }
    contents = fetch_files("amazon4", chain(*files.values()), data_home, download_if_missing)

    def load(file: str) -> tuple[sp.csr_array, np.ndarray]:
        X, y = parse_svmlight(file, contents[file], n_features=5000)
        return (X.sign() if binary else X), y

    return {name: Domain(*load(train), *load(test)) for name, (train, test) in files.items()}


def fetch_amazon4_terms(
    *,
    domains: Iterable[str] | None = None,
    max_features: int | None = None,
    binary: bool = False,
    random_state: Seed = 0,
    data_home: DataHome = None,
    download_if_missing: bool = True,
) -> dict[str, Domain]:
    """Load the benchmark's 8,000 labelled reviews with their whole vocabulary of 473,856 terms.

    Collected by Blitzer, Dredze and Pereira (2007).

    Parameters
    ----------
    domains : iterable of str, optional
        Any of "books", "dvd", "electronics" and "kitchen". By default all.
    max_features : int, optional
        Keep only this many of the most frequent terms.
    binary : bool, default=False
        Whether to give 1 for each term that is present, instead of its count.
    random_state : int, RandomState or None, default=0
        Seeds the stratified split. With an int, a domain's split does not depend on `domains`.
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    dict of str to Domain
        Float32 `csr_array` matrices of 1,600 train and 400 test rows. The domains of one call share
        their columns, named in `feature_names` and ordered by falling total count over those domains,
        then alphabetically.

    Raises
    ------
    OSError
        If the files cannot be obtained.

    Examples
    --------
    >>> from fastsda.datasets import fetch_amazon4_terms
    >>> kitchen = fetch_amazon4_terms(domains=["kitchen"], max_features=1000)["kitchen"]
    >>> kitchen.X_train.shape, kitchen.feature_names.shape
    ((1600, 1000), (1000,))
    """
    if max_features is not None:
        check_scalar(max_features, "max_features", Integral, min_val=1)
    files = {
        name: [f"{name}/negative.review", f"{name}/positive.review"]
        for name in select_domains(domains, AMAZON4)
    }
    contents = fetch_files("amazon4_terms", chain(*files.values()), data_home, download_if_missing)
    X, y, origins, terms = parse_term_counts(contents)

    columns = _most_frequent(X, terms, max_features)
    feature_names = np.array(terms, dtype=object)[columns]
    X = X[:, columns]
    X.sum_duplicates()  # Also sorts each row's indices.
    if binary:
        X = X.sign()

    def split(rows: np.ndarray) -> Domain:
        train, test = (rows[part] for part in split_rows(y[rows], random_state))
        return Domain(X[train], y[train], X[test], y[test], feature_names=feature_names)

    return {name: split(np.flatnonzero(np.isin(origins, files[name]))) for name in files}


def _most_frequent(X: sp.csr_array, terms: list[str], limit: int | None) -> np.ndarray:
    """Return up to `limit` column numbers, by falling total count and then by term."""
    totals = np.bincount(X.indices, weights=X.data)
    # Sorting strings is the slow part, so leave out those too rare to be chosen.
    threshold = np.sort(totals)[::-1][:limit][-1]
    columns = np.array(sorted(np.flatnonzero(totals >= threshold).tolist(), key=terms.__getitem__))
    return columns[np.argsort(-totals[columns], kind="stable")[:limit]]
