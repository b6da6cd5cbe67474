"""Exceptions and warnings."""

import numpy as np


class LimbicError(Exception):
    """The base of limbic's exceptions."""


class InputError(LimbicError, ValueError):
    """An argument or a file is at fault; the command line's exit status 2."""


class NoAnswerError(LimbicError):
    """No trustworthy answer exists, and the message gives the cause and the remedy; exit status 1.

    `gain` is the expert's gain if it was measured all the same, and else None.
    """

    def __init__(self, message: str, gain: list[list[float]] | None = None) -> None:
        super().__init__(message)
        self.gain = None if gain is None else np.array(gain)


class LimbicWarning(UserWarning):
    """One of a result's `warnings`."""
