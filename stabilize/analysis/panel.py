"""The candidates that `explore` compares, chosen by the kind and size of the data."""

from importlib.util import find_spec
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stabilize.analysis.merged import STARTS_FOR_PIECES, Merged, n_pieces_for
from stabilize.clusterers.leiden import Leiden
from stabilize.clusterers.parameters import Estimator, MetricName, for_reference
from stabilize.clusterers.preparation import Prepared
from stabilize.data.dataset import (
    Dataset,
    as_matrix,
    count_distinct_rows,
    is_sparse,
    unusable_values,
)
from stabilize.data.row_scaling import RowScaler
from stabilize.draws import Draw
from stabilize.errors import InputError, import_extra

Preprocessing: TypeAlias = Literal["auto"] | Estimator | list[Estimator] | None
Entry: TypeAlias = Estimator | tuple[Estimator, dict[str, list[float]]]

_MOST_ROWS_FOR_TREES = 5000  # their time and memory grow with the square of the rows
_MOST_ROWS_FOR_GRIDS = 20_000
_FEWEST_ROWS_FOR_GRAPHS = 50
_MOST_COLUMNS, _COMPONENTS = 200, 50
_COMPONENTS_FOR_MIXTURES = 15
_MOST_CLUSTERS = 8
_RESOLUTIONS = [0.1, 0.3, 0.6]
# Columns whose spreads differ by more are taken to have different units.
_SPREADS_OF_ONE_UNIT = 5
_MOST_COLUMNS_WITH_UNITS = 50


class Panel(NamedTuple):
    """Entries for `compare`, and what a reader should know about their choice."""

    entries: dict[str, Entry]
    notes: list[str]


def standard_panel(
    dataset: Dataset, metric: MetricName | None, preprocessing: Preprocessing
) -> Panel:
    """`metric` is "gower" or "precomputed" for distances."""
    if metric in ("gower", "precomputed"):
        return _for_distances(dataset, "precomputed", [], [])
    notes: list[str] = []
    steps = _first_steps(dataset, metric, preprocessing, notes)
    if not steps and (problem := unusable_values(dataset)):
        raise InputError(problem)
    if metric not in (None, "euclidean", "cosine", "correlation"):
        return _for_distances(dataset, metric, steps, notes)
    if metric in ("cosine", "correlation"):
        steps.append(RowScaler(str(metric)))
    tried = Prepared(dataset, Draw(), [for_reference(step, 0) for step in steps], bool(steps))
    X = as_matrix(tried.X)
    n_rows, n_columns = X.shape
    if n_columns > _MOST_COLUMNS or is_sparse(X):
        n_components = max(min(_COMPONENTS, n_rows // 4, n_columns - 1), 1)
        steps.append((TruncatedSVD if is_sparse(X) else PCA)(n_components))
        notes.append(f"The {n_columns:,} columns were reduced to {n_components} components first.")
        n_columns = n_components
    # Even half of the distinct rows must be enough for so many clusters.
    most = max(count_distinct_rows(X, 200) // 4, 2)
    return _for_features(n_rows, n_columns, most, steps, notes)


def _first_steps(
    dataset: Dataset, metric: MetricName | None, preprocessing: Preprocessing, notes: list[str]
) -> list[Estimator]:
    if not isinstance(preprocessing, str):
        given = preprocessing if isinstance(preprocessing, list | tuple) else [preprocessing]
        return [step for step in given if step is not None]
    if preprocessing != "auto":
        raise InputError(
            f"preprocessing must be 'auto', None, or transformers; not {preprocessing!r}."
        )
    if metric not in (None, "euclidean") or unusable_values(dataset) or not _has_units(dataset):
        return []
    notes.append(
        "The columns differ widely in spread, so they were standardised (preprocessing=None keeps "
        "them as they are)."
    )
    return [StandardScaler()]


def _has_units(dataset: Dataset) -> bool:
    """Principal components differ in spread too, but are uncorrelated and in order."""
    X = dataset.matrix
    if not isinstance(X, np.ndarray) or not 1 < X.shape[1] <= _MOST_COLUMNS_WITH_UNITS:
        return False
    X = X[:, X.std(axis=0) > 0]
    spreads = X.std(axis=0)
    if spreads.max(initial=0) <= _SPREADS_OF_ONE_UNIT * spreads.min(initial=np.inf):
        return False
    is_centred = (np.abs(X.mean(axis=0)) < spreads).all()
    return not (is_centred and np.mean(np.diff(spreads) < 0) > 0.6)


def _after(steps: list[Estimator], clusterer: Estimator) -> Estimator:
    return make_pipeline(*steps, clusterer) if steps else clusterer


def _joined(steps: list[Estimator], clusterer: Estimator) -> Estimator:
    return Merged(_after(steps, clusterer), random_state=None)


def _for_features(
    n_rows: int, n_columns: int, most: int, steps: list[Estimator], notes: list[str]
) -> Panel:
    n_pieces = min(n_pieces_for(n_rows), most)
    kmeans = KMeans(n_pieces, n_init=STARTS_FOR_PIECES)
    entries: dict[str, Entry] = {"joined k-means": _joined(steps, kmeans)}
    if n_rows <= _MOST_ROWS_FOR_TREES:
        entries["joined Ward"] = _joined(steps, AgglomerativeClustering(n_pieces))

    # One covariance for all components needs some ten rows for each column.
    n_components = max(min(_COMPONENTS_FOR_MIXTURES, n_rows // 10), 1)
    narrowed = [*steps, PCA(n_components)] if n_components < n_columns else steps
    mixture = GaussianMixture(
        max(n_pieces // 2, min(3, most)), covariance_type="tied", n_init=3, reg_covar=1e-4
    )
    entries["joined mixture"] = _joined(narrowed, mixture)
    if n_rows <= _MOST_ROWS_FOR_GRIDS:  # for classes that overlap too much to stay apart
        counts = range(2, min(_MOST_CLUSTERS, n_pieces, most) + 1)
        entries["mixture"] = _after(narrowed, mixture), {"n_components": list(counts)}

    if find_spec("igraph") is None:
        notes.append("Leiden was left out, as it needs the 'singlecell' extra.")
    elif n_rows >= _FEWEST_ROWS_FOR_GRAPHS:
        entries["joined Leiden"] = _joined(steps, Leiden())
        if n_rows <= _MOST_ROWS_FOR_GRIDS:
            entries["Leiden"] = _after(steps, Leiden()), {"resolution": _RESOLUTIONS}
    return Panel(entries, notes)


def _for_distances(
    dataset: Dataset, metric: MetricName, steps: list[Estimator], notes: list[str]
) -> Panel:
    medoids = import_extra("kmedoids", "medoids")
    most = max(dataset.n_rows // 4, 2)
    n_pieces = min(n_pieces_for(dataset.n_rows), most)
    pam = medoids.KMedoids(n_pieces, metric=metric, method="fasterpam", init="build")
    tree = AgglomerativeClustering(n_pieces, metric=metric, linkage="complete")
    counts = list[float](range(2, min(_MOST_CLUSTERS, most) + 1))
    entries: dict[str, Entry] = {
        "joined PAM": _joined(steps, pam),
        "joined complete linkage": _joined(steps, tree),
        "PAM": (_after(steps, pam), {"n_clusters": counts}),
    }
    return Panel(entries, notes)
