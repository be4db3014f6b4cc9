"""What the values in a column of labels stand for. Files and Python objects are both read by these rules."""

import ast
import json
import re
from collections.abc import Collection, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

COLLECTIONS = (Set, list, tuple, np.ndarray)

_TICKS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "n"], False),
}
_NAME_FIELDS = ("name", "label", "title", "value")
_MAX_LIST_CHARS = 100_000
_MAX_REPEATING_ROWS = 0.1

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBER = r"[+-]?\d{1,15}(?:\.0*)?"
_BRACKETS = re.compile(
    r"(?:(?:frozenset|array)\()?(?:\[(.*)\]|\{(.*)\})\)?"
    r"""|(?:set|frozenset)?\((\s*|['"].*|(?:[\d.]+|True|False),.*)\)""",  # but not an aside, as (none) is
    re.DOTALL,
)
_NUMPY_SCALAR = re.compile(rf"np\.\w++\(({_QUOTED}|[^()]*+)\)")
#: NumPy parts quoted labels, numbers and truth values by spaces alone. A bare name runs to the next comma.
_ITEM = re.compile(
    rf"""u?({_QUOTED})|({_NUMBER}|True|False)(?=\s*(?:,|$)|\s+(?:\d|True|False))|([^,\s][^,]*)"""
)


class StrayValueError(ValueError):
    """Its message lacks the place, which is that of `row` among the rows that were given."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def listed_values(cell: Any) -> list[Any] | None:
    """Those of a collection, of an object or of the text of either. None for a plain value."""
    if isinstance(cell, str):
        return _in_text(cell.strip())
    if isinstance(cell, Mapping):
        return _in_object(cell)
    if isinstance(cell, COLLECTIONS):
        return [
            value for part in cell for value in (_in_object(part) if isinstance(part, Mapping) else [part])
        ]
    return None


def tick(value: Any) -> bool | None:
    """Whether a value such as 1, FALSE or yes says that a label applies. None for any other."""
    return _TICKS.get(str(value).strip().lower())


def are_indicators(rows: Sequence[Collection[Any]]) -> bool:
    """Whether the lists have a 0 or a 1 for each label, where others have the labels themselves."""
    if not rows or any(tick(value) is None for value in set(chain.from_iterable(rows))):
        return False
    widths = list(map(len, rows))
    if max(widths) > 2 and min(widths) < max(widths):
        row = next(row for row, width in enumerate(widths) if width != widths[0])
        raise StrayValueError(
            f"the list of 0 and 1 has {widths[row]} values, and the first has {widths[0]}. Give each row one "
            "for each label.",
            row,
        )
    return min(widths) == max(widths) > 1


def hold_names(columns: Sequence[Any], rows: Sequence[Sequence[Any]]) -> bool:
    """Whether columns hold the names of labels, or else a 0 or a 1 for their own. A blank is None."""
    values = set(chain.from_iterable(rows)) - {None}
    names = {value for value in values if tick(value) is None and re.search(r"[^\W\d_]", str(value))}
    filled = [[value for value in row if value is not None] for row in rows]
    n_repeating = sum(len(set(row)) < len(row) for row in filled)  # as when each column is a question
    if 2 * len(names) > len(values) and n_repeating <= _MAX_REPEATING_ROWS * len(rows):
        return True
    for row, cells in enumerate(rows):
        for column, value in zip(columns, cells, strict=True):
            if value is not None and tick(value) is None:
                raise StrayValueError(
                    f"{column!r:.40} has {value!r:.40}. With a column for each label, write 1 or 0. Or else "
                    "let the columns of a row name different labels.",
                    row,
                )
    return False


def _in_text(text: str) -> list[Any] | None:
    if re.fullmatch(r"(<[^<>]+>)+", text):  # as Stack Exchange writes tags
        return list(text[1:-1].split("><"))
    if len(text) > _MAX_LIST_CHARS or not (brackets := _BRACKETS.fullmatch(text)):
        return None
    if re.match(rf"\[?\s*\{{\s*(?:{_QUOTED})\s*:", text):
        for parse in json.loads, ast.literal_eval:
            try:
                parsed = parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            return listed_values(parsed)
        return None
    inside = _NUMPY_SCALAR.sub(r"\1", brackets[brackets.lastindex or 0])
    if re.search(r"[\[\]{}]", re.sub(_QUOTED, "", inside)):  # as in "[a] or [b]"
        return None
    return [_item(*found) for found in _ITEM.findall(inside)]


def _item(quoted: str, constant: str, bare: str) -> Any:
    if quoted:
        with suppress(ValueError):
            return json.loads(quoted)
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(quoted)
        return quoted[1:-1]
    if constant in ("True", "False"):
        return constant == "True"
    return int(float(constant)) if constant and not re.match(r"0\d", constant) else constant or bare.strip()


def _in_object(cell: Mapping[Any, Any]) -> list[Any]:
    """Label Studio wraps its answers, and trackers such as GitHub describe each label."""
    if isinstance(paths := cell.get("taxonomy"), list):
        return [" > ".join(map(str, path if isinstance(path, list) else [path])) for path in paths]
    if cell.keys() & {"choices", "rating"}:
        answer = cell.get("choices", cell.get("rating"))
        return answer if isinstance(answer, list) else [answer]
    names = [cell[field] for field in _NAME_FIELDS if isinstance(cell.get(field), str)]
    if not names or any(isinstance(value, float) for value in cell.values()):  # a score may deny the label
        raise StrayValueError(
            f"a label is the object {dict(cell)!r:.80}. Give its name alone, or an object with a 'name' "
            "and no score."
        )
    return names[:1]
