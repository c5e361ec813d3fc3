"""One population each, recorded in a way that leaves holes. Any confirmed cluster is false.

Each family is a function of the number of rows and a generator. NaN is a missing value, for an
imputer in the pipeline to fill.
"""

import numpy as np


def _measurements(n, rng, fewest=2, most=8, closeness=(0.0, 0.9)):
    """Standard normal columns that share one trait."""
    rho, d = rng.uniform(*closeness), rng.integers(fewest, most + 1)
    return np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=(n, d))


def _some(X, rng):
    """The first few columns, as a view."""
    return X[:, : rng.integers(1, X.shape[1] + 1)]


def _share(n, rng, low, high):
    return rng.random(n) < rng.uniform(low, high)


def heaped(n, rng):
    """Many answers are rounded to fives or tens."""
    X, step = (60 + rng.uniform(6, 15) * _measurements(n, rng, 2, 3)).round(), rng.choice([5, 10])
    return np.where(_share(X.shape, rng, 0.3, 0.9), step * (X / step).round(), X)


def coarse(n, rng):
    """Each column has its own step, and a few cells escaped the rounding."""
    X = _measurements(n, rng, 2, 4)
    steps = rng.uniform(0.3, 2.5, X.shape[1])
    return np.where(_share(X.shape, rng, 0, 0.03), X, steps * (X / steps).round())


def stray_value(n, rng):
    """A yes/no column with a few slips."""
    X = _measurements(n, rng, 2, 5)
    X[:, 0] = _share(n, rng, 0.15, 0.5)
    X[: rng.integers(1, 4), 0] = rng.choice([0.5, 0.1, 2])
    return X


def dichotomised(n, rng):
    """Yes/no columns that follow a measured one, as menopause follows age."""
    X = _measurements(n, rng, 4, 6, (0, 0.4))
    for column in range(1, rng.integers(2, 4)):
        X[:, column] = X[:, 0] + rng.uniform(0.1, 0.7) * rng.normal(size=n) > rng.uniform(-0.7, 0.7)
    return X


def one_hot(n, rng):
    """A category that has nothing to do with the measurements."""
    n_levels = rng.integers(2, 6)
    levels = rng.choice(n_levels, n, p=rng.dirichlet(np.full(n_levels, 5)))
    return np.column_stack([np.eye(n_levels)[levels], _measurements(n, rng, 1, 4)])


def copied(n, rng):
    """A bad join repeats rows, some more often than others."""
    times = rng.choice([3, 8, 20])
    X = _measurements(max(n // times, 10), rng, 2, 6).round(rng.choice([1, 2, 6]))
    return np.repeat(X, times if rng.random() < 0.5 else rng.geometric(1 / times, len(X)), axis=0)


def missing_code(n, rng):
    """Ratings in which one number stands for "no answer"."""
    X = np.clip((4 + 1.6 * _measurements(n, rng, 3, 6)).round(), 1, 7)
    coded = X[:, : rng.integers(1, 3)]
    coded[_share(coded.shape, rng, 0.03, 0.25)] = rng.choice([99, -9, 999, -1])
    return X


def survey_codes(n, rng):
    """Ratings with codes for "refused" and "don't know", or with one that continues the scale."""
    X = np.clip((3 + 1.1 * _measurements(n, rng, 3, 6)).round(), 1, 5)
    codes = [(98, 99), (8, 9), (-2, -1), (0,), (6,), (-9, -8, -7)][rng.integers(6)]
    coded = X[:, : rng.integers(1, 3)]
    is_coded = _share(coded.shape, rng, 0.05, 0.3)
    coded[is_coded] = rng.choice(codes, is_coded.sum())
    return X


def codes_in_a_measurement(n, rng):
    """Several numbers stand for reasons why there is no value."""
    X = (50 + 10 * _measurements(n, rng, 2, 5)).round(rng.integers(3))
    codes = [(998, 999), (-2, -1), (-99, -88), (777, 888, 999)][rng.integers(4)]
    is_coded = _share(n, rng, 0.05, 0.3)
    X[is_coded, 0] = rng.choice(codes, is_coded.sum())
    return X


def numbered_categories(n, rng):
    """A column of 3 to 8 categories that were given numbers."""
    X, n_kinds = _measurements(n, rng, 2, 5), rng.integers(3, 9)
    X[:, 0] = rng.choice(n_kinds, n, p=rng.dirichlet(np.ones(n_kinds)))
    return X


def short_scale(n, rng):
    """Ratings whose ends hold all who would have gone further."""
    return np.clip((4 + rng.uniform(2.5, 4) * _measurements(n, rng, 3, 8)).round(), 1, 7)


def zero_for_not_measured(n, rng):
    """In one column, or in several at once."""
    X = (200 + rng.uniform(25, 50) * _measurements(n, rng, 3, 6)).round()
    X[_share(n, rng, 0.05, 0.4), : rng.choice([1, 1, 2, 3])] = 0
    return X


def zero_inflated(n, rng):
    X = np.exp(rng.uniform(0.3, 0.8) * _measurements(n, rng, 2, 4))
    return np.log1p(X * _share(X.shape, rng, 0.4, 0.85))


def small_shares(n, rng):
    """Proportions of a few counts, one of them rare."""
    counts = rng.poisson([*rng.uniform(3, 10, 2), rng.uniform(0.1, 0.8)], (n, 3))
    counts[:, 0] += 1
    return counts / counts.sum(axis=1, keepdims=True)


def floor(n, rng):
    X = _measurements(n, rng)
    floored = _some(X, rng)
    np.maximum(floored, rng.uniform(-1, 0.3), out=floored)
    return X


def floor_and_ceiling(n, rng):
    """A slider that is often pushed to either end."""
    return np.clip(50 + rng.uniform(30, 60) * _measurements(n, rng, 2, 5), 0, 100).round()


def top_coded(n, rng):
    """Everything above a limit is recorded as the mean of such values."""
    X = np.exp(0.5 * _measurements(n, rng, 2, 5))
    for column in _some(X, rng).T:
        is_high = column > np.quantile(column, rng.uniform(0.7, 0.95))
        column[is_high] = column[is_high].mean()
    return X


def limit_as_constant(n, rng):
    """Logarithms of concentrations, with one low number for "not detected"."""
    X, limit = _measurements(n, rng, 2, 6, (0.3, 0.95)), rng.uniform(-1.2, 0)
    limited = _some(X, rng)
    limited[limited < limit] = limit - rng.uniform(0.7, 3)
    return X


def limit_as_missing(n, rng):
    X = _measurements(n, rng, 3, 6, (0.5, 0.95))
    limited = _some(X[:, 1:], rng)
    limited[limited < rng.uniform(-1, -0.2)] = np.nan
    return X


def skipped_panel(n, rng):
    """Some rows lack a whole block of columns."""
    X = _measurements(n, rng, 4, 8, (0.5, 0.95))
    X = np.exp(X) if rng.random() < 0.5 else X
    X[_share(n, rng, 0.1, 0.45), rng.integers(1, 3) :] = np.nan
    return X


def filled_beforehand(n, rng):
    """The holes were filled with means before the table was handed over."""
    X = (skipped_panel if rng.random() < 0.5 else limit_as_missing)(n, rng)
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


FAMILIES = {
    family.__name__: family
    for family in (
        *(heaped, coarse, stray_value, dichotomised, one_hot, copied, missing_code),
        *(zero_for_not_measured, zero_inflated, small_shares, floor, floor_and_ceiling),
        *(top_coded, limit_as_constant, limit_as_missing, skipped_panel, filled_beforehand),
        *(survey_codes, codes_in_a_measurement, numbered_categories, short_scale),
    )
}


def artefact(family, seed):
    """One data set of 150 to 3,000 rows."""
    rng = np.random.default_rng([seed, 100 + list(FAMILIES).index(family)])
    return FAMILIES[family](int(150 * 20 ** rng.random()), rng)
