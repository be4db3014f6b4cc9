"""TransferRegressor beside a tf-idf ridge, on ratings from the `far` folder of a data home.

Each domain is cut into thirds. A source is two thirds of one, with scores. Across domains, the model may read
two thirds of the target without scores. Every figure is on the last third, as a mean of the three turns.
Within a domain, the adapted model reads the texts of that last third.
"""

import io
import tarfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import Any, TypeAlias

import far
import harness
import numpy as np
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline

from fastsda import TransferRegressor, TransferWarning

ROWS = 3000
N_TURNS = 3
SKEWS = {"as it comes": None, "90% low": 0.1, "90% high": 0.9, "all high": 1.0}

#: Texts, and the score of each.
Rows: TypeAlias = tuple[Any, np.ndarray]
Predict: TypeAlias = Callable[[list[str]], np.ndarray]


def domain(cells: Iterable[tuple[str, str]]) -> Rows:
    rows = list({text: float(score) for text, score in cells if text.strip()}.items())
    rows = [rows[k] for k in np.random.default_rng(0).permutation(len(rows))[:ROWS]]
    return np.array([text for text, _ in rows], object), np.array([score for _, score in rows])


@cache
def starred() -> dict[str, Rows]:
    """The docs report these."""
    columns = {"restaurants": ("Review", "Rating"), "apps": ("review_text", "rating")}
    return {
        name: domain(
            (r[text], r[stars]) for r in far.table(far.read(f"{name}.csv")) if r[stars][:1].isdigit()
        )
        for name, (text, stars) in columns.items()
    }


@cache
def rated() -> dict[str, Rows]:
    """The mean of people's ratings from -4 to 4, by the makers of VADER. Settings are chosen on these."""
    found = {}
    with tarfile.open(fileobj=io.BytesIO(far.read("vader.tar.gz"))) as archive:
        for name in ("amazonReviewSnippets", "movieReviewSnippets", "nytEditorialSnippets", "tweets"):
            content = archive.extractfile(f"hutto_ICWSM_2014/{name}_GroundTruth.txt").read()
            cells = [line.split("\t") for line in content.decode(errors="replace").split("\n")]
            found[name.removesuffix("Snippets")] = domain((r[2], r[1]) for r in cells if len(r) > 2)
    return found


def split(rows: Rows, turn: int) -> list[Rows]:
    is_test = np.arange(len(rows[1])) % N_TURNS == turn
    return [(rows[0][part].tolist(), rows[1][part]) for part in (~is_test, is_test)]


def skewed(rows: Rows, high_share: float | None) -> Rows:
    """As many rows as can be kept with that share above the middle of the scale."""
    if high_share is None:
        return rows
    is_high = rows[1] > (rows[1].min() + rows[1].max()) / 2
    sides = [(np.flatnonzero(is_high), high_share), (np.flatnonzero(~is_high), 1 - high_share)]
    n_rows = min(len(side) / share for side, share in sides if share)
    kept = np.sort(np.concatenate([side[: round(share * n_rows)] for side, share in sides]))
    return rows[0][kept], rows[1][kept]


def ridge(X: list[str], y: np.ndarray) -> Predict:
    """With the best of five penalties by validation."""
    terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    model = make_pipeline(terms, RidgeCV(alphas=[0.3, 0.6, 1, 2, 4])).fit(X, y)
    return model.predict


def ours(X: list[str], y: np.ndarray, target: list[str] | None = None) -> Predict:
    return TransferRegressor(random_state=0).fit(X, y, X_target=target).predict


def judge(predict: Predict, y: np.ndarray, test: Rows) -> tuple[float, float]:
    """The error is of predictions that are clipped to the source's scale, which helps only the ridge."""
    predictions = predict(test[0])
    error = np.abs(np.clip(predictions, y.min(), y.max()) - test[1]).mean()
    return spearmanr(predictions, test[1]).statistic, error


def show(name: str, results: Sequence[Any]) -> np.ndarray:
    means = np.mean(results, axis=0)
    print(f"{name:44}" + "".join(f"{rho:10.3f}{error:7.3f}" for rho, error in means), flush=True)
    return means


def compare(domains: dict[str, Rows], n_turns: int) -> None:
    print(f"{'Spearman, and mean absolute error':44}{'ridge':>17}{'unadapted':>17}{'adapted':>17}")
    sources = {name: [split(rows, turn) for turn in range(n_turns)] for name, rows in domains.items()}
    fitted = {
        name: [(ridge(*source), ours(*source)) for source, _ in turns] for name, turns in sources.items()
    }

    def within(name: str, turn: int) -> list[tuple[float, float]]:
        (X, y), test = sources[name][turn]
        return [judge(predict, y, test) for predict in (*fitted[name][turn], ours(X, y, test[0]))]

    def across(name: str, target: Rows, turn: int) -> list[tuple[float, float]]:
        (X, y), _ = sources[name][turn]
        (unscored, _), test = split(target, turn)
        return [judge(predict, y, test) for predict in (*fitted[name][turn], ours(X, y, unscored))]

    show("within", [show(f"  {name}", [within(name, k) for k in range(n_turns)]) for name in domains])
    for skew, high_share in SKEWS.items():
        means = []
        for source, target in permutations(domains, 2):
            rows = skewed(domains[target], high_share)
            means.append(show(f"  {source} > {target}", [across(source, rows, k) for k in range(n_turns)]))
        show(f"across, {skew}", means)


def stars() -> None:
    """Reviews of restaurants and of apps, with 1 to 5 stars."""
    compare(starred(), N_TURNS)


def tuning() -> None:
    """Sentences and tweets, in one turn."""
    compare(rated(), 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", TransferWarning)
    harness.main(__doc__, stars, tuning)
