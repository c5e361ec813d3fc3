"""Reruns that begin beside the fits on all rows must change nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabilize
from stabilize.analysis import head_start, run
from stabilize.clusterers.kmeans import KMeansFits

OPTIONS = {"n_resamples": 6, "n_splits": 4, "random_state": 3, "progress": False}
OPTIONS["perturbations"] = ["bootstrap", "init", "subsample"]


@pytest.fixture
def heads(monkeypatch):
    """For each analysis: the draws that were fitted ahead, and those that a copy would get."""
    seen, rerun = [], run._rerun

    def spy(study, job, *rest):
        n_fitted = sum(bool(begun.fits) for task in job.head.values() for begun in task)
        seen.append((n_fitted, len(pickle.loads(pickle.dumps(job)).head)))
        return rerun(study, job, *rest)

    monkeypatch.setattr(run, "_rerun", spy)
    monkeypatch.setattr(head_start, "count_threads", lambda n_jobs: n_jobs)
    return seen


@pytest.mark.parametrize("n_done", [0, 3, 11, 20])
def test_results_do_not_depend_on_how_far_it_got(blobs, heads, monkeypatch, n_done):
    model, grid, whole = KMeans(n_init=2), {"n_clusters": [2, 4, 7]}, KMeansFits.run
    alone = stabilize.sweep(model, blobs, grid, n_jobs=1, **OPTIONS)
    monkeypatch.setattr(KMeansFits, "stop", lambda self: None)
    monkeypatch.setattr(KMeansFits, "run", lambda self: min(whole(self), n_done))
    ahead = stabilize.sweep(model, blobs, grid, n_jobs=2, **OPTIONS)
    assert heads == [(0, 0), (n_done, 0)]
    for k in grid["n_clusters"]:
        pd.testing.assert_frame_equal(ahead[k].clusters, alone[k].clusters, check_exact=True)
        for name, runs in alone[k].runs.items():
            np.testing.assert_array_equal(ahead[k].runs[name].labels, runs.labels)


def test_transforms_and_the_slow_path_get_none(blobs, heads, monkeypatch):
    monkeypatch.setattr(KMeansFits, "stop", lambda self: None)
    stabilize.assess(make_pipeline(StandardScaler(), KMeans(3)), blobs, n_jobs=2, **OPTIONS)
    stabilize.assess(KMeans(3), blobs, n_jobs=2, accelerate=False, **OPTIONS)
    stabilize.assess(KMeans(3), blobs, n_jobs=2, **OPTIONS)
    assert [n_fitted for n_fitted, _ in heads] == [0, 0, 20]
