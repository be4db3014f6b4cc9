"""What each command does when it is used rightly."""

import gzip
import json
import os
import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cli_support import (  # noqa: F401 (fixtures)
    contents,
    fastsda,
    folder,
    original_folder,
    plain_reviews,
    read_csv,
    reviews,
    write_csv,
)
from sklearn.metrics import accuracy_score, balanced_accuracy_score, precision_recall_fscore_support
from support import doubted

from fastsda import TransferClassifier, __version__, datasets, load, save
from fastsda._cli import _parser
from fastsda._files import Batch
from fastsda.datasets import read_reviews

pytestmark = pytest.mark.usefixtures("folder")

TRUTH = [label for _, label in plain_reviews(30)]


def column(rows, name="prediction"):
    return [row[name] for row in rows]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("fastsda._files.reading.file._MAX_ROWS", 100)


class TestHelp:
    @pytest.mark.parametrize("command", ["", "demo", "adapt", "sample", "calibrate", "predict", "evaluate"])
    def test_has_examples_that_parse(self, command):
        examples = fastsda(f"{command} --help").out.partition("examples:\n")[2].splitlines()
        assert examples
        for example in examples:
            arguments = _parser().parse_args(example.partition("fastsda ")[2].split())
            assert arguments.run.__module__.endswith(command)

    def test_version(self):
        assert fastsda("--version").out == f"fastsda {__version__}\n"


class TestAdapt:
    @doubted("weak_transfer")
    def test_gives_what_the_library_gives_and_predict_agrees(self):
        write_csv("books.csv", ["text", "label"], reviews("books"))
        write_csv("kitchen.csv", ["text", "label"], reviews("kitchen"))
        assert fastsda("adapt books.csv kitchen.csv -o out.csv --model new.fsda --seed 3").out == ""
        books, kitchen = read_reviews("books.csv"), read_reviews("kitchen.csv")
        model = TransferClassifier(random_state=3).fit(books.X, books.y, X_target=kitchen.X)
        rows = read_csv("out.csv")
        assert column(rows) == model.predict(kitchen.X).tolist()
        confidences = np.array(column(rows, "confidence"), float)
        assert confidences == pytest.approx(model.predict_proba(kitchen.X).max(axis=1), abs=1e-3)
        assert fastsda("predict new.fsda kitchen.csv").rows == rows

    def test_reports_its_guesses_the_validation_and_the_distance(self):
        stars = {"negative": 1, "positive": 5}
        rows = [("A1", text, stars[label]) for text, label in plain_reviews(40)]
        rows += [("A2", "so so", 3), ("A3", "", 5), ("A4", "no rating", "")]
        write_csv("stars.csv", ["reviewerID", "reviewText", "overall"], rows)
        outcome = fastsda("adapt stars.csv target.csv")
        assert column(outcome.rows) == TRUTH
        for words in [
            "stars.csv:\n  Read as comma-separated text.",
            "Took the text from 'reviewText'. Change with --text.",
            "Took the labels from 'overall'. Change with --label.",
            "Took the labels for star ratings",
            "1 row with no text",
            "1 row with no label",
            "1 row with 3 stars",
            "40 labelled rows: 20 'negative', 20 'positive'.",
            "Took the text from 'text'. Change with --target-text.",
            "Validation on the source: 100.0%",
            "from 0 (alike) to 2",
            "Labelled 30 rows",
        ]:
            assert words in outcome.err

    def test_json_report(self):
        report = fastsda("adapt source.csv target.csv -o out.csv --json").json
        assert report["sources"][0]["labels"] == {"negative": 20, "positive": 20}
        assert report["target"]["texts"] == 30
        assert report["validation_score"] == 1
        assert report["proxy_a_distance"] < 0.5
        assert isinstance(report["self_trained"], bool)
        assert report["output"] == {
            "rows": 30,
            "no_text": 0,
            "predictions": {"negative": 15, "positive": 15},
            "columns": ["prediction", "confidence"],
        }

    def test_a_model_alone_writes_no_rows_and_distant_domains_are_far(self):
        write_csv("far.csv", ["text"], [[f"my pan was {text[13:]}"] for text, _ in plain_reviews(30)])
        report = fastsda("adapt source.csv far.csv --model new.fsda --json").json
        assert "output" not in report
        assert report["proxy_a_distance"] > 1.5
        assert load("new.fsda").predict(["great"]).tolist() == ["positive"]

    @pytest.mark.parametrize("options", ["", "-o - --model new.fsda"])
    def test_json_rows_have_standard_output_to_themselves(self, options):
        lines = fastsda(f"adapt source.csv target.csv --json {options}").out.splitlines()
        assert column(map(json.loads, lines)) == TRUTH

    def test_labels_in_the_target_are_ignored(self):
        write_csv("wrong.csv", ["text", "label"], [(text, "positive") for text, _ in plain_reviews(30)])
        assert column(fastsda("adapt source.csv wrong.csv").rows) == TRUTH

    def test_the_source_may_be_piped_and_the_target_may_be_one_row(self):
        Path("one.txt").write_text("it is great\n")
        outcome = fastsda("adapt - one.txt", stdin=Path("source.csv").read_bytes())
        assert column(outcome.rows) == ["positive"]
        assert "too few rows to tell" in outcome.err

    def test_reading_options(self):
        rows = [("é", text, "x", {"negative": 1, "positive": 5}[label]) for text, label in plain_reviews(40)]
        write_csv("odd.csv", ["a", "b", "label", "d"], rows, encoding="cp1252")
        write_csv("other.csv", ["text", "e"], [("é", text) for text, _ in plain_reviews(30)], "cp1252")
        options = "--text a --text b --label d --stars no --target-text e --encoding cp1252 --threads 1"
        rows = fastsda(f"adapt odd.csv other.csv {options} --model new.fsda -o -").rows
        assert column(rows) == ["1", "5"] * 15
        assert set(column(rows, "text")) == {"é"}
        outcome = fastsda("predict new.fsda other.csv --encoding cp1252")
        assert "Took the text from 'e'" in outcome.err
        assert outcome.rows == rows

    def test_prior(self):
        fastsda("adapt source.csv target.csv --model new.fsda --prior Positive=80% --prior negative=0.2")
        assert load("new.fsda").target_prior == pytest.approx({"positive": 0.8, "negative": 0.2})

    @pytest.mark.parametrize("prior", ["", "--prior positive=0.7 --prior negative=0.3"])
    def test_the_assumed_shares_are_told_as_an_assumption(self, prior):
        write_csv("skewed.csv", ["text", "label"], plain_reviews(400)[1::2] + plain_reviews(40)[::2])
        results = "-o out.csv --json --report page.html"
        for line in f"adapt source.csv skewed.csv --model new.fsda {prior}", "predict new.fsda skewed.csv":
            outcome = fastsda(f"{line} {results}")
            negative, positive = (assumed := load("new.fsda").target_prior_).values()
            assert outcome.json["target_prior"] == assumed
            assert outcome.json["shares"] is None
            assert (
                f"assume these shares: {negative:.1%} 'negative', {positive:.1%} 'positive'." in outcome.err
            )
            assert "--prior` or checked rows can correct that assumption" in outcome.err
            assert f"{positive:.0%} <bdi>positive</bdi>" in Path("page.html").read_text("utf-8")

    def test_several_sources_are_pooled_however_they_spell_their_labels(self):
        write_csv(
            "more.csv", ["review", "label"], [("it is superb", "POSITIVE"), ("it is dire", "Negative")] * 5
        )
        Path("new.txt").write_text("superb\nawful\ndire\n")
        report = fastsda("adapt source.csv more.csv new.txt -o out.csv --json").json
        assert column(read_csv("out.csv")) == ["positive", "negative", "negative"]
        assert report["sources"][1]["labels"] == {"Negative": 5, "POSITIVE": 5}
        assert [(each["file"], each["rows"]) for each in report["sources"]] == [
            ("source.csv", 40),
            ("more.csv", 10),
        ]

    def test_a_source_for_each_class(self):
        for name, rows in ("bad.csv", plain_reviews(40)[::2]), ("good.csv", plain_reviews(40)[1::2]):
            write_csv(name, ["text", "label"], rows)
        assert column(fastsda("adapt bad.csv good.csv target.csv").rows) == TRUTH

    def test_an_option_may_stand_between_the_files(self):
        assert column(fastsda("adapt source.csv --seed 1 target.csv").rows) == TRUTH

    def test_other_domains_reach_the_fit(self):
        write_csv("garden.csv", ["a", "b"], [("x", "a great rake"), ("y", "an awful rake")] * 10)
        outcome = fastsda(
            "adapt source.csv target.csv --unlabeled garden.csv --unlabeled-text b --model m --json"
        )
        assert outcome.json["unlabeled"][0]["file"] == "garden.csv"
        assert outcome.json["target"]["texts"] == 30
        assert "rake" in load("m").vectorizer_.get_feature_names_out()

    @pytest.mark.usefixtures("small_batches")
    def test_a_partly_labelled_file_keeps_its_labels_and_gets_the_rest(self):
        labelled = [("it is great", "negative"), *plain_reviews(120)]
        write_csv("part.csv", ["text", "label"], [*labelled, ("so great", ""), ("", "?"), ("so awful", "?")])
        outcome = fastsda("adapt part.csv -o out.csv --json")
        rows = read_csv("out.csv")
        assert column(rows) == [*(label for _, label in labelled), "positive", "", "negative"]
        assert [bool(row["confidence"]) for row in rows] == [False] * 121 + [True, False, True]
        assert outcome.json["target"]["texts"] == 2
        assert outcome.json["output"].items() >= {"rows": 124, "had_label": 121, "no_text": 1}.items()
        assert "--where-blank label" in outcome.err

    def test_three_numbered_classes(self):
        write_csv("three.csv", ["text", "label"], plain_reviews(60, (-1, 1, 0)))
        prior = "--prior=-1=0.33 --prior 0=0.33 --prior 1=0.33"
        report = fastsda(f"adapt three.csv three.csv --model new.fsda -o out.jsonl --json {prior}").json
        assert report["output"]["predictions"] == {"-1": 20, "0": 20, "1": 20}
        assert column(map(json.loads, Path("out.jsonl").read_text().splitlines())) == [-1, 1, 0] * 20
        assert fastsda("evaluate new.fsda three.csv --json").json["accuracy"] == 1

    @pytest.mark.parametrize(
        ("line", "wider", "classes"),
        [
            ("{sign} {index}:1 {other}:2\n", "1 2:1 90:1\n", ["-1", "1"]),
            ("w{index}:1 word:{other} #label#:{sign}\n", "w2:1 new:1 #label#:1\n", ["-1", "1"]),
        ],
        ids=["svmlight", "terms"],
    )
    def test_counts(self, line, wider, classes):
        text = "".join(line.format(sign=k % 2 * 2 - 1, index=k % 2 + 1, other=k % 7 + 20) for k in range(40))
        Path("a.txt").write_text(text)
        Path("b.txt").write_text(text + wider)
        Path("c.txt").write_text(text + wider.replace("90", "99"))
        expected = classes * 20 + ["1"]
        assert column(fastsda("adapt a.txt b.txt -o - --model new.fsda").rows) == expected
        assert column(fastsda("predict new.fsda c.txt").rows) == expected
        assert fastsda("evaluate new.fsda a.txt --json").json["accuracy"] == 1

    def test_progress_shows_only_on_a_terminal(self):
        assert "\r" not in fastsda("adapt source.csv target.csv").err
        progress = fastsda("adapt source.csv target.csv", terminal=True).err
        assert "\rmSDA" in progress
        assert "\rlabelling" in progress

    @pytest.mark.usefixtures("small_batches")
    def test_a_large_target_is_streamed(self, monkeypatch):
        class Counted(Batch):
            """Counts the rows that are in memory."""

            n_held = most_held = 0

            def __init__(self, *fields):
                super().__init__(*fields)
                Counted.n_held += len(self)
                Counted.most_held = max(Counted.most_held, Counted.n_held)

            def __del__(self):
                Counted.n_held -= len(self)

        monkeypatch.setattr("fastsda._files.reading.file.Batch", Counted)
        monkeypatch.setattr("fastsda._classifier.unlabeled.SAMPLE_SIZE", 100)
        monkeypatch.setattr("fastsda._cli.training.SAMPLE_ROWS", 100)
        write_csv("large.csv", ["text", "label"], plain_reviews(4000))
        report = fastsda("adapt source.csv large.csv -o out.csv --json").json
        assert report["target"]["texts"] == 4000
        assert report["output"]["predictions"] == {"negative": 2000, "positive": 2000}
        assert 100 <= Counted.most_held < 1000
        assert not os.listdir("temp")


class TestPredict:
    @pytest.mark.parametrize("command", ["predict model.fsda", "adapt source.csv"])
    def test_keeps_every_row_and_column(self, command):
        header = ["id", "prediction", "text", "note"]
        rows = [
            ["007", "mine", "it is great", 'a "b",\nc'],
            ["2", "", "", "no text"],
            ["3", "mine", " it is awful ", "=1+1"],
            ["007", "mine", "it is great", "好"],
        ]
        write_csv("new.csv", header, rows)
        outcome = fastsda(f"{command} new.csv")
        rows[2][3] = "'=1+1"
        assert list(outcome.rows[0]) == [*header, "prediction_2", "confidence"]
        assert [list(row.values())[:4] for row in outcome.rows] == rows
        assert column(outcome.rows, "prediction_2") == ["positive", "", "negative", "positive"]
        assert "no text, which are written without a label: 1." in outcome.err

    @pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "xlsx", "parquet", "csv.gz"])
    def test_each_output_format_and_no_other_file(self, suffix):
        before = contents()
        report = fastsda(f"predict model.fsda target.csv -o out.{suffix} --json").json
        assert report["rows"] == 30
        assert read_reviews(f"out.{suffix}", label="prediction").y.tolist() == TRUTH
        assert contents().items() - before.items() == {(f"out.{suffix}", contents()[f"out.{suffix}"])}
        assert not os.listdir("temp")

    @pytest.mark.parametrize("pack", [bytes, gzip.compress])
    def test_json_lines_through_a_pipe(self, pack):
        given = [{"text": "great", "user": {"age": 3}}, {"text": None}, {"text": "awful", "more": [1]}]
        lines = "".join(json.dumps(row) + "\n" for row in given).encode()
        rows = list(map(json.loads, fastsda("predict model.fsda --json", stdin=pack(lines)).out.splitlines()))
        assert [row.pop("prediction") for row in rows] == ["positive", None, "negative"]
        assert [row.pop("confidence") is None for row in rows] == [False, True, False]
        assert rows == given

    @pytest.mark.parametrize("command", ["predict model.fsda", "adapt source.csv"])
    def test_a_column_for_each_probability(self, command):
        rows = fastsda(f"{command} target.csv --probabilities").rows
        written = np.array(
            [column(rows, f"probability_{label}") for label in ("negative", "positive")], float
        )
        assert pytest.approx(load("model.fsda").predict_proba(column(rows, "text")), abs=1e-4) == written.T

    def test_unsure_rows_are_left_blank(self):
        write_csv("new.csv", ["text"], [["the thing is great"], ["qqq"], ["the thing is awful"]])
        report = fastsda("predict model.fsda new.csv --min-confidence 70% -o out.csv --json").json
        rows = read_csv("out.csv")
        assert column(rows) == ["positive", "", "negative"]
        assert float(rows[1]["confidence"]) < 0.7
        assert (report["unsure"], report["predictions"]) == (1, {"negative": 1, "positive": 1})
        at_the_limit = fastsda(f"predict model.fsda new.csv --min-confidence {rows[0]['confidence']}")
        assert column(at_the_limit.rows)[0] == "positive"

    @pytest.mark.parametrize(
        "command",
        ["predict model.fsda {} -o o.csv", "evaluate model.fsda {}", "adapt source.csv {} -o o.csv"],
    )
    def test_rows_with_no_known_term_are_counted(self, command):
        write_csv("new.csv", ["text", "label"], [(text, "positive") for text in ("great", "qqq", "", "zzz")])
        outcome = fastsda(command.format("new.csv") + " --json")
        assert outcome.json["no_known_term"] == 2
        assert "no term that the model knows, for which it can only guess: 2." in outcome.err

    def test_a_whole_batch_without_text(self):
        write_csv("gaps.csv", ["id", "text"], [(k, "" if k else "great") for k in range(2100)])
        assert column(fastsda("predict model.fsda gaps.csv").rows) == ["positive"] + [""] * 2099

    @pytest.mark.usefixtures("small_batches")
    def test_standard_input_takes_constant_memory(self, monkeypatch):
        monkeypatch.setattr("fastsda._files.reading.source.CHUNK_BYTES", 2**17)
        rows = b"text,attachment\n" + (b"great," + b"x" * 2000 + b"\n") * 10_000
        tracemalloc.start()
        try:
            report = fastsda("predict model.fsda -o out.csv --json", stdin=rows).json
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert report["rows"] == 10_000
        assert peak < 0.7 * len(rows)

    @doubted("few_labelled_rows")
    def test_a_model_from_python(self):
        texts, labels = zip(*plain_reviews(40, (False, True)), strict=True)
        save(TransferClassifier().fit(texts, labels), "new.fsda")
        assert column(fastsda("predict new.fsda target.csv").rows) == ["false", "true"] * 15


class TestEvaluate:
    @pytest.fixture(autouse=True)
    def checked(self, folder):  # noqa: F811
        self.truth = ["positive"] * 6 + ["negative"] * 2
        self.texts = ["great"] * 5 + ["awful"] * 2 + ["great"]
        spellings = [label.upper() for label in self.truth]
        write_csv("checked.csv", ["text", "label"], [*zip(self.texts, spellings, strict=True), ("great", "")])

    def test_json_agrees_with_scikit_learn(self):
        report = fastsda("evaluate model.fsda checked.csv --json").json
        predictions = load("model.fsda").predict(self.texts)
        assert report["accuracy"] == accuracy_score(self.truth, predictions)
        assert report["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(self.truth, predictions))
        assert report["majority_rate"] == 0.75
        assert report["recall"] == {"negative": 1 / 2, "positive": 5 / 6}
        assert report["labels"] == {"negative": 2, "positive": 6}

    def test_a_model_that_errs_one_way(self):
        truth, texts = ["positive"] * 7 + ["negative"] * 3, ["great"] * 4 + ["awful"] * 5 + ["great"]
        write_csv("checked.csv", ["text", "label"], zip(texts, truth, strict=True))
        outcome = fastsda("evaluate model.fsda checked.csv --json")
        assert "the most common label would be right more often" in outcome.err
        report = outcome.json
        expected = precision_recall_fscore_support(truth, load("model.fsda").predict(texts))
        for key, values in zip(["precision", "recall", "f1", "labels"], expected, strict=True):
            assert list(report[key].values()) == pytest.approx(values)
        assert report["confusion"] == {
            "negative": {"negative": 2, "positive": 1},
            "positive": {"negative": 3, "positive": 4},
        }
        assert report["accuracy_interval"] == pytest.approx([0.3127, 0.8318], abs=1e-4)  # Wilson's, 6 of 10

    def test_a_measure_of_no_rows_is_null(self):
        write_csv("checked.csv", ["text", "label"], [("awful", "positive")])
        report = fastsda("evaluate model.fsda checked.csv --json").json
        assert report["recall"] == {"positive": 0}
        assert report["precision"] == {"negative": 0, "positive": None}

    def test_many_classes_show_their_commonest_mistakes(self):
        rows = [(f"about topic{k % 13} on day {k % 7}", f"c{k % 13}") for k in range(130)]
        write_csv("many.csv", ["text", "label"], rows)
        write_csv("checked.csv", ["text", "label"], [*rows, *[("about topic1", "c2")] * 3])
        fastsda("adapt many.csv many.csv --model new.fsda")
        table = " ".join(fastsda("evaluate new.fsda checked.csv --report page.html").out.split())
        assert table.endswith("True class Predicted Rows c2 c1 3")
        assert "The commonest mistakes" in Path("page.html").read_text("utf-8")

    def test_table(self):
        outcome = fastsda("evaluate model.fsda -", stdin=Path("checked.csv").read_bytes())
        table = " ".join(outcome.out.split())
        for words in [
            "Accuracy 75.0% on 8 rows",
            "Majority rate 75.0%",
            "Balanced accuracy 66.7%",
            "95% interval 40.9% to 92.9%",
            "Class Rows Recall Precision F1 negative 2 50.0% 50.0% 50.0% positive 6 83.3% 83.3% 83.3%",
            "negative positive negative 1 1 positive 1 5",
        ]:
            assert words in table
        assert "Left out 1 row with no label" in outcome.err

    def test_stars_are_read_as_the_model_reads_them(self):
        write_csv("stars.csv", ["text", "rating"], plain_reviews(60, (1, 5, 3)))
        assert fastsda("evaluate model.fsda stars.csv --json").json["recall"] == {
            "negative": 1,
            "positive": 1,
        }
        fastsda("adapt stars.csv stars.csv --stars no --model new.fsda")
        assert fastsda("evaluate new.fsda stars.csv --json").json["recall"] == {"1": 1, "3": 1, "5": 1}


class TestDemo:
    @pytest.fixture(autouse=True)
    def downloads(self, folder, monkeypatch):  # noqa: F811
        """No cache, no network and few words. Returns the addresses that were asked for."""

        def refuse(url, **options):
            asked.append(url)
            raise OSError("offline")

        def few_reviews(**options):
            texts, labels = zip(*plain_reviews(20, (0, 1)), strict=True)
            with_errors = np.array([1, 0, *labels[2:]])
            domain = datasets.Domain(list(texts), np.array(labels), list(texts), with_errors)
            return dict.fromkeys(make_reviews(0, **options | {"n_test": 0}), domain)

        asked, make_reviews = [], datasets.make_reviews
        monkeypatch.setenv("FASTSDA_DATA", str(folder / "data"))
        monkeypatch.setattr("fastsda.datasets._download.urlopen", refuse)
        monkeypatch.setattr(datasets, "make_reviews", few_reviews)
        return asked

    @doubted("few_labelled_rows")
    def test_offline_it_says_that_the_reviews_are_generated(self, downloads):
        outcome = fastsda("demo")
        assert len(downloads) == 1
        assert "could not be downloaded" in outcome.err
        assert "Using generated reviews instead." in outcome.err
        assert "GENERATED reviews, not real ones" in outcome.out
        assert "Amazon" not in outcome.out
        assert re.search(r"Books alone +90.0%\n +Adapted to kitchenware +90.0%", outcome.out)

    @doubted("few_labelled_rows")
    def test_generated_downloads_nothing(self, downloads):
        report = fastsda("demo --generated --json").json
        assert not downloads
        assert report["data"] == "generated"
        assert report["classifier"]["accuracy"] == report["unadapted"]["accuracy"] == 0.9

    @doubted("few_labelled_rows")
    def test_it_shows_reviews_and_their_deciding_terms(self):
        shown = fastsda("demo --generated").out
        assert re.search(r'"the thing is awful on day \d"\n +negative \([\d.]+% sure\): .*awful', shown)
        assert re.search(r'"the thing is great on day \d"\n +positive \([\d.]+% sure\): .*great', shown)

    @doubted("few_labelled_rows")
    def test_real_reviews_are_used_where_they_are_at_hand_and_those_of_kitchenware_shown(self, monkeypatch):
        [books] = datasets.make_reviews(domains=["books"]).values()
        texts = [
            f"the {thing} is {word}" for thing in ("leash", "pan", "kettle") for word in ("awful", "great")
        ]
        real = {"books": books, "kitchen_housewares": replace(books, X_unlabeled=texts)}
        monkeypatch.setattr(datasets, "fetch_mtl16", lambda **_: real)
        outcome = fastsda("demo")
        assert "Amazon reviews" in outcome.out
        assert "generated" not in (outcome.out + outcome.err).lower()
        assert sorted(re.findall('"(.*)"', outcome.out)) == sorted(texts[2:])
