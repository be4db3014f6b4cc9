"""The report: one web page that needs no network and no script."""

from fastsda._report.page import write_page

__all__ = ["write_page"]
