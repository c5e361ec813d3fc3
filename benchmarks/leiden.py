"""Time a Leiden resolution sweep against scstability's `stability_sweep`.

    python benchmarks/leiden.py --data cells.csv.gz --peer-python PEERS/bin/python
    python benchmarks/leiden.py --cells 50000

Each side runs in its own process, on all available cores. It first sweeps a few cells, so that
imports, compilation and the start of workers are reported apart from the sweep that is compared.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

RESOLUTIONS = [0.2, 0.4, 0.8, 1.2, 1.6]
FRACTION = 0.8
# scanpy turns to an approximate search, which it must compile, from this many cells on.
APPROXIMATE_FROM = 8192


def sweep_with_stabilize(X, n_resamples, n_jobs):
    import stabilize
    from stabilize.perturbations import Subsample

    comparison = stabilize.sweep(
        stabilize.Leiden(),
        X,
        {"resolution": RESOLUTIONS},
        perturbations=[Subsample(FRACTION)],
        n_resamples=n_resamples,
        n_splits=0,
        random_state=0,
        n_jobs=n_jobs,
    )
    len(comparison.table)
    return [comparison[resolution].clusters["jaccard"].tolist() for resolution in RESOLUTIONS]


def sweep_with_scstability(X, n_resamples):
    from anndata import AnnData
    from scstability import stability_sweep

    cells = AnnData(np.zeros((len(X), 1)), obsm={"X_pca": X})
    result = stability_sweep(
        cells, RESOLUTIONS, n_boot=n_resamples, frac=FRACTION, random_state=0, progress=False
    )
    by_resolution = result.cluster_stability.groupby("resolution")["jaccard_mean"]
    return [jaccards.tolist() for _, jaccards in by_resolution]


SWEEPS = {
    "stabilize": partial(sweep_with_stabilize, n_jobs=os.cpu_count()),
    "no workers": partial(sweep_with_stabilize, n_jobs=1),
    "scstability": sweep_with_scstability,
}


def measure(name, matrix_path, n_resamples):
    """Run one side in this process, and print its figures as JSON."""
    X = np.load(matrix_path)
    began = time.perf_counter()
    SWEEPS[name](X[: APPROXIMATE_FROM if len(X) >= APPROXIMATE_FROM else 1000], 2)
    warmed = time.perf_counter()
    jaccards = SWEEPS[name](X, n_resamples)
    seconds = time.perf_counter() - warmed
    print(json.dumps({"warm_up": warmed - began, "seconds": seconds, "jaccards": jaccards}))


def report(name, python, matrix_path, n_resamples):
    """Run one side in a process of its own, print its line and return its time."""
    command = [python, __file__, "--resamples", str(n_resamples), "--measure", name, matrix_path]
    figures = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    found = "  ".join(f"{len(each)} ({np.mean(each):.2f})" for each in figures["jaccards"])
    print(f"{name:12}{figures['seconds']:10.2f}{figures['warm_up']:13.2f}   {found}", flush=True)
    return figures["seconds"]


def load_cells(path, n_cells):
    if path:
        import pandas as pd

        return pd.read_csv(path, index_col=0).select_dtypes("number").to_numpy(np.float32)
    from sklearn.datasets import make_blobs

    return make_blobs(n_cells, 50, centers=20, cluster_std=8, random_state=0)[0].astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", metavar="FILE", help="a CSV of cell names, then components")
    source.add_argument("--cells", type=int, default=4000, help="how many cells to generate")
    parser.add_argument("--peer-python", help="an interpreter that has scstability")
    parser.add_argument("--resamples", type=int, default=20)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure, options.resamples)
        return

    X = load_cells(options.data, options.cells)
    print(f"{len(X):,} x {X.shape[1]}, resolutions {RESOLUTIONS}, {options.resamples} resamples")
    print(f"{'':12}{'sweep (s)':>10}{'warm-up (s)':>13}   clusters (mean Jaccard) by resolution")
    with tempfile.TemporaryDirectory() as folder:
        matrix_path = str(Path(folder) / "cells.npy")
        np.save(matrix_path, X)
        ours = report("stabilize", sys.executable, matrix_path, options.resamples)
        alone = report("no workers", sys.executable, matrix_path, options.resamples)
        if options.peer_python:
            peer = report("scstability", options.peer_python, matrix_path, options.resamples)
            print(f"stabilize is {peer / ours:.1f}x as fast; {peer / alone:.1f}x without workers")


if __name__ == "__main__":
    main()
