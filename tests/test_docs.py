"""The examples, and the code in the README, the manual and the docstrings, all run."""

import doctest
import functools
import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
import pytest

import stabilize
from stabilize import analysis, metrics, perturbations, plot
from stabilize.cli import main
from stabilize.report import figures

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]
EXAMPLES = {
    "validate_before_publication": "3 of 3 clusters are reproducible",
    "choose_k": "n_clusters=3 is best",
    "compare_algorithms": "mixture is best",
    "stable_but_not_real": "No candidate showed separated clusters",
    "single_cells": "merges with cluster T",
    "own_clusterer_and_perturbation": "reproducible under 'dropblock'",
}
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (stabilize, plot, metrics, perturbations)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
MOST = {"n_resamples": 20, "n_splits": 10, "n_null": 2}


def with_few_reruns(function):
    parameters = inspect.signature(function).parameters

    @functools.wraps(function)
    def lowered(*arguments, **keywords):
        for name in MOST.keys() & parameters.keys():
            if isinstance(asked := keywords.get(name, parameters[name].default), int):
                keywords[name] = min(asked, MOST[name])
        return function(*arguments, **keywords | {"n_jobs": 1})

    return lowered


@pytest.fixture(autouse=True)
def economy(monkeypatch):
    """Few reruns, in one process, and reports without the figures that tests/report draws."""
    for name in ("assess", "sweep", "compare", "explore", "replicate", "branches"):
        monkeypatch.setattr(analysis, name, with_few_reruns(getattr(analysis, name)))
    monkeypatch.setattr(figures, "render_figures", lambda result, with_pdf: {})


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("name", [path.stem for path in sorted(ROOT.glob("examples/*.py"))])
def test_example(name, capsys):
    runpy.run_path(f"examples/{name}.py")
    assert EXAMPLES[name] in " ".join(capsys.readouterr().out.split())


def run_page(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    if "cells.h5ad" in text:
        runpy.run_path("examples/single_cells.py")
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:  # of the README's commands, all but the installation
            commands = code.replace("\\\n", "")
            for arguments in re.findall(r"(?:^|/)stabilize (.*)", commands, re.MULTILINE):
                assert main(shlex.split(arguments)) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    run_page(page)


def patients_claims():
    subtypes, second = stabilize.load("subtypes"), stabilize.load("second").clusters
    assert subtypes.best is None
    assert subtypes.ranked_keys[0] == 2
    assert subtypes[2].clusters["size"].tolist() == [1005, 541]
    assert subtypes[2].clusters["reproducible"].all()
    assert second["size_new"].tolist() == [416, 270]
    assert set(second["verdict"]) == {"replicated without a gap"}
    for result, medians in (subtypes[2], [4.7, 2.6]), (stabilize.load("outcome"), [6.3, 3.0]):
        assert result.clusters["median_survival"].round(1).tolist() == medians
        assert result.associations.loc["survival", "p"] < 0.001


def expression_claims():
    tree, subtypes = stabilize.load("tree").table, stabilize.load("subtypes")
    supported = tree[tree["supported"]]
    assert {(9, "MELANOMA"), (8, "LEUKEMIA")} <= set(
        supported[["size", "class"]].itertuples(index=False)
    )
    assert subtypes.clusters["size"].tolist() == [24, 23, 9, 8]
    assert subtypes.clusters["confirmed"].tolist()[:3] == [False, False, True]
    assert subtypes.contingency.loc[2, ["MELANOMA", "BREAST"]].tolist() == [7, 2]


def survey_claims():
    classes, two = stabilize.load("classes"), stabilize.load("two").clusters
    assert classes.best is None
    assert classes.choices["bic"] == 5
    assert classes.table["bic"].round().tolist() == [38499, 38215, 38229, 38249, 38138]
    assert not classes[5].clusters["reproducible"].any()
    assert two["size"].tolist() == [323, 2477]
    assert two["reproducible"].all()
    assert not two["separated"].any()


def cells_claims():
    before, after = stabilize.load("before").clusters, stabilize.load("after").clusters
    assert before.index[before["confirmed"]].tolist() == ["4", "7", "8"]
    assert after.index.tolist() == ["0+3+9", "1+5", "2+6", "4", "7", "8", "10"]
    assert after["confirmed"].iloc[1:5].all() and after.loc["0+3+9", "reproducible"]
    assert not after.loc["10", "confirmed"]
    cells = anndata.read_h5ad("final.h5ad").obs
    assert cells["stabilize_cluster"][cells["bulk_labels"] == "CD34+"].tolist() == ["10"] * 13


def algorithms_claims():
    grid, stress = stabilize.load("grid"), stabilize.load("stress")
    assert grid.best == ("kmeans", 3)
    assert not grid["average", 2].clusters["confirmed"].any()
    assert stress.table["ari"].round(2).to_dict() == {"kmeans": 0.9, "gmm": 0.95, "ward": 0.79}
    assert (stress.differences.query("first == 'kmeans'")["low"] > 0).all()
    noisiest = stress.robustness.query("perturbation == 'jitter' and strength == 1")
    assert noisiest.set_index("candidate")["ari"].idxmax() == "kmeans"


CLAIMS = {
    "algorithms": algorithms_claims,
    "cells": cells_claims,
    "expression": expression_claims,
    "patients": patients_claims,
    "survey": survey_claims,
}


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guides/*.md")), ids=lambda page: page.stem)
def test_guide(guide):
    run_page(guide)
    CLAIMS[guide.stem]()


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert example.examples, f"{name} has no example"
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(example).failed == 0
