"""Compiling ahead: it must reach the kernels that an analysis uses, and leave no trace."""

import gc
import subprocess
import sys

import pytest
from sklearn.cluster import KMeans

from stabilize.analysis import first_use
from stabilize.compiled import inner_kernel, is_compiled, kernel
from stabilize.metrics import rehearsal
from stabilize.metrics.separation import pieces
from stabilize.second_compiler import second_compiler, seems_first_use


def test_the_rehearsals_use_the_types_of_an_analysis(assess, blobs):
    assess(KMeans(3), blobs)
    kernels = rehearsal.straight_gaps_of_each, pieces.name_pieces, pieces.find_stand_ins
    before = [set(each.signatures) for each in kernels]
    every = rehearsal.rehearse_gaps, *rehearsal.FOR_RERUNS, *rehearsal.FOR_JUDGING
    assert all(map(is_compiled, every))
    assert [set(each.signatures) for each in kernels] == before


def test_a_call_can_be_stopped_before_it_compiles():
    names = {"__name__": "stabilize.compiled"}  # from no file, so that nothing is cached
    exec("def double(x): return 2 * x\ndef total(x): return double(x) + double(1)", names)
    names["double"] = inner_kernel()(names["double"])
    total = kernel()(names["total"])
    assert not is_compiled(lambda: total(3)) and not total.signatures
    assert total(3) == 8 and is_compiled(lambda: total(4)) and gc.isenabled()
    assert len(names["double"].signatures) == 1


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, on two cores with what seems an empty cache."""
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(first_use, "is_compiled", lambda call: False)
    monkeypatch.setattr(first_use.joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1]
    )
    return processes


def test_the_other_process_runs_to_its_end(started):
    with first_use.compiling_beside(is_wanted=True) as finish:
        finish(rehearsal.FOR_JUDGING)
    assert [process.returncode for process in started] == [0]


def test_an_analysis_takes_over_the_process_that_the_command_started(started):
    with second_compiler(is_wanted=True), first_use.compiling_beside(is_wanted=True) as finish:
        finish(rehearsal.FOR_JUDGING)
    assert [process.returncode for process in started] == [0]


def test_the_guess_of_a_first_use_finds_numbas_files(monkeypatch, tmp_path):
    rehearsal.rehearse_gaps()
    assert not seems_first_use()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert seems_first_use()


def test_an_error_ends_the_other_process(started):
    with pytest.raises(ZeroDivisionError), first_use.compiling_beside(is_wanted=True):
        raise ZeroDivisionError
    assert started[0].returncode not in (None, 0)


def test_only_an_analysis_with_splits_and_cores_starts_it(assess, blobs, monkeypatch):
    asked = []
    monkeypatch.setattr(first_use, "_can_share_work", lambda: asked.append(True))
    assess(KMeans(3), blobs, n_jobs=1)
    assess(KMeans(3), blobs, n_jobs=2, n_splits=0)
    assert not asked
    assess(KMeans(3), blobs, n_jobs=2)
    assert asked


def test_it_goes_on_where_no_process_can_start(assess, blobs, started, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert assess(KMeans(3), blobs, n_jobs=2).clusters["confirmed"].all() and not started
