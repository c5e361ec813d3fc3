"""The approximate search for neighbours, with its limits lowered to suit small data."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import stabilize
from stabilize.clusterers import neighbour_cells, neighbour_graph, space
from stabilize.clusterers.neighbour_graph import find_neighbours, nearest_to_new_rows
from stabilize.clusterers.parameters import distance_of


@pytest.fixture(autouse=True)
def searches(monkeypatch):
    """The number of queries in each approximate search."""
    for module in (neighbour_graph, space):
        monkeypatch.setattr(module, "MOST_ROWS_FOR_EXACT_SEARCH", 500)
    monkeypatch.setattr(neighbour_cells, "_FEWEST_CANDIDATES", 1)
    sizes, search = [], neighbour_cells.search_cells
    monkeypatch.setattr(
        neighbour_cells, "search_cells", lambda *a: sizes.append(len(a[1])) or search(*a)
    )
    return sizes


@pytest.fixture
def cells():
    return make_blobs(1500, 8, centers=5, cluster_std=1.5, random_state=0)[0]


def recall(found, distances):
    true = distances.argsort(axis=1)[:, : found.shape[1]]
    return (found[:, :, None] == true[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_nearly_all_neighbours_are_found_at_their_true_distances(cells, metric):
    indices, distances = find_neighbours(cells, 15, metric)
    true = cdist(cells, cells, metric)
    assert 0.98 < recall(indices, true) < 1
    np.testing.assert_allclose(distances, np.take_along_axis(true, indices, 1), atol=1e-9)
    assert (np.diff(np.sort(indices)) > 0).all() and (np.diff(distances) >= 0).all()
    new = cells[::2] + 0.5
    assert recall(nearest_to_new_rows(cells, new, 5, metric), cdist(new, cells, metric)) > 0.98


def test_a_search_repeats_and_starts_a_longer_one(cells):
    short, long = (find_neighbours(cells, length, "euclidean") for length in (10, 30))
    np.testing.assert_array_equal(short.indices, long.indices[:, :10])


def test_up_to_the_limit_it_is_not_used(cells, searches):
    assert recall(find_neighbours(cells[:500], 15, "l2").indices, cdist(*[cells[:500]] * 2)) == 1
    assert not searches


@pytest.mark.parametrize("n_distinct", [1, 3, 1500])
def test_lists_longer_than_the_cells_hold_are_filled(cells, n_distinct):
    X = cells[np.arange(1500) % n_distinct]
    indices, distances = find_neighbours(X, 700, "euclidean")
    np.testing.assert_allclose(distances, np.sort(cdist(X, X))[:, :700])
    assert (np.diff(np.sort(indices)) > 0).all()


def test_reruns_share_one_search_and_agree_with_the_estimator(assess, cells, searches):
    options = {"perturbations": "bootstrap", "n_resamples": 3, "n_splits": 1}
    fast = assess(stabilize.Leiden(0.2), cells, **options)
    assert fast.model.fast_path and searches == [1500, 750, 750]  # the last two assign new rows
    slow = assess(stabilize.Leiden(0.2), cells, accelerate=False, **options)
    np.testing.assert_array_equal(fast.labels, slow.labels)
    for runs in zip(fast.runs["bootstrap"].labels, slow.runs["bootstrap"].labels, strict=True):
        assert adjusted_rand_score(*runs) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_rows_that_assign_a_new_one_are_its_nearest(metric, monkeypatch):
    monkeypatch.undo()  # below the real limit, the search is exact
    X, new = np.random.default_rng(0).normal(size=(2, 1100, 7))
    found = space._nearest_rows(X, new, 5, distance_of(stabilize.Leiden(metric=metric)))
    np.testing.assert_array_equal(found, cdist(new, X, metric).argsort(axis=1)[:, :5])
