"""Parquet files. Their columns stay Arrow arrays, so that they can be written again with their types."""

from collections.abc import Iterator
from typing import Any

from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns
from fastsda._files.reading.source import CHUNK_BYTES, Source, naming_damage
from fastsda._files.reading.table import Block, Table, named_cells


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError('Parquet needs pyarrow. Install it with: pip install "fastsda[parquet]"') from None
    return pyarrow


def read_parquet(source: Source) -> Table:
    parquet = import_pyarrow().parquet
    with source.seekable() as contents, naming_damage("Parquet file"):
        schema = parquet.read_schema(contents)
        names = list(named_cells([(name, None) for name in schema.names]))
    check_columns(len(names))

    def blocks() -> Iterator[Block]:
        with source.seekable() as contents, naming_damage("Parquet file"):
            # With a buffer, not even a row group is read whole.
            number, file = 1, parquet.ParquetFile(contents, buffer_size=CHUNK_BYTES, pre_buffer=False)
            for batch in file.iter_batches(SAMPLE_ROWS, use_threads=False):
                batch.validate(full=True)
                yield Block(range(number, number + len(batch)), dict(zip(names, batch.columns, strict=True)))
                number += len(batch)

    source.notes.place = "row {}".format
    return Table("Parquet", blocks, names, schema=schema)
