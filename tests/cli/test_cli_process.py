"""What only a real process shows: imports, pipes, signals and a full disk."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from threading import Timer

import pytest
from cli_support import COMMAND, contents, fastsda, folder, original_folder, plain_reviews, write_csv  # noqa: F401
from support import run_python

from fastsda._cli import main

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("folder")]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, signals and limits")

#: More than the guesses and a pipe's buffer hold together, so writing it returns only after they are made.
MANY_ROWS = b"id,text\n" + (b"1,it is" + b" " * 500 + b"great\n") * 4000


@contextmanager
def started(line, **streams):
    with subprocess.Popen(COMMAND + line.split(), **{"stderr": PIPE} | streams) as process:
        deadline = Timer(120, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()
            if process.stdin:
                with suppress(OSError):
                    process.stdin.close()


def test_help_imports_nothing_heavy():
    process = run_python("""
        import contextlib, sys
        from fastsda._cli import main

        for command in [], ["demo"], ["adapt"], ["sample"], ["calibrate"], ["predict"], ["evaluate"]:
            with contextlib.suppress(SystemExit):
                main([*command, "--help"])
        print("imported:", *{"numpy", "scipy", "sklearn", "tqdm"} & sys.modules.keys())
    """)
    assert process.stdout.count("examples:") == 7
    assert process.stdout.endswith("imported:\n")


@posix_only
def test_rows_come_out_before_the_input_ends_and_a_closed_pipe_is_quiet():
    read_end, write_end = os.pipe()
    Path("many.csv").write_bytes(MANY_ROWS)
    with (
        subprocess.Popen(["cat", "many.csv"], stdout=write_end),
        open(write_end, "wb"),  # held open, so the input never ends
        started("predict model.fsda", stdin=read_end, stdout=PIPE) as process,
    ):
        os.close(read_end)
        assert process.stdout.readline() == b"id,text,prediction,confidence\n"
        assert b",positive," in process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 141
        assert process.stderr.read().endswith(b"Change with --text.\n")


@posix_only
def test_a_closed_pipe_that_takes_the_messages_too():
    with started("predict model.fsda target.csv", stdout=PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
        assert process.wait() == 141


@posix_only
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (b"", [b'{"text": "great"}', b'{"text": "awful"}']),
        (b"", [b"great", b"awful"]),
        (b"id,text\n", [b"1,great", b"2,awful"]),
    ],
    ids=["jsonl", "lines", "csv"],
)
def test_as_a_coprocess_each_line_is_answered_before_the_next_comes(header, rows):
    with started("predict model.fsda --json", stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        process.stdin.write(header)
        for row, label in zip([*rows, b""] * 2, ["positive", "negative", None] * 2, strict=True):
            process.stdin.write(row + b"\n")
            assert json.loads(process.stdout.readline())["prediction"] == label
        process.stdin.close()
        assert process.wait() == 0


@posix_only
@pytest.mark.parametrize(
    "first",
    [
        "Feedback",
        "text",
        "so\tgreat",
        "great\t1",
        "good,bad",
        "Overall, great",
        '"Never closed',
        "12:30",
        "<html>",
        "",
    ],
)
def test_a_coprocess_takes_any_first_line_for_a_text(first):
    with started("predict model.fsda --json", stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        for line in first, "très great", "a\tb,c\td", first:
            process.stdin.write(line.encode() + b"\n")
            assert json.loads(process.stdout.readline())["text"] == line


@pytest.mark.parametrize("output", ["-o out.csv", "-o out.parquet", "--json", "-o out.csv --report a.html"])
def test_predict_imports_nothing_heavy(output):
    process = run_python(f"""
        import sys
        from fastsda._cli import main

        status = main("predict model.fsda target.csv {output}".split())
        print(status, *{{"pandas", "scipy", "sklearn"}} & sys.modules.keys())
    """)
    assert process.stdout.splitlines()[-1] == "0", process.stderr


@posix_only
@pytest.mark.parametrize(
    ("name", "stop", "word"),
    [
        ("old.csv", "SIGINT", b"interrupted"),
        ("old.xlsx", "SIGINT", b"interrupted"),
        ("old.xlsx", "SIGTERM", b"terminated"),
    ],
)
def test_a_signal_during_output_leaves_the_old_file_and_no_other(name, stop, word):
    Path(name).write_text("old")
    before = contents()
    # A test run in the background ignores the signal, and a child would inherit that.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with started(f"predict model.fsda -o {name}", stdin=PIPE, preexec_fn=restore) as process:
        process.stdin.write(MANY_ROWS)
        assert any(Path().glob(".old.*.tmp"))
        process.send_signal(signal.Signals[stop])
        assert process.wait() == 128 + signal.Signals[stop]
        assert process.stderr.read().endswith(b"Change with --text.\nfastsda: %s\n" % word)
    assert contents() == before
    assert not os.listdir("temp")


@posix_only
@pytest.mark.parametrize("name", ["old.csv", "old.xlsx"])
def test_a_kill_during_output_leaves_the_old_file_and_no_texts_in_the_temporary_folder(name):
    Path(name).write_text("old")
    with started(f"predict model.fsda -o {name}", stdin=PIPE) as process:
        process.stdin.write(MANY_ROWS)
        process.kill()
    assert next(Path().glob(f".{name}.*.tmp")).stat().st_size > 0
    assert Path(name).read_text() == "old"
    assert not os.listdir("temp")


@posix_only
def test_a_full_disk_during_output_leaves_the_old_file_and_no_other():
    names = ["old.csv", "old.json.gz", "old.xlsx"]
    for name in names:
        Path(name).write_text("old")
    before = contents()
    process = run_python(f"""
        import resource, openpyxl, fastsda._cli.summary
        from fastsda._cli import main

        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        for name in {names}:
            print(main(["predict", "model.fsda", "target.csv", "-o", name]))
    """)
    assert process.stdout == "1\n" * len(names)
    assert all(f"fastsda: error: {name}: File too large" in process.stderr for name in names)
    assert "Traceback" not in process.stderr
    assert "Exception ignored" not in process.stderr
    assert contents() == before
    assert not os.listdir("temp")


@posix_only
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output():
    with open("/dev/full", "wb") as full, started("predict model.fsda target.csv", stdout=full) as process:
        assert process.stderr.read().endswith(b"fastsda: error: No space left on device\n")
        assert process.wait() == 1


@pytest.mark.parametrize(
    ("stream", "mode", "line"),
    [("stdout", "a", "predict model.fsda target.csv"), ("stdin", "r", "predict model.fsda -o target.csv")],
)
def test_a_redirection_does_not_change_an_input(stream, mode, line, monkeypatch):
    before = contents()
    with open("target.csv", mode) as file, monkeypatch.context() as patch:
        patch.setattr(f"sys.{stream}", file)
        assert main(line.split()) == 1
    assert contents() == before


def test_labels_that_the_console_cannot_show(monkeypatch):
    write_csv("chinese.csv", ["text", "label"], plain_reviews(20, ("差", "好")))
    fastsda("adapt chinese.csv target.csv --model new.fsda")
    with open("console.txt", "w", encoding="ascii") as console, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", console)
        assert main(["evaluate", "new.fsda", "chinese.csv"]) == 0
    assert "\\u597d" in Path("console.txt").read_text()


@pytest.mark.parametrize(
    "line", ["evaluate model.fsda source.csv", "predict model.fsda a.jsonl -o out.arrow"]
)
def test_evaluate_and_typed_output_import_nothing_heavy(line):
    Path("a.jsonl").write_text('{"id": 1, "text": "great", "mark": 0.5, "ok": true, "note": null}\n' * 2)
    process = run_python(f"""
        import sys
        from fastsda._cli import main

        print(main({line.split()}), *{{"pandas", "scipy", "sklearn"}} & sys.modules.keys())
    """)
    assert process.stdout.splitlines()[-1] == "0", process.stderr
