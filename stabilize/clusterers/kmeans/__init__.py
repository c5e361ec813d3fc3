"""scikit-learn's `KMeans`, reproduced from its seed at a fraction of the cost."""

from collections.abc import Sequence

import numpy as np

from stabilize.clusterers.families.base import Fit
from stabilize.clusterers.kmeans.batch import Batch, allocate_batch
from stabilize.clusterers.kmeans.lloyd import Best, fit_all
from stabilize.clusterers.kmeans.plan import Plan, make_plan
from stabilize.clusterers.kmeans.seeding import (
    Chance,
    Trials,
    allocate_trials,
    draw_chance,
    seed_greedily,
)
from stabilize.clusterers.kmeans.spec import KMeansSpec, kmeans_spec
from stabilize.clusterers.kmeans.tiles import empty_tiles, fill_tiles
from stabilize.compiled import kernel, read_only
from stabilize.draws import Draw

__all__ = ["KMeansFits", "KMeansSpec", "kmeans_spec"]


class KMeansFits:
    """`KMeans(**spec, random_state=seed).fit(X[rows])` for each spec and draw, up to rounding.

    `X` is dense, finite, and float32 or float64; it is only read. Of the draws, only the rows and
    the seeds count. `run` needs the GIL neither for them nor between them.
    """

    def __init__(self, X: np.ndarray, specs: Sequence[KMeansSpec], draws: Sequence[Draw]) -> None:
        rows = [np.arange(len(X)) if draw.rows is None else draw.rows for draw in draws]
        self._X, self._specs = read_only(np.ascontiguousarray(X)), specs
        self._rows = np.concatenate(rows, dtype=np.uintp, casting="unsafe")
        self._sizes = [len(own) for own in rows]
        self._plan, self._needs = make_plan(tuple(specs))
        if (fewest := min(self._sizes)) < (k := self._needs.n_clusters):
            raise ValueError(f"n_samples={fewest} should be >= n_clusters={k}.")
        seeds = [draw.seed for draw in draws]
        self.chance = draw_chance(self._plan, self._needs, seeds, self._sizes)
        shape = len(draws), len(specs)
        self.best = Best(
            np.empty((*shape, max(self._sizes)), np.int32),
            np.empty((*shape, k, X.shape[1]), X.dtype),
            np.empty(shape),
            np.empty(shape, np.intp),
        )
        self._is_stopped = np.zeros(1, bool)

    def run(self) -> int:
        """Fit the draws in turn, and return how many were done before any call of `stop`."""
        X, needs = self._X, self._needs
        tiles = empty_tiles(max(self._sizes), X.shape[1], X.dtype)
        return _fit_draws(
            X,
            self._rows,
            np.array(self._sizes, np.intp),
            self._plan,
            self.chance,
            tiles,
            np.empty(X.shape[1]),
            allocate_trials(tiles, needs),
            allocate_batch(tiles, needs.n_clusters, needs.n_init),
            self.best,
            self._is_stopped,
        )

    def stop(self) -> None:
        self._is_stopped[0] = True

    def of_draw(self, draw: int) -> list[Fit]:
        """One for each spec."""
        fits, size = [], self._sizes[draw]
        for line, n_filled in enumerate(self.best.n_filled[draw].tolist()):
            labels, centres = self.best.labels[draw, line, :size], self.best.centers[draw, line]
            if n_filled == self._specs[line].n_clusters:
                fits.append(Fit(labels, centres=centres[:n_filled]))
            else:  # too few distinct rows
                used, codes = np.unique(labels, return_inverse=True)
                fits.append(Fit(codes, centres=centres[used]))
        return fits


@kernel(_nrt=False, unrolls=False)
def _fit_draws(
    X: np.ndarray,
    all_rows: np.ndarray,
    sizes: np.ndarray,
    plan: Plan,
    chance: Chance,
    tiles: np.ndarray,
    mean: np.ndarray,
    trials: Trials,
    batch: Batch,
    best: Best,
    is_stopped: np.ndarray,
) -> int:
    draw = first = 0
    while draw < len(sizes) and not is_stopped[0]:
        rows = all_rows[first : first + sizes[draw]]
        for f in range(len(mean)):
            mean[f] = 0.0
        for i in range(len(rows)):
            source = rows[i]
            for f in range(len(mean)):
                mean[f] += X[source, f]
        for f in range(len(mean)):
            mean[f] /= len(rows)
        data = fill_tiles(X, rows, mean, tiles)
        seed_greedily(data, plan, chance.uniforms[draw], chance.seeds[draw], trials)
        fit_all(data, plan, chance.seeds[draw], batch, best, draw)
        draw, first = draw + 1, first + len(rows)
    return draw
