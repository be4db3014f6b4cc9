"""The types of a typed column that need care: encodings of plain values, and pandas' periods."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from fastsda._files.arrays import strings

_PERIOD = "pandas.period"
_FOR_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_OLD_UNITS = {"A": "Y", "H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


class Period(pa.ExtensionType):
    """pandas stores a period as its number since 1970. pyarrow knows the type only if pandas has used it."""

    def __init__(self, serialized: bytes) -> None:
        self._serialized = serialized
        super().__init__(pa.int64(), _PERIOD)

    def __arrow_ext_serialize__(self) -> bytes:
        return self._serialized

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type: pa.DataType, serialized: bytes) -> "Period":
        return cls(serialized)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Period) and other._serialized == self._serialized

    def __hash__(self) -> int:
        return hash(self._serialized)

    def texts(self, array: pa.Array) -> pa.Array:
        """Such as 2024-03 or 2024Q1."""
        encoded = array.storage.dictionary_encode()
        return strings(map(self._text, encoded.dictionary.to_pylist())).take(encoded.indices)

    def _text(self, number: int) -> str:
        unit, _, last_day = json.loads(self._serialized)["freq"].lstrip("0123456789").partition("-")
        if unit == "Q":
            return f"{1970 + number // 4}Q{number % 4 + 1}"
        if unit == "W":
            end = np.datetime64(7 * number - 4 + _WEEKDAYS.index(last_day), "D")
            return f"{end - np.timedelta64(6, 'D')}/{end}"
        if unit == "B":
            return str(np.busday_offset(np.datetime64(0, "D"), number))
        return str(np.array(number, f"datetime64[{_OLD_UNITS.get(unit, unit)}]"))


def usable(field: pa.Field) -> pa.Field:
    """With a type of the same meaning. pyarrow cannot decode a dictionary of views, which Polars writes."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == _PERIOD:
        return pa.field(field.name, Period(field.type.__arrow_ext_serialize__()))
    if metadata.get(b"ARROW:extension:name") == _PERIOD.encode():
        return pa.field(field.name, Period(metadata[b"ARROW:extension:metadata"]))

    def without_views(type: pa.DataType) -> pa.DataType:
        if not pa.types.is_dictionary(type):
            return type
        return pa.dictionary(type.index_type, plain(type.value_type), type.ordered)

    return field.with_type(retyped(field.type, without_views))


def plain(type: pa.DataType) -> pa.DataType:
    """Without dictionaries or views, at any depth."""

    def decoded(type: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(type):
            return plain(type.value_type)
        return next((other for view, other in _FOR_VIEWS.items() if type == view), type)

    return retyped(type, decoded)


def retyped(type: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Change the types within lists, structs and maps."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(retyped(field.type, change))

    if pa.types.is_struct(type):
        return pa.struct(map(inner, type))
    if pa.types.is_map(type):
        return pa.map_(inner(type.key_field), inner(type.item_field), type.keys_sorted)
    if pa.types.is_large_list(type):
        return pa.large_list(inner(type.value_field))
    if pa.types.is_list(type) or pa.types.is_fixed_size_list(type):
        return pa.list_(inner(type.value_field), getattr(type, "list_size", -1))
    return change(type)


def converted(array: pa.Array, type: pa.DataType) -> pa.Array:
    if isinstance(type, Period):
        return pa.ExtensionArray.from_storage(type, getattr(array, "storage", array).cast(pa.int64()))
    return array if array.type == type else array.cast(type)
