"""The way to honest shares: `sample`, labels typed in, `calibrate`, and what the commands then print."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
from cli_support import (  # noqa: F401
    COMMAND,
    contents,
    fastsda,
    folder,
    original_folder,
    plain_reviews,
    read_csv,
    write_csv,
)

from fastsda import load
from fastsda._cli.printing import command, table

pytestmark = pytest.mark.usefixtures("folder")

#: A tenth are negative.
SKEWED = [f"the thing is {'great' if row % 10 else 'awful'} on day {row % 7}, {row}" for row in range(400)]


@pytest.fixture(autouse=True)
def skewed(folder):  # noqa: F811
    write_csv("skewed.csv", ["id", "text"], enumerate(SKEWED))


def truth(text):
    return "negative" if "awful" in text else "positive"


def type_labels(name, spell=str):
    """Fill in a workbook's last column, as a person would. Returns the texts."""
    workbook = openpyxl.load_workbook(name)
    header, *rows = workbook.active.iter_rows()
    column = [cell.value for cell in header].index("text")
    for row in rows:
        row[-1].value = spell(truth(row[column].value))
    workbook.save(name)
    return [row[column].value for row in rows]


def suggested(outcome):
    return [shlex.split(line)[1:] for line in outcome.err.splitlines() if line.startswith("  fastsda ")]


class TestSample:
    def test_keeps_the_columns_and_adds_only_an_empty_label(self):
        report = fastsda("sample skewed.csv -o check.csv --json").json
        rows = read_csv("check.csv")
        assert len({row["id"] for row in rows}) == 50
        assert all(row == {"id": row["id"], "text": SKEWED[int(row["id"])], "label": ""} for row in rows)
        assert report.items() >= {"rows": 50, "drawn_from": 400, "column": "label"}.items()

    def test_the_seed_decides_and_a_larger_sample_begins_with_a_smaller(self):
        rows = fastsda("sample skewed.csv -n 20").rows
        assert fastsda("sample - -n 30", stdin=Path("skewed.csv").read_bytes()).rows[:20] == rows
        assert fastsda("sample skewed.csv -n 20 --seed 1").rows != rows

    def test_a_short_file_is_given_whole_but_for_rows_without_text(self):
        write_csv("short.csv", ["id", "text"], [(1, "great"), (2, ""), (3, "awful")])
        outcome = fastsda("sample short.csv --json")
        assert sorted(json.loads(line)["id"] for line in outcome.out.splitlines()) == ["1", "3"]
        assert "Drew 2 of 2 rows" in outcome.err

    def test_only_rows_that_lack_a_label(self):
        write_csv("part.csv", ["text", "label"], [*plain_reviews(20), ("new one", "")])
        rows = fastsda("sample part.csv --where-blank label").rows
        assert rows == [{"text": "new one", "label": "", "label_2": ""}]

    def test_a_workbook_is_laid_out_for_reading(self):
        write_csv("long.csv", ["id", "text"], [(1, "a long review " * 30)])
        fastsda("sample long.csv -o check.xlsx")
        sheet = openpyxl.load_workbook("check.xlsx").active
        assert sheet["B2"].alignment.wrap_text
        assert [sheet.column_dimensions[letter].width for letter in "ABC"] == [12, 100, 12]


class TestSampleAgain:
    """Nothing that a person typed into a sample is lost."""

    @pytest.fixture(autouse=True)
    def two_texts(self, skewed):
        write_csv("two.csv", ["text", "review", "label"], [(text, text[::-1], "") for text in SKEWED])

    def draw(self, name, options="", status=0):
        return fastsda(f"sample two.csv --text review -o {name} {options}", status=status)

    def assert_refused(self, name, options=""):
        before = contents()
        assert "may hold your labels" in self.draw(name, options, status=1).err
        assert contents() == before

    @pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "csv.gz", "xlsx", "parquet"])
    def test_only_the_same_sample_may_be_drawn_again(self, suffix):
        if suffix == "parquet":
            pytest.importorskip("pyarrow")
        self.draw(name := f"check.{suffix}")
        before = contents()
        self.draw(name)
        assert contents() == before
        self.assert_refused(name, "--seed 1")

    def test_the_time_in_a_workbook_is_no_change(self):
        self.draw("check.xlsx")
        with zipfile.ZipFile("check.xlsx") as old, zipfile.ZipFile("older.xlsx", "w") as older:
            for name in old.namelist():
                part = re.sub(rb"\d{4}(?=-\d\d-\d\dT)", b"2001", old.read(name))
                older.writestr(zipfile.ZipInfo(name), part)
        self.draw("older.xlsx")

    @pytest.mark.parametrize(
        "edit",
        [
            lambda text: text.replace(",,\n", ",,positive\n", 1).encode(),
            lambda text: text.replace(",,\n", ",positive,\n", 1).encode(),
            lambda text: text.replace("label_2", "mine").replace(",,\n", ",,positive\n", 1).encode(),
            lambda text: text.replace(",,\n", ",,négatif\n", 1).replace(",", ";").encode("cp1252"),
            lambda text: text.replace(",,\n", ",,positive\n", 1).encode("utf-16"),
            lambda text: text.replace("great", "great (ask Ann)", 1).encode(),
            lambda text: f'{text}a,"note,that,breaks,the,file'.encode(),
        ],
    )
    @pytest.mark.parametrize("name", ["check.csv", "check.csv.gz"])
    def test_any_change_to_a_table_is_kept(self, name, edit):
        pack = gzip.compress if name.endswith(".gz") else bytes
        Path(name).write_bytes(pack(edit(self.draw("-").out)))
        self.assert_refused(name)

    def test_labels_in_a_workbook_are_kept(self):
        self.draw("check.xlsx")
        type_labels("check.xlsx")
        self.assert_refused("check.xlsx")

    def test_notes_on_another_sheet_are_kept(self):
        self.draw("check.xlsx")
        workbook = openpyxl.load_workbook("check.xlsx")
        workbook.create_sheet("Notes")["A1"] = "Ask Ann about row 3."
        workbook.save("check.xlsx")
        self.assert_refused("check.xlsx")

    @pytest.mark.parametrize("name", ["check.xlsx", "check.jsonl", "check.csv.gz"])
    def test_a_file_that_cannot_be_read_is_kept(self, name):
        Path(name).write_bytes(b"PK\x03\x04 cut short")
        self.assert_refused(name)

    def test_an_empty_file_is_filled(self):
        Path("check.csv").touch()
        self.draw("check.csv")
        assert len(read_csv("check.csv")) == 50

    @pytest.mark.skipif(os.name != "posix", reason="needs POSIX devices")
    def test_a_device_is_written_to(self):
        os.symlink(os.devnull, "null.csv")
        self.draw("null.csv")
        os.symlink("/dev/stdout", "out.csv")
        line = [*COMMAND, "sample", "skewed.csv", "-o", "out.csv"]
        assert subprocess.run(line, capture_output=True, check=True).stdout.count(b"\n") == 51


class TestCalibrate:
    def test_gives_what_the_library_gives(self):
        fastsda("sample skewed.csv -o check.xlsx")
        texts = type_labels("check.xlsx", lambda label: f" {label.upper()}")
        report = fastsda("calibrate model.fsda check.xlsx --model new.fsda --json").json
        labels = list(map(truth, texts))
        assert report["shares"]["negative"]["estimate"] == labels.count("negative") / 50
        assert report["shares"]["negative"]["low"] < 0.1 < report["shares"]["negative"]["high"]

        expected = load("model.fsda").calibrate(texts, labels).shares(SKEWED)
        outcome = fastsda("predict new.fsda skewed.csv -o out.csv --json")
        for label, share in expected.items():
            assert outcome.json["shares"][label] == pytest.approx(share._asdict(), abs=1e-6)
            assert f"{share.estimate:.1%}" in outcome.err
            assert f"{share.low:.1%} to {share.high:.1%}" in outcome.err
        assert not suggested(outcome)

    def test_adapt_does_it_in_one_step(self):
        fastsda("sample skewed.csv -o check.xlsx")
        type_labels("check.xlsx")
        fastsda("adapt source.csv skewed.csv --model first.fsda")
        fastsda("calibrate first.fsda check.xlsx --model second.fsda")
        apart = fastsda("predict second.fsda skewed.csv -o apart.csv --json").json
        together = fastsda("adapt source.csv skewed.csv --checked check.xlsx -o together.csv --json").json
        assert together["shares"] == apart["shares"]
        assert together["shares"]["negative"]["estimate"] == pytest.approx(0.1, abs=0.05)
        assert together["checked"]["rows"] == 50
        assert read_csv("together.csv") == read_csv("apart.csv")

    @pytest.mark.parametrize("own", ["label", "Label", "rating"])
    def test_the_added_column_is_found_beside_the_files_own(self, own):
        write_csv("own.csv", ["text", own], [(text, 1) for text in SKEWED])
        fastsda("sample own.csv -o check.xlsx")
        assert "has no labels" in fastsda("calibrate model.fsda check.xlsx --model new.fsda", status=1).err
        n_positive = [*map(truth, type_labels("check.xlsx"))].count("positive")
        report = fastsda("calibrate model.fsda check.xlsx --model new.fsda --json").json
        assert report["labels"]["positive"] == n_positive

    @pytest.mark.parametrize(
        "header",
        ["text,label, Label 2 ", "label_2,label,text", "text,label_2,label", "text,label_2,label,note"],
    )
    def test_the_added_column_is_found_when_moved_or_retyped(self, header):
        names = header.split(",")
        added = "label" if names[-1] == "label" else next(name for name in names if "2" in name)
        cells = {"text": "the thing is great", added: "positive"}
        write_csv("check.csv", names, [[cells.get(name, "negative") for name in names]] * 5)
        report = fastsda("calibrate model.fsda check.csv --model new.fsda --json").json
        assert report["labels"] == {"positive": 5}

    def test_nested_json_comes_back_through_a_table(self):
        Path("nested.jsonl").write_text("".join(json.dumps({"review": {"text": t}}) + "\n" for t in SKEWED))
        rows = fastsda("sample nested.jsonl").rows
        write_csv("check.csv", rows[0], [(row["review.text"], truth(row["review.text"])) for row in rows])
        assert fastsda("adapt source.csv nested.jsonl --checked check.csv --model m --json").json["shares"]

    def test_blank_labels_are_counted_and_one_class_will_do(self):
        write_csv("check.csv", ["text", "label"], [("great", "positive")] * 5 + [("awful", "")] * 2)
        outcome = fastsda("calibrate model.fsda check.csv --model new.fsda --json")
        assert "Left out 2 rows after the last label, as not reached." in outcome.err
        assert (outcome.json["rows"], outcome.json["blank"]) == (5, 2)
        assert outcome.json["shares"]["negative"] == pytest.approx(
            {"estimate": 0, "low": 0, "high": 0.4345}, abs=1e-4
        )

    def test_typos_are_named_with_their_rows(self):
        fastsda("sample skewed.csv -n 4 -o check.xlsx")
        typed = iter(["positive", "postive", "negative", "negtive"])
        texts = type_labels("check.xlsx", lambda _: next(typed))
        message = fastsda("calibrate model.fsda check.xlsx --model new.fsda", status=1).err
        assert f"'postive' on row 3 (beside {texts[1]!r}), and 'negtive' on row 5" in message
        assert not os.path.exists("new.fsda")


class TestAdvice:
    @pytest.mark.parametrize(
        "line", ["adapt source.csv skewed.csv --model m", "predict model.fsda skewed.csv"]
    )
    def test_counts_are_not_passed_off_as_shares(self, line):
        outcome = fastsda(f"{line} -o out.csv --json")
        assert outcome.json["shares"] is None
        assert "The predicted counts are not class shares" in outcome.err

    @pytest.mark.parametrize("name", ["plain.csv", "it's $(a) `b`; c.csv", "-n.csv", "厨房.csv"])
    @pytest.mark.slow
    def test_the_suggested_commands_work_and_replace_no_file(self, name):
        shutil.copy("skewed.csv", name)
        Path("check.xlsx").write_text("mine")
        sample, calibrate = suggested(fastsda(["adapt", "--model=-m x", "--", "source.csv", name]))
        fastsda(sample)
        type_labels("check_2.xlsx")
        [predict] = suggested(fastsda(calibrate))
        assert (
            "Class shares in 400 texts" in fastsda([f"./{name}" if w == "FILE" else w for w in predict]).err
        )
        assert Path("check.xlsx").read_text() == "mine"

    @pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
    def test_a_shell_reads_back_each_word(self):
        words = ["a b", "it's", "$HOME", "*", "", "a\nb", "\x1b[2J'é", "x\u202ey", "\udcff"]
        line = command(*words)
        assert line.isprintable()
        script = f"fastsda() {{ printf '%s\\0' \"$@\"; }}; {line}"
        printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
        assert os.fsdecode(printed).split("\0")[:-1] == words

    def test_labels_cannot_drive_the_terminal(self):
        write_csv("odd.csv", ["text", "label"], plain_reviews(40, ("\x1b[2Jbad", "go\u202eod")))
        for line in "adapt odd.csv odd.csv --checked odd.csv --model m", "evaluate m odd.csv":
            outcome = fastsda(line)
            assert "\\x1b[2Jbad" in outcome.out + outcome.err
            assert (outcome.out + outcome.err).replace("\n", "").isprintable()

    def test_columns_line_up_with_wide_characters(self):
        assert table([["好评", 1], ["bad", 20]]) == ["好评    1", "bad    20"]


class TestDiagnostics:
    def test_a_worthless_fit_is_flagged_once_and_its_model_remembers(self):
        write_csv("noise.csv", ["text", "label"], [(f"day {k // 2}", "ab"[k % 2]) for k in range(200)])
        outcome = fastsda("adapt noise.csv target.csv --model new.fsda --json")
        diagnostics = load("new.fsda").diagnostics_
        assert diagnostics
        assert outcome.json["diagnostics"] == [diagnostic._asdict() for diagnostic in diagnostics]
        for err in outcome.err, fastsda("predict new.fsda target.csv").err:
            assert [err.count(diagnostic.message) for diagnostic in diagnostics] == [1] * len(diagnostics)
            assert "TransferWarning" not in err

    def test_calibrate_tells_of_them_too(self):
        outcome = fastsda("calibrate model.fsda source.csv --model new.fsda --json")
        diagnostics = load("new.fsda").diagnostics_
        assert diagnostics
        assert outcome.json["diagnostics"] == [diagnostic._asdict() for diagnostic in diagnostics]
        assert all(outcome.err.count(f"Warning: {each.message}") == 1 for each in diagnostics)

    def test_texts_unlike_the_checked_rows(self):
        write_csv("check.csv", ["text", "label"], [(text, truth(text)) for text in SKEWED[:100]])
        write_csv("angry.csv", ["text"], [[text] for text in SKEWED[::10]] * 10)
        fastsda("calibrate model.fsda check.csv --model new.fsda")
        for name, is_unlike in ("skewed.csv", False), ("angry.csv", True):
            diagnostics = fastsda(f"predict new.fsda {name} -o out.csv --json").json["diagnostics"]
            assert any(each["code"] == "unlike_checked_sample" for each in diagnostics) == is_unlike


def test_a_weak_transfer_is_told_in_words_in_json_and_in_the_report():
    write_csv("far.csv", ["text"], [[f"the thing is on day {n % 7}, as case {n} says"] for n in range(60)])
    lines = "adapt source.csv far.csv --model m", "predict m far.csv", "evaluate m source.csv"
    for line, output in zip(lines, ["-o out.csv", "-o out.csv", ""], strict=True):
        outcome = fastsda(f"{line} {output} --json --report page.html")
        [message] = [
            each["message"] for each in outcome.json["diagnostics"] if each["code"] == "weak_transfer"
        ]
        assert outcome.err.count(f"Warning: {message}") == 1
        assert message in Path("page.html").read_text()
