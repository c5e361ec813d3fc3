import json
import os
import signal
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from distributed import Client, LocalCluster
from sklearn.cluster import AgglomerativeClustering, KMeans

import stabilize
from stabilize import AnalysisError, InputError
from stabilize.cli import main


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        "silence_logs": 50,
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_result_equals_the_local_one(client, assess, assert_identical, tmp_path, capsys):
    X = np.random.default_rng(0).normal(size=(20_000, 10)).astype(np.float32)
    options = {"perturbations": "bootstrap", "n_resamples": 16, "n_splits": 2}
    with joblib.parallel_config("dask"):
        remote = assess(KMeans(8), X, n_jobs=-1, checkpoint=tmp_path, progress=True, **options)
    assert_identical(remote, assess(KMeans(8), X, **options))
    assert "/18" in capsys.readouterr().err and list(tmp_path.glob("*.runs"))

    def times_given_the_data(dask_worker):
        computed = sum(
            e[1:2] == ("compute-task",) and "stabilize-data" in str(e[0])
            for e in dask_worker.state.log
        )
        return computed + sum(
            "stabilize-data" in str(t["keys"]) for t in dask_worker.transfer_incoming_log
        )

    assert list(client.run(times_given_the_data).values()) == [1, 1]


def test_branches_and_replication_equal_the_local_ones(client, blobs):
    def tables(n_jobs):
        runs = {"n_resamples": 6, "random_state": 0, "n_jobs": n_jobs}
        tree = stabilize.branches(AgglomerativeClustering(), blobs[::5], resample="rows", **runs)
        second = stabilize.replicate(KMeans(3), blobs[::2], blobs[1::2], n_splits=2, **runs)
        return tree.table, second.clusters

    with joblib.parallel_config("dask"):
        remote = tables(-1)
    for found, expected in zip(remote, tables(1), strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_the_command_line_takes_a_scheduler(client, penguins_file, capsys):
    command = [
        "assess",
        str(penguins_file),
        "-k",
        "3",
        "--resamples",
        "6",
        "--splits",
        "2",
        "--json",
    ]
    outputs = []
    for extra in ([], ["--scheduler", client.scheduler.address]):
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        assert main(command + extra) == 0
        assert (
            client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
        ) == bool(extra)
        outputs.append(json.loads(capsys.readouterr().out))
    assert outputs[0] == outputs[1]


def test_scikit_learns_configuration_reaches_the_cluster(client, assess, cloud):
    def probe(X):
        return np.arange(len(X)) % min(sklearn.get_config()["working_memory"], 5)

    with sklearn.config_context(working_memory=3), joblib.parallel_config("dask"):
        result = assess(probe, cloud, n_jobs=-1, n_splits=0)
    assert result.agreement.loc["bootstrap", "n_clusters"] == 3


def test_an_estimator_that_cannot_be_pickled_is_named(client, assess, cloud):
    lock = threading.Lock()
    with joblib.parallel_config("dask"), pytest.raises(InputError, match=r"pickled.*_thread\.lock"):
        assess(lambda X: X[:, 0] > (lock and 0), cloud, n_jobs=-1)


def test_killing_a_worker_part_way_changes_nothing(
    client, assess, assert_identical, cloud, tmp_path
):
    parent, calls, killed = os.getpid(), tmp_path / "calls", tmp_path / "killed"

    def cluster(X, random_state):
        with calls.open("a") as log:
            log.write(".")
        if os.getpid() != parent and calls.stat().st_size > 15 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return KMeans(4, random_state=random_state).fit_predict(X)

    with joblib.parallel_config("dask"):
        remote = assess(cluster, cloud, n_jobs=-1)
    assert killed.exists()
    assert_identical(remote, assess(cluster, cloud))


def test_workers_that_keep_dying_give_an_error_and_no_hang(client, assess, cloud):
    parent = os.getpid()
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    with joblib.parallel_config("dask"), pytest.raises(AnalysisError, match="Dask cluster lost"):
        assess(lambda X: X[:, 0] > 0 if os.getpid() == parent else os._exit(1), cloud, n_jobs=-1)
