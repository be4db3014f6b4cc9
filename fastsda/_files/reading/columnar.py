"""Parquet, and Arrow's own file and stream. Their columns keep their types, whatever those are."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from fastsda._files.arrow_types import converted, retyped, usable
from fastsda._files.reading.limits import check_columns
from fastsda._files.reading.source import CHUNK_BYTES, ByteSource, Stream, naming_damage
from fastsda._files.reading.table import Block, ParsedTable, named_cells

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_BATCH_BYTES = 2**22
_MIN_ROWS = 64
_MAX_ROWS = 2**16


def read_parquet(source: ByteSource) -> ParsedTable:
    import pyarrow.parquet

    def batches() -> Iterator[pa.RecordBatch]:
        with source.seekable() as contents:
            # With a buffer, not even a row group is read whole.
            file = pyarrow.parquet.ParquetFile(
                contents, buffer_size=CHUNK_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            if (first := next(file.iter_batches(_MIN_ROWS, use_threads=False), None)) is not None:
                # The first rows may be short, and the sizes on record count a repeated text once.
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                sizes = [group.total_byte_size // max(group.num_rows, 1) for group in groups]
                n_rows = _BATCH_BYTES // max(first.get_total_buffer_size() // max(len(first), 1), *sizes, 1)
                yield from file.iter_batches(min(max(n_rows, _MIN_ROWS), _MAX_ROWS), use_threads=False)

    with source.seekable() as contents, naming_damage("Parquet file"):
        # In nanoseconds, an INT96 time past the year 2262 would wrap around.
        file = pyarrow.parquet.ParquetFile(contents, coerce_int96_timestamp_unit="us")
        schema = file.schema_arrow
        if _SPARK_SCHEMA in (schema.metadata or {}):
            fields = pyarrow.parquet.ParquetFile(contents).schema_arrow
            schema = pa.schema(
                [f.with_type(retyped(f.type, _as_spark_means)) for f in fields], schema.metadata
            )
        n_rows = file.metadata.num_rows
        return replace(_table("Parquet", schema, batches, source), count_rows=lambda: n_rows)


def _as_spark_means(type: pa.DataType) -> pa.DataType:
    """Its only times that come in nanoseconds are INT96, and those are instants."""
    return pa.timestamp("us", "UTC") if type == pa.timestamp("ns") else type


def read_arrow_file(source: ByteSource) -> ParsedTable:
    def batches() -> Iterator[pa.RecordBatch]:
        with source.seekable() as contents:
            file = pa.ipc.open_file(contents)
            yield from map(file.get_batch, range(file.num_record_batches))

    with source.seekable() as contents, naming_damage("Arrow file"):
        table = _table("Arrow", pa.ipc.open_file(contents).schema, batches, source)
    return replace(
        table, count_rows=lambda: sum(len(b.numbers) for b in table.blocks()), fixed_dictionaries=True
    )


def read_arrow_stream(source: ByteSource) -> ParsedTable:
    def batches() -> pa.RecordBatchReader:
        return pa.ipc.open_stream(io.BufferedReader(Stream(source.chunks())))

    with naming_damage("Arrow file"):
        return _table("Arrow", batches().schema, batches, source)


def class_names(schema: pa.Schema | None) -> dict[str, dict[int, str]]:
    """Hugging Face stores classes as numbers, and their names in the metadata. Its -1 is no label."""
    with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        features = json.loads((schema or pa.schema([])).metadata[b"huggingface"])["info"]["features"]
        # A list of labels wraps their feature, in either of two ways.
        inner = {k: v[0] if isinstance(v, list) else v.get("feature", v) for k, v in features.items()}
        return {
            column: dict(enumerate(map(str, feature["names"])))
            for column, feature in inner.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _table(
    format: str, given: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]], source: ByteSource
) -> ParsedTable:
    names = list(named_cells([(name, None) for name in given.names]))
    schema = pa.schema(map(pa.Field.with_name, map(usable, given), names), given.metadata)

    def blocks() -> Iterator[Block]:
        check_columns(len(names))
        number = 1
        with naming_damage(f"{format} file"):
            for batch in filter(len, batches()):
                batch.validate(full=True)
                columns = list(map(converted, batch.columns, schema.types))
                yield Block(range(number, number + len(batch)), pa.record_batch(columns, schema=schema))
                number += len(batch)

    source.notes.place = "row {}".format
    return ParsedTable(format, blocks, names, schema=schema, header=given.names)
