"""Time and memory of each command as a whole process, on small and large random plants, logs and studies."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inference import optimal_gain, process
from timing import Array, quantity, random_plant

# No other section draws its plants from this seed.
SEED = 7


@dataclass
class Size:
    """One column of the table. Where `count` is None, logs and runs are as long as the plant needs."""

    title: str
    states: int
    count: int | None


SIZES = [Size("n = 5", 5, None), Size("n = 50", 50, None), Size("100,000", 5, 10**5), Size("1,000,000", 5, 10**6)]


def write_model(path: Path, a: Array, b: Array, **more: Array) -> str:
    path.write_text(json.dumps({name: value.tolist() for name, value in {"a": a, "b": b, **more}.items()}))
    return str(path)


def write_log(path: Path, modes: list[tuple[Array, Array, Array]], rows: int) -> str:
    """Noisy experts (A, B, K) that take over from each other, twice round."""
    rng, (n, m) = np.random.default_rng(SEED), modes[0][1].shape
    log, x = rng.standard_normal((rows, n + m)), np.zeros(n)
    for k, row in enumerate(log):
        a, b, gain = modes[2 * len(modes) * k // rows % len(modes)]
        u, noise = 0.2 * row[n:] - gain @ x, 0.1 * row[:n]
        row[:n], row[n:] = x, u
        x = a @ x + b @ u + noise
    names = [f"x{i + 1}" for i in range(n)] + [f"u{i + 1}" for i in range(m)]
    np.savetxt(path, log, fmt="%.9g", delimiter=",", header=",".join(names), comments="")
    return str(path)


def commands(size: Size, folder: Path) -> Iterator[tuple[str, list[str]]]:
    """The rows of one column. Each is run before the next is made, as some read what others wrote."""
    n, m = size.states, max(2, size.states // 5)
    weight = np.diag(np.random.default_rng(SEED).uniform(0.5, 4, n))
    experts = [(a, b, optimal_gain(a, b, weight)) for a, b in (random_plant(n, m, SEED + mode) for mode in range(3))]
    rows, cost, study = size.count or 400 * n, str(folder / "cost"), str(folder / "study")
    log, switching = write_log(folder / "log.csv", experts[:1], rows), write_log(folder / "modes.csv", experts, rows)
    if not size.count:
        model = write_model(folder / "model.json", *experts[0][:2], gain=experts[0][2])
        yield "`lqr`", ["lqr", model]
        yield "`infer`, a model's gain", ["infer", "--model", model]
        yield "`infer`, a model's gain, full S", ["infer", "--model", model, "--structure=full"]
    yield "`infer`, a log", ["infer", log]
    yield "`infer`, a log, with the report", ["infer", log, "--out", cost]
    yield "`infer --modes auto`", ["infer", switching, "--modes=auto"]
    if not size.count:
        yield (
            "`transfer`",
            ["transfer", f"{cost}/result.json", "--model", write_model(folder / "new.json", *experts[1][:2])],
        )
    yield "`learn`", ["learn", log]
    if n + m <= 24:
        yield "`learn --method q-learning`", ["learn", log, "--method=q-learning"]
    yield "`segment`", ["segment", switching]

    # At 50 states, a switch to an unrelated mode diverges before there are samples enough to identify it.
    plant = f"plant.random={{states={n},inputs={m},modes={1 if n == 50 else 3},radius=[0.7,0.95]}}"
    settings = [plant, f"plant.initial_state={[0] * n}", "plant.stay=500", f"neocortex.steps={size.count or 3000}"]
    yield "`run`, switching control", ["run", "random-modes", *(f"--set={setting}" for setting in settings)]
    if size.count:
        short = ["switching", f"--trials={size.count // 10}", "--set=neocortex.steps=20"]
        yield "`montecarlo`, a tenth as many trials of 20 steps", ["montecarlo", *short, "--out", study]
        yield "`merge` of that", ["merge", study, "--out", str(folder / "merged")]
        yield "`replay` from that", ["replay", study, "--trial=7"]


def table() -> Iterator[str]:
    """The lines of a Markdown table. Each cell has the shorter time of two runs, and the peak memory."""
    cells: dict[str, dict[str, str]] = {}
    for size in SIZES:
        with TemporaryDirectory() as folder:
            for name, arguments in commands(size, Path(folder)):
                # A study that is run again only resumes.
                repeats = 1 if arguments[0] in ("montecarlo", "merge") else 2
                runs = [process(os.environ["LIMBIC_BINARY"], *arguments, "--json")(1) for _ in range(repeats)]
                if (status := runs[0][1].get("status", "completed")) != "completed":
                    raise RuntimeError(f"{name}, {size.title}: the run {status}, so its time means nothing")
                seconds, memory = min(run[0] for run in runs), runs[0][1]["memory"]
                cells.setdefault(name, {})[size.title] = f"{quantity(seconds, 's')}, {quantity(memory, 'B')}"
    yield f"| Command | {' | '.join(size.title for size in SIZES)} |\n|---|{'--:|' * len(SIZES)}"
    for name, row in cells.items():
        yield f"| {name} | {' | '.join(row.get(size.title, '') for size in SIZES)} |"
