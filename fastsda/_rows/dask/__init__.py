"""Row blocks from a Dask array. Dask is optional, so this is imported only when one arrives."""

from fastsda._rows.dask.rows import DaskRows

__all__ = ["DaskRows"]
