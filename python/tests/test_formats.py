"""The same samples, as each format's usual writer saves them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from numpy.testing import assert_allclose

import limbic

START = pd.Timestamp("2024-03-01 23:59:30")


def structure_with_time(frame, path, **options):
    signals = np.zeros(2, dtype=[("values", "O"), ("dimensions", "O"), ("label", "O")])
    signals[0], signals[1] = (frame[["x", "v"]].to_numpy(), 2, "state"), (frame[["force"]].to_numpy(), 1, "force")
    scipy.io.savemat(path, {"run": {"time": frame[["time"]].to_numpy(), "signals": signals}}, **options)


def elapsed(frame):
    return pd.to_timedelta((frame.time * 1000).round(), unit="ms")


def dated(frame):
    return frame.drop(columns="time").set_index(pd.DatetimeIndex(START + elapsed(frame), name=None).rename(None))


def unix(frame):
    return frame.assign(time=1_700_000_000_123_456_789 + (frame.time * 10).round().astype("int64") * 10**8)


def arrays(frame):
    return {name: column.to_numpy() for name, column in frame.items()}


def python_lines(frame, path):
    path.write_text("".join(json.dumps(row | {"spare": np.nan}) + "\n" for row in frame.to_dict("records")))


LINES = {"orient": "records", "lines": True, "double_precision": 15}
FLAT = "x,v,force"
SIMULINK = "run.signals[0].values[0],run.signals[0].values[1],run.signals[1].values"
WRITERS = {
    "index.csv": (FLAT, lambda frame, path: dated(frame).to_csv(path)),
    "zoned.csv": (FLAT, lambda frame, path: dated(frame).tz_localize("Asia/Kolkata").to_csv(path, index_label="at")),
    "durations.csv": (FLAT, lambda frame, path: frame.assign(time=elapsed(frame)).to_csv(path)),
    "german.csv": (FLAT, lambda frame, path: dated(frame).to_csv(path, sep=";", decimal=",")),
    "unix.csv": (FLAT, lambda frame, path: unix(frame).to_csv(path, index=False)),
    "polars.csv": (FLAT, lambda frame, path: pl.DataFrame(arrays(dated(frame).reset_index())).write_csv(path)),
    "vectors.mat": (FLAT, lambda frame, path: scipy.io.savemat(path, arrays(unix(frame)))),
    "simulink.mat": (SIMULINK, structure_with_time),
    "packed.mat": (SIMULINK, lambda frame, path: structure_with_time(frame, path, do_compression=True)),
    "vectors.npz": (FLAT, lambda frame, path: np.savez(path, **arrays(unix(frame)))),
    "matrix.npz": (
        "m[0],m[1],m[2]",
        lambda frame, path: np.savez_compressed(path, t=elapsed(frame), m=frame[["x", "v", "force"]].T),
    ),
    "records.npy": (FLAT, lambda frame, path: np.save(path, dated(frame).to_records())),
    "plain.xlsx": (FLAT, lambda frame, path: frame.to_excel(path, startrow=2, startcol=1)),
    "dates.xlsx": (FLAT, lambda frame, path: dated(frame).to_excel(path)),
    "pandas.jsonl": (FLAT, lambda frame, path: frame.to_json(path, **LINES)),
    "iso.ndjson": (
        FLAT,
        lambda frame, path: frame.assign(time=elapsed(frame)).to_json(path, date_format="iso", **LINES),
    ),
    "python.log": (FLAT, python_lines),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_answer(cart, tmp_path, name):
    frame = cart.frame[cart.frame.trial == 0].drop(columns="trial")
    expected = limbic.learn(frame, states="x,v", inputs="force")
    items, write = WRITERS[name]
    write(frame, tmp_path / name)
    *states, force = items.split(",")
    result = limbic.learn(tmp_path / name, states=states, inputs=force)
    assert_allclose(result.gain, expected.gain, rtol=1e-10)
    assert (result.dt, result.warnings) == (0.1, expected.warnings)


def measured_gain(*arguments, **options):
    """The law in a log, whether or not the log also gives a cost."""
    try:
        return limbic.infer(*arguments, **options).gain
    except limbic.NoAnswerError as refusal:
        return refusal.gain


def servo(law, reference):
    """Times, positions and commands of a mass that `law(error, its rate, its integral)` drives after `reference`."""
    random, rows = np.random.default_rng(0), []
    position = speed = integral = last = 0.0
    for k, target in enumerate(reference):
        error = target - position
        integral += 0.01 * error
        command = law(error, (error - last) / 0.01, integral)
        rows.append([0.01 * k, position, command])
        position, speed, last = position + 0.01 * speed, 0.99 * speed + 0.01 * command + 0.02 * random.normal(), error
    return np.transpose(rows)


@pytest.mark.filterwarnings("ignore::limbic.LimbicWarning")
def test_a_pid_law_in_a_nested_struct(tmp_path):
    reference = np.sin(0.02 * np.arange(3000))
    time, position, command = servo(lambda error, rate, integral: 12 * error + 3 * rate + 5 * integral, reference)
    run = {"time": time, "plant": {"y": position}, "controller": {"r": reference, "u": command}}
    scipy.io.savemat(tmp_path / "run.mat", {"run": run})
    error = "run.controller.r - run.plant.y"
    states = [error, f"rate({error})", f"integral({error})"]
    assert_allclose(measured_gain(tmp_path / "run.mat", states=states, inputs="run.controller.u"), [[-12, -3, -5]])


@pytest.mark.filterwarnings("ignore::limbic.LimbicWarning")
def test_a_pd_law_about_a_reference_in_another_file(tmp_path):
    reference = pd.DataFrame({"Time (ms)": 70 * np.arange(430), "r": np.sin(0.1 * np.arange(430))})
    time, y, u = servo(lambda error, rate, _: 12 * error + 3 * rate, np.repeat(reference.r, 7)[:3000])
    reference.to_csv(tmp_path / "ref.csv", index=False)
    for join in [tmp_path / "ref.csv", [tmp_path / "ref.csv"], {"ref": reference}]:
        log = {"ticks": (time * 1e6).round(), "y": y, "u": u}
        options = {"time": "ticks", "time_unit": "us", "where": "ticks > 1e6", "join": join}
        assert_allclose(measured_gain(log, states="y - ref.r, rate(y - ref.r)", inputs="u", **options), [[12, 3]])


def test_saving_does_not_replace_a_joined_file(cart, tmp_path):
    limbic.segment(cart.frame, states="x,v", out=tmp_path)
    joined = next(tmp_path.glob("*.csv"))
    joined.write_text("time,r\n0,0\n")
    with pytest.raises(limbic.InputError, match="is an input of this command"):
        limbic.segment(cart.frame, states="x - ref.r,v", join={"ref": joined}, out=tmp_path)
    assert joined.read_text() == "time,r\n0,0\n"
