"""Each example of docs/pipelines.md, in its real engine and in a process of its own, on loopback."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import run_python

from fastsda import TransferClassifier, load, save
from fastsda.datasets import make_reviews

PAGE = (Path(__file__).parents[2] / "docs" / "pipelines.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"^#+ ([^\n]*).*?^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()
TEXTS = [None, *KITCHEN.X_test[:99]]

STAY_HOME = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "PYSPARK_SUBMIT_ARGS": "--conf spark.ui.enabled=false pyspark-shell",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_TRACKING_URI": "sqlite:///runs.db",
}


@pytest.fixture(autouse=True)
def expected(tmp_path, monkeypatch):
    """The model's labels for a folder of three files, one of them empty."""
    monkeypatch.chdir(tmp_path)
    for name, value in (STAY_HOME | {"HF_DATASETS_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    labels = np.array(["bad", "good"])[BOOKS.y_train]
    save(TransferClassifier(random_state=0).fit(BOOKS.X_train, labels), "kitchen.fsda")
    table = pa.table({"row": range(100), "text": TEXTS})
    os.mkdir("reviews")
    for number, part in enumerate([table[:60], table[60:], table[:0]]):
        pq.write_table(part, f"reviews/{number}.parquet")
    return load("kitchen.fsda").predict(TEXTS).tolist()


def needs(module):
    if find_spec(module) is None or (module == "pyspark" and not shutil.which("java")):
        (pytest.fail if os.environ.get("FASTSDA_REQUIRE_ENGINES") else pytest.skip)(f"needs {module}")


def run(example):
    Path("example.py").write_text(example)
    result = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.parametrize(
    ("heading", "module"),
    [
        ("Polars", "polars"),
        ("pandas", "pandas"),
        pytest.param("Dask", "distributed", marks=pytest.mark.slow),
        pytest.param("Spark", "pyspark", marks=pytest.mark.slow),
        pytest.param("Hugging Face datasets", "datasets", marks=pytest.mark.slow),
    ],
)
def test_an_engine_labels_every_row(heading, module, expected):
    needs(module)
    if module == "datasets":  # it cannot read a file of no rows
        os.remove("reviews/2.parquet")
    run(EXAMPLES[heading])
    assert pq.read_table("labelled.parquet").sort_by("row")["label"].to_pylist() == expected


@pytest.mark.slow
def test_datatrove_keeps_the_likely_rows():
    needs("datatrove")
    run(EXAMPLES["datatrove"])
    chances = load("kitchen.fsda").predict_proba(TEXTS)[:, 1]
    likely = [text for text, chance in zip(TEXTS, chances, strict=True) if text and chance >= 0.8]
    assert 0 < len(likely) < 99
    assert sorted(pq.read_table("kept")["text"].to_pylist()) == sorted(likely)


@pytest.mark.slow
@pytest.mark.parametrize("opener", ["Predictor", "load"])
def test_mlflow_serves_a_logged_model_in_another_process(opener, expected):
    needs("mlflow")
    uri = run(EXAMPLES["MLflow"].replace("Predictor", opener)).split()[-1]
    os.remove("kitchen.fsda")
    result = run_python(f"""
        import mlflow, pandas
        print(*mlflow.pyfunc.load_model({uri!r}).predict(pandas.read_parquet("reviews")[["text"]]))
    """)
    assert result.stdout.split()[-100:] == expected, result.stderr[-3000:]


def test_the_first_example_and_the_web_handler(expected):
    assert len(run(EXAMPLES["In a pipeline"]).split()) == 3
    names, body, statuses = {}, json.dumps(TEXTS).encode(), []
    exec(EXAMPLES["A web handler"], names)
    request = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    answer = names["application"](request, lambda status, _: statuses.append(status))
    assert (statuses, json.loads(b"".join(answer))) == (["200 OK"], expected)


def test_the_estimator_takes_a_column_of_a_dask_frame(expected):
    needs("dask")
    import dask.dataframe as dd

    column, model = dd.read_parquet("reviews")["text"], load("kitchen.fsda")
    assert model.predict(column).tolist() == expected
    adapted = TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=column)
    alike = TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=TEXTS)
    assert adapted.decision_function(TEXTS).tolist() == alike.decision_function(TEXTS).tolist()
