"""The tables of a `Stability`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stabilize.metrics import agreement
from stabilize.metrics.jaccard import DISSOLVED, RECOVERED, likeliest_alternative
from stabilize.metrics.separation.evidence import SEPARATED, gap_errors, weakest_gaps
from stabilize.metrics.summary import mean_of_known, ratio, sd_of_known, se_of_known
from stabilize.results import verdicts
from stabilize.results.context import Truth
from stabilize.results.verdicts import NOT_JUDGED, REPRODUCIBLE, named, nullable
from stabilize.runs import NOISE

if TYPE_CHECKING:
    from stabilize.results.stability import Stability

_HELD_OUT_FIT = ("reconstruction_error", "reduction_error", "log_likelihood")


def cluster_figures(result: "Stability") -> dict[str, Any]:
    """The columns of the cluster table."""
    names, by_run = result.names, result.matches.jaccard
    judged = result.judged
    jaccard, error = mean_of_known(by_run), se_of_known(by_run)
    n_present = (~np.isnan(by_run)).sum(axis=0)
    reproducible = nullable(jaccard >= REPRODUCIBLE, judged)
    fate, partner = verdicts.fates(result.matches, names)

    separation, neighbour = np.full(len(names), np.nan), np.full(len(names), -1)
    separation_se = separation.copy()
    if (evidence := result.gap_evidence) is not None:
        gaps, neighbours = weakest_gaps(evidence, np.ones((1, len(evidence.trials))))
        separation[judged], neighbour[judged] = gaps[0, judged], neighbours[0, judged]
        separation_se = gap_errors(evidence, neighbour)
    separated = nullable(separation >= SEPARATED, ~np.isnan(separation))
    strength = result.splits.records.get("strength", np.empty((0, 3 + len(names))))[:, 3:]

    columns = {
        "size": result.sizes,
        "jaccard": jaccard,
        "jaccard_se": error,
        "present": ratio(n_present, len(by_run)),
        "dissolved": ratio((by_run <= DISSOLVED).sum(axis=0), n_present),
        "recovered": ratio((by_run > RECOVERED).sum(axis=0), n_present),
        "prediction_strength": mean_of_known(strength),
        "verdict": _text(
            [
                verdicts.verdict(j) if ok else NOT_JUDGED
                for j, ok in zip(jaccard, judged, strict=True)
            ]
        ),
        "reproducible": reproducible,
        "borderline": nullable(~(np.abs(jaccard - REPRODUCIBLE) > 2 * error), judged),
        "fate": _text(fate),
        "merges_with": named(partner, names),
        "separation": separation,
        "separation_se": separation_se,
        "neighbour": named(neighbour, names),
        "separated": separated,
        "confirmed": reproducible & separated,
        "reason": _text([reason or result.model.no_separation for reason in result.unjudged]),
    }
    if result.group_support is not None:
        columns["n_groups"] = result.group_support[:, 0]
    if result.geometry is not None:
        values, codes = result.geometry.silhouettes, result.codes[result.sample]
        known = ~np.isnan(values)
        totals, counts = (np.bincount(codes[known], w, len(names)) for w in (values[known], None))
        columns["silhouette"] = ratio(totals, counts)
    if result.truth is not None:
        counts = _class_counts(result, result.truth)[1:]
        majority = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
        columns["majority_class"] = named(majority, result.truth.names)
        columns["purity"] = ratio(counts.max(axis=1), counts.sum(axis=1))
    return columns


def _text(words: list[Any]) -> np.ndarray:
    return np.array(words, object)


def agreement_table(result: "Stability") -> pd.DataFrame:
    """A perturbation that cannot affect the estimator has no runs, and NaN."""
    rows = [
        {"n_runs": len(runs), "n_failed": runs.n_failed, **result.agreements[name]._asdict()}
        for name, runs in result.runs.items()
    ]
    return pd.DataFrame(rows, pd.Index(list(result.runs), name="perturbation"))


def sample_table(result: "Stability") -> pd.DataFrame:
    matches = result.matches
    alternative = likeliest_alternative(result.codes, result.main_runs.labels, matches.owner)
    columns = {
        "cluster": named(result.codes, result.names, NOISE),
        "stability": matches.row_stability,
        "alternative": named(alternative, result.names),
    }
    if result.geometry is not None:
        columns["silhouette"] = np.full(len(result.codes), np.nan)
        columns["silhouette"][result.sample] = result.geometry.silhouettes
    return pd.DataFrame(columns, result.index)


def _class_counts(result: "Stability", truth: Truth) -> np.ndarray:
    """(Noise, then the clusters) x classes."""
    known, shape = truth.codes >= 0, (len(result.names) + 1, len(truth.names))
    cells = (result.codes[known].astype(int) + 1) * shape[1] + truth.codes[known]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def contingency_table(result: "Stability", truth: Truth) -> pd.DataFrame:
    counts = np.roll(_class_counts(result, truth), -1, axis=0)
    index = pd.Index([*result.names, NOISE], name="cluster")
    table = pd.DataFrame(counts, index, truth.names.rename("class"))
    return table if counts[-1].any() else table.iloc[:-1]


def index_values(result: "Stability") -> dict[str, float]:
    """Each figure that applies. `_sd` is its spread over the runs, or over the held-out halves."""
    values: dict[str, Any] = {}
    if (geometry := result.geometry) is not None:
        values["silhouette"] = mean_of_known(geometry.silhouettes)
        values["calinski_harabasz"] = geometry.calinski_harabasz
        values["davies_bouldin"] = geometry.davies_bouldin
    if result.truth is not None:
        sums = agreement.against(
            result.truth.codes, np.vstack([result.codes, result.main_runs.labels])
        )
        for name in agreement.EXTERNAL_INDICES:
            scores = agreement.index_values(name, sums)
            values[name], values[f"{name}_sd"] = scores[0], sd_of_known(scores[1:])
    for name in _HELD_OUT_FIT:
        if len(scores := result.splits.values(name)):
            values[name], values[f"{name}_sd"] = mean_of_known(scores), sd_of_known(scores)
    values["pac"], values["consensus_area"] = result.consensus().pac, result.consensus().area
    if result.downstream is not None:
        values["downstream_gain"], values["downstream_gain_sd"] = result.downstream.table.loc[
            "gain"
        ]
    return {name: float(value) for name, value in values.items()}
