"""What makes an analysis the same as another: its data, settings and libraries."""

import platform
import sys
from collections.abc import Hashable, Iterable

import joblib

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.analysis.plan import Plan
from stabilize.clusterers.families import family_of
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.parameters import Estimator, parameters_of, take_apart
from stabilize.data.dataset import Table, is_sparse
from stabilize.engine.job import Job
from stabilize.perturbations import Perturbation

_ALWAYS = ("stabilize", "sklearn", "numpy", "scipy", "pandas", "numba", "fastcluster")


def library_versions(estimators: Iterable[Estimator] = ()) -> dict[str, str]:
    """Of the libraries that the figures depend on, the estimators' own included."""
    modules = list(_ALWAYS)
    for steps, last in map(take_apart, estimators):
        modules += [name for part in (*steps, last) for name in family_of(part).libraries()]
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in modules}
    versions = {name.replace("sklearn", "scikit-learn"): str(v) for name, v in found.items() if v}
    return versions | {"Python": platform.python_version()}


def analysis_identity(
    estimators: dict[Hashable, Estimator], inputs: Inputs, plan: Plan, options: Options
) -> dict[str, object]:
    """For a checkpoint. Counts of runs are left out: more of them extend the same analysis."""
    return input_identity(estimators, inputs, options, plan.seed) | {
        "perturbations": fingerprint(plan.perturbations),
        "n_splits (the given halves)": fingerprint(plan.given_splits),
    }


def input_identity(
    estimators: dict[Hashable, Estimator], inputs: Inputs, options: Options, seed: int
) -> dict[str, object]:
    """The part that does not depend on which runs are planned."""
    dataset, population = inputs.dataset, inputs.population
    data: Table = dataset.original if dataset.matrix is None else dataset.matrix
    if is_sparse(data):
        data = data.data, data.indices, data.indptr, data.shape
    return {
        "the data": joblib.hash((data, dataset.columns, dataset.kind), coerce_mmap=True),
        "the estimator": fingerprint(estimators),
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


def has_own_code(job: Job) -> bool:
    """Whether the runs go through code of the user's, which can depend on anything."""
    parts = [part for c in job.candidates for part in (*c.steps, c.clusterer)]
    kinds = map(type, job.recipes.perturbations.values())
    return (
        any(candidate.is_opaque for candidate in job.candidates)
        or any(callable(value) for part in parts for value in parameters_of(part).values())
        or any(kind.__module__ != Perturbation.__module__ for kind in kinds)
    )
