"""All-pairs ARI and AMI of 100 runs, against scikit-learn's functions in a loop. One core."""

import time

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from threadpoolctl import threadpool_limits

from stabilize import metrics

N_RUNS = 100
TIMED_PAIRS = 30


def noisy_runs(n_rows, n_clusters, drawn, rng):
    """Runs that relabel a tenth of the rows at random, and see the share `drawn` of them."""
    truth = rng.integers(n_clusters, size=n_rows)
    shape = (N_RUNS, n_rows)
    runs = np.where(rng.random(shape) < 0.1, rng.integers(n_clusters, size=shape), truth)
    return np.where(rng.random(shape) < drawn, runs, np.nan)


def loop_seconds(runs, ari, ami):
    """Time the loop on a sample of pairs, check our values on them, and scale up to all pairs."""
    seconds = 0.0
    for a in range(TIMED_PAIRS):
        shared = ~np.isnan(runs[a] + runs[a + 1])
        pair = runs[a : a + 2, shared].astype(int)
        start = time.perf_counter()
        theirs = adjusted_rand_score(*pair), adjusted_mutual_info_score(*pair)
        seconds += time.perf_counter() - start
        np.testing.assert_allclose((ari[a, a + 1], ami[a, a + 1]), theirs, atol=1e-9, rtol=0)
    return seconds / TIMED_PAIRS * N_RUNS * (N_RUNS - 1) / 2


def main():
    rng = np.random.default_rng(0)
    print(f"{'rows':>8} {'k':>3} {'drawn':>6} {'loop s':>8} {'ours s':>8} {'ratio':>7}")
    for n_rows in (300, 10_000, 100_000):
        for n_clusters, drawn in ((3, 0.632), (10, 0.632), (10, 1.0)):
            runs = noisy_runs(n_rows, n_clusters, drawn, rng)
            ours = np.inf
            for _ in range(3):
                start = time.perf_counter()
                ari, ami = metrics.pairwise_ari_ami(runs)
                ours = min(ours, time.perf_counter() - start)
            loop = loop_seconds(runs, ari, ami)
            print(
                f"{n_rows:8} {n_clusters:3} {drawn:6.2f} {loop:8.1f} {ours:8.3f} "
                f"{loop / ours:6.0f}x"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
