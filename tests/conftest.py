from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import stabilize

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
QUICK = {"n_resamples": 12, "n_splits": 6, "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="session")
def assess():
    """`stabilize.assess` with few runs."""
    return partial(stabilize.assess, **QUICK)


@pytest.fixture(scope="session")
def sweep():
    return partial(stabilize.sweep, **QUICK)


@pytest.fixture(scope="session")
def compare():
    return partial(stabilize.compare, **QUICK)


@pytest.fixture
def classes():
    return np.repeat([0, 1, 2], 40)


@pytest.fixture
def blobs(classes):
    """Three far-apart blobs of 40 rows, in the order of `classes`."""
    centres = np.array([[0, 0, 0], [12, 0, 6], [0, 12, 12]])
    return centres[classes] + np.random.default_rng(0).normal(size=(120, 3))


@pytest.fixture
def cloud():
    """One Gaussian, on which every run differs."""
    return np.random.default_rng(1).normal(size=(150, 3))


@pytest.fixture(scope="session")
def penguins_file():
    return ROOT / "examples" / "data" / "penguins.csv"


@pytest.fixture
def penguins(penguins_file):
    return pd.read_csv(penguins_file).dropna(subset="body_mass_g")


@pytest.fixture(scope="session")
def outside_data():
    """Public data sets that are not part of the project, for those who keep them beside it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data sets are not here")
    return folder


@pytest.fixture(scope="session")
def assert_identical():
    """Two results of `assess` have the same runs and exactly the same tables."""

    def check(first, second):
        for name, runs in first.runs.items():
            np.testing.assert_array_equal(runs.labels, second.runs[name].labels)
        for table in ("clusters", "agreement", "samples"):
            pd.testing.assert_frame_equal(
                getattr(first, table), getattr(second, table), check_exact=True
            )
        pd.testing.assert_series_equal(first.indices, second.indices, check_exact=True)
        assert first.notes == second.notes

    return check
