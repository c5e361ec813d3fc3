"""One clustering's result in plain sentences."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stabilize.metrics.agreement import MOST_RUNS_FOR_ALL_PAIRS, PARTNERS_WHEN_SAMPLED
from stabilize.metrics.separation.evidence import SEPARATED
from stabilize.metrics.summary import mean_of_known
from stabilize.results.verdicts import REPRODUCIBLE
from stabilize.text import count, listing, quoted

if TYPE_CHECKING:
    from stabilize.results.stability import Stability

_MOST_SENTENCES = 10
_MOST_NAMED = 8


def against_threshold(value: float, threshold: float, digits: int = 2) -> str:
    """Round, but never from below a threshold up onto it."""
    rounded = round(value, digits)
    return f"{rounded - 10.0**-digits if value < threshold <= rounded else rounded:z.{digits}f}"


def under(name: str) -> str:
    """'under the bootstrap'."""
    return {"bootstrap": "under the bootstrap", "subsample": "under subsampling"}.get(
        name, "in the given runs" if name == "runs" else f"under '{name}'"
    )


def stability_finding(result: "Stability") -> list[str]:
    """The headline, then a sentence for the confirmed clusters and one for each of the others."""
    table = result.clusters
    if table.empty:
        return ["The clustering calls every row noise, so there is no cluster to judge."]
    judged = table[table["reproducible"].notna()]
    if judged.empty:
        return ["No cluster can be judged.", *_unjudged_sentences(table)]

    n_reproducible = int(judged["reproducible"].sum())
    sentences = [
        f"{n_reproducible} of {count(len(table), 'cluster')} {_is(n_reproducible)} reproducible "
        f"{under(result.main_name)} ({count(len(result.main_runs), 'run')})."
    ]
    is_confirmed = judged["confirmed"].fillna(False).astype(bool)
    if is_confirmed.any():
        sentences.append(
            f"{_subject(judged.index[is_confirmed])} confirmed: reproducible, and set apart from "
            "every neighbour by a gap in held-out rows."
        )
    elif n_reproducible and not result.model.no_separation:
        sentences.append(
            "No cluster is confirmed: slices of one population can be as reproducible."
        )
    explained = judged[~is_confirmed & ~(judged["reproducible"] & judged["separated"].isna())]
    explained = explained.sort_values("jaccard", kind="stable")
    sentences += map(_cluster_sentence, explained.head(_MOST_SENTENCES).itertuples())
    if len(explained) > _MOST_SENTENCES:
        sentences.append(
            f"The table has {len(explained) - _MOST_SENTENCES} more that are not confirmed."
        )
    if len(close := judged.index[judged["borderline"].astype(bool)]):
        sentences.append(
            f"{_subject(close)} borderline, within two standard errors of {REPRODUCIBLE}: more "
            "runs "
            "could change the verdict."
        )
    is_near = (judged["separation"] - SEPARATED).abs() <= 2 * judged["separation_se"]
    if len(close := judged.index[is_near & judged["reproducible"].astype(bool)]):
        sentences.append(
            f"{_subject(close)} within two standard errors of a separation of {SEPARATED}: more "
            "splits could change what is confirmed."
        )
    sentences += _unjudged_sentences(table)
    if result.model.no_separation:
        sentences.append(f"Separation was not judged: {result.model.no_separation}.")
    return sentences


def _is(n: int) -> str:
    return "is" if n == 1 else "are"


def _subject(names: pd.Index) -> str:
    if len(names) > _MOST_NAMED:
        return f"{len(names):,} clusters are"
    noun = "Cluster" if len(names) == 1 else "Clusters"
    return f"{noun} {listing(map(quoted, names), _MOST_NAMED)} {_is(len(names))}"


def _cluster_sentence(row: Any) -> str:
    subject = f"Cluster {quoted(row.Index)} ({count(row.size, 'row')})"
    jaccard = f"Jaccard {against_threshold(row.jaccard, REPRODUCIBLE)}"
    if not row.reproducible:
        return f"{subject} is not reproducible: {jaccard}, and it {row.fate}."
    neighbour = (
        "any other cluster" if pd.isna(row.neighbour) else f"cluster {quoted(row.neighbour)}"
    )
    return (
        f"{subject} is reproducible ({jaccard}), but no gap is shown to {neighbour} "
        f"(separation {against_threshold(row.separation, SEPARATED, 1)}, below {SEPARATED})."
    )


def _unjudged_sentences(table: pd.DataFrame) -> list[str]:
    sentences = []
    for reason, rows in table[table["reproducible"].isna()].groupby("reason", sort=False):
        why = str(reason) if len(rows) == 1 else str(reason).replace("it ", "each ", 1)
        sentences.append(f"{_subject(rows.index)} not judged: {why}.")
    return sentences


def cautions(result: "Stability") -> list[str]:
    """Notes that follow from the figures."""
    notes = []
    if len(result.names) < 2:
        found = "one cluster" if len(result.names) else "only noise"
        notes.append(f"The clustering has {found}. Finding that again is no evidence of structure.")
    for name, runs in result.runs.items():
        if (n_empty := np.count_nonzero(runs.labels.max(axis=1) < 1)) > 1:
            notes.append(
                f"{n_empty} of {len(runs)} '{name}' runs found one cluster or only noise. Pairs of "
                "such runs agree trivially, and are left out of ARI and AMI."
            )
    if any(len(runs) > MOST_RUNS_FOR_ALL_PAIRS for runs in result.runs.values()):
        notes.append(
            f"With more than {MOST_RUNS_FOR_ALL_PAIRS} runs, ARI and AMI compare each run with "
            f"{PARTNERS_WHEN_SAMPLED} others, not with all."
        )
    notes += _atypical_reference(result)
    filled = result.splits.values("strength", 1)
    is_often_short = mean_of_known(np.where(np.isnan(filled), np.nan, filled < 1)) > 0.2
    if is_often_short and result.prediction_strength > 0.7:
        notes.append(
            "Prediction strength may flatter this clustering: in many splits the prediction "
            "filled fewer clusters than were fitted, and the measure punishes only splitting."
        )
    if len(result.sample) < len(result.codes):
        notes.append(
            f"The silhouette, the consensus figures and the map use a random "
            f"{len(result.sample):,} of the {len(result.codes):,} rows."
        )
    return notes


def _atypical_reference(result: "Stability") -> list[str]:
    if result.model.reference != "estimator" or len(result.names) < 2:
        return []
    has_seed = len(result.runs.get("seed", [None])) > 0
    advice = (
        "a poor local optimum: try more starts (n_init) or another seed"
        if has_seed
        else "an accident of these very rows"
    )
    for name, figures in result.agreements.items():
        margin = max(0.05, 2 * np.nan_to_num(figures.ari_se))
        if figures.ari > figures.ari_reference + margin:
            return [
                f"The '{name}' reruns agree with each other (ARI {figures.ari:.2f}) more than with "
                f"the reference clustering ({figures.ari_reference:.2f}), which may be {advice}."
            ]
    return []
