import json
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabilize
from stabilize import InputError
from stabilize.archive import read_archive, write_archive
from stabilize.cli import main
from stabilize.clusterers.weighted_distances import WEIGHTED_METRICS, WeightedDistances
from stabilize.data.transforms import TopVariance
from stabilize.engine.tree_job import TreeJob
from stabilize.metrics import branch_support

branches = partial(stabilize.branches, n_resamples=40, random_state=0, n_jobs=1)
PVCLUST = AgglomerativeClustering(linkage="average", metric="correlation")
GROUPS = [tuple(f"s{i}" for i in range(start, start + 6)) for start in (0, 6, 12)]


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 60)).repeat(6, axis=0) + 0.7 * rng.normal(size=(18, 60))
    return pd.DataFrame(values, [f"s{i}" for i in range(18)]).add_prefix("gene")


def leaf_sets(linkage, leaves):
    sets = [{leaf} for leaf in leaves]
    for left, right in linkage[:, :2].astype(int):
        sets.append(sets[left] | sets[right])
    return sets[len(leaves) :]


@pytest.mark.parametrize("n_rows", [9, 481])
@pytest.mark.parametrize("metric", WEIGHTED_METRICS)
def test_weights_give_the_distances_of_the_drawn_columns(metric, n_rows):
    rng = np.random.default_rng(1)
    X = 1e4 + rng.normal(size=(n_rows, 20))
    columns, order = rng.integers(20, size=28), rng.permutation(n_rows)
    found = WeightedDistances(X, metric).condensed(np.bincount(columns, minlength=20), order)
    np.testing.assert_allclose(found, pdist(X[order][:, columns], metric), rtol=1e-5)


@pytest.mark.parametrize("n_rows", [9, 481])
def test_with_missing_values_they_are_those_of_pandas(n_rows):
    rng = np.random.default_rng(2)
    X, columns = rng.normal(size=(n_rows, 30)), rng.integers(30, size=40)
    X[rng.random(X.shape) < 0.2] = np.nan
    weights, order = np.bincount(columns, minlength=30), rng.permutation(n_rows)
    found = WeightedDistances(X, "correlation").condensed(weights, order)
    expected = 1 - pd.DataFrame(X[order][:, columns].T).corr().to_numpy()
    np.testing.assert_allclose(found, squareform(expected, checks=False))


def test_keeping_all_columns_by_their_variance_changes_no_support(samples):
    noisy = samples + 2 * np.random.default_rng(1).normal(size=samples.shape)
    plain, chosen = (branches(e, noisy) for e in (PVCLUST, make_pipeline(TopVariance(60), PVCLUST)))
    assert plain.table["au"].between(0.05, 0.95).any()
    np.testing.assert_allclose(chosen.table[["au", "bp"]], plain.table[["au", "bp"]])


@pytest.mark.parametrize("seed", range(12))
def test_matches_are_those_of_sets(seed):
    rng, method = np.random.default_rng(seed), ("single", "ward")[seed % 2]
    X = rng.normal(size=(14, 2))
    linkage = hierarchy.linkage(X, method)
    spans, own_sets = branch_support.spans_of(linkage), leaf_sets(linkage, range(14))
    assert spans.order.tolist() == hierarchy.leaves_list(linkage).tolist()
    for n_drawn in (14, 9):
        rows = rng.permutation(14)[:n_drawn]
        tree = hierarchy.linkage(X[rows] + 0.2 * rng.normal(size=(n_drawn, 2)), method)
        places, found, drawn = np.argsort(spans.order)[rows], leaf_sets(tree, rows), set(rows)
        own, rest = np.empty((2, 13))
        branch_support.best_jaccards(spans, places, tree, own, rest)
        for branch, members in enumerate(s & drawn for s in own_sets):
            best = max(len(members & s) / len(members | s) for s in found)
            assert own[branch] == pytest.approx(best if len(members) > 1 else np.nan, nan_ok=True)
            if 1 < len(members) < n_drawn:
                near = [s for s in found if s & members]
                outside = [len(drawn - members - s) / len(drawn - (members & s)) for s in near]
                assert rest[branch] == pytest.approx(max(outside))
        if n_drawn == 14:
            counts = np.zeros(13, np.int64)
            branch_support.count_exact(spans, places, tree, counts)
            assert counts.tolist() == [s in found for s in own_sets]


def test_the_curve_is_recovered_and_its_error_is_the_spread():
    scales, n_trees = np.arange(5, 15) / 10, np.full(10, 1000)
    shares = norm.sf(-0.4 * np.sqrt(scales) + 0.5 / np.sqrt(scales))
    counts = np.random.default_rng(3).binomial(1000, shares[:, None], (10, 3000))
    bp, au, error = branch_support.multiscale_support(counts, n_trees, scales)
    assert (bp.mean(), au.mean()) == pytest.approx((norm.sf(0.1), norm.cdf(0.9)), abs=0.002)
    assert error.mean() == pytest.approx(au.std(), rel=0.05)
    settled = branch_support.multiscale_support(np.tile([0, 1000], (10, 1)), n_trees, scales)
    assert np.array(settled).tolist() == [[0, 1], [0, 1], [0, 0]]


def test_the_figures_are_those_of_pvclust(outside_data):
    known = json.loads((outside_data.parent / "reference" / "pvclust.json").read_text())
    X = pd.read_csv(outside_data / "real" / "ALL_top1000_expr.csv", index_col=0).iloc[:, ::3].T
    table = branches(PVCLUST, X, n_resamples=2000, random_state=1).table
    assert list(map(set, table["members"])) == list(map(set, known["members"]))
    np.testing.assert_allclose(table["bp"], known["bp"], atol=0.03)
    assert (abs(table["au"] - known["au"]) <= 3 * np.hypot(table["au_se"], known["se_au"])).all()


@pytest.mark.parametrize("resample", ["features", "rows"])
def test_planted_groups_are_supported(samples, resample):
    result = branches(PVCLUST, samples, resample=resample, truth=np.repeat([*"abc"], 6))
    table = result.table.set_index("members")
    assert table["supported"][GROUPS].all() and table["class"][GROUPS].tolist() == [*"abc"]
    np.testing.assert_allclose(result.linkage, hierarchy.linkage(samples, "average", "correlation"))
    assert result.largest["size"].sum() == 18 and (result.labels >= 0).all()
    assert table["au"].isna().all() == (resample == "rows")
    assert ("suzuki2006" in result.bibtex()) == (resample == "features")


def test_a_high_au_alone_supports_nothing():
    noise = np.random.default_rng(2).normal(size=(60, 200))
    table = branches(PVCLUST, noise, n_resamples=1000, random_state=2).table[:-1]
    assert (table["au"] >= 0.95).any() and not table["supported"].any()


def test_a_chain_is_not_supported_for_holding_most_rows():
    noise = np.random.default_rng(0).normal(size=(60, 3))
    table = branches(AgglomerativeClustering(linkage="single"), noise, resample="rows").table
    large = table[table["size"].between(35, 52)]
    assert (large["jaccard"] > 0.75).any() and (large["jaccard_rest"] < large["jaccard"]).all()
    assert not large["supported"][large["jaccard_rest"] < 0.75].any()


def test_a_branch_that_only_the_order_of_rows_makes_is_not_supported(samples):
    samples.iloc[1:3] = samples.iloc[0]
    table = branches(AgglomerativeClustering(), samples, n_resamples=200).table
    assert table["size"][:2].tolist() == [2, 3]
    assert table["bp"][:2].tolist() == pytest.approx([1 / 3, 1], abs=0.06)


@pytest.mark.parametrize("resample", ["features", "rows"])
@pytest.mark.parametrize(
    "estimator",
    [
        PVCLUST,
        AgglomerativeClustering(linkage="complete", metric="manhattan"),
        make_pipeline(StandardScaler(), AgglomerativeClustering()),
        make_pipeline(PCA(3), AgglomerativeClustering(None, distance_threshold=3)),
    ],
)
def test_the_fast_path_gives_the_estimators_own_figures(samples, estimator, resample):
    run = partial(branches, estimator, samples, resample=resample, n_resamples=4)
    pd.testing.assert_frame_equal(run().table, run(accelerate=False).table)


def test_workers_and_checkpoints_change_nothing(samples, tmp_path, monkeypatch):
    run = partial(branches, PVCLUST, samples, resample="rows", n_resamples=600)
    whole = run().table
    run(n_resamples=300, checkpoint=tmp_path)
    made, original = [], TreeJob.run
    monkeypatch.setattr(TreeJob, "run", lambda job, task: made.append(task) or original(job, task))
    with joblib.parallel_config("threading"):
        resumed = run(checkpoint=tmp_path, random_state=None, n_jobs=2)
    pd.testing.assert_frame_equal(resumed.table, whole, check_exact=True)
    assert sorted(task.stage[:13] for task in made) == ["100 after 500", "250 after 250"]
    with pytest.raises(InputError, match="what is resampled"):
        run(checkpoint=tmp_path, resample="features")


POWER = [1]


def test_a_checkpoint_notices_that_the_users_code_has_changed(samples, tmp_path, monkeypatch):
    def metric(X):
        return squareform(pdist(X, "minkowski", p=POWER[0]))

    tree = AgglomerativeClustering(linkage="average", metric=metric)
    run = partial(branches, tree, samples, resample="rows", n_resamples=5, checkpoint=tmp_path)
    pd.testing.assert_frame_equal(run().table, run().table)
    monkeypatch.setitem(globals(), "POWER", [9])
    with pytest.raises(InputError, match="another analysis"):
        run()


def test_distances_give_what_their_features_give(samples):
    tree = AgglomerativeClustering(linkage="average", metric="precomputed")
    square = squareform(pdist(samples, "correlation"))
    found = branches(tree, square, resample="rows").table["jaccard"]
    np.testing.assert_allclose(found, branches(PVCLUST, samples, resample="rows").table["jaccard"])
    with pytest.raises(InputError, match="no features to resample"):
        branches(tree, square)


def test_what_cannot_be_used_is_named(samples):
    holed, flat = samples.copy(), samples.copy()
    holed.iloc[3, 4], flat.iloc[5] = np.nan, 2.0
    for estimator, X, keywords, words in [
        (KMeans(2), samples, {}, "needs a tree"),
        (PVCLUST, samples.iloc[:, :4], {}, "at least 6"),
        (PVCLUST, samples, {"resample": "genes"}, "'features' or 'rows'"),
        (PVCLUST, samples, {"groups": np.arange(18) // 2}, "resample='rows'"),
        (PVCLUST, flat, {}, "row s5"),
        (PVCLUST, flat.mask(holed.isna()), {}, "Drop row s5"),
        (AgglomerativeClustering(), holed, {}, "'gene4' has 1 missing value.*Only the correlation"),
    ]:
        with pytest.raises(InputError, match=words):
            branches(estimator, X, **keywords)


def test_resamples_without_a_tree_are_counted(samples):
    samples.iloc[0, 6:] = 0.0
    assert "gave no tree" in branches(PVCLUST, samples).notes[0]
    samples.iloc[0, 1:] = 0.0
    with pytest.raises(stabilize.AnalysisError, match="no verdict"):
        branches(PVCLUST, samples)


def test_newick():
    X = pd.DataFrame({"x": [0.0, 1, 10, 13]}, ["a", "b_1", "it's", "(d)"])
    result = branches(AgglomerativeClustering(linkage="single"), X, resample="rows")
    first, second = (f"{value:.3f}" for value in result.table["jaccard"][:2])
    assert result.newick() == f"((a:1,'b_1':1){first}:8,('it''s':3,'(d)':3){second}:6);"


def test_saving_keeps_all_and_a_damaged_tree_is_refused(samples, tmp_path):
    result, path = branches(PVCLUST, samples, truth=np.arange(18) // 6), tmp_path / "result"
    result.save(path)
    loaded = stabilize.load(path)
    pd.testing.assert_frame_equal(loaded.table, result.table)
    assert (str(loaded), loaded.newick()) == (str(result), result.newick())
    content = read_archive(path)
    content["result"]["fields"]["linkage"][0, 0] = 30
    write_archive(path, content)
    with pytest.raises(InputError, match="damaged"):
        stabilize.load(path)


def test_the_command_keeps_missing_values_and_writes_the_tree(samples, tmp_path, capsys):
    samples = samples.mask(np.random.default_rng(0).random(samples.shape) < 0.05)
    samples.rename(index={"s0": "<b>$x$"}).T.to_csv(file := tmp_path / "genes.csv")
    flags = "--transpose --metric correlation --no-scale --resamples 40 --jobs 1 --json --out"
    assert main(["branches", str(file), *flags.split(), str(tmp_path / "out")]) == 0
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["table"])
    np.testing.assert_allclose(printed["au"], branches(PVCLUST, samples).table["au"])
    assert (tmp_path / "out" / "tree.nwk").read_text().count(",") == 17
    assert (tmp_path / "out" / "figures" / "dendrogram.pdf").exists()
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;$x$" in page and "Internal indices" not in page


def test_features_alone_point_here(assess, blobs):
    assert "stabilize.branches" in assess(KMeans(3), blobs, perturbations="features").finding[0]
