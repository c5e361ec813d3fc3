"""Every command and public function with its defaults, on a generated table of some size.

python benchmarks/everything.py 260 40000   # numbers of rows
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from measure import PeakMemory
from sklearn.cluster import AgglomerativeClustering, KMeans

import stabilize
from stabilize import metrics, plot
from stabilize.perturbations import Jitter
from stabilize.plot.requirements import NothingToDrawError

COLUMNS = [f"m{i}" for i in range(14)]
COMMANDS = [
    "assess table.csv -k 5 --survival years event --out assessed",
    "assess table.csv --merge",
    "assess table.csv -k 5 --null 10",
    "sweep table.csv -k 2:8 --out swept",
    "compare table.csv -k 5 --algorithms kmeans gmm",
    "explore table.csv --out explored",
    "replicate table.csv new.csv -k 5 --out replicated",
    "branches tree.csv --out branched",
    "report swept --out again.html",
]


def patients(n_rows, seed):
    """Five skewed and correlated groups of unequal size, with rounded values and a follow-up."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centres, mixing = shape.normal(0, 1.6, (5, 14)), np.eye(14) + shape.normal(0, 0.15, (14, 14))
    group = rng.choice(5, n_rows, p=[0.35, 0.3, 0.2, 0.1, 0.05])
    values = centres[group] + rng.gamma(6, 0.4, (n_rows, 14)) @ mixing
    return pd.DataFrame(values.round(2), columns=COLUMNS).assign(
        diagnosis=np.array(list("abcde"))[group],
        years=rng.exponential(2 + group).round(2),
        event=rng.integers(2, size=n_rows),
    )


def wide(n_rows):
    """For a tree, whose cost is quadratic."""
    rng, n_leaves = np.random.default_rng(0), min(n_rows // 4, 500)
    values = rng.normal(size=(6, 300))[rng.integers(6, size=n_leaves)]
    return pd.DataFrame(values + rng.normal(size=values.shape)).add_prefix("g")


def timed(name, function, *arguments, **keywords):
    start = time.perf_counter()
    with PeakMemory() as memory:
        result = function(*arguments, **keywords)
    print(f"{name:62} {time.perf_counter() - start:7.2f} s {memory.peak / 1e6:6.0f} MB", flush=True)
    return result


def commands():
    for command in COMMANDS:
        words = [sys.executable, "-m", "stabilize", *command.split()]
        if "table.csv" in words:
            words += ["--columns", *COLUMNS]
        timed(command, subprocess.run, words, check=True, capture_output=True)


def analyses(table, new, tree):
    X, kmeans, seeded = table[COLUMNS], KMeans(5, n_init=10), {"random_state": 0}
    survival, truth = (table["years"], table["event"]), table["diagnosis"]
    pair, harsher = {"five": kmeans, "four": KMeans(4)}, ["bootstrap", Jitter([0.1, 0.5])]
    calls = {
        "assess": ((kmeans, X), {"survival": survival, "truth": truth}),
        "sweep": ((kmeans, X, {"n_clusters": range(2, 9)}), {}),
        "compare": ((pair, X), {"perturbations": harsher}),
        "explore": ((X,), {}),
        "replicate": ((kmeans, X, new[COLUMNS]), {}),
        "branches": ((AgglomerativeClustering(linkage="average"), tree), {}),
    }
    results = [
        timed(name, getattr(stabilize, name), *arguments, **keywords, **seeded)
        for name, (arguments, keywords) in calls.items()
    ]
    timed("downstream", stabilize.downstream, kmeans, X, table["years"], **seeded)
    timed("Merged.fit", stabilize.Merged().fit, X)
    timed("Leiden.fit", stabilize.Leiden().fit, X)
    return [*results, timed("assess(Merged)", stabilize.assess, stabilize.Merged(), X, **seeded)]


def on_labels(result):
    labels, runs = result.codes, result.main_runs.labels
    runs, whole = np.where(runs < -1, np.nan, runs), result.runs["seed"].labels[0]
    timed("from_labels", stabilize.from_labels, runs)
    arguments = {
        **dict.fromkeys(["ami", "ari", "prediction_strength"], (labels, whole)),
        **dict.fromkeys(["cluster_jaccard", "row_stability"], (labels, runs)),
        **dict.fromkeys(["pac", "pairwise", "pairwise_ari_ami"], (runs,)),
        "compare_labels": (labels, whole, "nmi"),
        "consensus_matrix": (runs[:, :5000],),
    }
    for name in metrics.__all__:
        timed(f"metrics.{name}", getattr(metrics, name), *arguments[name])


def on_results(results):
    for number, result in enumerate(results):
        kind = type(result).__name__
        timed(f"{kind}.save", result.save, "saved.stabilize")
        timed(f"load of a {kind}", stabilize.load, "saved.stabilize")
        timed(f"write_folder of a {kind}", stabilize.write_folder, result, f"folder{number}")
    timed("write_report", stabilize.write_report, results[0], "report.html")
    for name in plot.__all__:
        for result in results:  # the first that it can be drawn of
            with contextlib.suppress(NothingToDrawError, stabilize.InputError):
                timed(f"plot.{name}", draw, getattr(plot, name), result)
                break
        else:
            sys.exit(f"No result has a plot.{name}.")


def draw(function, result):
    function(result).figure.savefig("figure.png")
    plt.close("all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="+", type=int)
    parser.add_argument("--only", choices=["commands", "functions"])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for n_rows in given.sizes:
        print(f"\n{n_rows:,} rows")
        tables = {"table": patients(n_rows, 0), "new": patients(n_rows, 1), "tree": wide(n_rows)}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, table in tables.items():
                table.to_csv(f"{name}.csv", index=False)
            if given.only != "functions":
                commands()
            if given.only != "commands":
                timed("read_table", stabilize.read_table, "table.csv")
                results = analyses(*tables.values())
                on_labels(results[0])
                on_results(results)
