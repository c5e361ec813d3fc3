"""Neighbour lists, their weights, and the Leiden estimator."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.utils.estimator_checks import check_estimator

from stabilize.clusterers import neighbour_graph
from stabilize.clusterers.leiden import Leiden, build_graph, partition
from stabilize.clusterers.neighbour_graph import (
    LIST_FACTOR,
    connectivities,
    find_neighbours,
    restrict_neighbours,
)
from stabilize.errors import InputError, MissingExtraError

igraph = pytest.importorskip("igraph")
METRICS = ["euclidean", "cosine", "correlation", "manhattan"]


def cloud(n_rows=300):
    return np.random.default_rng(0).normal(size=(n_rows, 6))


def tied():
    return np.random.default_rng(0).integers(4, size=(300, 3)) / 10


@pytest.mark.parametrize("metric", [*METRICS, "chebyshev", "precomputed"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbours_are_the_nearest_rows(metric, dtype):
    X = cloud().astype(dtype)
    distances = pairwise_distances(X.astype(float), metric=metric.replace("precomputed", "l2"))
    found = find_neighbours(distances.astype(dtype) if metric == "precomputed" else X, 10, metric)
    np.testing.assert_array_equal(found.indices, np.argsort(distances)[:, :10])
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :10], atol=1e-6)


def test_a_row_comes_first_and_ties_go_to_lower_rows():
    X = np.round(tied() * 10) + 1e9
    distances = cdist(X, X) - np.eye(len(X))
    expected = np.argsort(distances, kind="stable")[:, :12]
    np.testing.assert_array_equal(find_neighbours(X, 12, "euclidean").indices, expected)


def test_rows_without_a_direction_are_at_distance_one():
    X = np.array([[0.1, 0.1, 0.1], [1, 2, 3], [3, 2, 1]])
    np.testing.assert_allclose(
        find_neighbours(X, 15, "correlation").distances, [[0, 1, 1], [0, 1, 2], [0, 1, 2]]
    )


@pytest.mark.parametrize("metric", [*METRICS, "precomputed"])
@pytest.mark.parametrize("X", [cloud(), cloud().astype(np.float32), tied()])
def test_restricted_lists_equal_a_fresh_search(X, metric):
    X = cdist(X, X) if metric == "precomputed" else np.asfortranarray(X)
    for length in (4, 8, 24, 300):
        neighbours = find_neighbours(X, length, metric)
        for size in (1, 5, 60, 240, 300):
            rows = np.random.default_rng(size).permutation(300)[:size]
            subset = X[np.ix_(rows, rows)] if metric == "precomputed" else X[rows]
            expected = find_neighbours(subset, 8, metric)
            found = restrict_neighbours(neighbours, X, rows, 8, metric)
            np.testing.assert_array_equal(found.indices, expected.indices)
            np.testing.assert_array_equal(found.distances, expected.distances)


def test_few_rows_of_a_half_are_searched_again(monkeypatch):
    X = cloud(4000)
    neighbours = find_neighbours(X, LIST_FACTOR * 15, "euclidean")
    search, searched = neighbour_graph._search, []

    def recording_search(X, rows, queries, *rest):
        searched.extend(queries)
        return search(X, rows, queries, *rest)

    monkeypatch.setattr(neighbour_graph, "_search", recording_search)
    restrict_neighbours(neighbours, X, np.arange(2000), 15, "euclidean")
    assert 0 < len(searched) < 40


def test_weights_match_scanpy():
    X = np.array([[0, 0], [1, 0], [0, 2.5], [3, 3], [4.5, 1], [7, 2], [6, 6]])
    # From `scanpy.pp.neighbors(n_neighbors=4)`, version 1.12.
    expected = [
        [0, 1, 1, 0.36925, 0, 0, 0],
        [1, 0, 0.86051, 0.64314, 0.22358, 0, 0],
        [1, 0.86051, 0, 0.74548, 0, 0, 0],
        [0.36925, 0.64314, 0.74548, 0, 1, 0.5, 0.82634],
        [0, 0.22358, 0, 1, 0, 1, 0.17366],
        [0, 0, 0, 0.5, 1, 0, 1],
        [0, 0, 0, 0.82634, 0.17366, 1, 0],
    ]
    weights = connectivities(find_neighbours(X, 4, "euclidean"))
    np.testing.assert_allclose(weights.toarray(), expected, atol=3e-5)


@pytest.mark.parametrize("X", [cloud(100), tied(), cloud(60)[np.arange(100) % 60] * 1e-9])
def test_weights_follow_their_definition(X):
    neighbours = find_neighbours(X, 15, "euclidean")
    directed = np.zeros((len(X), len(X)))
    for row, (indices, distances) in enumerate(zip(*neighbours, strict=True)):
        excess = np.maximum(distances[1:] - distances[distances > 0].min(), 0) / distances.mean()

        def surplus(width, excess=excess):
            return np.exp(-excess / width).sum() - np.log2(15)

        width = 1e-3 if surplus(1e-3) > 0 else brentq(surplus, 1e-3, 1e3)
        directed[row, indices[1:]] = np.exp(-excess / width)
    expected = 1 - (1 - directed) * (1 - directed.T)
    np.testing.assert_allclose(connectivities(neighbours).toarray(), expected, atol=1e-5)


def test_separate_groups_are_found_and_numbered_by_size():
    X, truth = make_blobs([40, 120, 80], 10, random_state=0)
    labels = Leiden(0.2, random_state=0).fit_predict(X)
    np.testing.assert_array_equal(labels, np.array([2, 0, 1])[truth])


def test_resolution_is_that_of_modularity():
    # Two triangles and a bridge, of total weight 7: they merge when 1 > resolution * 7 * 7 / 14.
    edges = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
    graph = build_graph(find_neighbours(cloud(6), 2, "euclidean"))._replace(
        structure=igraph.Graph(edges), edge_weights=[1.0] * 7
    )
    assert partition(graph, 0.27, 2, 0).tolist() == [0] * 6
    assert partition(graph, 0.30, 2, 0).tolist() == [0, 0, 0, 1, 1, 1]


def test_one_shared_graph_gives_the_labels_of_the_estimator():
    X, rows = cloud(), np.random.default_rng(1).permutation(300)[:200]
    neighbours = find_neighbours(X, LIST_FACTOR * 15, "euclidean")
    graph = build_graph(restrict_neighbours(neighbours, X, rows, 15, "euclidean"))
    for resolution in (0.5, 1, 2):
        expected = Leiden(resolution, random_state=7).fit_predict(X[rows])
        np.testing.assert_array_equal(partition(graph, resolution, 2, 7), expected)


def test_the_seed_decides_the_labels_under_threads_too():
    graph = build_graph(find_neighbours(cloud(), 15, "euclidean"))

    def labels(seed):
        return partition(graph, 1, 2, seed).tolist()

    expected = [labels(seed) for seed in range(60)]
    assert adjusted_rand_score(expected[0], expected[1]) < 1
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(labels, range(60))) == expected
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("random_state", [0, None, np.random.RandomState(0)])
def test_global_generators_are_left_alone(random_state):
    def draws(interruption):
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        interruption()
        edges = igraph.Graph.Erdos_Renyi(20, m=20).get_edgelist()
        return edges, random.random(), np.random.random()  # noqa: NPY002

    assert draws(lambda: Leiden(random_state=random_state).fit(cloud())) == draws(lambda: None)


@pytest.mark.parametrize("X", [cloud(1), cloud(2), np.zeros((10, 3))])
def test_tiny_or_constant_data_is_one_cluster(X):
    assert not Leiden(0.5, random_state=0).fit_predict(X).any()


@pytest.mark.parametrize(
    "parameters",
    [
        {"resolution": -1},
        {"resolution": np.nan},
        {"n_neighbors": 1},
        {"n_neighbors": 2.5},
        {"n_iterations": 0},
        {"metric": "mahalanobis"},
    ],
)
def test_invalid_parameters_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        Leiden(**parameters).fit(cloud())


def test_distances_must_be_square():
    with pytest.raises(InputError, match="square"):
        Leiden(metric="precomputed").fit(np.ones((5, 3)))


def test_missing_igraph_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    with pytest.raises(MissingExtraError, match=r"\[singlecell\]"):
        Leiden().fit(cloud())


def test_it_is_a_scikit_learn_estimator():
    check_estimator(Leiden(resolution=0.5), on_skip=None)
