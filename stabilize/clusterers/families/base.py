"""What an analysis needs to know about a clusterer, with the answers that hold for any."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.clusterers.memo import Memo
from stabilize.clusterers.parameters import (
    Estimator,
    MetricName,
    Parameters,
    is_scikit_learn,
    named,
    parameters_of,
    with_parameters,
)
from stabilize.draws import Draw
from stabilize.lazy import lazy

# Like `map`, but on threads, and done by the time it returns.
Spread: TypeAlias = Callable[[Callable[[Estimator], Estimator], list[Estimator]], list[Estimator]]


class Fit(NamedTuple):
    """A clustering of some rows."""

    labels: np.ndarray  # numbered from 0, with -1 for noise
    model: Estimator | None = None  # from a fast path, only if it has more than `centres`
    centres: np.ndarray | None = None
    tree: np.ndarray | None = None  # the two nodes of each merge, numbered as SciPy does
    fast_path_error: str | None = None  # why the estimator had to stand in for its fast path
    names: pd.Index | None = None  # what the model's `predict` calls the clusters, if not 0, 1...
    # Where clusters were joined: the estimator's own fit, and the cluster of each of its labels.
    pieces: "Fit | None" = None
    cluster_of: np.ndarray | None = None


class FastDraw(NamedTuple):
    """One draw, as a fast path gets it."""

    X: np.ndarray  # dense and finite
    rows: np.ndarray | None  # those of `X` to fit, or None for all
    seed: int
    share: Fraction = Fraction(1)  # what parameters that depend on the rows are scaled by
    shared: dict[str, Any] | None = None  # from `FastPath.share`, if `X` is the whole matrix


class ManyFits(Protocol):
    """The fits of many draws, ready to be made in one go."""

    def run(self) -> int:
        """Make them in turn, without the GIL. Returns how many were done before `stop`."""

    def stop(self) -> None:
        """For another thread to call."""

    def of_draw(self, draw: int) -> list[Fit]:
        """One for each spec."""


class FastPath:
    """A quicker way to an estimator's labels. Import its kernels only inside its methods."""

    name = ""
    imitates = ""  # whose algorithm it is, for the methods paragraph, unless it is our own
    releases_gil = True

    def spec(self, estimator: Estimator, n_rows: int) -> Any:
        """The settings in the path's own terms; None unless it supports all of them."""
        raise NotImplementedError

    def share(self, X: np.ndarray, specs: Sequence[Any], memo: Memo) -> dict[str, Any]:
        """Compute, once on all rows, what every draw can use. The references filled `memo`."""
        return {}

    def distances(self, shared: dict[str, Any], metric: MetricName) -> np.ndarray | None:
        """The distances between all rows, if they are among what is shared."""
        return None

    def fit(self, draw: FastDraw, specs: Sequence[Any]) -> list[Fit]:
        """One fit for each spec."""
        raise NotImplementedError

    def many_fits(
        self, X: np.ndarray, draws: Sequence[Draw], specs: Sequence[Any]
    ) -> ManyFits | None:
        """For draws that only choose rows, if the path can do without `share` and never warns."""
        return None


class Family:
    """The adapter of an estimator that no subclass claims."""

    fast_path: FastPath | None = None
    citation: str | None = None  # a key of `words.references.REFERENCES`
    has_curved_clusters = False  # although it does not assign rows by their neighbours
    reference_releases_gil = False

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    @staticmethod
    def claims(estimator: Estimator) -> bool:
        """Whether the estimator is of this family."""
        return False

    @lazy
    def parameters(self) -> Parameters:
        return parameters_of(self.estimator)

    @property
    def is_known(self) -> bool:
        """Whether it is sure to take a matrix of floats, and to draw from its own seed alone."""
        return is_scikit_learn(self.estimator)

    @property
    def count_parameter(self) -> str | None:
        """The name of the parameter that sets the number of clusters, if there is one."""
        is_latent_class_model = hasattr(self.estimator, "predict_proba")
        names = ["n_clusters", "n_components"] if is_latent_class_model else ["n_clusters"]
        return next((name for name in names if name in self.parameters), None)

    @property
    def n_clusters(self) -> int:
        """The number of clusters that the estimator is told to find, or else 0."""
        value = self.parameters.get(self.count_parameter or "")
        return int(value) if isinstance(value, Integral) else 0

    @property
    def uses_seed(self) -> bool | None:
        """Whether its seed can change its labels; None if only a trial can tell."""
        if not named(self.parameters, "random_state"):
            return False
        return True if self.is_known else None

    def start_methods(self) -> list[Parameters]:
        """The changes that select each of its random ways to start."""
        return [{}] if named(self.parameters, "n_init") else []

    def single_starts(self) -> list[Estimator]:
        """Copies that fit from one start, one for each of those ways."""
        once = dict.fromkeys(named(self.parameters, "n_init"), 1)
        return [with_parameters(self.estimator, once | way) for way in self.start_methods()]

    @property
    def better_fit(self) -> str:
        """What to try when a fit that depends on its seed has ended in a poor optimum."""
        has_starts = bool(named(self.parameters, "n_init"))
        return "more starts (n_init) or another seed" if has_starts else "another seed"

    def scaled(self, share: Fraction) -> Parameters:
        """New values for the parameters that depend on how many rows there are."""
        changes: Parameters = {}
        for name in ("min_samples", "min_cluster_size"):
            if n := self.row_count(name):
                changes[name] = max(2, int(n * share))
        if n := self.row_count("max_cluster_size"):
            changes["max_cluster_size"] = max(2, math.ceil(n * share))
        return changes

    def row_count(self, name: str) -> int:
        """A parameter's value if it is a whole number above 1, which can shrink; else 0."""
        value = self.parameters.get(name)
        return int(value) if isinstance(value, Integral) and int(value) > 1 else 0

    def sliced(self, rows: np.ndarray, scaled: Parameters) -> Parameters:
        """New values for the parameters that have an entry for each row."""
        links = self.parameters.get("connectivity")
        if links is None or callable(links):
            return {}
        return {"connectivity": sparse.csr_array(links)[rows][:, rows]}

    def n_square_matrices(self, *, is_sparse: bool) -> float:
        """How many rows x rows arrays of float64 one fit holds at once."""
        return 0

    @property
    def bytes_per_row(self) -> int:
        """What one fit holds for each row, where that is much more than the data."""
        return 0

    @property
    def rule_by_distance(self) -> str:
        """How new rows join its clusters where it cannot predict: a key of `assignment.RULES`."""
        return "neighbours"

    def libraries(self) -> list[str]:
        """The imported modules that its labels depend on."""
        return [type(self.estimator).__module__.partition(".")[0]]

    def sharing(self, memo: Memo) -> Parameters:
        """The changes that let fits to the same matrix share their work through `memo`."""
        return {}

    def on_threads(self, model: Estimator, spread: Spread) -> Estimator:
        """What gives the labels of this seeded copy, with its work shared out by `spread`."""
        return model

    @staticmethod
    def as_fit(labels: np.ndarray, model: Estimator) -> Fit:
        """A fitted copy, with whatever more it offers than labels."""
        return Fit(labels, model, getattr(model, "cluster_centers_", None))
