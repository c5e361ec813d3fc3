"""A table with its repeated and missing values redrawn."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from stabilize.metrics.ties.columns import FEWEST_REPEATS, Ties, find_ties, spread_out
from stabilize.metrics.ties.latent import Latent

# Of a column's standard deviation. The columns of a one-hot code are never on together, which
# no normal population can mimic.
_BLUR_OF_DUMMIES = 1.0
_LEAST_ECHO = 0.3  # a correlation


def redraw_ties(X: np.ndarray, n_versions: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Versions of a float table in which no value is repeated or NaN; just `X` if none was."""
    ordered, lag = np.sort(X, axis=0), FEWEST_REPEATS - 1
    is_flawed = (ordered[lag:] == ordered[:-lag]).any(axis=0) | np.isnan(ordered[-1])
    varies = ordered[0] < np.fmax.reduce(ordered, axis=0)
    X = np.where(varies, X, np.nan_to_num(ordered[0]))
    flawed: list[int] = np.flatnonzero(is_flawed & varies).tolist()
    ties = {j: find_ties(X[~np.isnan(X[:, j]), j]) for j in flawed}
    ties |= _without_shared_codes(X, ties)
    for j, found in ties.items():
        X[np.isin(X[:, j], found.fillers), j] = np.nan
    ties |= _as_categories(X, ties)
    # The rows of a pile, and those without a value, are put in order by their other columns.
    is_incomplete = np.isnan(X).any(axis=0)
    uncertain = [j for j, found in ties.items() if len(found.piles) or is_incomplete[j]]
    steps = np.zeros(X.shape[1])
    steps[list(ties)] = [found.step for found in ties.values()]
    if not uncertain and not steps.any():
        yield X
        return
    latent = Latent(X, np.array(uncertain), rng) if uncertain else None
    dummies = _dummies(X, ties)
    for _ in range(n_versions):
        version = X + steps * (rng.random(X.shape) - 0.5)
        if latent is not None:
            scores = latent.draw()
            for j in uncertain:
                values = spread_out(np.sort(X[~np.isnan(X[:, j]), j]), ties[j], rng)
                positions = np.linspace(0, len(values) - 1, len(X)).round().astype(int)
                version[np.argsort(scores[j]), j] = values[positions]
        blur = _BLUR_OF_DUMMIES * version[:, dummies].std(axis=0)
        version[:, dummies] += blur * rng.standard_normal((len(X), len(dummies)))
        yield version


def _without_shared_codes(X: np.ndarray, ties: dict[int, Ties]) -> dict[int, Ties]:
    """Measurements that pile up in the very same rows were not made there: those are fillers."""
    rows_of = {
        (j, pile): np.packbits(X[:, j] == pile).tobytes()
        for j, found in ties.items()
        for pile in (() if found.is_ordinal else found.piles)
    }
    n_columns = Counter(rows_of.values())
    return {
        j: ties[j]._replace(fillers=np.append(ties[j].fillers, pile))
        for (j, pile), rows in rows_of.items()
        if n_columns[rows] > 1
    }


def _as_categories(X: np.ndarray, ties: dict[int, Ties]) -> dict[int, Ties]:
    """A valley in a short scale that no other column echoes may be just a rare category."""
    if not (doubted := [j for j, found in ties.items() if found.may_be_categories]):
        return {}
    centred = np.nan_to_num(X - np.nanmean(X, axis=0))
    centred /= np.linalg.norm(centred, axis=0).clip(1e-300)
    return {
        j: ties[j]._replace(piles=np.unique(X[~np.isnan(X[:, j]), j]), is_ordinal=True)
        for j in doubted
        if np.count_nonzero(np.abs(centred[:, j] @ centred) >= _LEAST_ECHO) == 1 < X.shape[1]
    }


def _dummies(X: np.ndarray, ties: dict[int, Ties]) -> np.ndarray:
    """The yes/no columns that are never on together with some other."""
    binary = np.array(
        [j for j, found in ties.items() if found.is_ordinal and len(found.piles) == 2], int
    )
    is_on = (X[:, binary] >= [ties[j].piles[1] for j in binary]).astype(np.float32)
    by_chance = np.outer(is_on.sum(axis=0), is_on.mean(axis=0))
    return binary[((is_on.T @ is_on == 0) & (by_chance >= 3)).any(axis=1)]
