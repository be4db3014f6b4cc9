"""No output changes a folder that the command reads."""

import os
import subprocess
from pathlib import Path

import pytest
from cli_support import COMMAND, fastsda, folder, original_folder, plain_reviews  # noqa: F401

from fastsda import load, save

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links")


@pytest.fixture(autouse=True)
def folders(folder):  # noqa: F811
    for number, (text, label) in enumerate(plain_reviews(20)):
        for path in Path(f"classes/{label}/{number}.html"), Path(f"texts/{number}.html"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    Path("teacher/pooling").mkdir(parents=True)
    Path("teacher/pooling/config.json").write_text("{}")


def assert_refused(line):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert "which is an input" in fastsda(line, status=1).err
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "adapt classes target.csv --report classes/negative/0.html",
        "adapt source.csv classes target.csv --model classes/negative/0.html",
        "adapt source.csv texts --report texts/0.html",
        "adapt source.csv texts --model texts/new.fsda",
        "adapt source.csv texts -o temp/../texts/new.csv",
        "adapt source.csv target.csv --unlabeled texts --report texts/new.html",
        "adapt source.csv target.csv --checked classes -o classes/positive/new.csv",
        "adapt source.csv target.csv --teacher teacher -o teacher/pooling/config.json",
        "adapt source.csv target.csv --teacher teacher -o teacher/modules.json",
        "predict model.fsda texts --report texts/0.html",
        "predict model.fsda texts -o texts/new.csv",
        "evaluate model.fsda classes --report classes/positive/1.html",
        "calibrate model.fsda classes --model classes/positive/1.html",
        "sample texts -o texts/check.csv",
    ],
)
def test_an_output_in_an_input_folder(line):
    assert_refused(line)


@pytest.mark.parametrize(
    "line",
    [
        "predict model.fsda target.csv -o teacher/pooling/config.json",
        "evaluate model.fsda source.csv --report teacher/new.html",
        "calibrate model.fsda source.csv --model teacher/pooling/config.json",
    ],
)
def test_the_folder_of_a_saved_models_teacher(line):
    save(load("model.fsda", mmap=False).set_params(teacher="teacher"), "model.fsda")
    assert_refused(line)


def test_folders_under_the_home_folder(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, os.getcwd())
    assert_refused("predict model.fsda ~/texts --report texts/0.html")
    assert_refused("adapt source.csv target.csv --teacher ~/teacher -o teacher/pooling/config.json")


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_document_under_another_name(link):
    link(os.path.abspath("texts/0.html"), "outside.html")
    assert_refused("predict model.fsda texts --report outside.html")
    Path("kept.html").write_text("the thing is great")
    link(os.path.abspath("kept.html"), "texts/linked.html")
    assert_refused("predict model.fsda texts --report kept.html")


@posix_only
def test_a_link_in_the_folder_to_a_file_that_is_yet_to_be_written():
    os.symlink("../new.html", "texts/linked.html")
    assert_refused("predict model.fsda texts --report texts/linked.html")


@posix_only
def test_a_folder_under_another_name():
    os.symlink("texts", "alias")
    assert_refused("predict model.fsda alias --report texts/new.html")
    assert_refused("predict model.fsda texts --report alias/new.html")
    os.symlink("../texts", "classes/unsup")
    assert_refused("predict model.fsda classes --report texts/new.html")
    os.symlink("../texts", "teacher/shared")
    os.symlink("..", "teacher/pooling/circle")
    assert_refused("adapt source.csv target.csv --teacher teacher --report texts/0.html")


@pytest.mark.parametrize(
    ("line", "output"),
    [("predict model.fsda texts", "texts/new.txt"), ("evaluate model.fsda source.csv", "source.csv")],
)
@pytest.mark.slow
def test_standard_output_into_an_input(line, output):
    with open(output, "ab") as redirected:
        size = redirected.tell()
        done = subprocess.run([*COMMAND, *line.split()], stdout=redirected, stderr=subprocess.PIPE, text=True)
    assert "Standard output is redirected to an input" in done.stderr
    assert (done.returncode, os.path.getsize(output)) == (1, size)


def test_places_that_are_not_read_are_free():
    Path("texts-out").mkdir()
    fastsda("predict model.fsda texts -o texts-out/out.csv --report texts.html")
    for _ in range(2):  # files beside the folders of the classes are skipped
        fastsda("predict model.fsda classes -o classes/out.csv")
