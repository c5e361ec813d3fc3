"""The responsibilities that each start begins with, from scikit-learn's random stream."""

from collections.abc import Iterator, Sequence

import numpy as np

from stabilize.clusterers.kmeans import KMeansFit, KMeansSpec, fit_each_start
from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.kmeans.seeding import choose_seeds
from stabilize.clusterers.kmeans.tiles import TiledRows
from stabilize.clusterers.mixture.em import Start
from stabilize.clusterers.mixture.spec import MixtureSpec


def first_responsibilities(
    data: TiledRows, specs: Sequence[MixtureSpec], seed: int
) -> Iterator[Start]:
    """Each start of each spec, unless it repeats an earlier one."""
    by_kmeans = [_as_kmeans(spec) for spec in specs if spec.init_params == "kmeans"]
    fits = iter(fit_each_start(data, by_kmeans, seed) if by_kmeans else [])
    for position, spec in enumerate(specs):
        for start in _starts(data, spec, seed, next(fits) if spec.init_params == "kmeans" else []):
            yield Start(position, spec, start)


def _as_kmeans(spec: MixtureSpec) -> KMeansSpec:
    return KMeansSpec(spec.n_components, "k-means++", spec.n_init, max_iter=300, tol=1e-4)


def _starts(
    data: TiledRows, spec: MixtureSpec, seed: int, fits: list[KMeansFit]
) -> Iterator[np.ndarray]:
    k, rows = spec.n_components, np.arange(data.n_rows)
    if len(fits) == 1:
        yield _ones_at(rows, fits[0].labels, data, k)
    elif fits:
        seen = set()
        for fit in fits:
            # The same clusters, however they are numbered, lead to the same mixture.
            member = np.zeros(k, np.int32)
            member[fit.labels] = rows
            if (partition := member[fit.labels].tobytes()) not in seen:
                seen.add(partition)
                yield _ones_at(rows, fit.labels, data, k)
    elif spec.init_params == "k-means++":
        for chosen in choose_seeds(data.tiles, data.n_rows, [_as_kmeans(spec)], seed)[0]:
            yield _ones_at(chosen, np.arange(k), data, k)
    else:
        stream = np.random.RandomState(seed)
        for _ in range(spec.n_init):
            if spec.init_params == "random":
                shares = stream.uniform(size=(data.n_rows, k))
                padding = (0, 0), (0, -data.n_rows % LANES)
                yield np.pad(shares.T / shares.sum(axis=1), padding)
            else:
                chosen = stream.choice(data.n_rows, k, replace=False)
                yield _ones_at(chosen, np.arange(k), data, k)


def _ones_at(rows: np.ndarray, components: np.ndarray, data: TiledRows, k: int) -> np.ndarray:
    responsibilities = np.zeros((k, len(data.tiles) * LANES))
    responsibilities[components, rows] = 1
    return responsibilities
