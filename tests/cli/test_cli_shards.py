"""`predict` on a corpus: an output for each part, a second run, and the choice of rows and columns."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_support import fastsda, folder, original_folder, read_csv, reviews, write_csv  # noqa: F401
from filelock import FileLock

from fastsda import Predictor, TransferClassifier, TransferRegressor, save

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

TEXTS, LABELS = map(list, zip(*reviews("books"), strict=True))
ROWS = [{"id": number, "text": text} for number, (text, _) in enumerate(reviews("kitchen"))]
NAMES = ["a/0.jsonl.gz", "a/1.jsonl.zst", "b/2.jsonl.bz2", "b/3.jsonl"]
ALL = "predict books.fsda crawl -o out/ --json"
TOP = f"{ALL} --top 20% --of positive"


@pytest.fixture(scope="module")
def models():
    stars = [5 if label == "positive" else 1 for label in LABELS]
    return TransferClassifier(random_state=0).fit(TEXTS, LABELS), TransferRegressor().fit(TEXTS, stars)


@pytest.fixture(autouse=True)
def crawl(folder, models):  # noqa: F811
    save(models[0], "books.fsda")
    save(models[1], "stars.fsda")
    for number, name in enumerate(NAMES):
        write_rows(f"crawl/{name}", ROWS[15 * number : 15 * (number + 1)])


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with pa.output_stream(path) as stream:
        stream.write("".join(json.dumps(row) + "\n" for row in rows).encode())


def read_rows(*paths):
    return [json.loads(line) for path in paths for line in pa.input_stream(path).read().splitlines()]


def outputs():
    """Each with its inode and time, which change when it is written again."""
    paths = sorted(path for path in Path("out").rglob("*") if path.is_file() and ".fastsda" not in path.parts)
    return {
        path.relative_to("out").as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths
    }


def written():
    return read_rows(*(f"out/{name}" for name in outputs()))


def chances(rows):
    return Predictor("books.fsda").predict_proba([row["text"] for row in rows])[:, 1]


def best(rows, values, count):
    return [rows[k]["id"] for k in sorted(np.argsort(-values, kind="stable")[:count])]


@pytest.mark.parametrize("threads", [1, 3])
def test_each_part_gets_an_output_in_its_own_compression(threads):
    report = fastsda(f"{ALL} --probabilities --threads {threads}").json
    assert (list(outputs()), report["rows"], report["parts"]["written"]) == (NAMES, 60, 4)
    assert [{"id": row["id"], "text": row["text"]} for row in written()] == ROWS
    assert [row["probability_positive"] for row in written()] == chances(ROWS).tolist()


def test_a_part_keeps_its_format():
    Path("tables").mkdir()
    pq.write_table(pa.Table.from_pylist(ROWS), "tables/part-0", compression="zstd")
    pq.write_table(pa.Table.from_pylist(ROWS)[:0], "tables/part-1")
    Path("semicolons.csv").write_text("id;text\n1;A great pan\n2;An awful pan\n")
    write_rows("lines.json.gz", ROWS)
    for given, output in ("tables", "1"), ("semicolons.csv", "2"), ("lines.json.gz", "3"):
        fastsda(f"predict books.fsda {given} -o {output}/")
    assert pq.read_metadata("1/part-0").row_group(0).column(0).compression == "ZSTD"
    assert pq.read_schema("1/part-1") == pq.read_schema("1/part-0")
    assert len(pq.read_table("1")) == 60
    assert Path("2/semicolons.csv").read_text().startswith("id;text;prediction;confidence\n1;A great pan;")
    assert len(read_rows("3/lines.json.gz")) == 60


def test_parts_of_no_rows_or_one_blank_row_are_not_damaged():
    write_rows("crawl/0.jsonl", [])
    write_rows("crawl/c.json", [{"text": ""}])
    fastsda(ALL)
    assert read_rows("out/0.jsonl", "out/c.json") == [{"text": "", "prediction": None, "confidence": None}]


def test_a_second_run_writes_only_what_is_missing_or_changed():
    first = fastsda(ALL).json
    before = outputs()
    assert fastsda(ALL).json == first | {"parts": {"written": 0, "done_before": 4, "failed": {}}}
    assert outputs() == before

    os.remove(f"out/{NAMES[0]}")
    changed = Path("crawl", NAMES[3])
    status = changed.stat()
    changed.write_bytes(changed.read_bytes().replace(b'"id": 59', b'"id": 99'))
    if os.name == "posix":  # which alone tells when a file was last changed in any way
        os.utime(changed, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fastsda(ALL).json["parts"]["written"] == 2
    assert [name for name in NAMES if outputs()[name] == before[name]] == NAMES[1:3]
    assert [row["id"] for row in written()] == [*range(59), 99]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (ALL.replace("books", "model"), "differ in the model"),
        (f"{ALL} --probabilities", "differ in --probabilities"),
        (f"{ALL} --keep id", "differ in --keep"),
        (f"{ALL} --decision balanced", "differ in --decision"),
        (TOP, "differ in --top and --of"),
        (ALL.replace("crawl", "crawl/a"), "which the input lacks"),
    ],
)
def test_results_are_never_mixed(line, message):
    fastsda(ALL)
    before = outputs()
    assert message in fastsda(line, status=1).err
    assert outputs() == before


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize("damage", [lambda contents: contents[:-40], lambda _: b"Not found\nTry later\n"])
def test_a_damaged_part_is_named_and_the_others_go_on(name, damage, threads):
    fastsda(ALL)
    os.remove(f"out/{NAMES[3]}")
    contents = (path := Path("crawl", name)).read_bytes()
    path.write_bytes(damage(contents))
    outcome = fastsda(f"{ALL} --threads {threads}", status=1)
    assert list(outcome.json["parts"]["failed"]) == [name]
    assert f"Skipped {path}" in outcome.err
    assert list(outputs()) == [other for other in NAMES if other != name]
    path.write_bytes(contents)
    assert fastsda(ALL).json["parts"] == {"written": 1, "done_before": 3, "failed": {}}


def after(preparation, line):
    program = f"{preparation}\nfrom fastsda._cli import main\nraise SystemExit(main({line.split()!r}))"
    return subprocess.run([sys.executable, "-P", "-B", "-c", program], capture_output=True, text=True)


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_run_that_was_killed_goes_on_to_the_same_result(name, moment):
    expected = fastsda(TOP.replace("out/", "whole/")).json["top"]
    steps = [
        f"os.kill(os.getpid(), signal.{name}) if str(target).endswith('.bz2') else None",
        "real(draft, target)",
    ]
    steps = steps if moment == "before" else steps[::-1]
    preparation = (
        f"import os, signal\nreal = os.replace\nos.replace = lambda draft, target: ({', '.join(steps)})"
    )
    result = after(preparation, f"{TOP} --threads 1")
    assert result.returncode == {"SIGKILL": -signal.SIGKILL, "SIGTERM": 128 + signal.SIGTERM}[name]
    report = fastsda(TOP).json
    assert (report["top"], report["parts"]["done_before"], list(outputs())) == (expected, 2, NAMES)
    assert written() == read_rows(*(f"whole/{name}" for name in NAMES))


@posix_only
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", NAMES[1:])
def test_a_full_disk_stops_the_run_and_leaves_whole_parts(name, threads):
    noise = np.random.default_rng(0).bytes(100_000).hex()
    write_rows(f"crawl/{name}", [ROWS[0] | {"noise": noise}] * 15)
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    result = after(limit, f"{ALL} --threads {threads}")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (
        1,
        f"fastsda: error: out/{name}: File too large",
    )
    assert set(outputs()) <= set(NAMES) - {name}
    assert len(written()) == 15 * len(outputs())
    assert fastsda(ALL).json["rows"] == len(written()) == 60


def test_two_runs_do_not_share_a_folder():
    fastsda(ALL)
    with FileLock("out/.fastsda/lock"):
        assert "Another run" in fastsda(ALL, status=1).err


def test_the_threshold_is_over_all_parts_and_follows_the_input():
    outcome = fastsda(f"{TOP} --keep id")
    threshold = float(np.sort(chances(ROWS))[-12])
    assert outcome.json["top"] == {"of": "positive", "threshold": threshold, "ranked": 60}
    assert repr(threshold) in outcome.err
    assert [row["id"] for row in written()] == best(ROWS, chances(ROWS), 12)
    assert list(written()[0]) == ["id", "prediction", "confidence"]

    copies = [ROWS[chances(ROWS).argmax()] | {"id": 100 + number} for number in range(40)]
    write_rows("crawl/c/4.jsonl", copies)
    fastsda(f"{TOP} --keep id")
    assert [row["id"] for row in written()] == best(ROWS + copies, chances(ROWS + copies), 20)


@pytest.mark.parametrize("output", ["out/", "out/best.jsonl.zst"])
def test_a_regressor_ranks_by_its_score(output):
    os.mkdir("out")
    fastsda(f"predict stars.fsda crawl -o {output} --top 0.1")
    scores = Predictor("stars.fsda").predict([row["text"] for row in ROWS])
    assert written() == [ROWS[k] | {"score": scores[k]} for k in best(ROWS, scores, 6)]


@pytest.mark.parametrize("given", ["nested.jsonl", "nested.arrow"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_top_and_keep_in_one_file(given, output):
    rows = [{"text": row["text"] if row["id"] else None, "meta": {"id": row["id"]}} for row in ROWS]
    write_rows("nested.jsonl", rows)
    table = pa.Table.from_pylist(rows)
    table = table.set_column(0, "text", table["text"].cast(pa.string_view()))
    with pa.ipc.new_file("nested.arrow", table.schema) as writer:
        writer.write_table(table)
    fastsda(f"predict books.fsda {given} -o {output} --top 10% --of POSITIVE --keep meta.id")
    kept = read_csv(output) if output.endswith("csv") else pq.read_table(output).to_pylist()
    assert list(kept[0]) == ["meta.id", "prediction", "confidence"]
    assert [int(row["meta.id"]) for row in kept] == best(ROWS[1:], chances(ROWS[1:]), 6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("crawl -o out/ --top 10%", "--top needs --of"),
        ("crawl -o out/ --top 10% --of fair", "no class 'fair'"),
        ("crawl -o out/ --of positive", "Add a share"),
        ("crawl -o out/ --keep url", "there is no column 'url'"),
        ("crawl -o out/ --report page.html", "Give -o a file"),
        ("crawl -o crawl", "among the inputs"),
        ("crawl -o crawl/new/deeper/", "among the inputs"),
        ("crawl/**/*.jsonl -o crawl/new/", "among the inputs"),
        ("target.csv -o .", "among the inputs"),
        ("crawl -o target.csv/", "must be a folder"),
        ("crawl/b -o .", "no record of how it was made"),
        ("-o out/", "not standard input"),
        ("--top 10% --of positive", "a pipe does not allow"),
    ],
)
def test_mistakes_write_nothing(options, message):
    Path("3.jsonl").write_text("mine")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert message in fastsda(f"predict books.fsda {options}", stdin=b"text\nA great pan\n", status=1).err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before
