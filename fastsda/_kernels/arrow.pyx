"""The texts of an Arrow column, through the PyCapsule interface and without a copy.

Every offset, length and index is checked against what the interface tells of the buffers. It does not tell
the size of the buffer of characters, so a column's last offset is its producer's word.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, strcmp, strlen

from fastsda._kernels.stages cimport Span, span_of_bytes
from fastsda._kernels.texts cimport Texts


# The three structures of Arrow's C data interface, whose layout is fixed.
cdef struct Schema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    Schema** children
    Schema* dictionary
    void (*release)(Schema*) noexcept
    void* private_data

cdef struct Array:
    int64_t length, null_count, offset, n_buffers, n_children
    const uint8_t** buffers
    Array** children
    Array* dictionary
    void (*release)(Array*) noexcept
    void* private_data

cdef struct Stream:
    int (*get_schema)(Stream*, Schema*) noexcept
    int (*get_next)(Stream*, Array*) noexcept
    const char* (*get_last_error)(Stream*) noexcept
    void (*release)(Stream*) noexcept
    void* private_data

cdef enum:
    VIEW_BYTES = 16
    MAX_INLINE_BYTES = 12

cdef enum Layout:
    OTHER, NULLS, OFFSETS, LONG_OFFSETS, VIEWS


cdef class Chunk:
    """Owns an array, and releases it when the last text in it is gone."""

    cdef Array array

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)


def read_column(column):
    """None unless it holds strings, plain or in a dictionary. A table of one column stands for it."""
    cdef Chunk chunk = Chunk()
    cdef Schema* given
    if hasattr(column, "__arrow_c_array__"):
        schema_capsule, array_capsule = column.__arrow_c_array__()
        given = <Schema*> PyCapsule_GetPointer(schema_capsule, "arrow_schema")
        array = <Array*> PyCapsule_GetPointer(array_capsule, "arrow_array")
        chunk.array, array.release = array[0], NULL  # the way to take it over
        return texts_of(given, [chunk]) if holds_strings(given) else None

    capsule = column.__arrow_c_stream__(None)  # Polars 1.3 has no default for the schema
    cdef Stream* stream = <Stream*> PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef Schema schema
    cdef list chunks = []
    check_stream(stream, stream.get_schema(stream, &schema))
    try:
        if not holds_strings(&schema):
            return None
        while check_stream(stream, stream.get_next(stream, &chunk.array)) and chunk.array.release:
            chunks.append(chunk)
            chunk = Chunk()
        return texts_of(&schema, chunks)
    finally:
        schema.release(&schema)


cdef bint check_stream(Stream* stream, int status) except False:
    cdef const char* error = stream.get_last_error(stream) if status else NULL
    if status:
        raise OSError(status, f"The Arrow stream failed: {error.decode(errors='replace') if error else ''}")
    return True


cdef bint is_table(const Schema* schema) noexcept:
    return strcmp(schema.format, "+s") == 0 and schema.n_children == 1


cdef Layout layout_of(const Schema* schema) noexcept:
    cdef bytes name = schema.format
    return {b"n": NULLS, b"u": OFFSETS, b"U": LONG_OFFSETS, b"vu": VIEWS}.get(name, OTHER)


cdef bint holds_strings(const Schema* schema) noexcept:
    schema = schema.children[0] if is_table(schema) else schema
    if schema.dictionary:
        return strlen(schema.format) == 1 and layout_of(schema.dictionary) != OTHER
    return layout_of(schema) != OTHER


cdef Texts texts_of(const Schema* schema, list chunks):
    cdef Chunk chunk
    cdef Texts texts = Texts()
    cdef const Array* array
    cdef int64_t row = 0, first
    cdef bint is_sound
    if any([chunk.array.length < 0 for chunk in chunks]):
        raise ValueError("The Arrow column is damaged: its length is negative. Read it again.")
    texts.open(sum([chunk.array.length for chunk in chunks]), tuple(chunks))
    cdef const Schema* field = schema.children[0] if is_table(schema) else schema
    cdef Layout layout = layout_of(field.dictionary if field.dictionary else field)
    for chunk in chunks:
        array = &chunk.array
        first = 0
        if field != schema:
            first = array.offset
            array = array.children[0] if array.n_children == 1 else NULL
        with nogil:
            is_sound = (
                array != NULL
                and 0 <= first <= array.length - chunk.array.length
                and fill(field, layout, array, first, chunk.array.length, texts.spans + row)
            )
        if not is_sound:
            raise ValueError(
                "The Arrow column is damaged: an offset, a length or an index points outside its buffers. "
                "Read it again from its source."
            )
        if field != schema and chunk.array.n_buffers:  # a table's own row may be null
            for first in range(chunk.array.length):
                if is_null(&chunk.array, first):
                    texts.spans[row + first] = span_of_bytes(<const char*> b"", 0)
        row += chunk.array.length
    return texts.measured()


cdef bint fill(
    const Schema* field, Layout layout, const Array* array, int64_t first, int64_t n, Span* spans
) noexcept nogil:
    cdef const Array* strings = array.dictionary if field.dictionary else array
    cdef int64_t row, index
    if not (strings and has_buffers(strings, layout) and (strings == array or has_indices(array))):
        return False
    for row in range(n):
        spans[row] = span_of_bytes(<const char*> b"", 0)
        index = first + row
        if layout == NULLS or is_null(array, index):
            continue
        if strings != array:
            index = index_at(array.buffers[1], field.format[0], array.offset + index)
            if not 0 <= index < strings.length:
                return False
            if is_null(strings, index):
                continue
        if not (find_view(strings, index, spans + row) if layout == VIEWS else
                find_between_offsets(strings, layout, index, spans + row)):
            return False
    return True


cdef bint has_buffers(const Array* array, Layout layout) noexcept nogil:
    if array.offset < 0 or layout == NULLS:
        return layout == NULLS
    return array.n_buffers >= 3 and (array.length == 0 or array.buffers[1] != NULL)


cdef bint has_indices(const Array* array) noexcept nogil:
    return array.offset >= 0 and array.n_buffers == 2 and (array.length == 0 or array.buffers[1] != NULL)


cdef inline bint is_null(const Array* array, int64_t row) noexcept nogil:
    row += array.offset
    return array.null_count and array.buffers[0] and not array.buffers[0][row >> 3] >> (row & 7) & 1


cdef inline int64_t index_at(const uint8_t* numbers, char code, int64_t at) noexcept nogil:
    """`code` is Arrow's letter for the type. A buffer need not be aligned."""
    cdef int64_t long_one
    cdef uint32_t middle
    cdef uint16_t short_one
    if code in b"cC":
        return <int64_t> <int8_t> numbers[at] if code == b"c" else <int64_t> numbers[at]
    if code in b"sS":
        memcpy(&short_one, numbers + 2 * at, 2)
        return <int64_t> <int16_t> short_one if code == b"s" else <int64_t> short_one
    if code in b"iI":
        memcpy(&middle, numbers + 4 * at, 4)
        return <int64_t> <int32_t> middle if code == b"i" else <int64_t> middle
    if code in b"lL":
        memcpy(&long_one, numbers + 8 * at, 8)
        return long_one
    return -1


cdef inline bint find_between_offsets(
    const Array* array, Layout layout, int64_t row, Span* span
) noexcept nogil:
    cdef char code = b"i" if layout == OFFSETS else b"l"
    cdef int64_t start = index_at(array.buffers[1], code, array.offset + row)
    cdef int64_t end = index_at(array.buffers[1], code, array.offset + row + 1)
    if not 0 <= start <= end <= index_at(array.buffers[1], code, array.offset + array.length):
        return False
    if start < end and array.buffers[2]:
        span[0] = span_of_bytes(array.buffers[2] + start, end - start)
    return span.length == end - start


cdef inline bint find_view(const Array* array, int64_t row, Span* span) noexcept nogil:
    """A view is a length and either the text, or its start, a buffer's number and a place in that buffer."""
    cdef const uint8_t* view = array.buffers[1] + VIEW_BYTES * (array.offset + row)
    cdef const uint8_t* sizes = array.buffers[array.n_buffers - 1]
    cdef int64_t length = index_at(view, b"i", 0)
    cdef int64_t buffer = index_at(view, b"i", 2), start = index_at(view, b"i", 3)
    if 0 <= length <= MAX_INLINE_BYTES:
        span[0] = span_of_bytes(view + 4, length)
        return True
    if not (length > 0 and start >= 0 and 0 <= buffer < array.n_buffers - 3 and sizes):
        return False
    if start + length > index_at(sizes, b"l", buffer) or not array.buffers[2 + buffer]:
        return False
    span[0] = span_of_bytes(array.buffers[2 + buffer] + start, length)
    return True
