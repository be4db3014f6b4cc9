"""A user's mistake gets one line that names it, a non-zero status, and no change to any file."""

import os
from pathlib import Path

import numpy as np
import pytest
from cli_support import contents, fastsda, folder, original_folder, plain_reviews, write_csv  # noqa: F401

from fastsda import MSDA, save

ADAPT = "adapt source.csv target.csv"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and pipes")


@pytest.fixture(autouse=True)
def bad_files(folder):  # noqa: F811
    for name, content in {
        "empty.csv": b"",
        "header.csv": b"text,label\n",
        "one-class.csv": b"text,label\ngreat,yes\nfine,yes\n",
        "fractions.csv": b"text,label\ngreat,0.25\nawful,0.5\n",
        "no-text.csv": b"id,text\n1,\n2,\n",
        "two-texts.csv": b"text,review\ngreat thing,awful thing\n",
        "counts.svm": b"1 1:1 2:1\n-1 2:1 3:1\n",
        "image.csv": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "late-fault.jsonl": b'{"text": "great"}\n' * 2500 + b'{"text": \n',
        "cut.fsda": Path("model.fsda").read_bytes()[:-100],
        "old.csv": b"old",
    }.items():
        Path(name).write_bytes(content)
    write_csv("strangers.csv", ["text", "label"], plain_reviews(4, ("spam", "ham")))


def refusal(line, status=1, **options):
    before = contents()
    message = fastsda(line, status=status, **options).err.splitlines()[-1]
    assert contents() == before
    assert not os.listdir("temp")
    return message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "required: COMMAND"),
        ("learn", "invalid choice"),
        ("adapt", "required: SOURCE"),
        ("calibrate model.fsda source.csv", "required: --model"),
        ("sample target.csv -n 0", "must be a whole number"),
        (f"{ADAPT} --min-confidence 80", "must be from 0 to 1"),
        (f"{ADAPT} --out out.csv", "unrecognized arguments"),
        (f"{ADAPT} --threads 0", "--threads: must be a whole number"),
        (f"{ADAPT} --seed -1", "--seed: must be a whole number"),
        (f"{ADAPT} --stars maybe", "invalid choice"),
        (f"{ADAPT} --prior 0.8", "must be like positive=0.8"),
        (f"{ADAPT} --prior positive=80", "must be like positive=0.8"),
        (f"{ADAPT} --prior positive=nan", "must be like positive=0.8"),
    ],
)
def test_usage(line, words):
    assert words in refusal(line, status=2)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("adapt missing.csv target.csv", "missing.csv: No such file"),
        ("adapt source.csv missing.csv", "missing.csv: No such file"),
        ("adapt temp target.csv", "temp: "),
        ("adapt empty.csv target.csv", "empty.csv: the file"),
        ("adapt header.csv target.csv", "header.csv: the file has no rows"),
        ("adapt image.csv target.csv", "image.csv: "),
        ("adapt target.csv source.csv", "Put the labelled file first"),
        ("adapt one-class.csv target.csv", "one-class.csv has only one label, 'yes'"),
        ("adapt fractions.csv target.csv", "measurements and not classes"),
        ("adapt source.csv no-text.csv", "no-text.csv: no row has any text"),
        ("adapt source.csv two-texts.csv --target-text nope", "Give --target-text one of"),
        ("adapt two-texts.csv target.csv", "Choose with --text"),
        ("adapt source.csv counts.svm", "Give both as texts"),
        ("adapt source.csv -", "cannot be a pipe"),
        ("adapt source.csv late-fault.jsonl -o old.csv --model model.fsda", "line 2501"),
        (f"{ADAPT} --label nope", "Give --label one of"),
        (f"{ADAPT} --text label --label label", "cannot be both"),
        (f"{ADAPT} --stars yes", "--stars"),
        (f"{ADAPT} --encoding nope", "nope"),
        (f"{ADAPT} --device gpu", "device must be"),
        (f"{ADAPT} --device cuda:99", ""),
        (f"{ADAPT} --prior positive=0.8", "--prior has the labels ['positive'], and the classes are"),
        (f"{ADAPT} --prior positive=0.8 --prior Positive=0.2", "once for each class"),
        (f"{ADAPT} --prior positive=0.8 --prior bad=0.2", "the classes are ['negative', 'positive']"),
        (f"{ADAPT} --prior positive=0.8 --prior negative=0.8", "add up to 1.6"),
        (f"{ADAPT} -o out.pdf", "Cannot tell which format"),
        (f"{ADAPT} -o nowhere/out.csv", "folder does not exist"),
        (f"{ADAPT} -o temp", "not a folder"),
        (f"{ADAPT} -o source.csv", "is also an input"),
        (f"{ADAPT} -o temp/../target.csv", "is also an input"),
        (f"{ADAPT} --model target.csv", "is also an input"),
        (f"{ADAPT} --model nowhere/model.fsda", "folder does not exist"),
        (f"{ADAPT} -o out.csv --model out.csv", "-o and --model"),
        (f"{ADAPT} --model -", "--model needs a file"),
        ("adapt source.csv", "none is left to label"),
        ("adapt target.csv", "target.csv has no labels"),
        ("adapt source.csv --target-text text", "With one file, use --text"),
        ("adapt source.csv strangers.csv target.csv", "Use the same labels in both"),
        ("adapt - - target.csv", "only once"),
        (f"{ADAPT} --unlabeled -", "cannot be a pipe"),
        (f"{ADAPT} --unlabeled counts.svm", "Give both as texts"),
        (f"{ADAPT} --unlabeled old.csv -o old.csv", "is also an input"),
        (f"{ADAPT} --checked strangers.csv", "such as 'spam' on line 2"),
        (f"{ADAPT} --checked old.csv -o old.csv", "is also an input"),
        (f"{ADAPT} --report page.pdf", "must end in .html"),
        (f"{ADAPT} --report nowhere/page.html", "folder does not exist"),
        (f"{ADAPT} --model page.html --report page.html", "--model and --report"),
        ("sample counts.svm", "nobody can read"),
        ("sample no-text.csv", "no row has any text"),
        ("sample source.csv --where-blank label", "no row has a text and no 'label'"),
        ("sample target.csv -o target.csv", "is also an input"),
        ("sample target.csv -o source.csv", "may hold your labels"),
        ("calibrate model.fsda target.csv --model new.fsda", "The classes are 'negative' and 'positive'"),
        ("calibrate model.fsda source.csv --model model.fsda", "is also an input"),
        ("calibrate source.csv model.fsda --model new.fsda", "not a fastsda model file"),
        ("predict missing.fsda target.csv", "missing.fsda: No such file"),
        ("predict target.csv model.fsda", "target.csv is not a fastsda model file"),
        ("predict cut.fsda target.csv", "cut.fsda is truncated"),
        ("predict model.fsda model.fsda", "model.fsda: "),
        ("predict model.fsda", "standard input: the file"),
        ("predict model.fsda counts.svm", "fitted on texts"),
        ("predict model.fsda target.csv -o target.csv", "is also an input"),
        ("predict model.fsda late-fault.jsonl -o old.csv", "line 2501"),
        ("predict model.fsda late-fault.jsonl -o new.xlsx", "line 2501"),
        ("evaluate model.fsda target.csv", "no labels to score against"),
        ("evaluate model.fsda strangers.csv", "labels that the model lacks, such as 'spam'"),
    ],
)
def test_mistake(line, words):
    message = refusal(line)
    assert message.startswith("fastsda: error: ")
    assert words in message


def test_a_model_that_is_not_a_classifier():
    save(MSDA(n_layers=1).fit(np.eye(3)), "features.fsda")
    assert "holds MSDA, not TransferClassifier" in refusal("predict features.fsda target.csv")


def test_a_terminal_is_not_waited_for():
    assert "Name a file, or pipe one in" in refusal("predict model.fsda", terminal=True)


def test_an_input_under_the_home_folder_is_not_overwritten(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, os.getcwd())
    assert "is also an input" in refusal("predict model.fsda ~/target.csv -o target.csv")


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_overwritten_through_a_link(link):
    link("target.csv", "link.csv")
    assert "is also an input" in refusal(f"{ADAPT} -o link.csv")


@posix_only
def test_a_named_pipe_as_the_target():
    os.mkfifo("pipe")
    assert "cannot be a pipe" in refusal("adapt source.csv pipe")


def test_ctrl_c_during_the_fit(monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastsda._classifier.fit_quietly", interrupt)
    assert refusal(f"{ADAPT} -o old.csv --model model.fsda", status=130) == "fastsda: interrupted"
