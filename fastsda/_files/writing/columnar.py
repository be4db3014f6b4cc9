"""Parquet and Arrow files."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO

import pyarrow as pa

from fastsda._files.arrays import strings
from fastsda._files.reading.table import Block
from fastsda._files.writing.text import as_text

_GROUP_BYTES = 2**24
_MISFITS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def find_schema(columns: Sequence[str], blocks: Iterable[Block]) -> pa.Schema:
    """Give each column of JSON or of a workbook the type that fits all its cells."""
    types: dict[str, pa.DataType | None] = dict.fromkeys(columns, pa.null())
    for block in blocks:
        for name in [name for name, type in types.items() if type is not None]:
            try:
                both = [pa.schema([(name, t)]) for t in (types[name], pa.array(block.column(name)).type)]
                types[name] = pa.unify_schemas(both, promote_options="permissive").field(0).type
            except _MISFITS:
                types[name] = None
    # Cells of several types become text. So do empty ones, and empty objects, which Parquet cannot hold.
    is_text = {name: t is None or t == pa.null() or "struct<>" in str(t) for name, t in types.items()}
    return pa.schema([(name, pa.string() if is_text[name] else types[name]) for name in types])


def write_columnar(
    stream: IO[bytes], format: str, codec: str, schema: pa.Schema, blocks: Iterable[Block]
) -> None:
    """`codec` compresses the pages of Parquet."""
    import pyarrow.parquet

    schema = pa.schema([field.with_type(_storable(field.type, format)) for field in schema], schema.metadata)
    batches = ([_array(block, field) for field in schema] for block in blocks)
    first = next(batches)  # A sample has been through Python, which cannot hold every type.
    schema = pa.schema(map(pa.Field.with_type, schema, (array.type for array in first)), schema.metadata)
    open_writer = pa.ipc.new_file
    if format == "parquet":
        open_writer = partial(pyarrow.parquet.ParquetWriter, compression=codec)
    with open_writer(stream, schema) as writer:
        group, size = [], 0
        for arrays in chain([first], batches):
            group.append(pa.record_batch(arrays, schema=schema))
            if (size := size + group[-1].get_total_buffer_size()) > _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _storable(type: pa.DataType, format: str) -> pa.DataType:
    import pyarrow.parquet

    if format != "parquet":
        # An Arrow file has one dictionary for a column, and each batch may bring its own.
        if pa.types.is_dictionary(type):
            return type.value_type
        return pa.string() if "dictionary<" in str(type) else type
    try:
        pyarrow.parquet.ParquetWriter(pa.BufferOutputStream(), pa.schema([("", type)])).close()
    except pa.ArrowException:  # Parquet lacks a few of Arrow's types, such as unions.
        return pa.string()
    return type


def _array(block: Block, field: pa.Field) -> pa.Array:
    if (array := block.array(field.name)) is not None:
        with suppress(pa.ArrowException):
            return array if array.type == field.type else array.cast(field.type)
    cells = block.column(field.name)
    if field.type != pa.string():
        with suppress(*_MISFITS):
            return pa.array(cells, field.type).cast(field.type)
    return strings(cell if cell is None else as_text(cell) for cell in cells).cast(pa.string())
