"""Training with no target, on sources that wait in temporary files."""

import gzip
import json
import os
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from cli_support import contents, fastsda, folder, original_folder, plain_reviews, write_csv  # noqa: F401
from scored_support import scored_texts
from several_support import tickets
from support import run_python

from fastsda import TransferClassifier, TransferRegressor, load
from fastsda.datasets import Reviews, make_reviews

pytestmark = pytest.mark.usefixtures("folder")

BOOKS = make_reviews(1500, domains=["books"], random_state=0)["books"]
NAMES = np.array(["negative", "positive"])


@pytest.fixture(params=["in memory", "streamed"])
def each_size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr("fastsda._classifier.fit.large.MAX_ROWS_IN_MEMORY", 1000)
        monkeypatch.setattr("fastsda._classifier.fit.large._SAMPLE_ROWS", 600)
        monkeypatch.setattr("fastsda._linear.streamed._MAX_CHUNK_ROWS", 4)
        monkeypatch.setattr("fastsda._utils.stored.MAX_BYTES_IN_MEMORY", 1000)


@pytest.mark.usefixtures("each_size")
def test_shards_of_stars_give_the_model_that_fit_gives():
    Path("shards").mkdir()
    rows = [{"body": x, "stars": [1, 5][y]} for x, y in zip(BOOKS.X_train, BOOKS.y_train, strict=True)]
    rows[40:40] = [{"body": "so so", "stars": 3}, {"body": " ", "stars": 1}, {"body": "a", "stars": None}]
    for k, part in enumerate([rows[:503], rows[503:]]):
        pyarrow.parquet.write_table(pa.Table.from_pylist(part), f"shards/part-{k}.parquet")

    outcome = fastsda("train shards --model new.fsda --json")
    (source,) = outcome.json["sources"]
    assert (source["rows"], source["blank"]) == (1500, 1)
    assert source["labels"] == dict(zip(NAMES, np.bincount(BOOKS.y_train), strict=True))
    assert "Left out 1 row with 3 stars." in outcome.err
    model = load("new.fsda")
    expected = TransferClassifier(random_state=0).fit(BOOKS.X_train, NAMES[BOOKS.y_train])
    np.testing.assert_allclose(model.predict_proba(BOOKS.X_test), expected.predict_proba(BOOKS.X_test))
    assert model.text_columns_ == ("body",)
    assert outcome.json["validation_score"] == pytest.approx(expected.validation_score_)
    assert not os.listdir("temp")


@pytest.mark.usefixtures("each_size")
def test_scores_give_the_model_that_fit_gives():
    texts, scores = scored_texts(1500, "books", seed=0)
    write_csv("scored.csv", ["text", "quality"], [*zip(texts, scores, strict=True), ("no score", "")])
    assert (
        "1,500 labelled rows: scores from" in fastsda("train scored.csv --score quality --model q.fsda").err
    )
    expected = TransferRegressor(random_state=0).fit(texts, scores)
    np.testing.assert_allclose(load("q.fsda").predict(texts), expected.predict(texts), atol=1e-3)


@pytest.mark.usefixtures("each_size")
def test_several_labels():
    texts, sets = tickets(1500, seed=0)
    lines = (json.dumps({"text": x, "labels": sorted(y)}) + "\n" for x, y in zip(texts, sets, strict=True))
    Path("tagged.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))
    assert "micro-F1" in fastsda("train tagged.jsonl.gz --model new.fsda").err
    assert load("new.fsda").score(*tickets(200, seed=1)) > 0.9


def test_a_pipe_the_public_reviews_and_a_file_are_pooled_in_one_spelling(monkeypatch):
    counts = {"n_no_text": 0, "n_no_label": 0, "n_three_stars": 0}
    reviews = Reviews(X=BOOKS.X_train[:300], y=NAMES[BOOKS.y_train[:300]], notes=[], **counts)
    monkeypatch.setattr("fastsda._cli.labelled.fetch_public_reviews", lambda: reviews)
    piped = "text,label\n" + "".join(f"{w} {k},{y}\n" for k in range(30) for w, y in [("yay", "Positive")])
    line = "train source.csv - --public reviews --unlabeled target.csv --model new.fsda --json"
    report = fastsda(line + " --prior positive=0.7 --prior negative=0.3", stdin=piped.encode()).json
    assert [source["rows"] for source in report["sources"]] == [300, 40, 30]
    model = load("new.fsda")
    assert model.predict(["yay", "the thing is awful"]).tolist() == ["positive", "negative"]
    assert model.target_prior_ == pytest.approx({"negative": 0.3, "positive": 0.7})


def test_many_numbered_classes_and_counts_of_terms():
    write_csv("many.csv", ["text", "label"], [(f"on w{k % 30} x{k}", k % 30) for k in range(900)])
    fastsda("train many.csv --model new.fsda")
    assert load("new.fsda").predict(["w7", "w29"]).tolist() == [7, 29]
    Path("counts.svm").write_text("".join(f"{k % 2} {1 + k % 2}:1 {3 + k}:1\n" for k in range(80)))
    assert fastsda("train counts.svm --model new.fsda --json").json["validation_score"] == 1


def test_progress_is_shown_only_in_a_terminal():
    assert "source.csv: 40.0 rows" in fastsda("train source.csv --model new.fsda", terminal=True).err
    assert "rows/s" not in fastsda("train source.csv --model new.fsda").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --model new.fsda", "nothing to train on"),
        ("train target.csv --model new.fsda", "target.csv has no labels"),
        ("train source.csv --model source.csv", "source.csv"),
        ("train source.csv --score label --model new.fsda", "not a finite number"),
        ("train source.csv --score label --decision balanced --model new.fsda", "--decision is for classes"),
        ("train source.csv --unlabeled - --model new.fsda", "cannot be a pipe"),
        ("train one.csv --model new.fsda", "only one label"),
        ("train one.csv --score label --model new.fsda", "Every row has the score 0.1"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(line, message):
    write_csv("one.csv", ["text", "label"], [(text, 0.1) for text, _ in plain_reviews(30)])
    before = contents()
    assert message in fastsda(line, status=1).err
    assert contents() == before


LARGE_FIT = """
        import os, resource, signal
        import fastsda._classifier.fit.large as large, fastsda._utils.stored as stored
        from fastsda import TransferClassifier
        from fastsda._cli import main

        large.MAX_ROWS_IN_MEMORY = stored.MAX_BYTES_IN_MEMORY = 1000
        X = [f"the thing is {['awful', 'great'][k % 2]} on day {k % 71}" for k in range(5000)]
        y = [k % 2 for k in range(5000)]
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_a_full_disk_in_a_temporary_file_leaves_the_model_as_it_was():
    write_csv("large.csv", ["text", "label"], plain_reviews(5000))
    before = contents()
    process = run_python(f"""{LARGE_FIT}
        model = TransferClassifier().fit(X[:200], y[:200])
        scores = model.decision_function(X).tolist()
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        try:
            model.fit(X, y)
        except OSError as error:
            print("point TMPDIR at" in str(error), model.decision_function(X).tolist() == scores)
        print(main(["train", "large.csv", "--model", "model.fsda"]))
    """)
    assert process.stdout == "True True\n1\n"
    assert process.stderr.startswith("fastsda: error: Could not write a temporary file in")
    assert process.stderr.count("\n") == 1
    assert contents() == before
    assert not os.listdir("temp")


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/proc/self/fd"), reason="needs Linux's list of open files")
def test_a_kill_in_the_middle_of_the_solver_leaves_no_file():
    write_csv("large.csv", ["text", "label"], plain_reviews(5000))
    before = contents()
    process = run_python(f"""{LARGE_FIT}
        def kill(*arguments):
            paths = [os.path.realpath(f"/proc/self/fd/{{fd}}") for fd in os.listdir("/proc/self/fd")]
            print(sum(path.startswith(os.path.realpath("temp")) for path in paths), flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

        import fastsda._linear.streamed
        fastsda._linear.streamed.StoredTerms.read = kill
        main(["train", "large.csv", "--model", "model.fsda"])
    """)
    assert process.returncode == -signal.SIGKILL
    assert int(process.stdout) >= 2
    assert contents() == before
    assert not os.listdir("temp")
