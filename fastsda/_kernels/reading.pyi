from typing import Any

class TextNormalizer:
    def __init__(self, alphabet: Any) -> None: ...
