"""What results need from `X` itself: internal indices and a map. `X` is not kept."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.coordinates import classical_scaling, feature_coordinates, principal_plane
from stabilize.clusterers.space import complete_rows, distance_blocks
from stabilize.draws import generator
from stabilize.metrics.indices import silhouettes, sum_by_cluster, variance_indices
from stabilize.results.context import Geometry

MOST_SAMPLED_ROWS = 5000


def sample_rows(n_rows: int, seed: int) -> np.ndarray:
    """The rows for the figures whose cost is quadratic."""
    if n_rows <= MOST_SAMPLED_ROWS:
        return np.arange(n_rows)
    return np.sort(generator(seed, "sample", 0).choice(n_rows, MOST_SAMPLED_ROWS, replace=False))


def measure_geometry(
    candidate: Candidate,
    matrix: Any,
    clusterings: list[np.ndarray],
    sample: np.ndarray,
    given_map: tuple[np.ndarray, str] | None,
) -> list[Geometry]:
    """For several clusterings of the one space that `candidate` works in."""
    points, map_name = np.full((len(sample), 2), np.nan, np.float32), ""
    usable = np.arange(0)
    blocks: Iterable[np.ndarray] = []
    is_features = matrix is not None and candidate.space == "features"
    if is_features:
        usable = complete_rows(matrix[sample])
        X = matrix[sample[usable]]
        blocks = distance_blocks(X, X, candidate.metric, candidate.metric_options)
        coordinates = feature_coordinates(X, candidate.metric, len(usable))
        is_plane = coordinates.shape[1] == 2
        points[usable] = coordinates if is_plane else principal_plane(coordinates)
        map_name = "the two clustered dimensions" if is_plane else "principal components"
    elif candidate.space == "distances" and not sparse.issparse(matrix):
        usable, distances = np.arange(len(sample)), matrix[np.ix_(sample, sample)]
        blocks = [distances]
        order = np.random.default_rng(0).permutation(len(sample))  # the first are the landmarks
        points[order] = principal_plane(classical_scaling(distances[np.ix_(order, order[:300])]))
        map_name = "classical scaling of the distances"
    if given_map is not None:
        points, map_name = given_map[0][sample].astype(np.float32), given_map[1]

    sampled = [codes[sample[usable]] for codes in clusterings]
    geometries = []
    for codes, found in zip(clusterings, _silhouettes(blocks, sampled), strict=True):
        widths = np.full(len(sample), np.nan)
        widths[usable] = found
        indices = variance_indices(matrix, codes) if is_features else (np.nan, np.nan)
        geometries.append(Geometry(points if map_name else None, map_name, widths, *indices))
    return geometries


def _silhouettes(blocks: Iterable[np.ndarray], clusterings: list[np.ndarray]) -> list[np.ndarray]:
    """Each block of distances serves all clusterings, and is then let go."""
    totals = [np.empty((int(codes.max(initial=-1)) + 1, len(codes))) for codes in clusterings]
    start = 0
    for block in blocks:
        stop = start + block.shape[1]
        np.fill_diagonal(block[start:stop], 0)
        for codes, total in zip(clusterings, totals, strict=True):
            total[:, start:stop] = sum_by_cluster(block, codes)
        start = stop
    return [silhouettes(*pair) for pair in zip(totals, clusterings, strict=True)]
