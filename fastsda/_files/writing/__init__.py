"""Write a file's rows again, with new columns beside them."""

from fastsda._files.writing.output import Output, Results, check_output

__all__ = ["Output", "Results", "check_output"]
