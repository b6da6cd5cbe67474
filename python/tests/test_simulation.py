import os
import signal
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import limbic


def test_a_run_equals_the_command_lines(command):
    result = limbic.run("mass-spring-damper", seed=1, set={"plant.process_noise": 0.002})
    assert result.to_dict() == command("run", "mass-spring-damper", "--seed", "1", "--set", "plant.process_noise=0.002")
    assert result.intervals[0].gain.shape == (1, 2)


def test_a_study_equals_the_command_lines_and_comes_as_columns(command, tmp_path):
    result = limbic.montecarlo("switching", trials=5, seed=2, out=tmp_path / "python")
    printed = command("montecarlo", "switching", "--trials", "5", "--seed", "2", "--out", tmp_path / "command")
    assert result.groups == printed["groups"] and result.trials == 5
    written = pd.read_csv(tmp_path / "command" / "trials.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(result.columns), written)


@pytest.mark.parametrize("trials", [3, 40])
def test_a_dask_cluster_gives_the_local_trials(trials, tmp_path):
    local = limbic.montecarlo("switching", trials=trials, out=tmp_path / "local")
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client:
        spread = limbic.montecarlo("switching", trials=trials, executor=client.get_executor(), out=tmp_path / "dask")
        with pytest.raises(limbic.InputError, match="switching"):
            limbic.montecarlo("swiching", executor=client.get_executor())
    assert (tmp_path / "dask" / "trials.csv").read_bytes() == (tmp_path / "local" / "trials.csv").read_bytes()
    assert spread.groups == local.groups


def test_a_study_lets_other_threads_run_and_stops_on_ctrl_c(tmp_path):
    rows = tmp_path / "trials.csv"

    def interrupt_once_started():
        while not (rows.exists() and rows.read_bytes().count(b"\n") > 2):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_started, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        limbic.montecarlo("switching", trials=50_000, threads=1, out=tmp_path)
    assert 2 <= len(pd.read_csv(rows)) < 50_000
