"""The commands. Their work is imported on use, so that `--help` answers at once."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from stabilize import __version__
from stabilize.cli.fewer_flags import (
    CohortData,
    CohortRunning,
    ExploreRunning,
    TreeData,
    TreeRunning,
)
from stabilize.cli.flags import Data, Names, Reading, Request, Running
from stabilize.second_compiler import second_compiler, seems_first_use

app = App(
    name="stabilize",
    help="Find out which of your clusters are reproducible, and which are real.",
    version=__version__,
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=(), show_default=False),
    group_arguments=Group("Input", sort_key=-1),
    group_parameters=Group("Clustering", sort_key=0),
)
_READING, _DATA, _RUNNING = Reading(), Data(), Running()
_TREE_DATA, _TREE_RUNNING = TreeData(), TreeRunning()
_COHORT_DATA, _COHORT_RUNNING = CohortData(), CohortRunning()
_COHORTS = Group("Cohorts", sort_key=-0.5)
_EXPLORE_RUNNING = ExploreRunning()


def _head_start(running: Running) -> AbstractContextManager[object]:
    """On first use, another process starts to compile while this one is still importing."""
    is_worth_help = running.jobs != 1 and running.splits != 0 and (os.cpu_count() or 1) > 1
    return second_compiler(is_wanted=is_worth_help and seems_first_use())


@app.command(sort_key=-1)
def explore(
    file: Path,
    /,
    *,
    data: Data = _DATA,
    running: ExploreRunning = _EXPLORE_RUNNING,
    reading: Reading = _READING,
) -> None:
    """Find the best-supported clustering, or that there is none, with nothing to choose.

    Parameters
    ----------
    file
        As for assess.
    """
    with _head_start(running):
        from stabilize.cli import analyses

        analyses.explore(Request(file, reading, data, running))


@app.command(sort_key=0)
def assess(
    file: Path,
    /,
    *,
    k: Annotated[int | None, Parameter(name=["-k", "--clusters"])] = None,
    algorithm: str | None = None,
    param: Names = (),
    labels: str | None = None,
    merge: bool = False,
    data: Data = _DATA,
    running: Running = _RUNNING,
    reading: Reading = _READING,
) -> None:
    """Give every cluster a verdict.

    Parameters
    ----------
    file
        CSV or other text (gzipped or not), a workbook, Parquet, .npy, GCT, .h5ad, SPSS, Stata, SAS,
        .rds, .RData, ARFF or Matrix Market.
    k
        The number of clusters.
    algorithm
        kmeans (the default; average for distances), ward, average, complete, single, gmm,
        spectral, dbscan, hdbscan, pam, leiden, or an import path such as sklearn.cluster.Birch.
    param
        NAME=VALUE for the algorithm, such as eps=0.3.
    labels
        A column with your own clustering, to be scored under its own names.
    merge
        Join neighbouring clusters that show no gap, in every rerun too. Without -k, it starts from
        4 to 50 clusters. With --labels, yours are joined under their names.
    """
    with _head_start(running):
        from stabilize.cli import analyses

        analyses.assess(Request(file, reading, data, running, labels, merge), algorithm, k, param)


@app.command(sort_key=1)
def sweep(
    file: Path,
    /,
    *,
    k: Annotated[str | None, Parameter(name=["-k", "--clusters"])] = None,
    algorithm: str | None = None,
    param: Names = (),
    merge: bool = False,
    data: Data = _DATA,
    running: Running = _RUNNING,
    reading: Reading = _READING,
) -> None:
    """Choose the number of clusters or another parameter, or find that there are no clusters.

    Parameters
    ----------
    file
        As for assess.
    k
        The numbers of clusters, as 2:10 (both ends included) or 2,4,8.
    algorithm
        As for assess.
    param
        NAME=VALUE to fix a parameter; resolution=0.2,0.5,1 or eps=0.1:0.5:0.1 to vary it.
    merge
        As for assess.
    """
    with _head_start(running):
        from stabilize.cli import analyses

        analyses.sweep(Request(file, reading, data, running, merge=merge), algorithm, k, param)


@app.command(sort_key=2)
def compare(
    file: Path,
    /,
    *,
    k: Annotated[str | None, Parameter(name=["-k", "--clusters"])] = None,
    algorithms: Names = (),
    param: Names = (),
    merge: bool = False,
    data: Data = _DATA,
    running: Running = _RUNNING,
    reading: Reading = _READING,
) -> None:
    """Rank algorithms on identical draws.

    Parameters
    ----------
    file
        As for assess.
    k
        The number of clusters, or several as 2:8 or 2,4,8, for the algorithms that take one.
    algorithms
        Names as for assess. By default kmeans, ward, gmm and hdbscan; for distances average,
        complete and hdbscan.
    param
        ALGORITHM.NAME=VALUE, such as hdbscan.min_cluster_size=20; several values make a grid.
        With --pca, pca__n_components=2,5 varies that step for all.
    merge
        As for assess.
    """
    with _head_start(running):
        from stabilize.cli import analyses

        analyses.compare(Request(file, reading, data, running, merge=merge), algorithms, k, param)


@app.command(sort_key=2.7)
def replicate(
    file: Path,
    new_file: Path | None = None,
    /,
    *,
    cohort: Annotated[str | None, Parameter(group=_COHORTS)] = None,
    first: Annotated[str | None, Parameter(group=_COHORTS)] = None,
    standardise_cohorts: Annotated[bool, Parameter(group=_COHORTS)] = False,
    k: Annotated[int | None, Parameter(name=["-k", "--clusters"])] = None,
    algorithm: str | None = None,
    param: Names = (),
    labels: str | None = None,
    merge: bool = False,
    data: CohortData = _COHORT_DATA,
    running: CohortRunning = _COHORT_RUNNING,
    reading: Reading = _READING,
) -> None:
    """Cluster one cohort, and look for its clusters in another.

    Parameters
    ----------
    file
        As for assess.
    new_file
        The new data, with the same columns in any order.
    cohort
        In place of a second file, the column of cohorts. Of two, the first is clustered; of more,
        each is left out in turn.
    first
        The cohort to cluster. All others are then the new data.
    standardise_cohorts
        Standardise each cohort alone, to remove a shift between them.
    k
        The number of clusters.
    algorithm
        As for assess.
    param
        As for assess.
    labels
        A column with your own clustering of the first cohort.
    merge
        As for assess.
    """
    from stabilize.cli import cohorts

    cohorts.replicate(
        Request(file, reading, data, running, labels, merge, cohort=cohort, new_file=new_file),
        cohorts.Replicating(algorithm, k, param, first, standardise_cohorts),
    )


@app.command(sort_key=2.8)
def branches(
    file: Path,
    /,
    *,
    algorithm: Literal["average", "complete", "single", "ward"] = "average",
    resample: Literal["features", "rows"] | None = None,
    data: TreeData = _TREE_DATA,
    running: TreeRunning = _TREE_RUNNING,
    reading: Reading = _READING,
) -> None:
    """Give every branch of a hierarchical tree its support.

    For pvclust's analysis of an expression table, give --transpose --metric correlation --no-scale.

    Parameters
    ----------
    file
        As for assess. With --metric correlation, values may be missing.
    algorithm
        The linkage; average by default.
    resample
        features gives AU and BP, and rows only the Jaccard. By default features, if there are at
        least 6.
    """
    from stabilize.cli import trees

    trees.branches(Request(file, reading, data, running), algorithm, resample)


@app.command(sort_key=3)
def report(
    result: Path,
    /,
    *,
    out: Annotated[Path | None, Parameter(group="Output")] = None,
    force: Annotated[bool, Parameter(group="Output")] = False,
) -> None:
    """Write the report of a saved result, without the data and without running anything.

    Parameters
    ----------
    result
        A saved result, or the folder that holds it.
    out
        An .html file, or a folder for the tables and figures too. By default an .html file
        beside the result, with its name.
    force
        Overwrite what is there.
    """
    from stabilize.cli import output

    output.report_saved(result, out, force=force)
