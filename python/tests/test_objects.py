"""The systems, responses and frames that users of other packages hold."""

import control
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import limbic

COLUMNS = {"states": ["x", "v"], "inputs": "force"}
SWAP = np.array([[0, 1], [1, 0]])


def test_a_systems_labels_keep_a_cost_from_reordered_states(cart):
    cost = limbic.infer(cart.frame, **COLUMNS, model=control.ss(cart.system, states=["x", "v"]))
    swapped = control.ss(SWAP @ cart.a @ SWAP, SWAP @ cart.b, np.eye(2), 0, 0.1, states=["v", "x"])
    with pytest.raises(limbic.InputError, match="order"):
        limbic.transfer(cost, swapped)
    with pytest.raises(limbic.InputError, match="order"):
        limbic.infer(cart.frame, **COLUMNS, model=swapped)
    assert limbic.lqr(swapped).states == ["v", "x"] and limbic.lqr(cart.system).states is None


def test_outputs_that_are_not_the_states(cart):
    expected = limbic.infer(cart.frame, **COLUMNS, model=cart.system)
    c = np.array([[2.0, 1.0], [0.0, 3.0]])
    hidden = control.ss(np.linalg.solve(c, cart.a @ c), np.linalg.solve(c, cart.b), c, 0, 0.1)
    for call in [lambda: limbic.infer(cart.frame, **COLUMNS, model=hidden), lambda: limbic.transfer(expected, hidden)]:
        with pytest.raises(limbic.InputError, match="C is not the identity"):
            call()
    with pytest.warns(limbic.LimbicWarning, match="outputs"):
        named = limbic.infer(cart.frame, **COLUMNS, model=control.ss(hidden, outputs=["x", "v"]))
    assert_allclose(named.state_weight, expected.state_weight, rtol=1e-6)
    by_states = limbic.infer(cart.frame, **COLUMNS, model=control.ss(cart.a, cart.b, c, 0, 0.1, states=["x", "v"]))
    assert_array_equal(by_states.state_weight, expected.state_weight)
    with pytest.warns(limbic.LimbicWarning, match="C is not the identity"):
        assert_allclose(limbic.lqr(hidden).gain, control.dlqr(hidden, np.eye(2), 1)[0])


def test_keywords_cannot_contradict_a_systems_time(cart):
    continuous = control.ss(cart.a, cart.b, np.eye(2), 0)
    for system, given in [
        (cart.system, {"time": "continuous"}),
        (continuous, {"time": "discrete"}),
        (cart.system, {"dt": 1}),
    ]:
        with pytest.raises(limbic.InputError, match="the system is"):
            limbic.lqr(system, **given)
    assert limbic.lqr(cart.system, time="discrete", dt=0.1).dt == 0.1


def test_scipys_systems(cart):
    matrices = cart.a, cart.b, np.eye(2), np.zeros((2, 1))
    assert limbic.lqr(scipy.signal.StateSpace(*matrices, dt=0.1)).to_dict() == limbic.lqr(cart.system).to_dict()
    assert_allclose(limbic.lqr(scipy.signal.StateSpace(*matrices)).gain, control.lqr(cart.a, cart.b, np.eye(2), 1)[0])


@pytest.mark.filterwarnings("ignore::limbic.LimbicWarning")
@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_a_response_with_several_traces(inputs):
    random = np.random.default_rng(0)
    a, b = np.diag([0.9, 0.7, 0.5]) + np.eye(3, k=1) / 5, random.normal(size=(3, inputs))
    system, time = control.ss(a, b, np.eye(3), 0, 0.1), 0.1 * np.arange(60)
    traces = [control.forced_response(system, time, random.normal(size=(inputs, 60))) for _ in range(3)]
    x, u = (np.stack([getattr(trace, name) for trace in traces], axis=1) for name in "xu")
    response = control.TimeResponseData(
        time, x, x, u, multi_trace=True, state_labels=system.state_labels, input_labels=system.input_labels
    )
    turned = response(transpose=True)
    forms = [{"log": response}, {"log": traces}]
    forms += [{"states": given.states, "inputs": given.inputs} for given in (response, turned, traces[0])]
    if inputs == 3:
        with pytest.raises(limbic.InputError, match="list of trials"):
            limbic.learn(states=x, inputs=u)
    else:
        forms += [{"states": x, "inputs": u}, {"states": x.swapaxes(0, 1), "inputs": u.swapaxes(0, 1)}]
    for form in forms:
        result = limbic.learn(**form)
        assert_allclose(np.hstack([result.a, result.b]), np.hstack([a, b]), atol=1e-9)


def test_a_frames_index_of_times_is_the_time_whatever_its_name(cart):
    frame = cart.frame[:1500].drop(columns="time")
    expected = limbic.learn(frame, **COLUMNS).gain
    for index in [
        pd.period_range("2024-03-01", periods=1500, freq="min"),
        pd.period_range("2024-03-01", periods=1500, freq="min", name="time"),
        pd.date_range("2024-03-31", periods=1500, freq="min", tz="Europe/Berlin", name="Datum"),
        pd.timedelta_range(0, periods=1500, freq="min", name="since"),
    ]:
        indexed = frame.set_index(index)
        for given in [{"log": indexed, **COLUMNS}, {"states": indexed[["x", "v"]], "inputs": indexed.force}]:
            result = limbic.learn(**given)
            assert result.dt == 60 and np.array_equal(result.gain, expected)
    assert limbic.learn(frame.set_index(index), **COLUMNS).time_column == "since"


def test_polars_frames_and_pandas_own_types(cart):
    expected = limbic.learn(cart.frame, **COLUMNS).to_dict()
    frame = pl.DataFrame(cart.frame.to_dict("list")).with_columns(pl.col("trial").cast(pl.String).cast(pl.Categorical))
    ticks = (pl.col("time") * 10).round().cast(pl.Int64) * 10**8
    for log in [
        frame,
        frame.lazy(),
        frame.with_columns(ticks + 1_700_000_000_123_456_789),
        frame.with_columns(ticks.cast(pl.Datetime("ns", "Europe/Berlin"))),
        frame.with_columns(ticks.cast(pl.Duration("ns"))),
        cart.frame.convert_dtypes(),
        cart.frame.astype({"trial": "category", "x": object, "v": str}),
    ]:
        assert limbic.learn(log, **COLUMNS).to_dict() == expected
    trial = frame.head(1500)
    gain = limbic.learn(trial, **COLUMNS).gain
    assert_array_equal(limbic.learn(states=trial.select("x", "v"), inputs=trial["force"]).gain, gain)
    matrix = {"s": trial.select("x", "v").to_numpy(), "u": trial["force"]}
    assert_array_equal(limbic.learn(matrix, states="s[0],s[1]", inputs="u").gain, gain)
