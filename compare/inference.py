"""The cost behind a gain, and behind a log."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import control
import numpy as np
import programme
from timing import Array, Row, Side, calls, distance, library, race, random_plant

# Misfits under this are rounding, and count as equal.
ROUNDING = 1e-9


def optimal_gain(a: Array, b: Array, state_weight: Array) -> Array:
    return np.asarray(control.dlqr(a, b, (state_weight + state_weight.T) / 2, np.eye(b.shape[1]))[0])


def expert(states: int, inputs: int, structure: str, noise: float) -> tuple[Array, Array, Array]:
    """A random plant, and a gain that is off the optimum of a random cost by the share `noise`."""
    rng = np.random.default_rng(states)
    a, b = random_plant(states, inputs)
    root = rng.standard_normal((2 * states, states))
    weight = np.diag(rng.uniform(0.5, 4, states)) if structure == "diagonal" else root.T @ root / states
    gain = optimal_gain(a, b, weight)
    error = rng.standard_normal(gain.shape)
    return a, b, gain + error * noise * np.linalg.norm(gain) / np.linalg.norm(error)


def cost_fit() -> Iterator[Row]:
    for structure, peer, target in [("diagonal", programme.diagonal, 10), ("full", programme.full, 2)]:
        for kind, noise in [("exact gain", 0.0), ("gain 5% off", 0.05)]:
            for n, m in [(4, 2), (10, 3), (30, 8)]:
                a, b, gain = expert(n, m, structure, noise)
                with library("cost-fit", a=a, b=b, gain=gain, structure=structure) as limbic:
                    ours, theirs = race(limbic, calls(peer(a, b, gain)))
                misfit, their_misfit = (distance(optimal_gain(a, b, best.answer), gain) for best in (ours, theirs))
                work, check = f"Cost fit, {structure} S, n = {n}, {kind}", f"misfits {misfit:.2g}, {their_misfit:.2g}"
                no_worse = misfit <= max(their_misfit, ROUNDING)
                yield Row(work, "cvxpy + Clarabel", ours.seconds, theirs.seconds, target, check, no_worse)


def process(*command: str) -> Side:
    """The side of a whole process, from its start to its end."""

    def side(repeats: int) -> tuple[float, Any]:
        measure = [sys.executable, str(Path(__file__).with_name("measure.py"))]
        answer = json.loads(subprocess.check_output([*measure, *command]))
        return answer["seconds"] * repeats, answer

    return side


def write_log(path: Path, trials: int, steps: int) -> None:
    """A noisy expert on a plant of four states, with nine digits in each cell."""
    rng = np.random.default_rng(0)
    a, b = random_plant(4, 1)
    b *= 0.3
    gain = optimal_gain(a, b, np.diag([1.0, 2.0, 3.0, 4.0]))
    rows, x = np.empty((trials, steps, 6)), rng.standard_normal((trials, 4))
    rows[:, :, 0] = np.arange(steps) * 0.01
    for k in range(steps):
        u = 0.2 * rng.standard_normal((trials, 1)) - x @ gain.T
        rows[:, k, 1:5], rows[:, k, 5:] = x, u
        x = x @ a.T + u @ b.T + 0.1 * rng.standard_normal(x.shape)
    np.savetxt(path, rows.reshape(-1, 6), fmt="%.9g", delimiter=",", header="time,x1,x2,x3,x4,u1", comments="")


def long_log() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        write_log(log, trials=10, steps=100_000)
        limbic = process("env", "RAYON_NUM_THREADS=1", os.environ["LIMBIC_BINARY"], "infer", str(log), "--json")
        ours, theirs = race(limbic, process(sys.executable, str(Path(__file__).with_name("infer_script.py")), str(log)))
    gap = distance(ours.answer["state_weight"], theirs.answer["state_weight"])
    peer, check = "pandas + NumPy + cvxpy", f"weights differ by {gap:.1%}"
    low, high = (np.array(ours.answer[f"state_weight_{end}"], dtype=float) for end in ("low", "high"))
    agrees = bool(np.all((low <= theirs.answer["state_weight"]) & (theirs.answer["state_weight"] <= high)))
    yield Row("`infer` on a million rows, whole process", peer, ours.seconds, theirs.seconds, 2, check, agrees)
    yield Row("The same, peak memory", peer, ours.answer["memory"], theirs.answer["memory"], 2, check, agrees, "B")


def expression_items() -> Iterator[Row]:
    """Five expressions that come to the five columns, so that the fit behind them does the same work."""
    states = "wrap(x1/10)*10, (x2 - x1) + x1, rate(integral(x3)), sign(x4)*sqrt(x4^2)"
    items = ["--states", states, "--inputs", "2*tanh(u1/2000)*1000"]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        write_log(log, trials=10, steps=100_000)
        command = ["env", "RAYON_NUM_THREADS=1", os.environ["LIMBIC_BINARY"], "infer", str(log), "--json"]
        ours, plain = race(process(*command, *items), process(*command))
    gap = distance(ours.answer["state_weight"], plain.answer["state_weight"])
    work, check = "A million rows, five expression items", f"weights differ by {gap:.1%}"
    yield Row(work, "limbic on plain columns", ours.seconds, plain.seconds, 0.77, check, gap < 0.01)
