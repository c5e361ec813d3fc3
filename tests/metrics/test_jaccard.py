import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stabilize
from stabilize import metrics


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 9))
def test_jaccard_and_row_stability_equal_brute_force(seed, n_reference, n_found):
    rng = np.random.default_rng(seed)
    reference = rng.integers(-1, n_reference, 30)
    runs = np.where(rng.random((4, 30)) < 0.4, np.nan, rng.integers(-1, n_found, (4, 30)))
    found, similarities = metrics.cluster_jaccard(reference, runs), np.full(runs.shape, np.nan)
    for number, run in enumerate(runs):
        for cluster in found.columns:
            rows = (reference == cluster) & ~np.isnan(run)
            matches = [run == label for label in np.unique(run[run >= 0])]
            best = max([0] + [(rows & m).sum() / (rows | m).sum() for m in matches])
            assert found.loc[number, cluster] == pytest.approx(
                best if rows.any() else np.nan, nan_ok=True
            )
            for row in np.flatnonzero(rows):
                same = run == run[row]
                similarities[number, row] = (
                    (run[row] >= 0) * (rows & same).sum() / max(rows.sum(), same.sum())
                )
    np.testing.assert_allclose(
        metrics.row_stability(reference, runs), pd.DataFrame(similarities).mean()
    )


@given(st.integers(0, 10**6))
def test_prediction_strength_equals_counting_pairs(seed):
    rng = np.random.default_rng(seed)
    found = rng.integers(-1, 4, 40)
    predicted = np.where(rng.random(40) < 0.3, rng.integers(-1, 5, 40), found)
    together = (predicted[:, None] == predicted) & (predicted >= 0)
    shares = [
        together[np.ix_(rows, rows)][np.triu_indices(rows.sum(), 1)].mean()
        for cluster in range(4)
        if (rows := found == cluster).sum() > 1
    ]
    assert metrics.prediction_strength(found, predicted) == pytest.approx(min(shares))


def test_a_lone_cluster_has_no_prediction_strength():
    assert np.isnan(metrics.prediction_strength([0, 0, 0, -1], [0, 0, 0, 0]))


def test_each_fate_is_named():
    sizes = {"a": 20, "b": 30, "halved": 20, "lost": 10, "spread": 12, "whole": 40, "z": 40}
    reference = np.repeat(list(sizes), list(sizes.values()))
    run = np.concatenate([[0] * 50, [1, 2] * 10, [-1] * 10, [0, 3, 4] * 4, [3] * 40, [4] * 40])
    runs = np.tile(run, (4, 1)).astype(float)
    runs[:, -1] = np.nan
    result = stabilize.from_labels(runs, reference)
    assert result.clusters["fate"].to_dict() == {
        "a": "merges with cluster b in 100% of runs",
        "b": "merges with cluster a in 100% of runs",
        "halved": "splits in 100% of runs",
        "lost": "turns into noise in 100% of runs",
        "spread": "scatters in 100% of runs",
        "whole": "holds together",
        "z": "holds together",
    }
    assert result.clusters["merges_with"].dropna().to_dict() == {"a": "b", "b": "a"}
    assert result.samples["alternative"][:20].eq("b").all()
    assert result.samples["alternative"][20:50].isna().all()
    assert result.flow.loc["lost", -1] == result.flow.loc["a", "b"] == 1


def test_a_run_without_the_cluster_is_left_out_not_scored_zero():
    reference = np.repeat([0, 1], 6)
    runs = np.tile(reference, (4, 1)).astype(float)
    runs[0, 6:] = np.nan
    row = stabilize.from_labels(runs, reference).clusters.loc[1]
    assert (row["jaccard"], row["present"], row["recovered"], row["dissolved"]) == (1, 0.75, 1, 0)
