"""The responsibilities that each start begins with, from scikit-learn's random stream."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from stabilize.clusterers.kmeans import KMeansFits, KMeansSpec
from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.mixture.em import Start
from stabilize.clusterers.mixture.spec import MixtureSpec
from stabilize.draws import Draw


def first_responsibilities(
    X: np.ndarray, specs: Sequence[MixtureSpec], seed: int
) -> Iterator[Start]:
    """Each start of each spec, unless it repeats an earlier one."""
    by_kmeans = [spec for spec in specs if spec.init_params == "kmeans"]
    found = iter(_kmeans(X, by_kmeans, seed, max_iter=300).best.labels[0] if by_kmeans else [])
    for position, spec in enumerate(specs):
        own = list(islice(found, spec.n_init if spec.init_params == "kmeans" else 0))
        for start in _starts(X, spec, seed, own):
            yield Start(position, spec, start)


def _kmeans(X: np.ndarray, specs: Sequence[MixtureSpec], seed: int, max_iter: int) -> KMeansFits:
    """A fit for each start. Those of a spec draw from one random stream."""
    singles = [
        KMeansSpec(spec.n_components, "k-means++", 1, max_iter, tol=1e-4, n_skipped=start)
        for spec in specs
        for start in range(spec.n_init)
    ]
    fits = KMeansFits(X, singles, [Draw(seed=seed)])
    fits.run()
    return fits


def _starts(
    X: np.ndarray, spec: MixtureSpec, seed: int, clusterings: list[np.ndarray]
) -> Iterator[np.ndarray]:
    k, rows = spec.n_components, np.arange(len(X))
    if len(clusterings) == 1:
        yield _ones_at(rows, clusterings[0], X, k)
    elif clusterings:
        seen = set()
        for labels in clusterings:
            # The same clusters, however they are numbered, lead to the same mixture.
            member = np.zeros(k, np.int32)
            member[labels] = rows
            if (partition := member[labels].tobytes()) not in seen:
                seen.add(partition)
                yield _ones_at(rows, labels, X, k)
    elif spec.init_params == "k-means++":
        for chosen in _kmeans(X, [spec], seed, max_iter=1).chance.seeds[0, :, 0]:
            yield _ones_at(chosen, np.arange(k), X, k)
    else:
        stream = np.random.RandomState(seed)
        for _ in range(spec.n_init):
            if spec.init_params == "random":
                shares = stream.uniform(size=(len(X), k))
                padding = (0, 0), (0, -len(X) % LANES)
                yield np.pad(shares.T / shares.sum(axis=1), padding)
            else:
                chosen = stream.choice(len(X), k, replace=False)
                yield _ones_at(chosen, np.arange(k), X, k)


def _ones_at(rows: np.ndarray, components: np.ndarray, X: np.ndarray, k: int) -> np.ndarray:
    responsibilities = np.zeros((k, -(-len(X) // LANES) * LANES))
    responsibilities[components, rows] = 1
    return responsibilities
