import json
import pathlib
import pickle
import re
import runpy

import control
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import limbic

COLUMNS = {"states": ["x", "v"], "inputs": "force"}
FLAGS = ["--states", "x,v", "--inputs", "force"]


def test_results_equal_the_command_lines(cart, command, tmp_path):
    assert limbic.lqr(cart.system).to_dict() == command("lqr", cart.model)
    assert limbic.learn(cart.frame, **COLUMNS).to_dict() == command("learn", cart.log, *FLAGS)
    assert limbic.segment(cart.log, **COLUMNS, to=90).to_dict() == command("segment", cart.log, *FLAGS, "--to", "90")
    cost = limbic.infer(cart.frame, **COLUMNS, model=cart.system, input_weight=2, out=tmp_path)
    assert cost.to_dict() == command("infer", cart.log, *FLAGS, "--model", cart.model, "--input-weight", "2")
    printed = command("transfer", tmp_path / "result.json", "--model", cart.model)
    assert limbic.transfer(cost, cart.system).to_dict() == printed


def test_lqr_agrees_with_python_control(cart):
    result = limbic.lqr(cart.a, cart.b, state_weight=[4, 1], input_weight=1)
    assert_allclose(result.gain, cart.gain, rtol=1e-9)
    assert result.closed_loop_radius == pytest.approx(max(abs(np.linalg.eigvals(cart.a - cart.b @ cart.gain))))
    system = control.ss([[0, 1], [2, 0]], [[0], [1]], np.eye(2), 0)
    assert_allclose(limbic.lqr(system).gain, control.lqr(system, np.eye(2), 1)[0], rtol=1e-9)
    assert_allclose(limbic.lqr(system, dt=0.1).gain, control.dlqr(system.sample(0.1), np.eye(2), 1)[0], rtol=1e-9)


def test_any_layout_and_number_type_gives_the_same_gain():
    a = np.array([[1, 2], [0, 1]])
    expected = limbic.lqr(a.astype(float), np.array([[0.0], [1.0]])).gain
    assert np.isfinite(expected).all()
    packed = np.zeros((2, 2), dtype=[("flag", "u1"), ("value", "f8")])
    packed["value"] = a
    forms = [a.tolist(), a.astype(">f4"), np.asfortranarray(a, float), a[::-1].astype(float)[::-1], packed["value"]]
    for form in [*forms, pd.DataFrame(a)]:
        assert_array_equal(limbic.lqr(form, np.array([False, True])).gain, expected)


def test_a_log_may_come_in_any_container(cart):
    expected = limbic.infer(cart.log, **COLUMNS, model=cart.system)
    assert np.isfinite([expected.state_weight_low, expected.state_weight_high]).all()
    assert (expected.state_weight_low <= cart.weight).all() and (cart.weight <= expected.state_weight_high).all()
    trials = [trial for _, trial in cart.frame.groupby("trial")]
    states, inputs = [trial[["x", "v"]] for trial in trials], [trial.force for trial in trials]
    stamps = pd.Timestamp("2024-03-01") + pd.to_timedelta((cart.frame.time * 1000).round(), unit="ms")
    stamped = cart.frame.assign(time=stamps, trial=cart.frame.trial.map({0: "first", 1: "second"}), note="text")
    for given in [
        {"states": states, "inputs": inputs, "dt": 0.1},
        {"states": np.array(states), "inputs": np.array(inputs), "dt": 0.1},
        {"states": [x.to_numpy().T for x in states], "inputs": [u.to_numpy()[None] for u in inputs], "dt": 0.1},
        {"log": trials, **COLUMNS},
        {"log": stamped.set_index("time"), **COLUMNS},
        {"log": stamped.astype({"time": str}), **COLUMNS},
        {"log": cart.frame.to_dict("list"), **COLUMNS},
    ]:
        result = limbic.infer(**given, model=cart.system)
        assert_array_equal(result.state_weight, expected.state_weight)
        assert result.warnings == expected.warnings


def test_the_cost_behind_a_gain(cart):
    assert_allclose(limbic.infer(model=(cart.a, cart.b), gain=cart.gain).state_weight, cart.weight, rtol=1e-8)
    with pytest.warns(limbic.LimbicWarning):
        result = limbic.infer(model=cart.system, gain=cart.gain, structure="full")
    assert result.free_directions == 1 and np.isinf(result.state_weight_high).any()


def test_faults_are_typed(cart):
    with pytest.raises(limbic.NoAnswerError, match="not stabilisable"):
        limbic.lqr(np.diag([2, 0.5]), [0, 1])
    with pytest.raises(limbic.NoAnswerError) as refusal:
        limbic.infer(cart.frame.assign(force=-2 * cart.frame.x - cart.frame.v), **COLUMNS)
    assert_allclose(pickle.loads(pickle.dumps(refusal.value)).gain, [[2, 1]], rtol=1e-9)
    with pytest.raises(TypeError, match="set_point"):
        limbic.segment(cart.frame, **COLUMNS, set_point=1)
    for call, words in [
        (lambda: limbic.lqr(cart.a, [1, 2, 3]), "2 rows"),
        (lambda: limbic.lqr(cart.a * 1j, cart.b), "real numbers"),
        (lambda: limbic.lqr(cart.a * np.nan, cart.b), "finite"),
        (lambda: limbic.lqr({"a": 1, "b": 1, "dicsount": 0.5}), "mean `discount`"),
        (lambda: limbic.infer(cart.frame, states=["x", "speed"], inputs="force"), "unknown column `speed`"),
        (lambda: limbic.infer(cart.frame, **COLUMNS, structure="ful"), "mean `full`"),
        (lambda: limbic.learn(states=np.ones((50, 2)), inputs=np.ones(40)), "50 rows"),
    ]:
        with pytest.raises(limbic.InputError, match=words):
            call()


def test_a_warning_points_at_the_caller():
    with pytest.warns(limbic.LimbicWarning, match="unstable") as caught:
        result = limbic.lqr(2, 1, discount=0.1)
    assert caught[0].filename == __file__ and result.warnings == [str(caught[0].message)]


def test_a_result_shows_saves_and_pickles(cart, tmp_path):
    result = limbic.segment(cart.frame, **COLUMNS)
    assert result.segments == [{"start": 0, "end": 3000, "mode": 0}] and result.segments[0].end == 3000
    assert "mode" in repr(result) and "&lt;svg" in result._repr_html_() and "lags" in dir(result)
    result.save(tmp_path)
    assert json.loads((tmp_path / "result.json").read_text()) == pickle.loads(pickle.dumps(result)).to_dict()


def test_the_manual_runs(tmp_path):
    page = (pathlib.Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    script = tmp_path / "manual.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), encoding="utf-8")
    names = runpy.run_path(script)
    cost, truth = names["cost"], np.diag([10, 1])
    assert np.isfinite([cost.state_weight_low, cost.state_weight_high]).all()
    assert (cost.state_weight_low <= truth).all() and (truth <= cost.state_weight_high).all()
    assert max(abs(names["closed_loop"].poles())) < 1


def test_set_picks_the_kinds_as_on_the_command_line(cart, command):
    choices = {"infer": "hippocampus.kind=instrumental", "learn": "neocortex.kind=q-learning"}
    for name, choice in (choices | {"segment": "clusterer.kind=mode-art"}).items():
        key, kind = choice.split("=")
        result = getattr(limbic, name)(cart.log, **COLUMNS, set={key: kind}).to_dict()
        assert result == command(name, cart.log, *FLAGS, "--set", choice)
        assert kind in (result.get("method"), *result.get("kinds", {}).values())
    with pytest.raises(limbic.InputError, match="did you mean `gradient`"):
        limbic.infer(cart.log, **COLUMNS, set={"striatum.kind": "gradiant"})
