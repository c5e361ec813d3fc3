"""How well and how fast `Merged` and `explore` find known classes, and nothing else.

python benchmarks/joining.py known FOLDER   # .npz files of X and y, described by FOLDER/index.csv
python benchmarks/joining.py nulls          # generated populations and artefacts
python benchmarks/joining.py cells          # joining against the Leiden fit, on 100,000 cells
python benchmarks/joining.py command FOLDER # explore against the mixture sweep of 0.1.0, in FOLDER
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import artefacts
import joblib
import numpy as np
import pandas as pd
import populations
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabilize

# Joining was designed on seeds below this one.
FIRST_SEED = 2000


def start(X, seed, name="kmeans"):
    if name == "leiden":
        return stabilize.Leiden(1.0, random_state=seed)
    return KMeans(int(np.clip(len(X) // 25, 4, 16)), n_init=10, random_state=seed)


def explore(X, seed, **options):
    return stabilize.explore(X, random_state=seed, n_jobs=1, progress=False, **options)


def classes_found(result, y):
    """Classes of 15 rows or more that a confirmed cluster overlaps with a Jaccard of 0.7."""
    counts = pd.crosstab(result.labels.to_numpy(), y)
    jaccard = counts / (counts.sum().to_numpy() + counts.sum(axis=1).to_numpy()[:, None] - counts)
    confirmed = result.clusters.index[result.clusters["confirmed"].fillna(False)]
    return int(((jaccard.loc[confirmed] >= 0.7).any() & (counts.sum() >= 15)).sum())


def on_known(path, name, seed, methods):
    data, line = np.load(path), {"set": path.stem}
    X, y = data["X"], data["y"]
    if "merged" in methods:
        model = stabilize.Merged(start(X, seed, name), random_state=seed).fit(X)
        line["ARI before"] = adjusted_rand_score(y, model.base_labels_)
        line["ARI joined"] = adjusted_rand_score(y, model.labels_)
        line["clusters joined"] = model.labels_.max() + 1
    if "explore" in methods:
        result = explore(X, seed)
        best = None if result.best is None else result[result.best]
        line["ARI explore"] = 0 if best is None else adjusted_rand_score(y, best.labels)
        line["clusters explore"] = 1 if best is None else len(best.clusters)
        line["classes found"] = 0 if best is None else classes_found(best, y)
    return line


def known(folder, n_seeds, methods):
    starts = pd.read_csv(folder / "index.csv").set_index("name")["start"]
    cases = [
        (path, starts.get(path.stem, "kmeans"), seed, methods)
        for path in sorted(folder.glob("*.npz"))
        for seed in range(n_seeds)
    ]
    table = in_parallel(on_known, cases).groupby("set").mean()
    labelled = table[table.index.isin(starts.index)]
    print(table.round(2).to_string(), f"\nOver the {len(labelled)} sets with classes:")
    print(labelled.agg(["mean", "sum"]).round(3).to_string())


def on_null(family, seed, methods):
    steps, groups = [], None
    if family in populations.FAMILIES:
        X, groups = populations.population(family, seed)
    else:
        X, steps = artefacts.artefact(family, seed), [SimpleImputer(), StandardScaler()]
    line = {"family": family}
    if "merged" in methods:
        model = stabilize.Merged(make_pipeline(*steps, start(X, seed)), random_state=seed)
        line["Merged"] = model.fit(X, groups=groups).labels_.max() > 0
    if "explore" in methods:
        line["explore"] = explore(X, seed, groups=groups, preprocessing=steps).best is not None
    return line


def nulls(n_sets, methods):
    families = [*populations.FAMILIES, *artefacts.FAMILIES]
    cases = [(family, FIRST_SEED + i, methods) for family in families for i in range(n_sets)]
    table = in_parallel(on_null, cases)
    print(f"Sets with a false finding, of {n_sets} in each family:")
    print(table.groupby("family", sort=False).sum().to_string())
    print(f"In all {len(table)}:\n{table.drop(columns='family').mean().round(3).to_string()}")


def cells(n_cells=100_000):
    rng = np.random.default_rng(0)
    kinds = rng.choice(12, n_cells, p=rng.dirichlet(np.full(12, 2)))
    spread = 3 / np.sqrt(1 + np.arange(50))
    X = (rng.normal(0, 1.2, (12, 50))[kinds] + rng.normal(size=(n_cells, 50))) * spread
    stabilize.Merged(stabilize.Leiden()).fit(X[:2000])  # compiles
    begun = time.perf_counter()
    labels = stabilize.Leiden(2.0, random_state=0).fit_predict(X)
    fitted = time.perf_counter()
    joined = stabilize.Merged().fit(X, labels=labels).labels_
    print(f"Leiden {fitted - begun:.1f} s, joining {time.perf_counter() - fitted:.1f} s")
    for own in (labels, joined):
        print(f"{len(set(own))} clusters, ARI {adjusted_rand_score(kinds, own):.2f}")


def command(released):
    """Whole commands on the penguins: the best of three, after one run that compiles."""
    root = Path(__file__).parents[1]
    penguins = root / "examples/data/penguins.csv"
    for folder, words in [(released, ["sweep", "--algorithm", "gmm"]), (root, ["explore"])]:
        seconds = []
        for _ in range(4):
            begun = time.perf_counter()
            line = [sys.executable, "-m", "stabilize", *words, penguins]
            subprocess.run(line, cwd=folder, check=True, capture_output=True)
            seconds.append(time.perf_counter() - begun)
        print(f"{' '.join(words)}: {min(seconds[1:]):.1f} s")


def in_parallel(function, cases):
    return pd.DataFrame(joblib.Parallel(JOBS)(joblib.delayed(function)(*case) for case in cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["known", "nulls", "cells", "command"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sets", type=int, default=5, help="seeds for each set or family")
    parser.add_argument("--methods", default="merged,explore")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    JOBS = given.jobs
    if given.part == "known":
        known(given.folder or parser.error("give the folder"), given.sets, given.methods)
    elif given.part == "nulls":
        nulls(given.sets, given.methods)
    elif given.part == "command":
        command(given.folder or parser.error("give the folder"))
    else:
        cells()
