"""What makes an analysis the same as another: its data, settings and libraries."""

import platform
import sys
from typing import Any

import joblib
from scipy import sparse

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.analysis.plan import Plan
from stabilize.clusterers.candidate import take_apart
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.leiden import Leiden
from stabilize.errors import import_extra

_ALWAYS = ("stabilize", "sklearn", "numpy", "scipy", "pandas", "numba", "fastcluster")


def library_versions(estimators: Any = ()) -> dict[str, str]:
    """Of the libraries that the figures depend on, the estimators' own included."""
    modules = list(_ALWAYS)
    for estimator in estimators:
        steps, last = take_apart(estimator)
        for part in [*steps, last]:
            modules.append(type(part).__module__.partition(".")[0])
            if isinstance(part, Leiden):  # it imports igraph only when it is first fitted
                modules.append(import_extra("igraph", "singlecell").__name__)
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in modules}
    versions = {name.replace("sklearn", "scikit-learn"): str(v) for name, v in found.items() if v}
    return versions | {"Python": platform.python_version()}


def analysis_identity(
    estimators: dict[Any, Any], inputs: Inputs, plan: Plan, options: Options, seed: int
) -> dict[str, Any]:
    """For a checkpoint. Counts of runs are left out: more of them extend the same analysis."""
    values, population = inputs.dataset.values, inputs.population
    data = values.original if values.matrix is None else values.matrix
    if sparse.issparse(data):
        data = data.data, data.indices, data.indptr, data.shape
    return {
        "the data": joblib.hash((data, inputs.dataset.columns, values.kind), coerce_mmap=True),
        "the estimator": fingerprint(estimators),
        "perturbations": fingerprint(plan.perturbations),
        "n_splits (the given halves)": fingerprint(plan.given_splits),
        "labels": fingerprint(inputs.labels and inputs.labels[0]),
        "groups": fingerprint(population.groups),
        "strata": fingerprint(population.strata),
        "metric": fingerprint(options.metric),
        "assign": fingerprint(options.assign),
        "scale_counts": bool(options.scale_counts),
        "accelerate": bool(options.accelerate),
        "random_state": seed,
        **{
            f"the version of {name}": v for name, v in library_versions(estimators.values()).items()
        },
    }
