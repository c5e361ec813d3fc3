"""A candidate whose reference fit worked, and what can be asked about its clusters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.plan import Plan
from stabilize.analysis.reference import Reference
from stabilize.clusterers.candidate import Candidate
from stabilize.engine.held_out import Target
from stabilize.metrics.agreement import ari_between
from stabilize.metrics.indices import cluster_sizes
from stabilize.metrics.separation.evidence import FEWEST_GROUPS, MOST_CLUSTERS
from stabilize.results.context import Downstream
from stabilize.results.verdicts import FEWEST_ROWS
from stabilize.runs import NOISE
from stabilize.text import count

# The separation test samples large halves: at least this many rows, and more for rare clusters.
_GAP_ROWS = 10_000
_GAP_ROWS_OF_SMALLEST = 200
_MOST_GAP_VALUES = 2e7
_NO_DISTANCES = "X is not numeric, or the estimator's metric is unknown to scikit-learn"


@dataclass
class Subject:
    """`skipped` holds the perturbations that it takes no part in, and None for the splits."""

    candidate: Candidate
    reference: Reference
    names: pd.Index
    target: Target
    no_separation: str | None
    skipped: set[str | None]
    notes: list[str]
    downstream: Downstream | None = None


def make_subject(candidate: Candidate, reference: Reference, inputs: Inputs, plan: Plan) -> Subject:
    codes, names = inputs.labels or (reference.codes, reference.names)
    notes = [] if inputs.labels is None else _compare_with_own_labels(codes, reference)
    skipped: set[str | None] = set()
    reasons = []
    for name in plan.perturbations:
        if reason := plan.why_not_applicable(name, candidate, inputs.dataset.n_columns):
            skipped.add(name)
            reasons.append(f"'{name}', as {reason}")
    if reasons:
        notes.append(f"Not applicable, and skipped: {'; '.join(reasons)}.")
    if reference.matrix is None and candidate.assign != "predict":
        skipped.add(None)
        notes.append(f"There is no prediction strength: {_NO_DISTANCES}.")

    sizes = cluster_sizes(codes)
    no_separation = _why_no_separation(candidate, reference, inputs, plan, sizes)
    is_large = np.append(sizes >= FEWEST_ROWS, False)
    gap_codes = None if no_separation else np.where(is_large[codes], codes, NOISE).astype(np.int32)
    gap_rows = _GAP_ROWS
    if gap_codes is not None:
        rarest = sizes[is_large[:-1]].min(initial=len(codes)) / len(codes)
        width = max(min(reference.matrix.shape[1], 500), len(sizes))
        while (
            gap_rows * rarest < _GAP_ROWS_OF_SMALLEST and 8 * gap_rows * width <= _MOST_GAP_VALUES
        ):
            gap_rows *= 4
    target = Target(codes, len(names), gap_codes, gap_rows)
    return Subject(candidate, reference, names, target, no_separation, skipped, notes)


def _compare_with_own_labels(codes: np.ndarray, reference: Reference) -> list[str]:
    ari = ari_between(codes, reference.codes)
    if ari == 1:
        return []
    return [
        f"The estimator does not reproduce the given labels on all rows: it finds "
        f"{count(len(reference.names), 'cluster')}, with an ARI of {min(ari, 0.99):.2f} against "
        "them. Low scores may reflect that difference of method or settings, and not the data."
    ]


def _why_no_separation(
    candidate: Candidate, reference: Reference, inputs: Inputs, plan: Plan, sizes: np.ndarray
) -> str | None:
    population, matrix = inputs.population, reference.matrix
    if not plan.n_runs[None]:
        return "no half splits were made"
    if len(sizes) < 2:
        return "there are fewer than two clusters"
    if len(sizes) > MOST_CLUSTERS:
        return f"there are more than {MOST_CLUSTERS} clusters"
    if matrix is None:
        return _NO_DISTANCES
    if candidate.space == "similarities":
        return "X holds similarities, which give no density"
    if candidate.space == "distances" and sparse.issparse(matrix):
        return "the distance matrix is sparse"
    if inputs.has_categories:
        return "categories have gaps between them by definition"
    if population.groups is not None and population.n_units < FEWEST_GROUPS:
        return f"it takes at least {FEWEST_GROUPS} groups to hold enough of them out"
    return None
