"""Parquet and Arrow files."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from types import NoneType
from typing import IO, Any

import numpy as np
import pyarrow as pa

from fastsda._files.arrays import as_arrow, strings
from fastsda._files.arrow_types import plain
from fastsda._files.reading.table import Block
from fastsda._files.writing.text import as_text

_GROUP_BYTES = 2**24
#: Each is a JSON object, and these of its members describe the table as a whole.
_LASTING_METADATA = {b"pandas": ["column_indexes"], b"huggingface": ["fingerprint"], b"geo": []}
_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_MISFITS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def find_schema(columns: Sequence[str], blocks: Iterable[Block]) -> pa.Schema:
    """Give each column of JSON or of a workbook the type that fits all its cells."""
    types: dict[str, pa.DataType | None] = dict.fromkeys(columns, pa.null())
    for block in blocks:
        for name in [name for name, type in types.items() if type is not None]:
            try:
                both = [pa.schema([(name, t)]) for t in (types[name], _type_of(block.column(name)))]
                types[name] = pa.unify_schemas(both, promote_options="permissive").field(0).type
            except _MISFITS:
                types[name] = None
    # Cells of several types become text. So do empty ones, and empty objects, which Parquet cannot hold.
    is_text = {name: t is None or t == pa.null() or "struct<>" in str(t) for name, t in types.items()}
    return pa.schema([(name, pa.string() if is_text[name] else types[name]) for name in types])


def write_columnar(
    stream: IO[bytes],
    format: str,
    codec: str,
    schema: pa.Schema,
    blocks: Iterable[Block],
    fixed_dictionaries: bool,
) -> None:
    """`codec` compresses the pages of Parquet."""
    import pyarrow.parquet

    fields = [_with_type(field, _storable(field.type, format, fixed_dictionaries)) for field in schema]
    batches = ([_array(block, field) for field in fields] for block in blocks)
    first = next(batches)  # A sample has been through Python, which cannot hold every type.
    types = (array.type for array in first)
    schema = pa.schema(map(_with_type, fields, types), _lasting_metadata(schema.metadata or {}))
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


def _with_type(field: pa.Field, type: pa.DataType) -> pa.Field:
    """A field's metadata describes its old type."""
    return field if field.type == type else pa.field(field.name, type)


def _lasting_metadata(metadata: dict[bytes, bytes]) -> dict[bytes, bytes | str]:
    """What is known to stay true beside new columns. Spark's schema, for one, would hide them."""
    lasting: dict[bytes, bytes | str] = {}
    for key in _LASTING_METADATA.keys() & metadata.keys():
        with suppress(ValueError, AttributeError, RecursionError):
            kept = json.loads(metadata[key]).items()
            lasting[key] = json.dumps({name: x for name, x in kept if name not in _LASTING_METADATA[key]})
    return dict(sorted(lasting.items()))


def _storable(type: pa.DataType, format: str, fixed_dictionaries: bool) -> pa.DataType:
    import pyarrow.parquet

    if format != "parquet":  # An Arrow file has one dictionary for a column.
        return type if fixed_dictionaries or "dictionary<" not in str(type) else plain(type)
    for candidate in type, plain(type):  # An older pyarrow cannot write views.
        with suppress(pa.ArrowException):
            pyarrow.parquet.ParquetWriter(pa.BufferOutputStream(), pa.schema([("", candidate)])).close()
            return candidate
    return pa.string()  # Parquet lacks a few of Arrow's types, such as unions.


def _type_of(cells: list[Any]) -> pa.DataType:
    kinds = set(map(type, cells)) - {NoneType}
    return pa.string() if kinds == {str} else _from_python(cells, None).type


def _from_python(cells: list[Any], wanted: pa.DataType | None) -> pa.Array:
    """Plain numbers do without `pa.array`, which imports pandas."""
    kinds = set(map(type, cells)) - {NoneType}
    if not kinds:
        return pa.nulls(len(cells), wanted)
    if kinds in ({int}, {float}, {bool}):
        values: np.ndarray = np.array([0 if cell is None else cell for cell in cells], _DTYPES[kinds.pop()])
        return as_arrow(values, np.array([cell is not None for cell in cells]))
    return pa.array(cells, wanted)


def _array(block: Block, field: pa.Field) -> pa.Array:
    if (array := block.array(field.name)) is not None:
        with suppress(pa.ArrowException):
            return array if array.type == field.type else array.cast(field.type)
    cells = block.column(field.name)
    if field.type != pa.string():
        with suppress(*_MISFITS):
            return _from_python(cells, field.type).cast(field.type)
    return strings(cell if cell is None or type(cell) is str else as_text(cell) for cell in cells).cast(
        pa.string()
    )
