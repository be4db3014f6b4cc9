from typing import Any

from fastsda._kernels.texts import Texts

def read_column(column: Any) -> Texts | None: ...
