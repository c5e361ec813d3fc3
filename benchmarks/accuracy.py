"""How often the choice of k is right, beside the classical rules.

python benchmarks/accuracy.py nulls            # false findings on data without clusters
python benchmarks/accuracy.py artefacts        # the same, where the recording left holes
python benchmarks/accuracy.py algorithms       # the same, for other clusterers
python benchmarks/accuracy.py calibration      # one p-value, on flat data
python benchmarks/accuracy.py power            # two Gaussians, by distance and rows
python benchmarks/accuracy.py battery FOLDER   # labelled sets, described by FOLDER/index.csv
python benchmarks/accuracy.py known FOLDER     # real sets with classes, and single populations
"""

import argparse
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from artefacts import FAMILIES as ARTEFACTS
from artefacts import artefact
from kmedoids import KMedoids
from populations import FAMILIES, mixed_table, population
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import stabilize

# The separation test was designed and its threshold set on seeds below this one.
FIRST_SEED = 2000
# The verdicts rest on the bootstrap alone.
RUNS = {"perturbations": "bootstrap", "n_resamples": 20, "n_splits": 10}
QUIETLY = {"n_jobs": 1, "progress": False}
SMALL_K = range(2, 8)
ALGORITHMS = {
    "Ward": (AgglomerativeClustering(), {"n_clusters": SMALL_K}),
    "mixtures": (GaussianMixture(), {"n_components": range(2, 6)}),
    "Leiden": (stabilize.Leiden(), {"resolution": [0.1, 0.3, 1]}),
    "HDBSCAN": (HDBSCAN(copy=True), {"min_cluster_size": [5, 15, 40]}),
}


def sweep(X, ks, seed, groups=None):
    return sweep_of(KMeans(n_init=10), {"n_clusters": ks}, X, seed, groups=groups)


def sweep_of(estimator, grid, X, seed, **options):
    return stabilize.sweep(estimator, X, grid, random_state=seed, **RUNS, **QUIETLY, **options)


def standardised(estimator, X):
    """Beforehand where it can be, since a pipeline takes longer than the fits."""
    if np.isnan(X).any():
        return make_pipeline(SimpleImputer(), StandardScaler(), estimator), X
    return estimator, scale(X)


def in_parallel(function, cases):
    return pd.DataFrame(joblib.Parallel()(joblib.delayed(function)(*case) for case in cases))


def false_findings(name, result):
    """What each rule finds in a sweep of data without clusters."""
    p = pd.concat([candidate.clusters["separation_p"] for candidate in result.results.values()])
    return {
        "family": name,
        "sets": 1,
        "stabilize": result.best is not None or result.table["n_confirmed"].sum() > 0,
        "any p <= 0.05": (p <= 0.05).any(),
        "any p <= 0.01": (p <= 0.01).any(),
        "unjudged": result.table["n_confirmed"].isna().any(),
        "jaccard": result.table["n_reproducible"].sum() > 0,
        "strength": result.choices.get("prediction_strength", 1) != 1,
    }


def count_false_findings(function, families, seeds):
    found = in_parallel(function, [(family, seed) for family in families for seed in seeds])
    counts = found.groupby("family", sort=False).sum()
    counts.loc["all"] = counts.sum()
    print(f"Data sets in which each rule finds clusters:\n{counts.to_string()}", flush=True)


def on_structureless(family, seed):
    X, groups = population(family, seed)
    return false_findings(family, sweep(X, range(2, 11), seed, groups))


def on_artefact(family, seed):
    estimator, X = standardised(KMeans(n_init=10), artefact(family, seed))
    return false_findings(family, sweep_of(estimator, {"n_clusters": SMALL_K}, X, seed))


def with_algorithm(name, seed):
    """The seeds take the families in turn, cut to a size that any algorithm can manage."""
    if name == "Gower, PAM":
        estimator, grid = KMedoids(2, metric="precomputed"), {"n_clusters": SMALL_K}
        return false_findings(
            name, sweep_of(estimator, grid, mixed_table(seed), seed, metric="gower")
        )
    (estimator, grid), families = ALGORITHMS[name], [*FAMILIES, *ARTEFACTS]
    if (family := families[seed % len(families)]) in ARTEFACTS:
        (estimator, X), groups = standardised(estimator, artefact(family, seed)), None
    else:
        X, groups = population(family, seed)
    groups = None if groups is None else groups[:600]
    return false_findings(name, sweep_of(estimator, grid, X[:600, :20], seed, groups=groups))


def on_flat(shape, seed):
    """Beside a peak, at one end or in the middle, only one side needs a chance hump."""
    rng = np.random.default_rng(seed)
    X = rng.random((int(100 * 10 ** rng.random()), 2)) * [1, 0.02]
    if shape == "shoulder":
        X[::3, 0] *= 0.25
    elif shape == "spike":
        X[::3, 0] = rng.normal(0.5, 0.02, len(X[::3]))
    p = sweep(X, [2], seed)[2].clusters["separation_p"].min()
    return {"shape": shape, **{f"p <= {level}": p <= level for level in (0.2, 0.05, 0.01)}}


def calibration(seeds):
    shapes = "flat", "shoulder", "spike"
    found = in_parallel(on_flat, [(shape, seed) for shape in shapes for seed in seeds])
    print(f"Share of {len(seeds)} data sets cut in two:\n{found.groupby('shape').mean()}")


def on_two_gaussians(n_columns, n_rows, distance, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[::2, 0] += distance
    confirmed = sweep(X, [2], seed)[2].clusters["confirmed"].all()
    return {"columns": n_columns, "rows": n_rows, "distance": distance, "confirmed": confirmed}


def power(seeds):
    cases = [
        (n_columns, n_rows, distance, seed)
        for n_columns in (2, 50)
        for n_rows in (50, 100, 200, 500, 2000)
        for distance in (2, 2.5, 3, 3.5, 4, 5, 6)
        for seed in seeds
    ]
    shares = in_parallel(on_two_gaussians, cases).pivot_table(
        "confirmed", ["columns", "rows"], "distance"
    )
    print(f"Share of {len(seeds)} data sets with both clusters confirmed:\n{shares.round(2)}")


def on_labelled(folder, entry, seed):
    table = pd.read_csv(folder / f"{entry['name']}.csv.gz")
    X, labels = table.drop(columns="label").to_numpy(float), table["label"]
    result = sweep(
        scale(X) if entry["standardize"] else X, range(2, min(25, len(X) // 8) + 1), seed
    )
    recorded = {f"{name} (recorded)": k for name, k in entry.items() if name.startswith("k_by_")}
    scores = {}
    for rule, k in (result.choices.to_dict() | recorded).items():
        scores[rule, "right"] = k == entry["k"]
        scores[rule, "ari"] = (
            adjusted_rand_score(labels, result[k].labels) if k in result.results else 0
        )
    return scores


def battery(folder, seed):
    entries = pd.read_csv(folder / "index.csv").to_dict("records")
    totals = in_parallel(on_labelled, [(folder, entry, seed) for entry in entries]).sum()
    totals = (
        totals.set_axis(pd.MultiIndex.from_tuples(totals.index)).unstack(sort=False).astype(float)
    )
    totals["ari"] /= len(entries)
    print(f"Right k of {len(entries)}, and mean ARI of the chosen partitions:\n{totals.round(3)}")


def suited_to(entry, X):
    """The clusterer that the index names for a set."""
    if entry["algorithm"] == "leiden":
        return stabilize.Leiden(entry["value"])
    k = int(entry["value"])
    if entry["algorithm"] == "gmm":
        mixture = GaussianMixture(k, covariance_type="tied", n_init=5, reg_covar=1e-4)
        return make_pipeline(PCA(min(X.shape[1], 15, len(X) // 10)), mixture)
    return KMeans(k, n_init=10) if entry["algorithm"] == "kmeans" else AgglomerativeClustering(k)


def on_known(folder, entry, seed):
    stored = np.load(folder / f"{entry['name']}.npz")
    runs = RUNS | {"n_resamples": 30, "n_splits": 20}
    result = stabilize.assess(
        suited_to(entry, stored["X"]), stored["X"], random_state=seed, **runs, **QUIETLY
    )
    shared = pd.crosstab(np.asarray(result.labels), stored["y"])
    sizes = shared.sum().to_numpy()
    jaccard = shared / (shared.sum(axis=1).to_numpy()[:, None] + sizes - shared)
    is_class = ((jaccard >= 0.7) & (sizes >= 15)).any(axis=1)
    n_confirmed = (result.clusters["confirmed"] & is_class).sum()
    # The index counts the confirmable classes without naming them, so no set may exceed its count.
    counts = {"confirmable": entry["confirmable"], "before": entry["confirmed"]}
    return {"name": entry["name"], **counts, "confirmed": min(n_confirmed, entry["confirmable"])}


def on_one_population(path, seed):
    X = np.load(path)["X"]
    results = [sweep(X, range(2, 11), seed), sweep_of(*ALGORITHMS["Leiden"], X, seed)]
    return {"name": path.stem, "confirmed": sum(r.table["n_confirmed"].sum() for r in results)}


def known(folder, seed):
    entries = pd.read_csv(folder / "index.csv").to_dict("records")
    table = in_parallel(on_known, [(folder, entry, seed) for entry in entries]).set_index("name")
    table.loc["total"] = table.sum()
    print(f"Classes found by confirmed clusters:\n{table}", flush=True)
    alone = in_parallel(on_one_population, [(p, seed) for p in sorted(folder.glob("one_*.npz"))])
    print(f"Confirmed clusters in single populations:\n{alone}")


ON_SEEDS = {
    "nulls": partial(count_false_findings, on_structureless, FAMILIES),
    "artefacts": partial(count_false_findings, on_artefact, ARTEFACTS),
    "algorithms": partial(count_false_findings, with_algorithm, [*ALGORITHMS, "Gower, PAM"]),
    "calibration": calibration,
    "power": power,
}
ON_FOLDERS = {"battery": battery, "known": known}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=[*ON_SEEDS, *ON_FOLDERS])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sets", type=int, default=50, help="for each family or cell")
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="the first one")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    with joblib.parallel_config(n_jobs=given.jobs):
        if given.part in ON_FOLDERS:
            ON_FOLDERS[given.part](given.folder or parser.error("give the folder"), given.seed)
        else:
            ON_SEEDS[given.part](range(given.seed, given.seed + given.sets))
