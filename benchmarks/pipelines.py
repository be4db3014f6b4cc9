"""A Predictor in a pipeline, beside fastText and model2vec. It needs the `bench` extra, Polars and Dask."""

import atexit
import shutil
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp
from time import perf_counter

import far
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from baselines.static_peer import StaticPeer
from baselines.text_peers import FastText
from harness import main, mtl16, seconds
from peers import bulk

from fastsda import Predictor, TransferClassifier, save

PEAK = "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"


@cache
def folder() -> Path:
    path = Path(mkdtemp())
    atexit.register(shutil.rmtree, path)
    return path


@cache
def training() -> tuple[list[str], np.ndarray]:
    books = mtl16()["books"]
    return books.X_train + books.X_test, np.r_[books.y_train, books.y_test]


@cache
def model_file() -> str:
    """Of the fit that `peers.py` times."""
    _, _, electronics, kitchen = mtl16().values()
    target = (kitchen.X_train + kitchen.X_test + kitchen.X_unlabeled + electronics.X_unlabeled)[:5000]
    save(TransferClassifier(random_state=0).fit(*training(), X_target=target), folder() / "model.fsda")
    return str(folder() / "model.fsda")


@cache
def peers() -> tuple[FastText, StaticPeer]:
    return FastText().fit(*training()), StaticPeer().fit(*training())


def python(program: str) -> str:
    return subprocess.check_output([sys.executable, "-P", "-c", program], text=True, cwd=folder())


def start() -> None:
    """A new process loads a model and labels one text: the best of 15 runs, and the peak memory."""
    peers()[0].model_.save_model(str(folder() / "fasttext.bin"))
    peers()[1].pipeline_.save_pretrained(str(folder() / "model2vec"))
    programs = {
        "import numpy": "import numpy",
        "Predictor": f"import fastsda; fastsda.Predictor({model_file()!r}).predict(['A good pan.'])",
        "load": f"import fastsda; fastsda.load({model_file()!r}).predict(['A good pan.'])",
        "fastText": "import fasttext; fasttext.load_model('fasttext.bin').predict(['a good pan .'])",
        "model2vec": "from model2vec.inference import StaticModelPipeline as P; "
        "P.from_pretrained('model2vec').predict(['A good pan.'])",
    }
    for name, program in programs.items():
        time = seconds(partial(python, program), 3 if name in ("load", "model2vec") else 15)
        print(f"{name}: {time:.3f} s, {int(python(f'{program}; {PEAK}')) * 1024 / 1e6:.0f} MB", flush=True)


def rates() -> None:
    """Texts a second, the best of 7 runs. The peers take a list, and fastText uses one thread."""
    flights = [row["text"].replace("\n", " ") for row in far.table(far.read("airlines.csv"))]
    for kind, texts in ("reviews", bulk() * 2), ("tweets", flights * 10):
        column = pa.array(texts)
        runs = {
            "Arrow": partial(Predictor(model_file()).predict, column),
            "Arrow, one thread": partial(Predictor(model_file(), n_threads=1).predict, column),
            "a list": partial(Predictor(model_file()).predict, texts),
            "fastText": partial(peers()[0].answers, texts),
            "model2vec": partial(peers()[1].predict, texts),
        }
        found = {
            name: len(texts) / seconds(run, 2 if name == "model2vec" else 7) for name, run in runs.items()
        }
        for name, rate in found.items():
            print(f"{kind}, {name}: {rate:,.0f}, {rate / found['fastText']:.1f} times fastText's", flush=True)


def memory() -> None:
    """What a million reviews from Polars need beyond the column and the results (Linux only)."""
    pq.write_table(pa.table({"text": bulk()}), folder() / "bulk.parquet")
    before, after, results = python(
        "import fastsda, polars as pl\n"
        f"predictor, part = fastsda.Predictor({model_file()!r}), pl.read_parquet('bulk.parquet')['text']\n"
        "column = pl.concat([part + ' '] + [part + str(k) for k in range(10**6 // len(part))])[: 10**6]\n"
        f"open('/proc/self/clear_refs', 'w').write('5')\n{PEAK}\n"
        f"labels = predictor.predict(column)\n{PEAK}\nprint(labels.nbytes)"
    ).split()
    print(f"{((int(after) - int(before)) * 1024 - int(results)) / 1e6:.0f} MB")


def _label(part: object, predictor: Predictor) -> object:
    return part[[]].assign(label=predictor.predict(part["text"]))


def workers() -> None:
    """Dask workers of one thread label 32 Parquet files of 30,000 reviews, and write the labels."""
    import dask
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    (parts := folder() / "parts").mkdir()
    for number in range(32):
        pq.write_table(
            pa.table({"text": [f"{text} {number}" for text in (bulk() * 3)[:15_000]] * 2}),
            parts / f"{number}.parquet",
            use_dictionary=False,
        )
    predictor, times = Predictor(model_file(), n_threads=1), []
    for n_workers in (1, 2):
        with LocalCluster(n_workers=n_workers, threads_per_worker=1) as cluster, Client(cluster) as client:
            client.run(pa.set_cpu_count, 1)
            frame = dd.read_parquet(parts)
            labelled = frame.map_partitions(_label, dask.delayed(predictor), meta={"label": "int64"})
            began = [perf_counter() for _ in range(3) if labelled.to_parquet(folder() / "labels") is None]
        times.append(np.diff(began).min())  # the first run also imports
        print(f"{n_workers}: {times[-1]:.1f} s", flush=True)
    print(f"Two are {times[0] / times[1]:.2f} times as fast as one.")


if __name__ == "__main__":
    main(__doc__, start, rates, memory, workers)
