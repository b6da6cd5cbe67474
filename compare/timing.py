"""Times limbic and its peers in turns, and keeps each side's best."""

import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
# Does the work so many times, and returns the seconds that took and the last answer.
Side = Callable[[int], tuple[float, Any]]

BATCH_SECONDS = 0.01
RACE_SECONDS = 1.5
LEAST_ROUNDS = 3


@dataclass
class Row:
    """One line of the table. `limbic` and `other` are in seconds, or in bytes if `unit` says so."""

    work: str
    peer: str
    limbic: float
    other: float
    target: float
    check: str
    agrees: bool
    unit: str = "s"


@dataclass
class Best:
    """A side's shortest time for one piece of work, and its answer."""

    seconds: float
    answer: Any


def race(*sides: Side, seconds: float = RACE_SECONDS) -> list[Best]:
    """Warm each side up, then alternate, so that a busy spell of the machine falls on all alike."""
    repeats = [math.ceil(BATCH_SECONDS / side(1)[0]) for side in sides]
    best = [Best(math.inf, None) for _ in sides]
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < LEAST_ROUNDS or time.perf_counter() < deadline:
        for i, side in enumerate(sides):
            elapsed, answer = side(repeats[i])
            best[i] = Best(min(best[i].seconds, elapsed / repeats[i]), answer)
            repeats[i] = math.ceil(BATCH_SECONDS / best[i].seconds)
        rounds += 1
    return best


def calls(work: Callable[[], Any]) -> Side:
    """The side that calls a function in this process."""

    def side(repeats: int) -> tuple[float, Any]:
        start = time.perf_counter()
        for _ in range(repeats):
            answer = work()
        return time.perf_counter() - start, answer

    return side


@contextmanager
def served(*command: str) -> Iterator[Side]:
    """The side of a program that times itself, as benches/compare.rs does."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def side(repeats: int) -> tuple[float, Any]:
            assert process.stdin and process.stdout
            print(repeats, file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            return reply["seconds"], np.array(reply["answer"])

        yield side


@contextmanager
def library(job: str, **arguments: Any) -> Iterator[Side]:
    """The side of limbic's Rust library. Arrays reach it as files, outside the timing."""
    with tempfile.TemporaryDirectory() as folder:
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                arguments[name] = str(Path(folder, f"{name}.npy"))
                np.save(arguments[name], np.ascontiguousarray(value))
        with served(os.environ["LIMBIC_WORKER"], json.dumps({"job": job, **arguments})) as side:
            yield side


def quantity(value: float, unit: str) -> str:
    prefixes = [(1e6, "M"), (1, ""), (1e-3, "m"), (1e-6, "µ")]
    factor, prefix = next((pair for pair in prefixes if value >= pair[0]), (1e-9, "n"))
    return f"{float(f'{value / factor:.3g}'):g} {prefix}{unit}"


def distance(answer: ArrayLike, reference: ArrayLike) -> float:
    """The relative distance in the Frobenius norm."""
    return float(np.linalg.norm(np.subtract(answer, reference)) / np.linalg.norm(np.asarray(reference)))


def random_plant(states: int, inputs: int, seed: int = 0) -> tuple[Array, Array]:
    """A Gaussian plant that is a little unstable."""
    rng = np.random.default_rng([seed, states, inputs])
    a = rng.standard_normal((states, states))
    return a * 1.1 / np.abs(np.linalg.eigvals(a)).max(), rng.standard_normal((states, inputs))
