"""How much is read to make a guess, and the sizes beyond which a file is refused."""

MAX_FIELD_CHARS = 10_000_000
MAX_COLUMNS = 16_384
MAX_SHEET_ROWS = 2**20  # Excel's own limit.
MAX_EMPTY_CELLS = 2**22  # Of a sheet, beyond one for each of its bytes.
MAX_JSON_DEPTH = 100
MAX_FEATURE_INDEX = 2**31 - 2
MAX_COUNT_DIGITS = 15
MAX_WHOLE_FILE_BYTES = 2**30  # For the formats that cannot be streamed.
MAX_ARCHIVE_DEPTH = 3
MAX_EXPANSION = 200  # Real text compresses about 3 to 10 times.
EXPANSION_ALLOWANCE_BYTES = 2**27  # Below this size, any ratio is harmless.

SAMPLE_BYTES = 2**20
SAMPLE_ROWS = 1000


def check_expansion(packed: int, unpacked: int) -> None:
    """Refuse an archive that grows far more than text does."""
    if unpacked > max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION * packed):
        raise ValueError(
            f"the archive expands more than {MAX_EXPANSION} times, which is the limit. "
            "If you trust it, unpack it first."
        )


def check_whole_file(size: int) -> None:
    """Refuse a file that is too large to hold in memory."""
    if size > MAX_WHOLE_FILE_BYTES:
        raise ValueError(
            f"this format is read whole, and the limit is {MAX_WHOLE_FILE_BYTES:,} bytes. "
            "Save the data as CSV or JSON Lines, which may be of any size."
        )


def check_field(size: int, place: str) -> None:
    """Refuse a line or a text that is far longer than any review."""
    if size > MAX_FIELD_CHARS:
        raise ValueError(
            f"{place} is longer than the limit of {MAX_FIELD_CHARS:,} characters. Shorten or remove it."
        )


def check_columns(count: int) -> None:
    """Refuse a table that is wider than a spreadsheet."""
    if count > MAX_COLUMNS:
        raise ValueError(f"there are more than {MAX_COLUMNS:,} columns, which is the limit. Remove some.")
