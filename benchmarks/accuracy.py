"""How often the choice of k is right, beside the classical rules.

python benchmarks/accuracy.py nulls            # false findings on data without clusters
python benchmarks/accuracy.py power            # two Gaussians, by distance and rows
python benchmarks/accuracy.py battery FOLDER   # labelled sets, described by FOLDER/index.csv
"""

import argparse
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from populations import FAMILIES, population
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import stabilize

# The separation test was designed and its threshold set on seeds below this one.
FIRST_SEED = 1000


def sweep(X, ks, seed, groups=None):
    options = {"n_resamples": 20, "n_splits": 10, "random_state": seed, "n_jobs": 1}
    return stabilize.sweep(
        KMeans(n_init=10), X, {"n_clusters": ks}, groups=groups, progress=False, **options
    )


def in_parallel(function, cases):
    return pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(function)(*case) for case in cases))


def on_structureless(family, seed):
    X, groups = population(family, seed)
    result = sweep(X, range(2, 11), seed, groups)
    return {
        "family": family,
        "stabilize": result.best is not None or result.table["n_confirmed"].sum() > 0,
        "unjudged": result.table["n_confirmed"].isna().any(),
        "jaccard": result.table["n_reproducible"].sum() > 0,
        "strength": result.choices["prediction_strength"] != 1,
    }


def nulls(n_sets):
    seeds = range(FIRST_SEED, FIRST_SEED + n_sets)
    found = in_parallel(on_structureless, [(family, seed) for family in FAMILIES for seed in seeds])
    counts = found.groupby("family", sort=False).sum()
    counts.loc["all"] = counts.sum()
    print(f"Data sets, of {n_sets} a family, in which each rule finds clusters:\n{counts}")


def on_two_gaussians(n_columns, n_rows, distance, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[::2, 0] += distance
    confirmed = sweep(X, [2], seed)[2].clusters["confirmed"].all()
    return {"columns": n_columns, "rows": n_rows, "distance": distance, "confirmed": confirmed}


def power(n_sets):
    cases = [
        (n_columns, n_rows, distance, FIRST_SEED + seed)
        for n_columns in (2, 50)
        for n_rows in (50, 100, 200, 500, 2000)
        for distance in (2, 2.5, 3, 3.5, 4, 5, 6)
        for seed in range(n_sets)
    ]
    shares = in_parallel(on_two_gaussians, cases).pivot_table(
        "confirmed", ["columns", "rows"], "distance"
    )
    print(f"Share of {n_sets} data sets with both clusters confirmed:\n{shares.round(2)}")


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["nulls", "power", "battery"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sets", type=int, default=100, help="for each family or cell")
    parser.add_argument("--seed", type=int, default=0, help="for the battery")
    given = parser.parse_args()
    if given.part == "battery":
        battery(given.folder or parser.error("the battery needs its folder"), given.seed)
    else:
        {"nulls": nulls, "power": power}[given.part](given.sets)
