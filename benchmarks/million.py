"""Time and memory as the rows grow tenfold. Each size runs in a process of its own."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import PeakMemory, read_every_table
from sklearn.cluster import KMeans

import stabilize


def run(n_rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 20), np.float32)
    X += rng.uniform(-10, 10, (10, 20)).astype(np.float32)[rng.integers(10, size=n_rows)]
    options = {"perturbations": "bootstrap", "n_splits": 5, "random_state": 0, "progress": False}
    read_every_table(
        stabilize.assess(KMeans(10), X[:1000], **options)
    )  # compile or load the kernels
    with PeakMemory() as memory:
        start = time.perf_counter()
        result = stabilize.assess(KMeans(10), X, **options)
        read_every_table(result)
        seconds = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        result.save(saved := Path(folder, "result.stabilize"))
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "stabilize", "report", saved], check=True, capture_output=True
        )
        print(
            f"{n_rows:>9,} rows: {seconds:5.1f} s, {memory.peak / 1e9:.2f} GB. `stabilize report`: "
            f"{time.perf_counter() - start:.1f} s, "
            f"{saved.with_suffix('.html').stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run(int(sys.argv[1]))
    else:
        for size in ("100000", "1000000"):
            subprocess.run([sys.executable, __file__, size], check=True)
