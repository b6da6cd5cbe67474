"""Models and costs, from whatever holds them, as the compiled module takes them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._errors import InputError
from ._results import Array, Path, Result


class StateSpace(Protocol):
    """A system of python-control or SciPy: `dt` is the step or True, and in continuous time 0 or SciPy's None."""

    A: Any
    B: Any
    dt: Any


CostLike: TypeAlias = Path | Mapping[str, Any] | Result
ModelLike: TypeAlias = CostLike | StateSpace | tuple[Any, Any]
Source: TypeAlias = tuple[str, list[tuple[str, Array]], list[str]] | str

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


def model_source(model: object, given: Mapping[str, Any], measured: Sequence[str] | None = None) -> Source:
    """The model, with those of the `given` keys that are not None in place of its own.

    `measured` names the states of the log or the cost that it meets, if it meets one.
    """
    keys = {key: value for key, value in given.items() if value is not None}
    if isinstance(model, str | os.PathLike):
        if keys:
            raise InputError(f"{', '.join(keys)}: cannot be added to a model file; put it in the file")
        return os.fspath(model)
    own, warnings = _model_keys(model), list[str]()
    if own is None:
        own, warnings = _system_keys(model, keys, measured)
    rest, matrices = {}, []
    for key, value in (own | keys).items():
        if key not in _MATRICES or value is None or isinstance(value, str | os.PathLike):
            rest[key] = value
            continue
        matrix = real_array(value, key)
        if matrix.ndim > 2:
            raise InputError(f"{key}: expected a matrix, found an array of shape {matrix.shape}")
        matrices.append((key, matrix))
    return to_json(rest, "model") if rest else "{}", matrices, warnings


def _model_keys(model: Any) -> dict[str, Any] | None:
    if isinstance(model, tuple | list) and len(model) == 2:
        return {"a": model[0], "b": model[1]}
    if isinstance(model, Result):
        return model.to_dict()
    return dict(model) if isinstance(model, Mapping) else None


def given_labels(labels: Sequence[str] | None) -> list[str] | None:
    """The names of a system's signals, unless they are the `x[0]`, `x[1]`, … that python-control makes up."""
    is_made_up = all(re.fullmatch(rf"[xuy]\[{i}\]", label) for i, label in enumerate(labels or []))
    return None if is_made_up else list(labels or [])


def _system_keys(
    system: Any, given: Mapping[str, Any], measured: Sequence[str] | None
) -> tuple[dict[str, Any], list[str]]:
    """A state-space system under a model file's keys, and what the user should know of it."""
    if not all(hasattr(system, name) for name in ("A", "B", "dt")):
        raise InputError(f"model: expected (a, b), a dict, a StateSpace, a result or a path, found {type(system)}")
    keys = {"a": system.A, "b": system.B, **_timing(system, given)}
    for key, labels in [("states", "state_labels"), ("inputs", "input_labels")]:
        if names := given_labels(getattr(system, labels, None)):
            keys[key] = names

    a, c = real_array(system.A, "a"), real_array(getattr(system, "C", np.eye(len(system.A))), "c")
    has_feedthrough = bool(np.any(getattr(system, "D", 0)))
    names, outputs = sorted(measured or []), given_labels(getattr(system, "output_labels", None))
    is_states = names == sorted(keys.get("states", [""])) and names != sorted(outputs or [])
    if (np.array_equal(c, np.eye(len(a))) and not has_feedthrough) or is_states:
        return keys, []
    if measured is None or c.shape != a.shape:
        return keys, [
            "model: its outputs are not its states (C is not the identity, or D not 0), and only the states count"
        ]
    if outputs and names == sorted(outputs) and not has_feedthrough and np.linalg.matrix_rank(c) == len(a):
        in_outputs = {"a": c @ a @ np.linalg.inv(c), "b": c @ real_array(system.B, "b"), "states": outputs}
        return keys | in_outputs, ["model: its outputs, C·x, are taken as the states, since they are the ones named"]
    raise InputError(
        "model: its C is not the identity, or its D not 0, so the states of the log or the cost may be its states or "
        "its outputs. Name them as its state_labels or its output_labels do, or pass a system whose C is the identity"
    )


def _timing(system: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `time` and `dt` of a system, which the `given` ones may add to but not contradict."""
    step = system.dt
    if step is None and hasattr(system, "state_labels"):
        if "time" not in given:
            raise InputError("model: its dt is None, which leaves the time domain open; use 0 for continuous time")
        return {}
    domain = "discrete" if step else "continuous"
    if given.get("time", domain) != domain:
        raise InputError(f"time: the system is {domain}, not {given['time']}; leave time= out, or convert the system")
    if not step or step is True:
        return {"time": domain}
    if not np.isclose(given.get("dt", step), step, rtol=1e-9, atol=0):
        raise InputError(f"dt: the system is discrete with a step of {step}, not {given['dt']}; leave dt= out")
    return {"dt": step}


def cost_states(cost: CostLike) -> list[str]:
    """The states that a cost in memory names."""
    keys = cost.to_dict() if isinstance(cost, Result) else cost if isinstance(cost, Mapping) else {}
    return list(keys.get("states") or [])


def cost_source(cost: CostLike) -> Source:
    """The cost in a file, a dict or a result."""
    if isinstance(cost, str | os.PathLike):
        return os.fspath(cost)
    if not isinstance(cost, Result | Mapping):
        raise InputError(f"cost: expected a dict, a result or a path, found {type(cost)}")
    return to_json(cost.to_dict() if isinstance(cost, Result) else cost, "cost"), [], []
