"""Gather `X` and everything that is given row by row, and refuse what cannot be used."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import VALID_METRICS

from stabilize.analysis.options import Options
from stabilize.clusterers.candidate import declared_input, describe
from stabilize.data import annotated
from stabilize.data.annotations import complete_codes, per_row
from stabilize.data.dataset import (
    Dataset,
    Kind,
    Values,
    as_dataset,
    as_numbers,
    count_distinct_rows,
    refuse_row_counters,
)
from stabilize.data.gower import gower_distances, is_category
from stabilize.data.pairwise import as_square, looks_like_distances
from stabilize.draws import Population
from stabilize.errors import InputError
from stabilize.results.context import Truth
from stabilize.runs import NOT_DRAWN, encode, label_type, plain_names
from stabilize.text import count

_ROLES = ("labels", "groups", "strata", "truth", "outcome")
# Clustering on these would make the clusters agree with them.
_NEVER_FEATURES = ("labels", "truth", "outcome")


@dataclass(frozen=True)
class Inputs:
    """The checked input of an analysis."""

    dataset: Dataset
    population: Population
    holds: str
    metric: Any  # the user's, where it describes features
    labels: tuple[np.ndarray, pd.Index] | None
    truth: Truth | None
    outcome: pd.Series | None
    map: tuple[np.ndarray, str] | None
    has_categories: bool
    notes: list[str]


def read_inputs(X: Any, estimators: Iterable[Any], options: Options) -> Inputs:
    roles = {role: getattr(options, role) for role in _ROLES if getattr(options, role) is not None}
    notes: list[str] = []
    coordinates, map_name = options.coordinates, "the given coordinates"
    if annotated.is_anndata(X):
        dataset = replace(
            as_dataset(annotated.embedding_of(X, options.embedding)),
            index=X.obs_names,
            has_own_index=True,
        )
        roles = {
            role: annotated.obs_column(X.obs, value, role) if isinstance(value, str) else value
            for role, value in roles.items()
        }
        if coordinates is None and (key := next((k for k in annotated.MAPS if k in X.obsm), None)):
            coordinates, map_name = np.asarray(X.obsm[key])[:, :2], annotated.MAPS[key]
    else:
        dataset = _without_roles(as_dataset(X), roles, notes)
    kind = _what_x_holds(estimators, options.metric)
    is_gower = options.metric == "gower"
    has_categories = False
    if kind == "features" or is_gower:
        refuse_row_counters(dataset)
    if is_gower:
        frame = pd.DataFrame(dataset.values.original).infer_objects()
        has_categories = any(is_category(column) for _, column in frame.items())
        distances = gower_distances(frame)
        dataset = replace(dataset, values=Values(distances, distances, kind))
    elif kind != "features":
        dataset = as_square(dataset, kind)
    matrix = dataset.values.matrix
    if matrix is not None and count_distinct_rows(matrix, 2) < 2:
        raise InputError(
            f"All {dataset.n_rows:,} rows of X are equal, so there is nothing to cluster."
        )
    if kind == "features" and isinstance(matrix, np.ndarray) and looks_like_distances(matrix):
        notes.append(
            "X looks like a matrix of distances, but was clustered as a table of features. To "
            "cluster by those distances, use an estimator with metric='precomputed'."
        )
    return Inputs(
        dataset=dataset,
        population=_population(dataset, roles.get("groups"), roles.get("strata")),
        holds="gower" if is_gower else kind,
        metric=options.metric if kind == "features" else None,
        labels=encode(per_row(roles["labels"], "labels", dataset)) if "labels" in roles else None,
        truth=_truth(roles["truth"], dataset) if "truth" in roles else None,
        outcome=per_row(roles["outcome"], "outcome", dataset, partial=True)
        if "outcome" in roles
        else None,
        map=None if coordinates is None else (_checked_map(coordinates, dataset.n_rows), map_name),
        has_categories=has_categories,
        notes=notes,
    )


def _without_roles(dataset: Dataset, roles: dict[str, Any], notes: list[str]) -> Dataset:
    """Take the columns that have a role out of a frame, and put their values in `roles`."""
    frame, dropped = dataset.values.original, []
    if not isinstance(frame, pd.DataFrame):
        return dataset
    for role, value in roles.items():
        if isinstance(value, str):
            if value not in frame:
                raise InputError(f"{role}={value!r} is not a column of X.")
            roles[role] = frame[value]
            dropped.append(value)
        elif role in _NEVER_FEATURES and _is_column_of(frame, value):
            notes.append(f"Column {value.name!r} of X is the {role}, so it was not clustered.")
            dropped.append(value.name)
    if not dropped:
        return dataset
    kept = as_dataset(frame.drop(columns=dropped))
    values = replace(kept.values, was_polars=dataset.values.was_polars)
    return replace(kept, values=values, has_own_index=dataset.has_own_index)


def _is_column_of(frame: pd.DataFrame, values: Any) -> bool:
    if getattr(values, "name", None) not in frame:
        return False
    return pd.Series(np.asarray(values)).equals(pd.Series(np.asarray(frame[values.name])))


def _what_x_holds(estimators: Iterable[Any], metric: Any) -> Kind:
    claims: dict[Kind, str] = {}
    if metric in ("precomputed", "gower"):
        claims["distances"] = f"metric={metric!r} gives"
    elif not (metric is None or callable(metric) or metric in VALID_METRICS["brute"]):
        raise InputError(
            f"Unknown metric {metric!r}. Use 'precomputed', 'gower', or one of scikit-learn's."
        )
    for estimator in estimators:
        if (kind := declared_input(estimator)) and kind not in claims:
            claims[kind] = f"{describe(estimator)} expects"
    if len(claims) > 1:
        (first, who), (second, other) = list(claims.items())[:2]
        raise InputError(
            f"X cannot hold both: {who} {first}, but {other} {second}. For distances, use an "
            "estimator that takes metric='precomputed'."
        )
    return next(iter(claims), "features")


def _population(dataset: Dataset, groups: Any, strata: Any) -> Population:
    group_codes = None if groups is None else complete_codes(groups, "groups", dataset)
    if group_codes is not None and group_codes.max() == 0:
        raise InputError("All rows are in one group, so there are no groups to resample.")
    population = Population(dataset.n_rows, dataset.n_columns, group_codes)
    if strata is None:
        return population
    by_unit = by_row = complete_codes(strata, "strata", dataset)
    if group_codes is not None:
        by_unit = np.empty(population.n_units, int)
        by_unit[group_codes] = by_row
        if len(mixed := np.unique(group_codes[by_unit[group_codes] != by_row])):
            raise InputError(
                f"Each group must lie within one stratum, but {count(len(mixed), 'group')} "
                "span several. Give only groups, or strata that are constant within a group."
            )
    if by_unit.max() + 1 == len(by_unit):
        raise InputError(
            "Every stratum has a single row or group, so there is nothing to resample."
        )
    units = np.split(np.argsort(by_unit, kind="stable"), np.cumsum(np.bincount(by_unit))[:-1])
    return replace(population, strata=tuple(units))


def _truth(values: Any, dataset: Dataset) -> Truth:
    """Only a missing value means "no class": classes are often coded as -1 and 1."""
    codes, found = pd.factorize(per_row(values, "truth", dataset, partial=True), sort=True)
    if (codes >= 0).sum() < 2:
        raise InputError("truth gives a class for fewer than two rows.")
    return Truth(
        np.where(codes < 0, NOT_DRAWN, codes).astype(label_type(len(found))), plain_names(found)
    )


def _checked_map(coordinates: Any, n_rows: int) -> np.ndarray:
    points = as_numbers(np.asarray(coordinates))
    if points is None or points.shape != (n_rows, 2):
        raise InputError(f"coordinates must be two numbers for each of the {n_rows:,} rows.")
    return points
