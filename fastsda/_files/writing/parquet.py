"""Parquet files."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from fastsda._files.reading.parquet import import_pyarrow
from fastsda._files.reading.table import Block
from fastsda._files.writing.formats import as_text

_ROW_GROUP_BYTES = 2**24


def write_parquet(
    stream: IO[bytes], columns: list[str], blocks: Callable[[], Iterator[Block]], given: Any
) -> None:
    """The first columns keep the types of the `given` schema. A first pass finds those of the others."""
    arrow = import_pyarrow()
    misfits = (arrow.ArrowException, OverflowError, UnicodeError, TypeError)
    kept = [field.with_name(name) for field, name in zip(given or [], columns, strict=False)]
    types, as_strings = dict.fromkeys(columns[len(kept) :], arrow.null()), set[str]()
    for block in blocks():
        for name in types.keys() - as_strings:
            try:
                both = [
                    arrow.schema([(name, t)]) for t in (types[name], arrow.array(block.column(name)).type)
                ]
                types[name] = arrow.unify_schemas(both, promote_options="permissive").field(0).type
            except misfits:  # Cells of several types become text.
                as_strings.add(name)
    # So does a column that is empty, or that has an empty object, which Parquet cannot hold.
    as_strings |= {name for name, t in types.items() if t == arrow.null() or "struct<>" in str(t)}
    found = [(name, arrow.string() if name in as_strings else t) for name, t in types.items()]
    schema = arrow.schema([*kept, *found], metadata=given and given.metadata)

    def array(block: Block, name: str, type: Any) -> Any:
        if isinstance(block.cells, dict) and isinstance(block.cells[name], arrow.Array):
            return block.cells[name]
        cells = block.column(name)
        if name not in as_strings:
            with suppress(*misfits):  # A time that Python cannot hold has become text.
                return arrow.array(cells, type)
        texts = [cell if cell is None else as_text(cell).encode(errors="backslashreplace") for cell in cells]
        return arrow.array(texts, arrow.string()).cast(type)

    with arrow.parquet.ParquetWriter(stream, schema) as writer:
        group, size = [], 0
        for block in blocks():
            group.append(arrow.record_batch([array(block, f.name, f.type) for f in schema], schema=schema))
            if (size := size + group[-1].nbytes) > _ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))
