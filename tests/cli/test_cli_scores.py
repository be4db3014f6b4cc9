import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, read_csv, reviews, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from scored_support import scored_texts
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from fastsda import TransferClassifier, TransferRegressor, load, save
from fastsda.datasets import read_reviews

X, Y = scored_texts(200, "books", seed=0)
TARGET, TRUTH = scored_texts(200, "pans", seed=1)
MODEL = TransferRegressor(random_state=0).fit(X, Y, X_target=TARGET)
ADAPT = "adapt books.csv pans.csv --score stars --model new.fsda"


def write_books(cells):
    write_csv("books.csv", ["text", "stars"], zip(X, cells, strict=True))


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_books(Y)
    write_csv("pans.csv", ["text", "stars"], zip(TARGET, TRUTH, strict=True))
    save(MODEL, "stars.fsda")


def test_adapt_fits_what_the_estimator_does_and_writes_its_scores():
    outcome = fastsda(f"{ADAPT} -o out.csv --json")
    assert_array_equal(load("new.fsda").predict(TARGET), MODEL.predict(TARGET))
    assert_allclose([float(row["score"]) for row in read_csv("out.csv")], MODEL.predict(TARGET), rtol=1e-5)
    assert outcome.json["validation_score"] == MODEL.validation_score_
    assert f"scores from {Y.min():g} to {Y.max():g}" in outcome.err
    assert f"a correlation of {MODEL.validation_score_:.2f}" in outcome.err


def test_train_needs_no_target():
    fastsda("train books.csv --score stars --model new.fsda")
    expected = TransferRegressor(random_state=0).fit(X, Y).predict(TARGET)
    assert_allclose(load("new.fsda").predict(TARGET), expected, atol=0.01)


def test_sources_in_any_format_are_pooled():
    pq.write_table(pa.table({"text": X[:80], "stars": Y[:80]}), "a.parquet")
    rows = [json.dumps({"text": text, "stars": stars}) for text, stars in zip(X[80:], Y[80:], strict=True)]
    Path("b.jsonl").write_text("\n".join(rows))
    fastsda("adapt a.parquet b.jsonl pans.csv --score stars --model new.fsda")
    assert_array_equal(load("new.fsda").predict(TARGET), MODEL.predict(TARGET))


def test_a_decimal_comma_is_read():
    write_books([str(stars).replace(".", ",") for stars in Y])
    fastsda(ADAPT)
    assert_array_equal(load("new.fsda").predict(TARGET), MODEL.predict(TARGET))


def test_the_blank_rows_of_one_file_get_scores_and_the_others_keep_theirs():
    write_csv("part.csv", ["text", "stars"], zip(X + TARGET, [*Y, *[""] * len(TARGET)], strict=True))
    rows = fastsda("adapt part.csv --score stars").rows
    assert_allclose([float(row["score"]) for row in rows], np.r_[Y, MODEL.predict(TARGET)], rtol=1e-5)


@pytest.mark.parametrize("cell", ["nan", "NaN", "inf", "-inf", "1e999", "good", "1,000", "7/10", '["1","2"]'])
@pytest.mark.parametrize(
    "command",
    [ADAPT, "train books.csv --score stars --model new.fsda", "evaluate stars.fsda books.csv --score stars"],
)
def test_a_score_that_is_no_finite_number_is_named_by_its_line(command, cell):
    write_books([*Y[:7], cell, *Y[8:]])
    assert "books.csv: line 9 has the score" in fastsda(command, status=1).err


def test_in_parquet_a_null_is_a_blank_and_nan_an_error():
    pq.write_table(pa.table({"text": X, "stars": [None, *Y[1:]]}), "books.parquet")
    assert "Left out 1 row with no score." in fastsda("evaluate stars.fsda books.parquet").err
    pq.write_table(pa.table({"text": X, "stars": [np.nan, *Y[1:]]}), "books.parquet")
    assert "row 1 has the score 'nan'" in fastsda("evaluate stars.fsda books.parquet", status=1).err


@pytest.mark.parametrize("n_above", [1, 200])
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_in_json_null_is_a_blank_and_nan_is_refused(n_above, odd):
    def evaluate(cell, status):
        rows = [{"text": X[0], "stars": stars} for stars in [*[4.5] * n_above, cell]]
        Path("books.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return fastsda("evaluate stars.fsda books.jsonl --score stars", status=status).err

    assert "Left out 1 row with no score." in evaluate(None, 0)
    assert f"line {n_above + 1} has the score '{odd}'" in evaluate(odd, 1)


@pytest.mark.parametrize(
    ("cell", "message"), [("", "no text with a score"), ("4", "Every row has the score 4")]
)
def test_a_column_with_nothing_to_learn_is_refused(cell, message):
    write_books([cell] * len(X))
    assert message in fastsda(ADAPT, status=1).err


@pytest.mark.parametrize("options", [{}, {"vectorizer": TfidfVectorizer()}])
def test_evaluate_gives_the_error_and_the_rank_correlation(options):
    save(model := TransferRegressor(random_state=0, **options).fit(X, Y), "own.fsda")
    error = np.abs(model.predict(TARGET) - TRUTH).mean()
    found = fastsda("evaluate own.fsda pans.csv --score stars --json").json
    assert found["rows"] == len(TARGET)
    assert found["mean_absolute_error"] == pytest.approx(error)
    assert found["baseline_error"] == pytest.approx(np.abs(np.median(TRUTH) - TRUTH).mean())
    assert found["spearman"] == pytest.approx(spearmanr(model.predict(TARGET), TRUTH).statistic)
    assert f"{error:#.3g}   on 200 rows" in fastsda("evaluate own.fsda pans.csv").out


def test_equal_scores_have_no_rank_correlation():
    write_books([3] * len(X))
    assert fastsda("evaluate stars.fsda books.csv --score stars --json").json["spearman"] is None


def test_evaluate_gives_the_auc_of_two_classes():
    save(model := TransferClassifier(random_state=0).fit(X, np.where(Y > 3, "yes", "no")), "classes.fsda")
    spellings = np.where(TRUTH > 3, np.resize(["yes", "Yes."], len(TRUTH)), "no")
    write_csv(
        "pans.csv", ["text", "label"], [("A row without a label", ""), *zip(TARGET, spellings, strict=True)]
    )
    expected = roc_auc_score(TRUTH > 3, model.decision_function(TARGET))
    assert fastsda("evaluate classes.fsda pans.csv --json").json["auc"] == pytest.approx(expected)
    assert f"AUC                 {expected:.3f}" in fastsda("evaluate classes.fsda pans.csv").out

    write_csv("pans.csv", ["text", "label"], [(text, "yes") for text, _ in reviews("kitchen")])
    assert fastsda("evaluate classes.fsda pans.csv --json").json["auc"] is None
    assert "predicts classes" in fastsda("evaluate classes.fsda pans.csv --score label", status=1).err


@pytest.mark.parametrize("column", ["stars", "score", "quality"])
@pytest.mark.parametrize("factor", [0.2, 1, 20])
def test_measurements_as_labels_ask_for_score(column, factor):
    write_csv("books.csv", ["text", column], zip(X, (factor * Y).round(3), strict=True))
    assert "with --score" in fastsda(f"adapt books.csv pans.csv --label {column}", status=1).err


def test_halves_are_stars_and_other_fractions_are_if_you_say_so():
    assert set(read_reviews("books.csv", stars=True).y) == {"negative", "positive"}
    write_books((2 * Y).round() / 2)
    assert set(read_reviews("books.csv").y) == {"negative", "positive"}


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{ADAPT} {option}"
            for option in ("--label stars", "--stars no", "--checked pans.csv", "--prior 1=.5")
        ),
        *(f"{ADAPT} {option}" for option in ("--teacher name", "--public reviews", "--report page.html")),
        "train books.csv --score stars --stars yes --model new.fsda",
        "predict stars.fsda pans.csv --probabilities",
        "predict stars.fsda pans.csv --min-confidence 0",
        "predict stars.fsda pans.csv --decision balanced",
        "predict stars.fsda pans.csv --defer 0.2",
        "predict stars.fsda pans.csv --by stars",
        "predict stars.fsda pans.csv --report page.html",
        "evaluate stars.fsda pans.csv --label stars",
        "evaluate stars.fsda pans.csv --report page.html",
        "calibrate stars.fsda pans.csv --model new.fsda",
    ],
)
def test_what_is_for_classes_is_refused(line):
    assert "is for classes, and" in fastsda(line, status=1).err
    assert not Path("new.fsda").exists()
