"""A NumPy may share limbic's OpenBLAS, as conda's does, and its thread count must stay its own."""

import subprocess
import sys

import pytest

# Runs in a fresh process, so that it sees limbic's first call. 150 states are enough for OpenBLAS to use its threads.
PROGRAM = """
import ctypes, hashlib, pathlib, sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import limbic

mapped = {line.split()[-1] for line in pathlib.Path("/proc/self/maps").read_text().splitlines()}
(blas,) = (ctypes.CDLL(path) for path in mapped if pathlib.Path(path).name.startswith("libopenblas"))
blas.openblas_set_num_threads(int(sys.argv[1]))

random = np.random.default_rng(0)
a, b = random.normal(size=(150, 150)) / 15, random.normal(size=(150, 40))
with ThreadPoolExecutor(2) as pool:
    gains = pool.map(lambda _: limbic.lqr(a, b).gain, range(2))
    (digest,) = {hashlib.sha256(gain.tobytes()).hexdigest() for gain in gains}
print(blas.openblas_get_num_threads(), digest)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="finds OpenBLAS through /proc")
def test_the_thread_count_is_left_alone_and_changes_no_bit():
    def run(threads):
        return subprocess.check_output([sys.executable, "-P", "-c", PROGRAM, str(threads)], text=True).split()

    (one, alone), (three, threaded) = run(1), run(3)
    assert (one, three) == ("1", "3")
    assert alone == threaded
