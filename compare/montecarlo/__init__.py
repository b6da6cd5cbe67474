"""Monte Carlo trials: `limbic montecarlo`, as a whole process, against scripts that run the same algorithms.

The sides draw different random numbers, so their answers agree if the peer's median lies among limbic's trials.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from timing import Row, Side, race

from . import numba_paper, numba_switching, numpy_inference, numpy_switching

Trial = Callable[[np.random.Generator], float]


def command(study: str, trials: int, threads: int = 1, *options: str) -> Side:
    """The side whose piece of work is one trial. A run has at least `trials`, to spread the start of the process."""

    def side(repeats: int) -> tuple[float, Any]:
        count = max(repeats, trials)
        arguments = ["montecarlo", study, "--json", f"--trials={count}", f"--threads={threads}", *options]
        start = time.perf_counter()
        output = subprocess.run([os.environ["LIMBIC_BINARY"], *arguments], check=True, capture_output=True).stdout
        return (time.perf_counter() - start) * repeats / count, json.loads(output)["groups"][0]["metrics"]

    return side


def script(trial: Trial, trials: int) -> Side:
    """The side of a peer, whose answer is its median over all the trials so far."""
    rng = np.random.default_rng(0)
    values: list[float] = []
    trial(rng)

    def side(repeats: int) -> tuple[float, Any]:
        count, start = max(repeats, trials), time.perf_counter()
        values.extend(trial(rng) for _ in range(count))
        return (time.perf_counter() - start) * repeats / count, float(np.median(values))

    return side


def trials_per_second() -> Iterator[Row]:
    numpy, numba = "NumPy + SciPy", "Numba"
    shortcut = partial(numpy_inference.default_trial, adapts=False)
    studies: list[tuple[str, str, int, list[tuple[str, Trial, int, int]]]] = [
        (
            "paper-loop",
            "iterations",
            200,
            [(numpy, numpy_inference.paper_trial, 1, 100), (numba, numba_paper.trial, 20, 2)],
        ),
        (
            "switching",
            "cost_ratio",
            100,
            [(numpy, numpy_switching.trial, 2, 100), (numba, numba_switching.trial, 40, 2)],
        ),
        (
            "inference",
            "regret",
            1000,
            [
                (numpy, numpy_inference.default_trial, 8, 100),
                (f"{numpy}, no control while exploring", shortcut, 8, 100),
            ],
        ),
    ]
    for study, metric, trials, peers in studies:
        ours, *theirs = race(command(study, trials), *(script(trial, count) for _, trial, count, _ in peers))
        low, median, high = (ours.answer[metric][level]["value"] for level in ("p10", "median", "p90"))
        for (peer, _, _, target), best in zip(peers, theirs, strict=True):
            check = f"median {metric} {median:.4g} and {best.answer:.4g}"
            yield Row(
                f"One trial of `{study}`", peer, ours.seconds, best.seconds, target, check, low <= best.answer <= high
            )


def two_cores() -> Iterator[Row]:
    for states, study, trials in [(4, "robustness", 3), (12, "quadrotor-fault", 40)]:
        two, one = race(command(study, trials, 2), command(study, trials, 1), seconds=6)
        work = f"One replicate of `{study}` (n = {states}), two cores"
        yield Row(work, "one core", two.seconds, one.seconds, 1.8, "identical", two.answer == one.answer)


def rows() -> Iterator[Row]:
    yield from trials_per_second()
    yield from two_cores()
