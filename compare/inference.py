"""The cost behind a gain, and behind a log."""

from collections.abc import Iterator

import control
import numpy as np
from programme import Programme
from timing import Array, Row, calls, distance, library, race, random_plant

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
    for structure, target in [("diagonal", 10), ("full", 2)]:
        for kind, noise in [("exact gain", 0.0), ("gain 5% off", 0.05)]:
            for n, m in [(4, 2), (10, 3), (30, 8)]:
                a, b, gain = expert(n, m, structure, noise)
                with library("cost-fit", a=a, b=b, gain=gain, structure=structure) as limbic:
                    ours, theirs = race(limbic, calls(Programme(a, b, gain, structure).solve))
                misfit, their_misfit = (distance(optimal_gain(a, b, best.answer), gain) for best in (ours, theirs))
                work, check = f"Cost fit, {structure} S, n = {n}, {kind}", f"misfits {misfit:.2g}, {their_misfit:.2g}"
                no_worse = misfit <= max(their_misfit, ROUNDING)
                yield Row(work, "cvxpy + Clarabel", ours.seconds, theirs.seconds, target, check, no_worse)
