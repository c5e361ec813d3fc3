"""`assess`, `sweep`, `compare` and `explore`: one analysis, with different candidates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from stabilize.analysis.grids import Entrants, expand_grid, name_estimators
from stabilize.analysis.inputs import Data, read_inputs
from stabilize.analysis.options import Keywords, Options, PerRow, Perturbations, showing_keywords
from stabilize.analysis.panel import Preprocessing, standard_panel
from stabilize.analysis.run import analyse
from stabilize.clusterers.candidate import as_estimator
from stabilize.clusterers.parameters import Estimator
from stabilize.judging.comparison import judge_lineup
from stabilize.judging.ranking import rank
from stabilize.results import rules
from stabilize.results.comparison import Comparison, Lineup
from stabilize.results.stability import Stability

# The panel of `explore` has several chances of a false gap, though they are far from independent.
_DECISIVE_P = 0.025


@showing_keywords
def assess(
    estimator: Estimator,
    X: Data,
    *,
    labels: PerRow = None,
    perturbations: Perturbations = ("bootstrap", "subsample", "seed", "init"),
    **options: Unpack[Keywords],
) -> Stability:
    """Find out which clusters are reproducible, and which are set apart by a gap.

    Parameters
    ----------
    estimator
        Anything with `fit_predict`, or with `fit` and `predict`, pipelines included; or a function
        `f(X)` or `f(X, random_state)` that returns labels. It is never changed.
    X
        An array, a sparse matrix, a pandas or polars frame, a distance matrix or an AnnData.
        For a clusterer of series, an array of rows x time x channels.
    labels
        An existing clustering, to be scored under its own names. -1 is noise, and rows whose
        label is missing are clustered but not scored. A `Merged` estimator joins them first.
        Like `groups`, `strata`, `truth` and `outcome`, it may name a column of a frame or of `obs`.
    perturbations
        Names or objects from `stabilize.perturbations`, or a dict that names them. The first
        that leaves rows out decides the verdicts.
    n_resamples
        Runs for each perturbation. "auto" stops as soon as every verdict is settled, and goes on
        to 500 while one is not.
    n_splits
        Half splits, for prediction strength, separation and held-out fit; 0 skips them. Also
        "auto", or a list of `(rows, rows)`.
    n_null
        Also cluster and resample so many look-alikes of the data that hold one population. The
        Jaccard that they reach is printed beside the real one, and confirms nothing.
    groups
        Resample whole groups of rows, such as donors or sites.
    strata
        Resample within these strata.
    metric
        By default the estimator's. "precomputed" says that `X` holds distances, for a function
        that cannot say so. "gower" turns a frame of mixed columns into distances first.
    assign
        How held-out rows join clusters: "predict", "centroid", "medoid", "average", "farthest",
        "nearest", "neighbours", or a classifier. By default the rule that suits the estimator.
    scale_counts
        Shrink the parameters that depend on the number of rows, such as `min_cluster_size`, with
        the share of rows drawn.
    embedding
        For an AnnData, the `obsm` key to cluster, or "X".
    truth
        Known classes to score the clusters against; missing where a row has none.
    outcome
        A class or number for each row. It is shown by cluster, and gets a `downstream` evaluation.
    describe
        Variables to compare the clusters on, in `.associations`: names of columns, which are then
        not clustered, or a frame, a Series or a dict of values.
    survival
        `(time, event)`, each a name or values. An event is 1 or True, and a censored row 0;
        "status=2" says which value of a column is the event.
    profile
        What `.profiles` shows: by default the columns of `X`. For an AnnData's genes, "X", "raw"
        or a layer's name. Also a table with the same rows, or False for none.
    coordinates
        Rows x 2, for the map. By default an AnnData's UMAP or t-SNE, else principal components.
    random_state
        With None, one is drawn and recorded in `.settings`. It also seeds the reference fit,
        unless the estimator has a seed of its own.
    n_jobs
        As in joblib, whose active backend is honoured. The result does not depend on it.
    progress
        "auto" shows a bar in a terminal or notebook.
    checkpoint
        A folder in which finished runs are kept, so that the same call resumes.
    accelerate
        False runs every fit through the estimator itself.

    Returns
    -------
    Stability

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> result = stabilize.assess(KMeans(2, n_init=10), X, random_state=0)
    >>> result.clusters["confirmed"].tolist()
    [True, True]
    """
    analysis = analyse(
        {None: as_estimator(estimator)}, X, Options(perturbations, labels, **options)
    )
    if analysis.errors:
        raise analysis.errors[None]
    return analysis.results[None]


@showing_keywords
def sweep(
    estimator: Estimator,
    X: Data,
    grid: Mapping[str, Iterable[object]],
    *,
    perturbations: Perturbations = ("bootstrap",),
    **options: Unpack[Keywords],
) -> Comparison:
    """Choose a parameter, such as the number of clusters, or find that no value shows clusters.

    Parameters
    ----------
    estimator, X
        As for `assess`, whose keywords also apply.
    grid
        The values of each parameter; every combination is tried. A pipeline's last step needs
        no prefix. The result's keys are a single parameter's values, else tuples of values.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> stabilize.sweep(KMeans(n_init=10), X, {"n_clusters": [2, 3, 4]}, random_state=0).best
    3
    """
    entrants = expand_grid(as_estimator(estimator), grid)
    return run_comparison(entrants, X, Options(perturbations, None, **options))


@showing_keywords
def compare(
    estimators: Mapping[Any, Estimator] | Sequence[Estimator],
    X: Data,
    *,
    perturbations: Perturbations = ("bootstrap", "subsample", "seed", "init"),
    **options: Unpack[Keywords],
) -> Comparison:
    """Rank estimators on identical draws, by the same score as `sweep`.

    Parameters
    ----------
    estimators
        A dict of names and estimators, or a list, which is named after the classes. In place of an
        estimator, a pair of it and a grid as for `sweep` gives a candidate for each combination,
        whose key is the name followed by the values: `("kmeans", 3)`.
    X
        As for `assess`, whose keywords also apply.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.cluster import AgglomerativeClustering, KMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> estimators = {
    ...     "kmeans": (KMeans(n_init=10), {"n_clusters": [2, 3]}),
    ...     "ward": AgglomerativeClustering(5),
    ... }
    >>> stabilize.compare(estimators, X, random_state=0).best
    ('kmeans', 3)
    """
    return run_comparison(name_estimators(estimators), X, Options(perturbations, None, **options))


@showing_keywords
def explore(
    X: Data,
    *,
    preprocessing: Preprocessing = "auto",
    perturbations: Perturbations = ("bootstrap",),
    **options: Unpack[Keywords],
) -> Comparison:
    """Find the best-supported clustering, or that there is none, with nothing to choose.

    It is `compare` on a standard panel: k-means, Ward's linkage, Gaussian mixtures and Leiden, each
    with its clusters joined, and plain mixtures and Leiden over a grid. For distances, other
    metrics and frames with text or categories, it is PAM and complete linkage.

    Parameters
    ----------
    X
        As for `assess`, whose keywords also apply. `n_resamples` and `n_splits` are "auto",
        which here stops at 30 runs and 20 splits.
    preprocessing
        A transformer or a list of them, which are refitted in every rerun; or None. "auto"
        standardises up to 50 columns if their spreads differ more than fivefold, unless they
        look like principal components.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(80, centers=[[0, 0], [9, 9]], random_state=0)
    >>> result = stabilize.explore(X, random_state=0)
    >>> result[result.best].clusters["size"].tolist()
    [40, 40]
    """
    given: Keywords = {"n_resamples": "auto", "n_splits": "auto", **options}
    chosen = Options(perturbations, None, most_rounds=2, **given)
    dataset = read_inputs(X, [], replace(chosen, metric=None, profile=False)).dataset
    if dataset.matrix is None and chosen.metric is None and preprocessing in ("auto", None):
        chosen = replace(chosen, metric="gower")
    entries, notes = standard_panel(dataset, chosen.metric, preprocessing)
    if chosen.metric in ("cosine", "correlation"):  # the panel's steps have seen to it
        chosen = replace(chosen, metric=None)
    return run_comparison(name_estimators(entries), X, chosen, notes, _DECISIVE_P)


def run_comparison(
    entrants: Entrants,
    X: Data,
    options: Options,
    notes: Sequence[str] = (),
    decisive_p: float = 1.0,
) -> Comparison:
    """Analyse all candidates on the same draws, and rank those that finish."""
    estimators = entrants.estimators
    analysis = analyse(estimators, X, options)
    if not analysis.results:
        key, error = next(iter(analysis.errors.items()))
        raise type(error)(f"Every candidate failed. The first, {key!r}: {error}") from error
    failures = {key: str(analysis.errors[key]) for key in estimators if key in analysis.errors}
    judging = replace(rules.RULES, decisive_p=decisive_p)
    lineup = Lineup(
        candidates=list(estimators),
        results=analysis.results,
        failures=failures,
        grid=entrants.grid,
        parameters=entrants.parameters,
        algorithms=entrants.algorithms,
        ranking=rank(list(analysis.results.values()), judging.decisive_p),
    )
    return judge_lineup(lineup, judging, [*notes, *analysis.notes])
