"""The data sets that are published as text."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias

import numpy as np

from fastsda._files import Reviews
from fastsda.datasets._domain import Domain, Seed, select_domains, split_rows
from fastsda.datasets._download import DataHome, fetch_files, registry
from fastsda.datasets._formats import LABEL_TEXT, TEXT_LABEL, TEXT_SIGN, parse_labeled, parse_unlabeled

Rows: TypeAlias = list[tuple[str, int]]

AMAZON25_TINY = ("musical_instruments", "office_products", "tools_hardware")
# Published for few-shot learning, with ten train rows or none.
AMAZON25_UNSPLIT = ("books", "dvd", "electronics", "kitchen_housewares", "music", "video")
SENTENCES = ("amazon_cells", "imdb", "yelp")


def fetch_amazon25(
    *,
    domains: Iterable[str] | None = None,
    random_state: Seed = 0,
    data_home: DataHome = None,
    download_if_missing: bool = True,
) -> dict[str, Domain]:
    """Load Amazon reviews of up to 25 kinds of product, lower-cased and without stop words.

    Collected by Blitzer (2007); as prepared by Yu et al. (2018).

    Parameters
    ----------
    domains : iterable of str, optional
        By default 22 domains: all but the tiny "musical_instruments", "office_products" and
        "tools_hardware", which can be asked for by name.
    random_state : int, RandomState or None, default=0
        Seeds the stratified split. With an int, a domain's split does not depend on `domains`.
        It applies to books, dvd, electronics, kitchen_housewares, music and video, which have no usable
        published split.
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    dict of str to Domain
        Lists of str, with `X_unlabeled`. Four stars and up is positive, and most reviews are. No text
        occurs twice within a domain.

    Raises
    ------
    OSError
        If the files cannot be obtained.

    Examples
    --------
    >>> from fastsda.datasets import fetch_amazon25
    >>> list(fetch_amazon25(domains=["baby", "software"]))
    ['baby', 'software']
    """
    files = _files_by_domain("amazon25", domains)
    if domains is None:
        files = {name: files[name] for name in files if name not in AMAZON25_TINY}
    contents = fetch_files("amazon25", chain(*files.values()), data_home, download_if_missing)

    def load(name: str) -> Domain:
        seen: set[str] = set()

        def take(*parts: str) -> Rows:
            """Return the rows of these files whose text has not been taken yet."""
            rows = []
            for file in files[name]:
                if file.removeprefix(f"{name}.").startswith(parts):
                    for text, label in parse_labeled(file, contents[file].decode(), TEXT_SIGN):
                        if text not in seen:
                            seen.add(text)
                            rows.append((text, label))
            return rows

        if name in AMAZON25_UNSPLIT:
            train, test = _split(take("t4"), random_state)
        else:
            test = take("t4.test")
            train = take("t4.train", "t4.dev")
        # These files draw the line at two and at five stars, so their labels mean something else.
        return _domain(train, test, unlabeled=[text for text, _ in take("t2", "t5")])

    return {name: load(name) for name in files}


def fetch_mtl16(
    *,
    domains: Iterable[str] | None = None,
    drop_leaked: bool = False,
    data_home: DataHome = None,
    download_if_missing: bool = True,
) -> dict[str, Domain]:
    """Load 14 domains of product reviews and two of film reviews, "imdb" and "MR".

    Collected by Liu, Qiu and Huang (2017).

    Parameters
    ----------
    domains : iterable of str, optional
        Named as in the published files, such as "books" or "kitchen_housewares". By default all 16.
    drop_leaked : bool, default=False
        Whether to remove the train rows whose text is also in the domain's test rows. The published
        split has such rows, and they flatter in-domain accuracy.
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    dict of str to Domain
        Lists of str: 1,500 to 1,600 train, 400 test and up to 2,000 unlabelled. The labelled text is
        tokenised and lower-cased; the unlabelled text is not.

    Raises
    ------
    OSError
        If the files cannot be obtained.

    Examples
    --------
    >>> from fastsda.datasets import fetch_mtl16
    >>> fetch_mtl16(domains=["books"])
    {'books': Domain(1600 train rows, 400 test rows)}
    """
    files = _files_by_domain("mtl16", domains)
    contents = fetch_files("mtl16", chain(*files.values()), data_home, download_if_missing)
    texts = {file: _decode_mtl16(file, content) for file, content in contents.items()}

    def load(name: str) -> Domain:
        train_file, test_file, unlabeled_file = (
            f"{name}.task.{part}" for part in ("train", "test", "unlabel")
        )
        train = parse_labeled(train_file, texts[train_file], LABEL_TEXT)
        test = parse_labeled(test_file, texts[test_file], LABEL_TEXT)
        if drop_leaked:
            leaked = {text for text, _ in test}
            train = [(text, label) for text, label in train if text not in leaked]
        return _domain(train, test, parse_unlabeled(unlabeled_file, texts[unlabeled_file]))

    return {name: load(name) for name in files}


def fetch_public_reviews(*, data_home: DataHome = None, download_if_missing: bool = True) -> Reviews:
    """Load labelled English reviews of many things, as a source for those who have no labelled texts.

    They are the labelled rows of all 16 domains of `fetch_mtl16`, each text once.

    Parameters
    ----------
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    Reviews
        The labels are "negative" and "positive".

    Raises
    ------
    OSError
        If the files cannot be obtained. It says which to put where.

    Examples
    --------
    >>> from fastsda.datasets import fetch_public_reviews
    >>> sorted(set(fetch_public_reviews().y.tolist()))
    ['negative', 'positive']
    """
    files = [file for file in registry()["mtl16"]["sha256"] if not file.endswith(".unlabel")]
    rows = {
        text: label
        for file, content in fetch_files("mtl16", files, data_home, download_if_missing).items()
        for text, label in parse_labeled(file, _decode_mtl16(file, content), LABEL_TEXT)
    }
    y = np.array(["negative", "positive"])[list(rows.values())]
    return Reviews(X=list(rows), y=y, notes=[], n_no_text=0, n_no_label=0, n_three_stars=0)


def fetch_sentences(
    *,
    domains: Iterable[str] | None = None,
    random_state: Seed = 0,
    data_home: DataHome = None,
    download_if_missing: bool = True,
) -> dict[str, Domain]:
    """Load 3,000 sentences from reviews of phones, films and restaurants.

    Collected and labelled by Kotzias et al. (2015), doi:10.24432/C57604, CC BY 4.0.

    Parameters
    ----------
    domains : iterable of str, optional
        Any of "amazon_cells", "imdb" and "yelp". By default all.
    random_state : int, RandomState or None, default=0
        Seeds the stratified split. With an int, a domain's split does not depend on `domains`.
    data_home : path, optional
        Where the files are kept. By default ``$FASTSDA_DATA``, else ``~/fastsda_data``.
    download_if_missing : bool, default=True
        Whether to download files that are missing or corrupt.

    Returns
    -------
    dict of str to Domain
        Lists of str: 800 train and 200 test.

    Raises
    ------
    OSError
        If the files cannot be obtained.

    Examples
    --------
    >>> from fastsda.datasets import fetch_sentences
    >>> fetch_sentences()["yelp"]
    Domain(800 train rows, 200 test rows)
    """
    files = {name: f"{name}_labelled.txt" for name in select_domains(domains, SENTENCES)}
    contents = fetch_files("sentences", files.values(), data_home, download_if_missing)
    return {
        name: _domain(*_split(parse_labeled(file, contents[file].decode(), TEXT_LABEL), random_state))
        for name, file in files.items()
    }


def _files_by_domain(dataset: str, domains: Iterable[str] | None) -> dict[str, list[str]]:
    """Return the registered files of each requested domain, which are all called `domain.*`."""
    files: dict[str, list[str]] = {}
    for file in registry()[dataset]["sha256"]:
        files.setdefault(file.partition(".")[0], []).append(file)
    return {name: files[name] for name in select_domains(domains, files)}


def _decode_mtl16(file: str, content: bytes) -> str:
    if file.startswith("MR."):
        return content.decode("cp1252")
    # This one file is UTF-8 but for a single character that was cut short.
    return content.decode(errors="replace" if file == "dvd.task.train" else "strict")


def _split(rows: Rows, random_state: Seed) -> tuple[Rows, Rows]:
    train, test = split_rows(_labels(rows), random_state)
    return [rows[i] for i in train], [rows[i] for i in test]


def _labels(rows: Rows) -> np.ndarray:
    return np.array([label for _, label in rows], dtype=np.int64)


def _domain(train: Rows, test: Rows, unlabeled: list[str] | None = None) -> Domain:
    X_train = [text for text, _ in train]
    X_test = [text for text, _ in test]
    return Domain(X_train, _labels(train), X_test, _labels(test), unlabeled)
