"""`branches`: support for every branch of a hierarchical tree."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from stabilize.analysis.identity import input_identity, library_versions
from stabilize.analysis.inputs import Data, Inputs, read_inputs
from stabilize.analysis.models import model_of
from stabilize.analysis.options import MOST_RUNS, Options, PerRow, check_range
from stabilize.analysis.tree_runs import (
    NO_DISTANCE,
    blocks_of,
    bytes_of_a_tree,
    regrow,
    sums_by_scale,
)
from stabilize.clusterers.candidate import Candidate, make_candidate
from stabilize.clusterers.families.trees import TreeFamily
from stabilize.clusterers.fitting import FIT_ERRORS, Failure
from stabilize.clusterers.parameters import Estimator, describe, final_step
from stabilize.clusterers.tree_growing import TreeGrower, UndefinedDistanceError
from stabilize.data.dataset import Dataset, dominant_column_note, unusable_values
from stabilize.data.pairwise import outside_metric
from stabilize.data.transforms import TopVariance
from stabilize.engine.checkpoint import Checkpoint, choose_seed
from stabilize.engine.isolation import collected_warnings, isolated
from stabilize.engine.tree_job import TreeJob
from stabilize.errors import InputError
from stabilize.judging.branches import judge_branches
from stabilize.memory import require_memory
from stabilize.metrics.branch_support import spans_of
from stabilize.results import rules
from stabilize.results.branches import Branches, Tree
from stabilize.results.context import Model, Settings
from stabilize.text import count

_SCALES = np.arange(5, 15) / 10
# Half of fewer would not give a correlation.
FEWEST_FEATURES = 6
_MOST_WARNINGS = 3


def branches(
    estimator: Estimator,
    X: Data,
    *,
    resample: Literal["features", "rows"] = "features",
    n_resamples: int = 1000,
    truth: PerRow = None,
    groups: PerRow = None,
    strata: PerRow = None,
    metric: Literal["precomputed", "gower"] | None = None,
    embedding: str | None = None,
    random_state: int | None = None,
    n_jobs: int = -1,
    progress: bool | str = "auto",
    checkpoint: str | Path | None = None,
    accelerate: bool = True,
) -> Branches:
    """Find out which branches of a hierarchical tree come back when the data are resampled.

    Parameters
    ----------
    estimator
        An `AgglomerativeClustering`, or a pipeline that ends in one. Where it cuts the tree does
        not matter. pvclust's default is `linkage="average", metric="correlation"`.
    X
        As for `assess`. Its rows are the leaves, so transpose a table with samples in columns.
        Under the correlation distance, values may be missing.
    resample
        "features" draws columns with replacement at ten scales, and gives `bp` and `au` as
        pvclust does. "rows" makes bootstrap resamples of the rows. Both give `jaccard`.
    n_resamples
        The number at each scale.
    truth
        Known classes, to be shown beside the leaves.
    groups, strata
        As for `assess`, when rows are resampled.
    metric
        "gower" turns a frame of mixed columns into distances, for an estimator with
        `metric="precomputed"`. Any other metric is the estimator's own.
    embedding, random_state, n_jobs, progress, checkpoint, accelerate
        As for `assess`.

    Returns
    -------
    Branches

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.cluster import AgglomerativeClustering
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(9, n_features=50, centers=3, shuffle=False, random_state=0)
    >>> result = stabilize.branches(AgglomerativeClustering(), X, n_resamples=100, random_state=0)
    >>> result.table.query("size == 3")["supported"].tolist()
    [True, True, True]
    """
    check_range("n_resamples", n_resamples, 2, MOST_RUNS)
    options = Options(
        perturbations=(),
        labels=None,
        n_resamples=n_resamples,
        groups=groups,
        strata=strata,
        metric=metric,
        embedding=embedding,
        truth=truth,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
        accelerate=accelerate,
        profile=False,
    )
    _check_request(estimator, resample, options)
    inputs = read_inputs(X, [estimator], options)
    dataset = inputs.dataset
    if resample == "features":
        _check_columns(dataset)
    store = None if checkpoint is None else Checkpoint(checkpoint)
    seed = choose_seed(random_state, store)
    candidate = make_candidate(None, estimator, dataset.kind)
    identity = input_identity({None: estimator}, inputs, options, seed) if store else {}
    identity |= {"what is resampled": resample}

    with isolated():
        with collected_warnings() as raised:
            linkage = _whole_tree(candidate, dataset, seed)
            grower = TreeGrower(
                candidate, dataset.for_workers(candidate.wants_original), seed, accelerate
            )
            grower.share_among_rows() if resample == "rows" else grower.share_among_columns()
        sizes = [None] if resample == "rows" else _sizes(dataset.n_columns)
        blocks = {b.stage: b for size in sizes for b in blocks_of(dataset, n_resamples, size)}
        job = TreeJob(grower, inputs.population, spans_of(linkage), seed, blocks)
        outcomes = regrow(job, options, store, identity)

    sums, notes = sums_by_scale(job, outcomes, n_resamples)
    warned = {*raised, *(text for outcome in outcomes.values() for text in outcome.warnings)}
    notes += [
        f"A warning was raised while trees were built, which still count. {text}"
        for text in sorted(warned)[:_MOST_WARNINGS]
    ]
    tree = Tree(
        index=dataset.index,
        linkage=linkage,
        resample=resample,
        n_resamples=int(n_resamples),
        settings=_settings(inputs, estimator, resample, n_resamples, seed),
        model=_uncut(model_of(candidate)),
        truth=inputs.truth,
    )
    return judge_branches(tree, sums, rules.RULES, [*_data_notes(inputs, grower), *notes])


def _check_request(estimator: Estimator, resample: str, options: Options) -> None:
    if not TreeFamily.claims(final_step(estimator)):
        raise InputError(
            "branches needs a tree: pass an AgglomerativeClustering(...), or a pipeline that ends "
            f"in one, not {describe(final_step(estimator))}."
        )
    if resample not in ("features", "rows"):
        raise InputError(f"resample must be 'features' or 'rows', not {resample!r}.")
    if options.metric not in (None, "precomputed", "gower"):
        raise InputError(
            f"The tree is built with the estimator's own metric. Give metric={options.metric!r} "
            "to AgglomerativeClustering."
        )
    if resample == "features" and not (options.groups is None and options.strata is None):
        raise InputError("groups and strata are for resample='rows' (--resample rows).")


def _check_columns(dataset: Dataset) -> None:
    way_out = "Use resample='rows' (--resample rows)."
    if dataset.kind != "features":
        raise InputError(f"A tree of {dataset.kind} has no features to resample. {way_out}")
    if dataset.n_columns < FEWEST_FEATURES:
        raise InputError(
            f"Resampling features takes at least {FEWEST_FEATURES}, and X has "
            f"{count(dataset.n_columns, 'column')}. {way_out}"
        )


def _whole_tree(candidate: Candidate, dataset: Dataset, seed: int) -> np.ndarray:
    """By the estimator itself, so that ties fall as in the user's own dendrogram."""
    require_memory(
        bytes_of_a_tree(dataset), f"A tree of {dataset.n_rows:,} rows", "Use fewer rows."
    )
    grower = TreeGrower(candidate, dataset, seed, accelerate=False)
    try:
        return grower.on_rows(np.arange(dataset.n_rows), seed)
    except UndefinedDistanceError as error:
        first, second = dataset.index[list(error.rows)]
        raise InputError(
            f"Rows {first} and {second} have no correlation: {NO_DISTANCE}. Drop row {first}."
        ) from error
    except FIT_ERRORS as error:
        problem = unusable_values(dataset)
        if problem and "missing" in problem and grower.metric != "correlation":
            problem += " Only the correlation distance takes missing values."
        if not problem and not candidate.steps and dataset.matrix is not None:
            problem = outside_metric(dataset.matrix, str(grower.metric), dataset.index)
        failed = f"{describe(candidate.clusterer)} failed on all rows. {Failure.of(error).message}"
        raise InputError(problem or failed) from error


def _sizes(n_columns: int) -> list[int | None]:
    return np.unique(np.round(_SCALES * n_columns)).astype(int).tolist()


def _data_notes(inputs: Inputs, grower: TreeGrower) -> list[str]:
    dataset, notes, candidate = inputs.dataset, list(inputs.notes), grower.candidate
    depends_on_units = not candidate.steps and dataset.kind == "features"
    if depends_on_units and (note := dominant_column_note(dataset)):
        notes.append(note)
    if n_missing := grower.n_missing():
        notes.append(
            f"With {count(n_missing, 'missing value')}, each correlation is over the columns that "
            "both rows have."
        )
    return notes


def _uncut(model: Model) -> Model:
    cuts = ("n_clusters", "distance_threshold")
    return replace(model, phrases={k: words for k, words in model.phrases.items() if k not in cuts})


def _settings(
    inputs: Inputs, estimator: Estimator, resample: str, n_resamples: int, seed: int
) -> Settings:
    dataset, population = inputs.dataset, inputs.population
    runs = f"{n_resamples:,} bootstrap resamples of the rows (repeats dropped)"
    if resample == "features":
        sizes = _sizes(dataset.n_columns)
        runs = (
            f"{n_resamples:,} resamples of the columns, with replacement, at each of {len(sizes)} "
            f"sizes from {sizes[0]:,} to {sizes[-1]:,} columns"
        )
        if any(isinstance(step, TopVariance) for _, step in getattr(estimator, "steps", ())):
            runs += ", always keeping the same share of them"
    return Settings(
        n_rows=dataset.n_rows,
        n_columns=dataset.n_columns,
        columns=dataset.columns,
        holds=inputs.holds,
        perturbations={resample: runs},
        deciding=resample,
        random_state=seed,
        versions=library_versions([estimator]),
        n_groups=None if population.groups is None else population.n_units,
        n_strata=len(population.strata) or None,
    )
