"""The functions that work on the user's own models and logs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._errors import InputError
from ._logs import LogOptions, log_source
from ._models import CostLike, ModelLike, cost_source, cost_states, model_source, to_json
from ._results import InferResult, LearnResult, LqrResult, Path, SegmentResult, TransferResult

Domain = Literal["discrete", "continuous"]


def _settings(given: Mapping[str, Any] | None) -> str:
    return to_json(given, "set") if given else "{}"


def lqr(
    a: ArrayLike | ModelLike,
    b: ArrayLike | None = None,
    *,
    state_weight: ArrayLike | None = None,
    input_weight: ArrayLike | None = None,
    cross_weight: ArrayLike | None = None,
    discount: float | None = None,
    time: Domain | None = None,
    dt: float | None = None,
    cost: CostLike | None = None,
    out: Path | None = None,
) -> LqrResult:
    """The gain K for u = -K x that minimises the sum of discount**k (x'S x + 2 x'N u + u'R u).

    Give the matrices `a` and `b`, or one model: a StateSpace, a dict, a result or a file. S is `state_weight` (Q in
    python-control), R `input_weight` and N `cross_weight`; a weight may be a number or a diagonal, and S and R default
    to I. `cost` replaces them all. A continuous model with a `dt` is sampled by zero-order hold.

    Raises NoAnswerError, with the reason, where no stabilising solution exists.
    """
    given = {
        "state_weight": state_weight,
        "input_weight": input_weight,
        "cross_weight": cross_weight,
        "discount": discount,
        "time": time,
        "dt": dt,
    }
    model = model_source(a if b is None else {"a": a, "b": b}, given)
    weights = None if cost is None else cost_source(cost)
    outcome, gain, kernel = _native.lqr(model, weights)
    result = LqrResult(outcome, out, (model, weights))
    result.gain, result.kernel = gain, kernel
    return result


def infer(
    log: Any = None,
    *,
    states: Any = None,
    inputs: Any = None,
    model: ModelLike | None = None,
    gain: ArrayLike | None = None,
    structure: Literal["diagonal", "scalar", "full"] = "diagonal",
    pattern: Sequence[str] = (),
    expert: Domain | None = None,
    modes: Literal["auto"] | None = None,
    input_weight: ArrayLike | Literal["diagonal", "full"] | None = None,
    discount: float | None = None,
    delay: int = 0,
    set: Mapping[str, Any] | None = None,
    out: Path | None = None,
    **reading: Unpack[LogOptions],
) -> InferResult:
    """The cost behind an expert's log, or behind its `gain` on `model`.

    `log` is a frame, a dict of columns, a python-control response or a file, or a list of them; `states` and `inputs`
    then list its items, such as `["theta", "rate(theta)"]`. Without `log` they hold the numbers: a row per sample, or a
    list of such trials. `join` is a file, a list of them, or a dict from stems to frames or files.
    Without `model` the plant is identified from the log. A continuous model needs `expert`.

    `structure` and `pattern` (such as `["x:v"]`) choose the entries of S. `input_weight` gives R, or says that it is
    unknown. `delay` is the expert's, in rows. `modes="auto"` fits one cost to all the modes in the log. `set`
    picks kinds, as in `{"hippocampus.kind": "least-squares"}`.

    Raises NoAnswerError, with the cause and the remedy, where no trustworthy answer exists.
    """
    if modes not in (None, "auto"):
        raise InputError(f"modes: expected 'auto' or None, found {modes!r}")
    if gain is not None and model is None:
        raise InputError("gain: needs the model that it controls")
    has_log = log is not None or states is not None or inputs is not None
    if has_log and gain is not None:
        raise InputError("gain: give a gain or a log, not both")
    if reading and not has_log:
        raise TypeError(f"unexpected without a log: {', '.join(reading)}")
    rows = log_source(log, states, inputs, reading) if has_log else None
    plant = None if model is None else model_source(model, {"gain": gain}, rows["states"] if rows else None)
    settings = {
        "structure": structure,
        "pattern": pattern,
        "expert": expert,
        "modes": modes is not None,
        "input_weight": input_weight,
        "discount": discount,
        "delay": delay,
    }
    outcome = _native.infer(rows, plant, to_json(settings, "infer"), _settings(set))
    return InferResult(outcome, out, [plant, *(rows["paths"] if rows else [])])


def transfer(cost: CostLike, model: ModelLike, *, out: Path | None = None) -> TransferResult:
    """The controller that the result of `infer` gives on a new plant, beside the expert's own gain there."""
    weights, plant = cost_source(cost), model_source(model, {}, cost_states(cost))
    return TransferResult(_native.transfer(weights, plant), out, (weights, plant))


def learn(
    log: Any = None,
    *,
    states: Any = None,
    inputs: Any = None,
    cost: CostLike | None = None,
    method: Literal["model", "q-learning"] = "model",
    set: Mapping[str, Any] | None = None,
    out: Path | None = None,
    **reading: Unpack[LogOptions],
) -> LearnResult:
    """The law u = input_offset - gain @ (x - state_offset) from a log, which is given as for `infer`.

    `cost` is a dict such as `{"state_weight": [10, 1]}`, a result or a file; by default S = I and R = I. `set`
    picks the neocortex, as in `{"neocortex.kind": "forgetting", "neocortex.factor": 0.99}`.

    Raises NoAnswerError for too little excitation, or a gain that the log cannot show to be stabilising.
    """
    rows, weights = log_source(log, states, inputs, reading), None if cost is None else cost_source(cost)
    return LearnResult(_native.learn(rows, weights, method, _settings(set)), out, [weights, *rows["paths"]])


def segment(
    log: Any = None,
    *,
    states: Any = None,
    inputs: Any = None,
    set: Mapping[str, Any] | None = None,
    out: Path | None = None,
    **reading: Unpack[LogOptions],
) -> SegmentResult:
    """The modes in a log, which is given as for `infer`, and the rows where each holds. `inputs` is optional.

    `set` picks the clusterer, as in `{"clusterer.kind": "mode-art"}`.
    """
    rows = log_source(log, states, inputs, reading)
    return SegmentResult(_native.segment(rows, _settings(set)), out, rows["paths"])
