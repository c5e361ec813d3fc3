from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import stabilize
from stabilize.results.context import Origin


@pytest.fixture(scope="package")
def quick():
    return {"n_resamples": 6, "n_splits": 2, "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="package")
def blobs():
    return make_blobs(240, centers=[(0, 0), (20, 0), (0, 20)], random_state=0)


@pytest.fixture(scope="package")
def hostile(blobs, quick):
    """A result in which every name is one that some program would interpret."""
    X, classes = blobs
    ids = ["=1+1", "007", "-1", "@home", "a-b", "Zoë", *(f"s{i}" for i in range(6, len(X)))]
    frame = pd.DataFrame(X, pd.Index(ids, name="+id"), ["mass [mg]", "<i>"])
    labels = np.array(["=1+1", "<b>", "$x_$"])[classes]
    result = stabilize.assess(KMeans(3, n_init=3), frame, labels=labels, truth=labels, **quick)
    origin = Origin("stabilize assess '<b>.csv'", "<b>.csv", "240 rows.", ["<u>"], ["<script>"])
    return replace(result, origin=origin)


@pytest.fixture(scope="package")
def hostile_folder(hostile, tmp_path_factory):
    return stabilize.write_folder(hostile, tmp_path_factory.mktemp("report") / "new" / "out")


@pytest.fixture(scope="package")
def structureless(quick):
    X = np.random.default_rng(0).normal(size=(300, 2))
    return stabilize.sweep(KMeans(), X, {"n_clusters": [2, 3]}, **quick | {"n_splits": 10})
