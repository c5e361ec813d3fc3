"""`stabilize assess` on the penguins with an empty cache of kernels, and again with a full one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import PeakMemory

PENGUINS = Path(__file__).parents[1] / "examples" / "data" / "penguins.csv"
IMPORTS = ["-c", "import sklearn.cluster, pandas"]
ASSESS = ["-m", "stabilize", "assess", str(PENGUINS), "-k", "3"]


def run(arguments, folder):
    """Seconds, and the peak memory in MB."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
    command, start = [sys.executable, *arguments], time.perf_counter()
    with PeakMemory(count_self=False) as memory:
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, memory.peak / 1e6


def main():
    """The machine's speed drifts, so each round times all three, and the medians count."""
    rounds = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append([run(each, folder) for each in (IMPORTS, ASSESS, IMPORTS, ASSESS)])
    seconds, peaks = np.moveaxis(rounds, -1, 0)
    imports = seconds[:, ::2].mean(axis=1)
    print(f"importing scikit-learn and pandas: {np.median(imports):.2f} s")
    for name, column in (("first run (target: at most 6x)", 1), ("second run", 3)):
        ratios = seconds[:, column] / imports
        print(
            f"{name}: {np.median(seconds[:, column]):.1f} s, {np.median(ratios):.1f}x "
            f"({ratios.min():.1f} to {ratios.max():.1f}), {peaks[:, column].max():.0f} MB"
        )


if __name__ == "__main__":
    main()
