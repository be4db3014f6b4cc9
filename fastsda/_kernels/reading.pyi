from typing import Any

class Reader:
    def __init__(self, alphabet: Any) -> None: ...
