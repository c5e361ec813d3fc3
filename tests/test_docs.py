"""The examples, and the code in the README and the manual, run as written."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from stabilize.cli import main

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    if "cells.h5ad" in text:
        runpy.run_path("examples/single_cells.py")
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:  # of the README's commands, all but the installation
            for arguments in re.findall(r"(?:^|/)stabilize (.*)", code, re.MULTILINE):
                assert main(shlex.split(arguments)) == 0, arguments
