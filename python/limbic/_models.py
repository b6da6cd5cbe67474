"""Models and costs, from whatever holds them, as the compiled module takes them."""

import json
import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._errors import InputError
from ._results import Array, Path, Result


class StateSpace(Protocol):
    """A python-control system: `dt` is 0 in continuous time, and else the step or True."""

    A: Any
    B: Any
    dt: Any


CostLike: TypeAlias = Path | Mapping[str, Any] | Result
ModelLike: TypeAlias = CostLike | StateSpace | tuple[Any, Any]
Source: TypeAlias = tuple[str, list[tuple[str, Array]]] | str

_MATRICES = frozenset({"a", "b", "gain", "state_weight", "input_weight", "cross_weight"})


def real_array(value: Any, name: str) -> Array:
    """`value` as an array of float64, with NaN for what is masked."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"found {array.dtype}")
        # The fields of a packed record need a copy, even if they are float64.
        array = array.astype(np.float64, copy=not array.flags.aligned)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected an array of real numbers: {error}") from None
    return np.where(value.mask, np.nan, array) if hasattr(value, "filled") else array


def to_json(values: Mapping[str, Any], name: str) -> str:
    """`values` as JSON, with arrays as lists and paths as text."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        is_whole = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iub"
        return (value if is_whole else real_array(value, name)).tolist()

    try:
        return json.dumps(dict(values), default=plain, allow_nan=False)
    except ValueError as error:
        raise InputError(f"{name}: expected finite, real numbers: {error}") from None


def model_source(model: object, given: Mapping[str, Any]) -> Source:
    """The model, with those of the `given` keys that are not None in place of its own."""
    keys = {key: value for key, value in given.items() if value is not None}
    if isinstance(model, str | os.PathLike):
        if keys:
            raise InputError(f"{', '.join(keys)}: cannot be added to a model file; put it in the file")
        return os.fspath(model)
    rest, matrices = {}, []
    for key, value in (_model_keys(model) | keys).items():
        if key not in _MATRICES or value is None or isinstance(value, str | os.PathLike):
            rest[key] = value
            continue
        matrix = real_array(value, key)
        if matrix.ndim > 2:
            raise InputError(f"{key}: expected a matrix, found an array of shape {matrix.shape}")
        matrices.append((key, matrix))
    return to_json(rest, "model") if rest else "{}", matrices


def _model_keys(model: Any) -> dict[str, Any]:
    if isinstance(model, tuple | list) and len(model) == 2:
        return {"a": model[0], "b": model[1]}
    if isinstance(model, Result):
        return model.to_dict()
    if isinstance(model, Mapping):
        return dict(model)
    if not all(hasattr(model, name) for name in ("A", "B", "dt")):
        raise InputError(f"model: expected (a, b), a dict, a StateSpace, a result or a path, found {type(model)}")
    if model.dt is None:
        raise InputError("model: its dt is None, which leaves the time domain open; use 0 for continuous time")
    timing = {} if model.dt is True else {"dt": model.dt} if model.dt else {"time": "continuous"}
    return {"a": model.A, "b": model.B, **timing}


def cost_source(cost: CostLike) -> Source:
    """The cost in a file, a dict or a result."""
    if isinstance(cost, str | os.PathLike):
        return os.fspath(cost)
    if not isinstance(cost, Result | Mapping):
        raise InputError(f"cost: expected a dict, a result or a path, found {type(cost)}")
    return to_json(cost.to_dict() if isinstance(cost, Result) else cost, "cost"), []
