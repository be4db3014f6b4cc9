"""How a reason to distrust a model reaches the user."""

from typing import NamedTuple


class TransferWarning(UserWarning):
    """The predictions or the shares may be wrong, for the reason that the message gives.

    Examples
    --------
    To stop a program instead of warning:

    >>> import warnings
    >>> from fastsda import TransferWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", TransferWarning)
    """


class Diagnostic(NamedTuple):
    """One reason to distrust a fit: a `code` for programs, and a `message` that gives the cure.

    Examples
    --------
    >>> from fastsda import Diagnostic
    >>> Diagnostic("few_labelled_rows", "There are only 12 labelled rows. Label more.").code
    'few_labelled_rows'
    """

    code: str
    message: str
