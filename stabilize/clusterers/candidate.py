"""A named estimator, taken apart into the pieces that candidates can share."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import cluster, compose, preprocessing
from sklearn.pipeline import FeatureUnion, Pipeline

from stabilize.clusterers import parameters
from stabilize.clusterers.assignment import RULES, default_rule
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.function import FunctionClusterer
from stabilize.data.dataset import Kind
from stabilize.errors import InputError
from stabilize.lazy import lazy

# Steps that may depend on a frame's column names or types.
_READS_FRAMES = (
    compose.ColumnTransformer,
    FeatureUnion,
    Pipeline,
    preprocessing.FunctionTransformer,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
)


@dataclass
class Candidate:
    """One estimator of an analysis.

    Attributes
    ----------
    steps
        The transforms of a pipeline. Candidates with equal `preparation` share their fit.
    kind
        What `X` holds; `space` is what the clusterer sees after the steps.
    any_shape
        Whether its clusters can be curved or nested.
    single_starts
        The clusterer's variants for the `init` perturbation.
    fast_specs
        What a fast path needs for the clusterer (key None) and for each single start.
    """

    key: Hashable
    steps: list[Any]
    clusterer: Any
    kind: Kind
    space: Kind
    metric: Any
    metric_options: dict[str, Any]
    assign: Any
    any_shape: bool
    wants_original: bool
    preparation: str
    single_starts: list[Any]
    is_random: bool
    uses_global_generator: bool = False
    fast_path: Any = None
    fast_specs: dict[int | None, Any] = field(default_factory=dict)

    @lazy
    def geometry(self) -> tuple[str, str]:
        """Equal for candidates that see the same distances between rows."""
        return self.preparation, fingerprint((self.metric, self.metric_options))

    @property
    def is_opaque(self) -> bool:
        """Whether any part is not scikit-learn's or ours, so that its habits must be tried out."""
        known = ("sklearn.", "stabilize.clusterers.leiden", "kmedoids")
        return not all(
            type(part).__module__.startswith(known) for part in [*self.steps, self.clusterer]
        )


def as_estimator(estimator: Any) -> Any:
    """Anything with `fit_predict` as it is, and a function wrapped to look the same."""
    if isinstance(estimator, type):
        raise InputError(f"Pass an instance, {estimator.__name__}(...), not the class itself.")
    if hasattr(parameters.final_step(estimator), "fit_predict"):
        return estimator
    if callable(estimator):
        return FunctionClusterer(estimator)
    raise InputError(
        f"{type(parameters.final_step(estimator)).__name__} is not a clusterer. Pass an estimator "
        "with fit_predict, or a function from X to labels."
    )


def take_apart(estimator: Any) -> tuple[list[Any], Any]:
    """The transforms of a pipeline, nested ones included, and its last step."""
    if type(estimator) is not Pipeline:
        return [], estimator
    steps = [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")]
    inner_steps, last = take_apart(estimator.steps[-1][1])
    return steps + inner_steps, last


def declared_input(estimator: Any) -> Kind | None:
    """What the estimator takes `X` to hold; None if it cannot say, as a function cannot."""
    steps, last = take_apart(estimator)
    first = [*steps, last][0]
    kind = parameters.expected_input(first)
    return kind if kind != "features" or parameters.is_scikit_learn(first) else None


def make_candidate(
    key: Hashable, estimator: Any, kind: Kind, metric: Any, assign: Any
) -> Candidate:
    """Describe `estimator`, unchanged. `metric` and `assign` are the user's, or None."""
    steps, clusterer = take_apart(estimator)
    if steps and parameters.expected_input(clusterer) != "features" and kind == "features":
        # The last transform makes the distances, so the space to measure in lies before it.
        clusterer = Pipeline([("distances", steps.pop()), ("clusterer", clusterer)])
    if isinstance(clusterer, FunctionClusterer):
        clusterer.check_callable_on_data()
    space: Kind = "features" if steps else kind
    own_metric, options = (metric, {}) if metric else parameters.metric_of(clusterer)
    rule = default_rule(clusterer, space)
    first = [*steps, clusterer][0]
    wants_original = kind == "features" and (
        isinstance(first, _READS_FRAMES)
        or not type(first).__module__.startswith(("sklearn.", "stabilize.clusterers.leiden"))
        or any(isinstance(step, _READS_FRAMES) for step in steps)
    )
    return Candidate(
        key=key,
        steps=steps,
        clusterer=clusterer,
        kind=kind,
        space=space,
        metric=own_metric,
        metric_options=options,
        assign=rule if assign is None else _checked_rule(assign, clusterer, space),
        any_shape=rule in ("nearest", "neighbours") or isinstance(clusterer, cluster.MeanShift),
        wants_original=wants_original,
        preparation=f"{wants_original} {fingerprint(steps) if steps else ''}",
        single_starts=parameters.single_starts(clusterer),
        is_random=parameters.uses_its_seed(clusterer),
    )


def _checked_rule(assign: Any, clusterer: Any, space: Kind) -> Any:
    if hasattr(assign, "fit") and hasattr(assign, "predict"):
        return assign
    if not isinstance(assign, str) or assign not in RULES:
        raise InputError(f"assign must be a classifier or one of: {', '.join(RULES)}.")
    if assign == "predict" and not hasattr(clusterer, "predict"):
        raise InputError(f"assign='predict', but {describe(clusterer)} has no predict method.")
    if assign == "centroid" and space != "features":
        raise InputError(f"assign='centroid' needs features, but X holds {space}. Try 'medoid'.")
    return assign


def describe(estimator: Any) -> str:
    """The estimator and its settings in one line that is the same in every process."""
    has_repr = type(estimator).__repr__ is not object.__repr__
    with np.printoptions(threshold=10, precision=3):
        text = repr(estimator) if has_repr else type(estimator).__name__
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))
