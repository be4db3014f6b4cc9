"""What Windows does in its own way: shells, code pages, file names, time zones and Ctrl-C."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import COMMAND, fastsda, folder, original_folder, read_csv, write_csv  # noqa: F401
from support import run_python

from fastsda._cli import printing

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\exports\отзывы.csv", r"C:\exports\отзывы.csv"),
        ("--text", "--text"),
        ("--text=a.b", '"--text=a.b"'),
        ("it's R&D, 50% (new).csv", '"it\'s R&D, 50% (new).csv"'),
        ("my exports\\", '"my exports\\\\"'),
        ("", '""'),
        ('a" & calc & "', '"a? & calc & ?"'),
        ("$(calc) `n %PATH% \u201d\n", '"?(calc) ?n ?PATH% ??"'),
    ],
)
def test_a_suggested_word_stays_text_in_either_shell(word, quoted):
    assert printing._quoted_for_windows(word) == quoted


@pytest.mark.slow
def test_the_systems_shell_takes_a_suggested_command():
    words = ["my reviews.csv", "R&D (new)", "it's", "a^b|c>d", "好 é", "50%", "my exports\\"]
    Path("show.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    line = printing.command(*words).replace("fastsda", f'"{sys.executable}" show.py', 1)
    assert subprocess.check_output(line, shell=True, text=True).strip() == ascii(words)


def test_paths_with_spaces_and_other_scripts():
    home = Path("Мои отзывы 评论 (é)")
    home.mkdir()
    source, target = (str(Path(name).rename(home / f"列 {name}")) for name in ("source.csv", "target.csv"))
    model = str(home / "模型 1.fsda")
    fastsda(["adapt", source, target, "--model", model, "--report", str(home / "报告.html")])
    for suffix in (".csv.gz", ".parquet", ".xlsx", ".jsonl.zst", ".arrow"):
        fastsda(["predict", model, target, "-o", str(home / f"结果{suffix}")])
        assert len(fastsda(["predict", model, str(home / f"结果{suffix}"), "--keep", "id"]).rows) == 30


@pytest.mark.slow
@pytest.mark.parametrize("code_page", ["cp437", "cp1252", "cp932"])
def test_rows_are_utf_8_and_messages_survive_under_any_code_page(code_page):
    write_csv("отзывы.csv", ["text"], [["très great 好 😀"]])
    environment = os.environ | {"PYTHONIOENCODING": code_page, "PYTHONUTF8": "0"}
    result = subprocess.run(
        [*COMMAND, "predict", "model.fsda", "отзывы.csv"], capture_output=True, env=environment, check=True
    )
    assert "\ntrès great 好 😀,positive," in result.stdout.decode()
    assert b"\r\r" not in result.stdout


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.xlsx"])
def test_zoned_times_are_written_as_they_are_read(output):
    times = pa.array([datetime(2026, 1, 31, 23, 30, tzinfo=UTC)] * 2, pa.timestamp("s", "Europe/Paris"))
    pq.write_table(pa.table({"text": ["great", "awful"], "date": times}), "zoned.parquet")
    fastsda(f"predict model.fsda zoned.parquet -o {output}")
    assert fastsda(f"predict model.fsda {output} --keep date").rows[0]["date"].startswith("2026-02-01")


@pytest.mark.slow
def test_ctrl_c_stops_a_command_and_leaves_no_file():
    before = set(os.listdir())
    result = run_python("""
        import signal, sys, threading
        from fastsda import MSDA, _classifier
        from fastsda._cli import main
        import numpy as np

        def endless(*arguments, **options):
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            while True:
                MSDA().fit(np.eye(300))

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        _classifier.fit_quietly = endless
        sys.exit(main("adapt source.csv target.csv -o new.csv --model new.fsda".split()))
    """)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (130, "fastsda: interrupted")
    assert set(os.listdir()) == before
