"""Logs, from files, frames and arrays, as the compiled module takes them."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from ._errors import InputError
from ._models import real_array
from ._results import Array

Columns: TypeAlias = list[tuple[str, Array]]


class LogOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads a log. They mean what the command line's do."""

    trial: str | None
    time: str | None
    from_: float | None
    to: float | None
    setpoint: str | float | Sequence[str | float] | Array | None
    rate_filter: float | None
    dt: float | None


def log_source(log: Any, states: Any, inputs: Any, options: LogOptions) -> dict[str, Any]:
    """The files or tables in `log`, with `states` and `inputs` as items; without it, these two hold the numbers."""
    for unknown in options.keys() - LogOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown!r}")
    source: dict[str, Any] = {**dict.fromkeys(LogOptions.__annotations__), **options, "paths": [], "tables": []}
    if log is None:
        source["tables"], states, inputs = _array_tables(states, inputs)
    else:
        parts = log if isinstance(log, list | tuple) else [log]
        if all(isinstance(part, str | os.PathLike) for part in parts):
            source["paths"] = [os.fspath(part) for part in parts]
        else:
            source["tables"] = [(f"log {i}", _columns(part, source["trial"])) for i, part in enumerate(parts)]
    return source | {"states": _items(states), "inputs": _items(inputs), "setpoint": _items(source["setpoint"])}


def _items(items: Any) -> str | list[str]:
    if items is None or isinstance(items, str):
        return items or []
    if np.ndim(items) > 1:
        raise InputError("with a log, states and inputs name its columns; without one, they hold the numbers")
    return [str(item) for item in np.atleast_1d(np.asarray(items, dtype=object))]


def _columns(table: Any, trial: str | None) -> Columns:
    """The columns of a frame, a dict or an array of records."""
    if hasattr(table, "iloc"):
        return _frame_columns(table, trial or "trial")
    names = table.keys() if isinstance(table, Mapping) else getattr(getattr(table, "dtype", None), "names", None)
    if names is None:
        raise InputError(f"log: expected a path, a DataFrame or a dict, found {type(table)}; arrays go in states=")
    return [(str(name), real_array(table[name], name).reshape(-1)) for name in names]


# Leaving one of these out would silently change the states, the inputs or the step.
_TAKEN_BY_DEFAULT = re.compile(r"[xu]\d+|(t|time|timestamp|datetime)([\W_].*)?", re.IGNORECASE)


def _frame_columns(frame: Any, trial: str) -> Columns:
    import pandas as pd

    frame = pd.DataFrame(frame)
    named = [(str(name), column) for name, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        name = name or ("time" if index.dtype.kind in "Mm" else None)
        if name is not None and name not in frame.columns:
            named.append((str(name), pd.Series(index)))

    columns = []
    for name, column in named:
        if name.lower() == trial.lower():
            codes = column.factorize()[0]
            columns.append((name, np.where(codes < 0, np.nan, codes)))
            continue
        if column.dtype.kind == "O":
            column = _parsed(column)
        if column.dtype.kind in "Mm":
            start = column.dropna().iloc[0] if column.dtype.kind == "M" and column.count() else pd.Timedelta(0)
            column = (column - start) / pd.Timedelta(seconds=1) if column.count() else column.isna() * np.nan
        if column.dtype.kind in "fiub":
            columns.append((name, column.to_numpy(np.float64, na_value=np.nan)))
        elif _TAKEN_BY_DEFAULT.fullmatch(name):
            raise InputError(f"column `{name}` holds more than numbers or ISO stamps; convert it, or drop it")
    return columns


def _parsed(column: Any) -> Any:
    """A column of objects as numbers or as ISO stamps, if it holds nothing else."""
    import pandas as pd

    try:
        return pd.to_numeric(column)
    except (TypeError, ValueError):
        try:
            return pd.to_datetime(column, format="ISO8601", utc=True)
        except (TypeError, ValueError):
            return column


def _array_tables(states: Any, inputs: Any) -> tuple[list[tuple[str, Columns]], list[str], list[str]]:
    """One table per trial, and the names of the states and of the inputs."""
    if states is None or np.asarray(_first_entry(states)).dtype.kind == "U":
        raise InputError("expected a log, or the numbers themselves in states= and inputs=")
    has_trials = _depth(states) == 3
    state_trials = list(states) if has_trials else [states]
    input_trials = [None] * len(state_trials) if inputs is None else list(inputs) if has_trials else [inputs]
    if len(input_trials) != len(state_trials):
        raise InputError(f"inputs: expected {len(state_trials)} trials, as states has, found {len(input_trials)}")

    tables = []
    for number, (trial_states, trial_inputs) in enumerate(zip(state_trials, input_trials, strict=True)):
        x, u = _signals(trial_states, "x", "states"), _signals(trial_inputs, "u", "inputs")
        if x and u and len(x[0][1]) == len(u[0][1]) + 1:
            # Simulations end on a state at which no input was applied.
            x = [(name, column[:-1]) for name, column in x]
        names = [name for name, _ in x], [name for name, _ in u]
        if number == 0:
            first = names
        elif [sorted(group) for group in names] != [sorted(group) for group in first]:
            raise InputError(f"trial {number}: expected the columns {first}, as in trial 0, found {names}")
        tables.append((f"trial {number}" if has_trials else "states and inputs", x + u))
    return tables, *first


def _first_entry(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and value else value


def _depth(value: Any) -> int:
    """The number of dimensions, also of a list of trials that differ in length."""
    return 1 + _depth(value[0]) if isinstance(value, list | tuple) and value else int(np.ndim(value))


def _signals(values: Any, letter: str, argument: str) -> Columns:
    """The columns of one trial's states or inputs, under a frame's names or else numbered."""
    if values is None:
        return []
    array = real_array(values, argument)
    if array.ndim not in (1, 2):
        raise InputError(f"{argument}: expected a row per sample, found an array of shape {array.shape}")
    labels = list(values.columns) if hasattr(values, "columns") else [getattr(values, "name", None)]
    # No log has more signals than samples, so python-control's layout, with time along a row, is told by its shape.
    signals = array[None] if array.ndim == 1 else array if 0 < len(array) < array.shape[1] else array.T
    is_named = len(labels) == len(signals) and all(isinstance(label, str) for label in labels)
    return [(labels[i] if is_named else f"{letter}{i + 1}", signal) for i, signal in enumerate(signals)]  # type: ignore[misc]
