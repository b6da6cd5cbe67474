"""Logs, from files, frames and arrays, as the compiled module takes them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._columns import Column, columns_in, columns_of, holds_times
from ._errors import InputError
from ._models import given_labels, real_array
from ._results import Array, Path

Table: TypeAlias = tuple[str, list[Column]]


class LogOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads a log. They mean what the command line's do."""

    trial: str | None
    time: str | None
    time_unit: Literal["s", "ms", "us", "ns"] | None
    from_: float | None
    to: float | None
    where: str | None
    join: Path | Sequence[Path] | Mapping[str, Any] | None
    sheet: str | None
    setpoint: str | float | Sequence[str | float] | Array | None
    rate_filter: float | None
    dt: float | None


def log_source(log: Any, states: Any, inputs: Any, options: LogOptions) -> dict[str, Any]:
    """The files or tables in `log`, with `states` and `inputs` as items; without it, these two hold the numbers."""
    for unknown in options.keys() - LogOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown!r}")
    source: dict[str, Any] = {**dict.fromkeys(LogOptions.__annotations__), **options, "paths": [], "tables": []}
    parts = log if isinstance(log, list | tuple) else [log]
    if log is None:
        source["tables"], states, inputs = _array_tables(states, inputs)
    elif all(_is_path(part) for part in parts):
        source["paths"] = [os.fspath(part) for part in parts]
    elif all(hasattr(part, "ntraces") for part in parts):
        source["tables"] = [table for response in parts for table in _response_tables(response)]
        if states is None:
            states, inputs = parts[0].state_labels, parts[0].input_labels if inputs is None else inputs
    else:
        source["tables"] = [(f"log {i}", columns_of(part)) for i, part in enumerate(parts)]
    items = {"states": _items(states), "inputs": _items(inputs), "setpoint": _items(source["setpoint"])}
    return source | items | {"join": _joined(source["join"])}


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(items: Any) -> list[str]:
    if items is None or isinstance(items, str):
        return _native.split_list(items or "")
    if np.ndim(items) > 1:
        raise InputError("with a log, states and inputs name its columns; without one, they hold the numbers")
    return [str(item) for item in np.atleast_1d(np.asarray(items, dtype=object))]


def _joined(join: Any) -> list[tuple[str | None, str | list[Column]]]:
    """Each log to join, with its stem if that is not its file's."""
    if isinstance(join, Mapping):
        return [(str(stem), os.fspath(log) if _is_path(log) else columns_of(log)) for stem, log in join.items()]
    paths = [] if join is None else join if isinstance(join, list | tuple) else [join]
    if not all(_is_path(path) for path in paths):
        raise InputError('join: a frame needs a name for its columns to go by, as in join={"reference": frame}')
    return [(None, os.fspath(path)) for path in paths]


def _response_tables(response: Any) -> list[Table]:
    """A table for each trace of a python-control response. Its `x`, `u` and `y` are never squeezed or transposed."""
    groups = [(response.state_labels, response.x), (response.input_labels, response.u)]
    signals = {"time": np.broadcast_to(response.t, (max(response.ntraces, 1), len(response.t)))}
    for labels, values in [*groups, (response.output_labels, response.y)]:
        for label, signal in zip(labels or [], [] if values is None else values, strict=False):
            signals.setdefault(label, np.broadcast_to(signal, signals["time"].shape))
    traces = range(len(signals["time"]))
    return [(f"trace {i}", columns_of({label: signal[i] for label, signal in signals.items()})) for i in traces]


def _array_tables(states: Any, inputs: Any) -> tuple[list[Table], list[str], list[str]]:
    """One table per trial, and the names of the states and of the inputs."""
    if states is None or np.asarray(_first_entry(states)).dtype.kind == "U":
        raise InputError("expected a log, or the numbers themselves in states= and inputs=")
    has_trials = _depth(states) == 3
    state_trials, input_trials = _trials(states, inputs) if has_trials else ([states], [inputs])
    if len(input_trials) != len(state_trials):
        raise InputError(f"inputs: expected {len(state_trials)} trials, as states has, found {len(input_trials)}")

    tables = []
    for number, (trial_states, trial_inputs) in enumerate(zip(state_trials, input_trials, strict=True)):
        x = _signals(trial_states, "x", "states", _labels(states))
        u = _signals(trial_inputs, "u", "inputs", _labels(inputs))
        names = [name for name, *_ in x], [name for name, *_ in u]
        if hasattr(trial_states, "iloc") and holds_times(trial_states.index) and "time" not in names[0] + names[1]:
            x += columns_in("time", trial_states.index)
        if x and u and len(x[0][2]) == len(u[0][2]) + 1:
            # Simulations end on a state at which no input was applied.
            x = [(name, kind, cells[:-1]) for name, kind, cells in x]
        if number == 0:
            first = names
        elif [sorted(group) for group in names] != [sorted(group) for group in first]:
            raise InputError(f"trial {number}: expected the columns {first}, as in trial 0, found {names}")
        tables.append((f"trial {number}" if has_trials else "states and inputs", x + u))
    return tables, *first


def _trials(states: Any, inputs: Any) -> tuple[list[Any], list[Any]]:
    """The trials in a list, or in an array of three dimensions."""
    axis = _trial_axis(states, inputs) if isinstance(states, np.ndarray) else 0
    if axis == 0:
        return list(states), [None] * len(states) if inputs is None else list(inputs)
    x = np.moveaxis(np.asarray(states), axis, 0)
    if inputs is None:
        return list(x), [None] * len(x)
    # python-control squeezes out the axis of a single input.
    u = np.asarray(inputs)
    return list(x), list(np.moveaxis(u, axis, 0) if u.ndim == 3 else np.atleast_2d(u.T if axis == 2 else u))


def _trial_axis(states: Any, inputs: Any) -> int:
    """python-control has its traces after the signals, and time last unless it was asked to transpose."""
    shape = states.shape
    if getattr(states, "data_shape", None) == shape:
        return 2 if shape[0] > max(shape[1:]) and shape[1] == len(states.signal_labels) else 1
    if shape[2] <= shape[1] or shape[0] == shape[1] == 1:
        return 0
    fitting = [0, 1]
    if inputs is not None and not isinstance(inputs, np.ndarray):
        fitting = [axis for axis in fitting if len(inputs) == shape[axis]][:1]
    elif inputs is not None:
        fitting = [axis for axis in fitting if inputs.shape[axis if inputs.ndim == 3 else 0] == shape[axis]]
    if len(fitting) != 1:
        raise InputError(
            f"states: an array of shape {shape} may hold its trials along the first axis, or as python-control does "
            "along the second. Pass a list of trials, or the response itself as the log"
        )
    return fitting[0]


def _labels(signal: Any) -> list[str] | None:
    """The names on a signal of python-control. A view of it keeps them, even if it has other rows."""
    is_whole = getattr(signal, "data_shape", ()) == getattr(signal, "shape", None)
    return given_labels(signal.signal_labels) if is_whole and not isinstance(signal.base, type(signal)) else None


def _first_entry(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and value else value


def _depth(value: Any) -> int:
    """The number of dimensions, also of a list of trials that differ in length."""
    return 1 + _depth(value[0]) if isinstance(value, list | tuple) and value else int(np.ndim(value))


def _signals(values: Any, letter: str, argument: str, signal_labels: list[str] | None) -> list[Column]:
    """The columns of one trial's states or inputs, under a frame's or a response's names or else numbered."""
    if values is None:
        return []
    array = real_array(values, argument)
    if array.ndim not in (1, 2):
        raise InputError(f"{argument}: expected a row per sample, found an array of shape {array.shape}")
    labels: list[Any] = list(values.columns) if hasattr(values, "columns") else [getattr(values, "name", None)]
    labels = signal_labels or labels
    # No log has more signals than samples, so python-control's layout, with time along a row, is told by its shape.
    signals = array[None] if array.ndim == 1 else array if 0 < len(array) < array.shape[1] else array.T
    if len(labels) != len(signals) or not all(isinstance(label, str) for label in labels):
        labels = [f"{letter}{number + 1}" for number in range(len(signals))]
    return [(str(label), "numbers", signal) for label, signal in zip(labels, signals, strict=True)]
