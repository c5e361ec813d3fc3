"""The same questions put to fpc, CARVE and consensusclustering, where they are installed.

    python benchmarks/peers.py --peer-python PEERS/bin/python

fpc needs `Rscript` (Debian's r-cran-fpc). CARVE needs Python 3.12, so the Python peers may live in
an environment of their own. Every time leaves out imports, and reading the data.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import PeakMemory, read_every_table
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import stabilize

# Each sweeps k = 2..10 with k-means of 10 starts and 100 resamples, on all cores.
FPC = """
suppressMessages(library(fpc)); X <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
one <- function(k) {
  clusterboot(X, B = 100, clustermethod = kmeansCBI, krange = k, runs = 10, count = FALSE)
  prediction.strength(X, k, k, M = 50, runs = 10)
}
cat(system.time(done <- parallel::mclapply(10:2, one, mc.cores = parallel::detectCores()))[[3]])
stopifnot(all(sapply(done, class) == "predstr"))
"""
TIMED = """
import sys, time, numpy as np
from sklearn.cluster import KMeans
{imports}
X = np.loadtxt(sys.argv[1], delimiter=",")
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""
CARVE = TIMED.format(
    imports="from carve import CARVE",
    work="grid = [(KMeans, {'n_clusters': list(range(2, 11)), 'n_init': [10]})]\n"
    "CARVE(10, estimator_param_grids=grid, n_jobs=-1, random_state=0).fit(X, mode='stability')",
)
CONSENSUS = TIMED.format(
    imports="from consensusclustering import ConsensusClustering",
    work="ConsensusClustering(KMeans(n_init=10), 2, 10, 100, 0.632).fit(X, n_jobs=-1)",
)
# Its time is proportional to the runs, so a few are timed.
TIMED_RUNS = 4
MATRIX = (
    TIMED.format(
        imports="from consensusclustering import consensus as c",
        work="together = [c.compute_connectivity_matrix(run) for run in X.astype(int)]\n"
        "drawn = [c.compute_identity_matrix(run, np.flatnonzero(run >= 0)) for run in X]\n"
        "matrix = c.compute_consensus_matrix(together, drawn)",
    )
    + "np.save(sys.argv[1], matrix)"
)


def peer_seconds(command, path):
    """None if the peer is not installed."""
    if not shutil.which(command[0]):
        return None
    done = subprocess.run([*command, path], capture_output=True, text=True)
    if "No module named" in done.stderr or "no package called" in done.stderr:
        return None
    if done.returncode:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split()[-1])


def report(name, theirs, ours):
    print(
        f"  {name:22}",
        "not installed" if theirs is None else f"{theirs:7.2f} s {theirs / ours:6.1f}x",
        flush=True,
    )


def sweeps(python, path):
    peers = {
        "fpc": ["Rscript", "-e", FPC],
        "CARVE": [python, "-c", CARVE],
        "consensusclustering": [python, "-c", CONSENSUS],
    }
    for name, X in (
        ("iris", datasets.load_iris().data),
        ("breast cancer", scale(datasets.load_breast_cancer().data)),
    ):
        for _ in range(2):  # the first loads the kernels
            start = time.perf_counter()
            read_every_table(
                stabilize.sweep(KMeans(n_init=10), X, {"n_clusters": range(2, 11)}, random_state=0)
            )
            ours = time.perf_counter() - start
        print(f"Sweep of {name}, {X.shape[0]} x {X.shape[1]}: stabilize {ours:.2f} s")
        np.savetxt(path, X, delimiter=",")
        for peer, command in peers.items():
            report(peer, peer_seconds(command, path), ours)


def consensus_matrix(python, path):
    rng, shape = np.random.default_rng(0), (100, 5000)
    runs = np.where(rng.random(shape) < 0.1, rng.integers(5, size=shape), np.arange(5000) % 5)
    runs = np.where(rng.random(shape) < 0.8, runs, np.nan)
    with PeakMemory() as memory:
        start = time.perf_counter()
        stabilize.metrics.consensus_matrix(runs)
        ours = time.perf_counter() - start
    print(
        f"Consensus matrix, 5,000 rows x 100 runs: stabilize {ours:.2f} s, {memory.peak / 1e6:.0f} "
        "MB"
    )
    np.savetxt(path, np.nan_to_num(runs[:TIMED_RUNS], nan=-1), delimiter=",")
    theirs = peer_seconds([python, "-c", MATRIX], path)
    report("consensusclustering", theirs and theirs * len(runs) / TIMED_RUNS, ours)
    if theirs:
        expected = np.nan_to_num(stabilize.metrics.consensus_matrix(runs[:TIMED_RUNS]))
        np.testing.assert_array_equal(np.load(f"{path}.npy"), expected)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", default=sys.executable)
    python = parser.parse_args().peer_python
    with tempfile.TemporaryDirectory() as folder:
        consensus_matrix(python, str(Path(folder, "data.csv")))
        sweeps(python, str(Path(folder, "data.csv")))
