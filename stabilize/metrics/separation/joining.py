"""Join clusters, the most alike first, until a gap lies between all that touch."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from stabilize.metrics.indices import centroids
from stabilize.metrics.separation.curved import curved_gaps
from stabilize.metrics.separation.islands import MOST_ROWS_OF_AN_ISLAND, is_island
from stabilize.metrics.separation.neighbours import SATELLITE, find_layout
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.significance import CRITICAL_Z, weaker_peak
from stabilize.metrics.separation.straight import straight_gaps
from stabilize.metrics.separation.valley import MOST_ROWS, empty_tally

# A cluster with fewer rows cannot show a gap. It goes to the nearest, once the others are settled.
FEWEST_ROWS = 5
# A join is never undone, so this separation is enough to stay apart.
_NEARLY_SHOWN = 0.9
# Two clusters have several places of contact, and so several chances of a gap at each.
_STRICTER_AT_CONTACTS = 1.6
_BEYOND_DOUBT = 2.5
_MOST_SPLITS = 12
# Of the smaller piece. That test looks only for deep gaps, and costs the square of the rows.
_MOST_ROWS_ON_A_CURVE = 120
_SD_OF_A_TRIAL = 0.7
_RIDGE = 0.1


class Points(NamedTuple):
    """Rows in random order, near the origin."""

    versions: list[np.ndarray]  # see `ties.redraw`
    groups: np.ndarray  # as in `Half`
    within_groups: bool


class Joins(NamedTuple):
    """What was joined, in order. A cluster goes by the lowest code of its pieces."""

    owner: np.ndarray  # of each piece, at the end
    pairs: np.ndarray  # steps x 2
    separation: np.ndarray  # of each step; NaN where a piece was too small to test
    is_curved: bool  # whether two clusters stay apart with no clear straight gap between them


def join_pieces(
    points: Points, pieces: np.ndarray, n_pieces: int, rng: np.random.Generator, share: float = 1
) -> Joins:
    """`pieces` has each row's code, or a negative one. `share` is that of all rows in a rerun."""
    sizes = np.bincount(pieces[pieces >= 0], minlength=n_pieces)
    is_stray = sizes < min(FEWEST_ROWS, sizes.max())
    state = _State(points, np.where(is_stray[pieces] | (pieces < 0), -1, pieces), sizes, rng)
    # Evidence grows with the root of the rows, so a rerun asks for as deep a gap, and no deeper.
    least_z = _NEARLY_SHOWN * CRITICAL_Z * np.sqrt(share)
    apart, bent = set[tuple[int, int]](), set[tuple[int, int]]()
    while waiting := [pair for pair in state.contacts() if pair not in apart]:
        a, b = min(waiting, key=state.unlikeness)
        z = state.gap(state.owner, a, b, least_z)
        if z < _BEYOND_DOUBT * least_z and not state.touch(a, b, _STRICTER_AT_CONTACTS * least_z):
            bent.add((a, b))
        if z >= least_z or (a, b) in bent or state.has_island(a, b):
            apart.add((a, b))
        else:
            state.join(a, b, z / CRITICAL_Z)
            apart = {pair for pair in apart if a not in pair and b not in pair}
            bent &= apart

    strays, hosts = np.flatnonzero(is_stray), np.flatnonzero(~is_stray)
    centres = _centres(points.versions[0], pieces, n_pieces)
    nearest = hosts[cdist(centres[strays], centres[hosts]).argmin(axis=1)]
    for stray, host in zip(strays, nearest, strict=True):
        a, b = sorted([int(stray), int(state.owner[host])])
        state.join(a, b, np.nan)
    steps = np.array(state.steps, float).reshape(-1, 3)
    return Joins(state.owner, steps[:, :2].astype(int), steps[:, 2], bool(bent))


def _centres(X: np.ndarray, pieces: np.ndarray, n_pieces: int) -> np.ndarray:
    centres = np.zeros((n_pieces, X.shape[1]))
    found = np.nan_to_num(centroids(X, pieces))
    centres[: len(found)] = found
    return centres


class _State:
    """The clusters so far, as unions of pieces."""

    def __init__(
        self, points: Points, pieces: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.points, self.pieces, self.rng = points, pieces.astype(np.int64), rng
        self.owner, self.steps = np.arange(len(sizes)), list[tuple[int, int, float]]()
        self.sizes = np.bincount(pieces[pieces >= 0], minlength=len(sizes)).astype(float)
        X = points.versions[0]
        centres = _centres(X, pieces, len(sizes))
        self.between = cdist(centres, centres, "sqeuclidean")
        self.edges, self.is_curved = self._neighbours()
        self.centres = _whitened(centres, (X - centres[pieces])[pieces >= 0])
        self.weights = self.sizes.copy()  # like `centres`, by the clusters' codes
        self.contact_z: dict[tuple[int, int], float] = {}

    def _neighbours(self) -> tuple[np.ndarray, bool]:
        if np.count_nonzero(self.sizes) < 2:
            return np.empty((0, 2), int), False
        layout = find_layout(self.points.versions[0], self.pieces, len(self.sizes), False)
        a, b = layout.pairs.T
        # A few outliers can make neighbours of two pieces that have a third between them.
        is_between = self.between[a] + self.between[b] < 0.999 * self.between[a, b, None]
        is_between &= self.sizes >= SATELLITE * self.sizes[layout.pairs].min(axis=1)[:, None]
        # Without the spanning tree, two sets of pieces could stay apart untested.
        present = np.flatnonzero(self.sizes)
        among = self.between[np.ix_(present, present)]
        tree = minimum_spanning_tree(csr_array(np.triu(among / (among.max() or 1) + 1, 1)))
        spanning = present[np.column_stack(tree.nonzero())]
        edges = np.vstack([layout.pairs[layout.is_curved | ~is_between.any(axis=1)], spanning])
        edges = np.unique(np.sort(edges, axis=1), axis=0)
        return edges[np.argsort(self.between[tuple(edges.T)], kind="stable")], layout.is_curved

    def contacts(self) -> list[tuple[int, int]]:
        """The pairs of clusters that have neighbouring pieces."""
        ends = np.sort(self.owner[self.edges], axis=1).tolist()
        return sorted({(a, b) for a, b in ends if a != b})

    def unlikeness(self, pair: tuple[int, int]) -> float:
        """Between the distance of the centres, which chains, and Ward's cost, which balances."""
        a, b = pair
        distance = np.square(self.centres[a] - self.centres[b]).sum()
        return float(distance / np.sqrt(1 / self.weights[a] + 1 / self.weights[b]))

    def join(self, a: int, b: int, separation: float) -> None:
        total = self.weights[a] + self.weights[b]
        self.centres[a] += (self.centres[b] - self.centres[a]) * self.weights[b] / max(total, 1)
        self.weights[a], self.owner[self.owner == b] = total, a
        self.steps.append((a, b, separation))

    def has_island(self, a: int, b: int) -> bool:
        """Whether the smaller of two clusters is one, unless it is a single donor's clump."""
        small, large = sorted((a, b), key=lambda cluster: self.weights[cluster])
        if self.weights[small] > MOST_ROWS_OF_AN_ISLAND:
            return False
        X, groups = self.points.versions[0], self.points.groups
        codes = np.append(self.owner, -1)[self.pieces]
        if len(groups) and len(np.unique(groups[codes == small])) < min(3, len(np.unique(groups))):
            return False
        return is_island(X[codes == small], X[codes == large])

    def touch(self, a: int, b: int, least_z: float) -> bool:
        """Whether any two of their pieces meet without a gap. Nested clusters show only this."""
        is_contact = (np.sort(self.owner[self.edges], axis=1) == (a, b)).all(axis=1)
        if np.count_nonzero(np.isin(self.owner, (a, b))) == 2:
            return True  # the clusters' own test was that of their pieces
        for first, second in self.edges[is_contact].tolist():
            if (first, second) not in self.contact_z:
                each_its_own = np.arange(len(self.owner))
                self.contact_z[first, second] = self.gap(each_its_own, first, second, least_z, 1)
            if self.contact_z[first, second] < least_z:
                return True
        return False

    def gap(
        self, owner: np.ndarray, a: int, b: int, least_z: float, fewest_splits: int = 2
    ) -> float:
        """The mean z-score of the gap, from as many splits as tell its side of `least_z`."""
        ends = owner[self.edges]
        near = np.unique(ends[((ends == a) | (ends == b)).any(axis=1)])
        code_of = np.full(len(owner) + 1, -2)  # the last is for rows in no piece
        code_of[near], code_of[-1] = np.arange(len(near)), -1
        codes = code_of[np.append(owner, -1)][self.pieces]
        smaller = min(self.sizes[owner == a].sum(), self.sizes[owner == b].sum())
        rows = np.flatnonzero(codes[: int(len(codes) * 2 * MOST_ROWS / smaller)] >= -1)
        # Two pieces are tested along a curve too, if some piece is far from round.
        is_curved = self.is_curved and np.count_nonzero((owner == a) | (owner == b)) == 2
        views: list[Callable[..., None]] = [straight_gaps]
        if is_curved:
            views.append(partial(curved_gaps, share=min(1.0, _MOST_ROWS_ON_A_CURVE / smaller)))
        pair = code_of[None, [a, b]].astype(np.int64)
        tally = empty_tally(1)
        trials, z = np.zeros((_MOST_SPLITS, 2, len(views), 1, 2)), 0.0
        for n_splits in range(1, _MOST_SPLITS + 1):
            halves = [self._half(own, codes, n_splits - 1) for own in self._halves(rows)]
            for own, (train, test) in zip(
                trials[n_splits - 1], (halves, halves[::-1]), strict=True
            ):
                if not ((train.labels == pair[0, 0]).any() and (train.labels == pair[0, 1]).any()):
                    continue
                for view, of_view in zip(views, own, strict=True):
                    view(train, test, pair, len(near), tally._replace(z=of_view))
            z = weaker_peak(trials[:n_splits].reshape(-1, len(views), 2)).mean(axis=0).max()
            error = _SD_OF_A_TRIAL / math.sqrt(2 * n_splits)
            if n_splits >= fewest_splits and abs(z - least_z) > 2 * error:
                break
        return z

    def _halves(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, groups = self.rng.permutation(rows), self.points.groups
        if not len(groups) or self.points.within_groups:
            return rows[::2], rows[1::2]
        present, own = np.unique(groups[rows], return_inverse=True)
        is_first = self.rng.permutation(len(present))[own] % 2 == 0
        return rows[is_first], rows[~is_first]

    def _half(self, rows: np.ndarray, codes: np.ndarray, split: int) -> Half:
        versions, groups, within_groups = self.points
        own_groups = groups[rows] if len(groups) else groups
        points = versions[split % len(versions)].take(rows, axis=0)  # faster than indexing
        return Half(points, codes[rows], own_groups, within_groups)


def _whitened(centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """In units of the pieces' own scatter, where there are enough rows to tell its shape."""
    if 3 * offsets.shape[1] >= len(offsets) or not offsets.any():
        return centres.copy()
    values, vectors = np.linalg.eigh(offsets.T @ offsets)
    return centres @ vectors / np.sqrt(values + _RIDGE * values.mean())
