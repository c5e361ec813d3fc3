import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stabilize
from stabilize import InputError, metrics


def brute_force(runs):
    together = (runs[:, :, None] == runs[:, None, :]) & (runs[:, :, None] >= 0)
    drawn = ~np.isnan(runs[:, :, None] + runs[:, None, :])
    with np.errstate(invalid="ignore"):
        matrix = together.sum(0) / drawn.sum(0)
    np.fill_diagonal(matrix, np.where(drawn.any(0).diagonal(), 1, np.nan))
    return matrix


def noisy_runs(rng, n_runs, n_rows):
    base, shape = np.arange(n_rows) % 3, (n_runs, n_rows)
    runs = np.where(rng.random(shape) < 0.15, rng.integers(-1, 3, shape), base)
    return np.where(rng.random(shape) < 0.4, np.nan, runs), base


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 25]), st.sampled_from([12, 140]))
def test_matrix_pac_and_cdf_equal_brute_force(seed, n_runs, n_rows):
    runs, base = noisy_runs(np.random.default_rng(seed), n_runs, n_rows)
    expected, consensus = brute_force(runs), stabilize.from_labels(runs, base).consensus()
    np.testing.assert_array_equal(consensus.matrix(), expected)
    pairs = expected[np.triu_indices(n_rows, 1)]
    pairs = pairs[~np.isnan(pairs)]
    assert (
        consensus.pac == metrics.pac(runs) == pytest.approx(np.mean((pairs > 0.1) & (pairs < 0.9)))
    )
    assert consensus.area == pytest.approx(1 - pairs.mean())
    np.testing.assert_allclose(consensus.cdf, [np.mean(pairs <= x) for x in consensus.cdf.index])


@pytest.mark.parametrize(("n_runs", "n_labels"), [(64, 1), (65, 2), (130, 17), (70, 300)])
def test_any_number_of_runs_and_clusters(n_runs, n_labels):
    rng = np.random.default_rng(n_runs)
    runs = rng.integers(-1, n_labels, (n_runs, 530)).astype(float)
    runs[rng.random(runs.shape) < 0.3] = np.nan
    np.testing.assert_array_equal(metrics.consensus_matrix(runs), brute_force(runs))


def test_labels_and_item_and_cluster_consensus():
    runs, base = noisy_runs(np.random.default_rng(0), 40, 600)
    names = np.array(["x", "y", "z"])[(base + 1) % 3]
    consensus = stabilize.from_labels(runs, names).consensus()
    matrix = brute_force(runs)
    np.testing.assert_array_equal(consensus.matrix(), matrix)
    np.fill_diagonal(matrix, np.nan)
    assert consensus.labels.tolist() == names.tolist()
    for name in "xyz":
        np.testing.assert_allclose(consensus.items[name], np.nanmean(matrix[:, names == name], 1))
        assert consensus.clusters[name] == pytest.approx(
            np.nanmean(matrix[names == name][:, names == name])
        )


def test_rows_never_drawn_together_have_no_consensus():
    runs = np.array([[0, 0, np.nan], [np.nan, 0, 0], [0, 1, np.nan]])
    assert np.isnan(metrics.consensus_matrix(runs)[0, 2])
    assert metrics.pac(runs) == 0.5


def test_many_rows_go_through_a_stated_sample():
    runs, base = noisy_runs(np.random.default_rng(0), 30, 40_000)
    result = stabilize.from_labels(runs, base)
    tracemalloc.start()
    consensus = result.consensus()
    assert 0 < consensus.pac < 1
    assert np.mean(consensus.labels == base) > 0.999
    with pytest.raises(InputError, match=r"40,000 rows would take 12\.8 GB"):
        consensus.matrix()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000**2 / 2
    assert any("5,000 of the 40,000 rows" in note for note in result.notes)
