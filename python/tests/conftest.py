import json
import pathlib
import subprocess
import sys
from types import SimpleNamespace

import control
import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def command():
    """Run the installed `limbic` command, and return its JSON."""

    def run(*arguments):
        program = pathlib.Path(sys.executable).with_name("limbic")
        return json.loads(subprocess.run([program, *arguments, "--json"], check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture(scope="session")
def cart(tmp_path_factory):
    """Two trials of a cart under its LQR gain, with motor noise, in memory and in files."""
    a, b, weight = np.array([[1, 0.1], [0, 0.95]]), np.array([[0.005], [0.1]]), np.diag([4.0, 1.0])
    gain = control.dlqr(a, b, weight, 1)[0]
    random, rows = np.random.default_rng(1), []
    for trial in range(2):
        x = random.normal(size=2)
        for k in range(1500):
            u = -gain @ x + 0.2 * random.normal(size=1)
            rows.append([k / 10, trial, *x, *u])
            x = a @ x + b @ u + 0.02 * random.normal(size=2)
    frame = pd.DataFrame(rows, columns=["time", "trial", "x", "v", "force"])
    folder = tmp_path_factory.mktemp("cart")
    log, model = folder / "log.csv", folder / "model.json"
    frame.to_csv(log, index=False)
    model.write_text(json.dumps({"a": a.tolist(), "b": b.tolist(), "dt": 0.1}))
    system = control.ss(a, b, np.eye(2), 0, 0.1)
    return SimpleNamespace(a=a, b=b, weight=weight, gain=gain, frame=frame, log=log, model=model, system=system)
