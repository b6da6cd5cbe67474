"""limbic's Python package, with the conversions of arguments and results in its time."""

import warnings
from collections.abc import Iterator
from functools import partial

import control
import numpy as np
import programme
from inference import expert
from timing import Array, Row, calls, distance, race, random_plant

import limbic


def optimal_gain(a: Array, b: Array, s: Array, r: Array) -> Array:
    return limbic.lqr(a, b, state_weight=s, input_weight=r).gain


def rows() -> Iterator[Row]:
    for n, m in [(4, 1), (50, 10)]:
        (a, b), s, r = random_plant(n, m), np.eye(n), np.eye(m)
        ours, theirs = race(
            calls(partial(optimal_gain, a, b, s, r)),
            calls(partial(control.dlqr, a, b, s, r, method="slycot")),
        )
        gap = distance(ours.answer, theirs.answer[0])
        peer, check = "python-control + slycot", f"gains differ by {gap:.0e}"
        yield Row(f"`limbic.lqr` from Python, n = {n}", peer, ours.seconds, theirs.seconds, 5, check, gap < 1e-9)

    a, b, gain = expert(10, 3, "diagonal", noise=0.0)
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = race(
            calls(lambda: limbic.infer(model=(a, b), gain=gain).state_weight), calls(programme.diagonal(a, b, gain))
        )
    gap = distance(ours.answer, theirs.answer)
    peer, check = "cvxpy + Clarabel", f"weights differ by {gap:.0e}"
    yield Row("`limbic.infer` from Python, n = 10", peer, ours.seconds, theirs.seconds, 10, check, gap < 1e-4)
