from collections.abc import Iterable
from typing import Any

class Texts:
    count: int
    n_characters: int
    def __init__(self, texts: Iterable[str]) -> None: ...

class Reader:
    def __init__(self, alphabet: Any) -> None: ...
