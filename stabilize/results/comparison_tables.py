"""The tables of a `Comparison`."""

from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stabilize.metrics.jaccard import RECOVERED, match_clusters
from stabilize.metrics.summary import mean_of_known, ratio, se_of_known
from stabilize.results.selection import Standing, classical_choices, weighted_jaccard
from stabilize.results.stability import Stability

if TYPE_CHECKING:
    from stabilize.results.comparison import Comparison

_MOST_FOR_ALL_DIFFERENCES = 30
_COUNTS = ("rank", "n_clusters", "n_reproducible", "n_confirmed")


def candidate_table(comparison: "Comparison") -> pd.DataFrame:
    ranking = comparison.ranking
    places = np.argsort(ranking.order) + 1
    rows: dict[Any, dict[str, Any]] = {}
    for i, (key, result) in enumerate(comparison.results.items()):
        standing = ranking.standings[i]
        rows[key] = {"rank": places[i], **_figures(result, standing)}
        if comparison.grid is not None:
            rows[key]["score"] = standing.score[0]
        rows[key] |= {"wins": ranking.wins[i], "tied": ranking.tied[i], **result.index_values}
    keys = comparison.table_keys

    columns: dict[str, Any] = {}
    for name in {name: None for row in rows.values() for name in row}:
        values = np.array([rows.get(key, {}).get(name, np.nan) for key in keys], float)
        if name in _COUNTS:
            columns[name] = pd.arrays.IntegerArray(
                np.nan_to_num(values).astype(int), np.isnan(values)
            )
        else:
            columns[name] = values == 1 if name == "tied" else values
    if comparison.grid is not None and len(comparison.grid) == 1:
        area = columns["consensus_area"]
        columns["delta_area"] = np.append(area[0], ratio(np.diff(area), area[:-1]))
    columns["error"] = np.array([comparison.failures.get(key) for key in keys], object)
    return pd.DataFrame(columns, _key_index(comparison, keys))


def _key_index(comparison: "Comparison", keys: list[Any]) -> pd.Index:
    names = list(comparison.grid or ["candidate"])
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(keys, names=names)
    dtype = None if len({type(key) for key in keys} - {int, float}) == 0 else object
    return pd.Index(keys, dtype=dtype, name=names[0], tupleize_cols=False)


def _figures(result: Stability, standing: Standing) -> dict[str, Any]:
    clusters, agreement = result.cluster_figures, result.agreements[result.main_name]
    was_resampled, was_tested = (
        result.settings.deciding is not None,
        result.gap_evidence is not None,
    )
    is_known = was_tested or len(result.names) < 2
    return {
        "n_clusters": len(result.names),
        "noise_share": 1 - result.sizes.sum() / len(result.codes),
        "n_reproducible": clusters["reproducible"].sum() if was_resampled else np.nan,
        "n_confirmed": standing.n_passing[0] if is_known and was_resampled else np.nan,
        "confirmed_share": standing.share[0] if is_known and was_resampled else np.nan,
        "jaccard": standing.jaccard[0],
        "jaccard_se": se_of_known(weighted_jaccard(result, result.matches.jaccard)),
        "min_jaccard": np.fmin.reduce(
            clusters["jaccard"][~clusters["reproducible"].isna()], initial=np.nan
        ),
        "min_separation": np.fmin.reduce(clusters["separation"], initial=np.nan),
        "pairwise_ari": agreement.ari,
        "pairwise_ari_se": agreement.ari_se,
        "pairwise_ami": agreement.ami,
        "pairwise_ami_se": agreement.ami_se,
        "prediction_strength": result.prediction_strength,
    }


def choice_table(comparison: "Comparison") -> pd.Series:
    table = comparison.table
    keys = comparison.table_keys
    picks = {rule: None if i is None else keys[i] for rule, i in classical_choices(table).items()}
    sweeps_k = all(key == len(result.names) for key, result in comparison.results.items())
    if (
        sweeps_k
        and picks["prediction_strength"] is None
        and table["prediction_strength"].notna().any()
    ):
        picks["prediction_strength"] = 1  # that rule's way of saying "no clusters"
    picks = {"stabilize": comparison.best, **picks}
    return pd.Series(_objects(list(picks.values())), pd.Index(picks, name="rule"), object, "choice")


def _objects(items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def difference_table(comparison: "Comparison") -> pd.DataFrame:
    """Each pair once, the higher-ranked first; among many candidates, only pairs with the top one.

    There is no p-value, because more reruns would buy any.
    """
    results, order = list(comparison.results.values()), comparison.ranking.order
    n_runs = max(result.main_runs.n_planned for result in results)
    scores = np.full((n_runs, len(results)), np.nan)
    for i, result in enumerate(results):
        scores[result.main_runs.numbers, i] = weighted_jaccard(result, result.matches.jaccard)
    n_pairs = None if len(order) <= _MOST_FOR_ALL_DIFFERENCES else len(order) - 1
    pairs = list(islice(combinations(order, 2), n_pairs))
    first, second = np.array(pairs, int).reshape(-1, 2).T
    gaps = (scores[:, first] - scores[:, second]).round(12)
    n_draws, mean = (~np.isnan(gaps)).sum(axis=0), mean_of_known(gaps)
    margin = stdtrit(np.maximum(n_draws - 1, 1), 0.975) * se_of_known(gaps)
    keys = _objects(list(comparison.results))
    return pd.DataFrame(
        {
            "first": keys[first],
            "second": keys[second],
            "difference": mean,
            "low": mean - margin,
            "high": mean + margin,
            "won": ratio((gaps > 0).sum(axis=0), n_draws),
            "lost": ratio((gaps < 0).sum(axis=0), n_draws),
            "n_draws": n_draws,
        }
    )


def recurrence_table(comparison: "Comparison") -> pd.DataFrame:
    """A cluster recurs where another candidate has one with a Jaccard above 0.75."""
    finished = list(comparison.results)
    keys = [finished[i] for i in comparison.ranking.order]
    results = [comparison.results[key] for key in keys]
    everyone = np.stack([result.codes for result in results])
    listed: set[tuple[int, int]] = set()
    sizes, rows = [], []
    for i, result in enumerate(results):
        matches = match_clusters(result.codes, everyone)
        for cluster in range(len(result.names)):
            if (i, cluster) not in listed:
                found = np.flatnonzero(matches.jaccard[:, cluster] > RECOVERED)
                twins = dict(zip(found, matches.best[found, cluster], strict=True))
                listed |= set(twins.items())
                sizes.append((result.sizes[cluster], len(twins)))
                rows.append(
                    [r.names[twins[j]] if j in twins else None for j, r in enumerate(results)]
                )
    table = pd.DataFrame(rows, columns=[comparison.label(key) for key in keys], dtype=object)
    counts = pd.DataFrame(sizes, columns=["size", "n_candidates"])
    order = counts.sort_values(["n_candidates", "size"], ascending=False, kind="stable").index
    return pd.concat([counts, table], axis=1).loc[order].reset_index(drop=True)
