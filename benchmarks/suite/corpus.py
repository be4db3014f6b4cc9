"""Files and fitted models for the benchmarks of each feature. asv makes them once, in a folder of its own."""

import shutil
from datetime import date, timedelta
from pathlib import Path
from typing import ClassVar

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
from packaging.version import Version

import fastsda
from fastsda.datasets import make_reviews

from .sizes import SMALL_AND_LARGE

_N_CHECKED = 200
_N_PRODUCTS = 100
_N_TAGS = 8
_N_SHARDS = 4


class OnCorpus:
    """Each size has a folder of labelled `books` and of `kitchen` reviews. The models are beside those."""

    timeout = 600
    number, repeat, rounds, warmup_time = 1, (1, 5, 1.0), 1, 0

    #: The release that first had a feature, so that it is skipped in an older one.
    since: ClassVar[dict[str, str]] = {}

    def setup_cache(self) -> None:
        books, kitchen = (_table(domain, max(SMALL_AND_LARGE)) for domain in ("books", "kitchen"))
        for rows in SMALL_AND_LARGE:
            _write_files(Path(str(rows)), books[:rows], kitchen[:rows])
        pyarrow.csv.write_csv(kitchen[:_N_CHECKED].select(["text", "label"]), "checked.csv")
        _save_models(books[: min(SMALL_AND_LARGE)].to_pydict(), kitchen[: min(SMALL_AND_LARGE)].to_pydict())

    setup_cache.timeout = 600  # type: ignore[attr-defined]

    def require(self, feature: str) -> None:
        if Version(fastsda.__version__) < Version(self.since.get(feature, "0")):
            raise NotImplementedError("This is how asv is told to skip a benchmark.")


def read(rows: int, name: str) -> pa.Table:
    return pyarrow.feather.read_table(f"{rows}/{name}.arrow", memory_map=True)


def _table(domain: str, n_rows: int) -> pa.Table:
    reviews = make_reviews(n_rows, domains=[domain], n_test=0, n_unlabeled=0, random_state=0)[domain]
    rng = np.random.default_rng(0)
    # A tag says whether the review holds a certain word, so that it can be learned.
    words = sorted(set(reviews.X_train[0].lower().split()))[-_N_TAGS:]
    return pa.table(
        {
            "text": reviews.X_train,
            "label": np.array(["negative", "positive"])[reviews.y_train],
            "mark": reviews.y_train + rng.normal(0, 0.3, n_rows),
            "tags": [[f"tag {k}" for k, w in enumerate(words) if w in text] for text in reviews.X_train],
            "product": [f"product {k}" for k in rng.integers(_N_PRODUCTS, size=n_rows)],
            "date": [str(date(2024, 1, 1) + timedelta(int(k))) for k in rng.integers(366, size=n_rows)],
        }
    )


def _write_files(folder: Path, books: pa.Table, kitchen: pa.Table) -> None:
    (folder / "shards").mkdir(parents=True)
    for name, table in {"books": books, "kitchen": kitchen}.items():
        pyarrow.feather.write_feather(table, folder / f"{name}.arrow", compression="uncompressed")
        pyarrow.csv.write_csv(table.drop_columns("tags"), folder / f"{name}.csv")
    export = kitchen.select(["text", "product", "date"])
    pyarrow.parquet.write_table(books, folder / "books.parquet")
    pyarrow.feather.write_feather(export, folder / "export.arrow")
    pyarrow.parquet.write_table(export, folder / "export.parquet")
    pyarrow.csv.write_csv(export, folder / "export.csv")
    pyarrow.csv.write_csv(export, folder / "export.tsv", pyarrow.csv.WriteOptions(delimiter="\t"))
    for extension in ("gz", "zst"):
        with (
            open(folder / "export.csv", "rb") as given,
            pa.output_stream(folder / f"export.csv.{extension}") as out,
        ):
            shutil.copyfileobj(given, out)
    frame = export.to_pandas()
    frame.to_json(folder / "export.jsonl", orient="records", lines=True)
    frame.to_json(folder / "export.json", orient="records")
    (folder / "export.txt").write_text("".join(f"{text}\n" for text in frame.text), encoding="utf-8")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [export.column_names, *frame.itertuples(index=False)]:
        sheet.append(list(row))
    workbook.save(folder / "export.xlsx")
    for number, batch in enumerate(export.to_batches(max_chunksize=len(export) // _N_SHARDS)):
        pyarrow.parquet.write_table(pa.table(batch), folder / "shards" / f"{number}.parquet")


def _save_models(books: dict[str, list], kitchen: dict[str, list]) -> None:
    model = fastsda.TransferClassifier(random_state=0)
    fastsda.save(model.fit(books["text"], books["tags"], X_target=kitchen["text"]), "tags.fsda")
    fastsda.save(model.fit(books["text"], books["label"], X_target=kitchen["text"]), "plain.fsda")
    fastsda.save(model.calibrate(kitchen["text"][:_N_CHECKED], kitchen["label"][:_N_CHECKED]), "checked.fsda")
