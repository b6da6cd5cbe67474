"""Simulations: one run, or a study of many."""

import csv
import itertools
import os
import pathlib
import tempfile
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._models import to_json
from ._results import Path, RunResult, StudyResult


def run(
    scenario: Path,
    *,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    executor: Literal["tokio", "inline"] = "tokio",
    allow_process: bool = False,
    out: Path | None = None,
) -> RunResult:
    """Simulate a scenario once: a file, or a built-in one by name.

    `set` overrides dotted keys, as in `{"plant.process_noise": 0.01}`. `allow_process` lets the scenario start the
    program that it names. A run that diverges or fails is a result, with that `status`. With `out`,
    the steps of a long run wait on that disk, and not in memory.
    """
    if executor not in ("tokio", "inline"):
        raise InputError(f"executor: expected 'tokio' or 'inline', found {executor!r}")
    if seed is not None and not 0 <= seed < 2**64:
        raise InputError(f"seed: expected a whole number, 0 or more, found {seed}")
    name = os.fspath(scenario)
    outcome = _native.run(name, to_json(set or {}, "set"), seed, executor == "inline", allow_process, out)
    return RunResult(outcome, out, [name])


def montecarlo(
    study: Path,
    *,
    trials: int | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    threads: int | None = None,
    shard: str = "1/1",
    executor: Executor | None = None,
    shards: int = 16,
    allow_process: bool = False,
    out: Path | None = None,
) -> StudyResult:
    """Run a study, a file or a built-in one by name, with `trials` replicates per group.

    It runs here on `threads` threads, by default one per core, and resumes what `out` holds. With an `executor`, such
    as Dask's `client.get_executor()`, it runs there as `shards` tasks, by default of one thread each. The workers need
    limbic and a study's file under the same path, but no shared folder. The trials are the same either way.
    """
    counts = {key: value for key, value in {"trials": trials, "seed": seed}.items() if value is not None}
    name, settings = os.fspath(study), to_json({**(set or {}), **counts}, "set")
    if shards < 1 or (threads or 0) < 0:
        raise InputError("threads and shards must be positive")
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(out or pathlib.Path(scratch, "study"))
        if executor is None:
            outcome = _native.montecarlo(name, settings, threads or 0, shard, folder, allow_process)
        elif shard != "1/1":
            raise InputError("shard: an executor runs the whole study; give shards= for the number of its tasks")
        else:
            place = os.path.abspath(name) if os.path.isfile(name) else name
            job = place, settings, threads or 1, allow_process
            outcome = _native.merge(_gather(executor, job, shards, scratch), folder)
        result = StudyResult(outcome, out, [name])
        result.columns = _read_columns(folder / "trials.csv", result.trials)
    return result


def _gather(executor: Executor, job: tuple[str, str, int, bool], count: int, scratch: str) -> list[pathlib.Path]:
    """Run `count` shards on the executor, and copy their folders into `scratch`."""
    futures = [executor.submit(_run_shard, f"{k + 1}/{count}", *job) for k in range(count)]
    folders = [pathlib.Path(scratch, str(k)) for k in range(count)]
    try:
        for future, folder in zip(futures, folders, strict=True):
            folder.mkdir()
            for name, contents in future.result().items():
                (folder / pathlib.Path(name).name).write_bytes(contents)
    finally:
        for future in futures:
            future.cancel()
    return folders


def _run_shard(shard: str, study: str, settings: str, threads: int, allow_process: bool) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        _native.montecarlo(study, settings, threads, shard, folder, allow_process)
        return {path.name: path.read_bytes() for path in pathlib.Path(folder).iterdir()}


def _read_columns(path: pathlib.Path, trials: int) -> dict[str, NDArray[Any]]:
    with path.open(newline="", encoding="utf-8") as file:
        whole = itertools.islice(csv.reader(file), 1 + trials)  # An interrupted study may end in part of a row.
        return {name: _typed(cells) for name, *cells in zip(*whole, strict=True)}


def _typed(cells: list[str]) -> NDArray[Any]:
    """Cells as integers, or else as floats with NaN for the empty ones, or else as text."""
    for kind in (int, float):
        try:
            return np.array([kind(cell or "nan") for cell in cells])
        except ValueError:
            continue
    return np.array(cells, dtype=object)
