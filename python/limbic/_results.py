"""Results: the keys of the command line's JSON, as attributes."""

from __future__ import annotations

import contextlib
import html
import json
import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, LimbicWarning

if TYPE_CHECKING:
    from ._native import Outcome

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]


class Record(dict[str, Any]):
    """A JSON object within a result: a dict whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


def _converted(key: str, value: Any) -> Any:
    """A JSON value with its matrices as arrays. Null in a matrix is infinite in a bound, and else NaN."""
    if isinstance(value, dict):
        return Record({name: _converted(name, inner) for name, inner in value.items()})
    if not isinstance(value, list):
        return value
    if value and all(isinstance(row, list) and all(isinstance(x, float | None) for x in row) for row in value):
        null = -np.inf if key.endswith("_low") else np.inf if key.endswith("_high") else np.nan
        return np.array([[null if x is None else x for x in row] for row in value])
    return [_converted(key, inner) for inner in value]


class _Rendered:
    """What is left of an outcome after pickling."""

    def __init__(self, outcome: Outcome | _Rendered) -> None:
        self._values: dict[str, Any] = json.loads(outcome.json() or "{}")
        self._summary: str = outcome.summary()
        self._html: str = outcome.html()

    def json(self, key: str | None = None) -> str | None:
        if key is None:
            return json.dumps(self._values)
        return json.dumps(self._values[key]) if key in self._values else None

    def summary(self) -> str:
        return self._summary

    def html(self) -> str:
        return self._html

    def save(self, folder: str, inputs: list[str]) -> None:
        raise InputError("a result that was pickled has lost its plots' data; save it before, or write its html()")


class Result:
    """What a command found. Each key of its JSON is an attribute, with matrices as NumPy arrays.

    It prints as the command's summary, and shows its report in a notebook.
    """

    format_version: int
    warnings: list[str]

    def __init__(self, outcome: Outcome, out: Path | None, read: Sequence[object] = ()) -> None:
        self._outcome: Outcome | _Rendered = outcome
        self._read = read
        if out is not None:
            self.save(out)
        for warning in outcome.warnings:
            warnings.warn(warning, LimbicWarning, stacklevel=3)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return dict(json.loads(self._outcome.json() or "{}"))

    def html(self) -> str:
        """The report, as one page that needs no network."""
        return self._outcome.html()

    def save(self, folder: Path) -> None:
        """Write what `--out` writes: result.json, report.html, plots and tables."""
        self._outcome.save(os.fspath(folder), [path for path in self._read if isinstance(path, str)])

    def __getitem__(self, key: str) -> Any:
        text = self._outcome.json(key)
        if text is None:
            raise KeyError(key)
        return _converted(key, json.loads(text))

    if not TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any:
            # Unpickling asks for private names before there is an outcome.
            if not key.startswith("_"):
                with contextlib.suppress(KeyError):
                    return vars(self).setdefault(key, self[key])
            raise AttributeError(f"{type(self).__name__} has no attribute {key!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.to_dict()})

    def __repr__(self) -> str:
        return self._outcome.summary()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = html.escape(self.html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_outcome": _Rendered(self._outcome)}


class LqrResult(Result):
    """The optimal controller u = -gain @ x, whose cost from x is x @ kernel @ x."""

    gain: Array
    kernel: Array
    residual: float
    closed_loop_radius: float
    a: Array
    b: Array
    dt: float | None


class InferResult(Result):
    """The cost behind a log or a gain, with 95% intervals that are infinite where the data set no bound."""

    state_weight: Array
    input_weight: Array
    state_weight_low: Array
    state_weight_high: Array
    gain: Array
    misfit: float
    free_directions: int | None
    mode_count: int


class TransferResult(Result):
    """The controller that an inferred cost gives on a new plant."""

    gain: Array
    closed_loop_radius: float


class LearnResult(Result):
    """A controller, and the model, from a log."""

    gain: Array
    kernel: Array
    a: Array
    b: Array
    closed_loop_radius: float


class SegmentResult(Result):
    """A log's modes. Each segment has `start` and `end`, in rows from 0 with the end left out, and `mode`."""

    mode_count: int
    segments: list[Record]


class RunResult(Result):
    """One simulation. Inference gives the cost's attributes, and control `mode_count` and `intervals`."""

    status: str
    metrics: Record
    state_weight: Array
    kernel: Array
    gain: Array
    iterations: int
    mode_count: int
    intervals: list[Record]


class StudyResult(Result):
    """A study. `trials` counts its rows, and `columns` holds them: `pandas.DataFrame(result.columns)`."""

    trials: int
    groups: list[Record]
    columns: dict[str, NDArray[Any]]
