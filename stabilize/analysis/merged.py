"""`Merged`: a scikit-learn clusterer that joins another's clusters where they show no gap."""

import math
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.cluster import KMeans
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import validate_data

from stabilize.analysis.inputs import Data, read_inputs
from stabilize.analysis.options import Options, PerRow
from stabilize.analysis.references import fit_references, history_of, join_given
from stabilize.clusterers.candidate import as_estimator, make_candidate
from stabilize.clusterers.parameters import Estimator, Joiner, MetricName, is_scikit_learn
from stabilize.data.annotated import is_anndata
from stabilize.data.dataset import FEWEST_ROWS
from stabilize.errors import import_extra
from stabilize.runs import NOISE, NOT_DRAWN, named

# Of k-means. Where exactly the pieces lie matters little once they are joined.
STARTS_FOR_PIECES = 3


def n_pieces_for(n_rows: int) -> int:
    """Enough to cut every cluster off the others, and few enough for each to show a gap."""
    return min(max(n_rows // 25, 4), math.ceil(0.8 * math.sqrt(max(n_rows, 25))), 50)


class Merged(ClusterMixin, Joiner):
    """Over-cluster, then join neighbouring clusters until a gap lies between all that remain.

    Pass it to `assess` for verdicts: every rerun then does its own joining.

    Parameters
    ----------
    estimator
        Any clusterer, pipeline or function that `assess` takes, set to find too many clusters.
        Gaps are looked for after a pipeline's transforms. By default k-means, or k-medoids for
        distances, with 4 to 50 clusters, depending on the number of rows.
    metric
        As for `assess`. By default the estimator's.
    random_state
        For the half splits of the gap test, and for the estimator unless it has a seed of its own.

    Attributes
    ----------
    labels_ : ndarray
        The joined clusters, numbered from 0; or for given labels, named like "T1+T2". Noise
        stays -1.
    base_labels_ : ndarray
        The clusters before joining.
    joins_ : DataFrame
        One row for each join, in order: the `first` and `second` cluster, their sizes, the
        `separation` and `p` of the gap between them, and the `reason`.

    Examples
    --------
    >>> import stabilize
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> merged = stabilize.Merged(KMeans(6, n_init=10), random_state=0).fit(X)
    >>> len(set(merged.base_labels_)), len(set(merged.labels_))
    (6, 3)
    """

    def __init__(
        self,
        estimator: Estimator | None = None,
        *,
        metric: MetricName | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.metric = metric
        self.random_state = random_state

    def over_clusterer(self, n_rows: int) -> Estimator:
        if self.estimator is not None:
            return as_estimator(self.estimator)
        if self.metric in ("precomputed", "gower"):
            medoids = import_extra("kmedoids", "medoids")
            return medoids.KMedoids(n_pieces_for(n_rows), metric="precomputed")
        return KMeans(n_pieces_for(n_rows), n_init=STARTS_FOR_PIECES)

    def fit(
        self, X: Data, y: object = None, *, labels: PerRow = None, groups: PerRow = None
    ) -> Self:
        """Cluster `X` and join its clusters.

        Parameters
        ----------
        X, groups
            As for `assess`.
        y
            Ignored.
        labels
            Clusters to join in place of the estimator's, which is then not fitted.
        """
        options = Options((), labels, groups=groups, n_jobs=1, profile=False)
        names_columns = isinstance(labels, str) or isinstance(groups, str)
        if not is_anndata(X):
            is_plain = self._takes_numbers and not names_columns
            checked = validate_data(
                self,
                X,
                skip_check_array=not is_plain,
                accept_sparse=True,
                ensure_min_samples=FEWEST_ROWS,
                ensure_all_finite=not self.__sklearn_tags__().input_tags.allow_nan,
            )
            X = X if hasattr(X, "columns") else checked
        inputs = read_inputs(X, [self], options)
        dataset, seed = inputs.dataset, self._seed()
        candidate = make_candidate(None, self, dataset.kind, inputs.metric, None, dataset.n_rows)
        if inputs.labels is None:
            references, errors = fit_references([candidate], inputs, options, seed)
            if errors:
                raise errors[None]
            history, codes = history_of(references[0]), references[0].codes
            assert history is not None
            self.labels_, self.base_labels_ = codes.astype(np.int64), np.asarray(history.labels)
        else:
            history, codes = join_given(candidate, inputs, seed)
            self.labels_ = _given_names(codes, history.joined_names)
            self.base_labels_ = _given_names(*inputs.labels)
        self.joins_ = history.table
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def _takes_numbers(self) -> bool:
        """Pipelines and other packages' estimators may take text, series or missing values."""
        inner = self.estimator
        is_plain = inner is None or (is_scikit_learn(inner) and not hasattr(inner, "steps"))
        return is_plain and self.metric != "gower"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None and hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        else:
            tags.input_tags.sparse = True
        return tags


def _given_names(codes: np.ndarray, names: pd.Index) -> np.ndarray:
    """A row without a label stays without one."""
    labels = np.asarray(named(codes, names, NOISE))
    if (codes == NOT_DRAWN).any():
        labels = labels.astype(object)
        labels[codes == NOT_DRAWN] = None
    return labels
