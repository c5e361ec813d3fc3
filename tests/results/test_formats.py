"""A saved result keeps its verdicts. The files in tests/fixtures/format-* are never made again."""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import stabilize
from stabilize import InputError
from stabilize.archive import read_archive, write_archive
from stabilize.judging import clustering, ranking
from stabilize.results import rules
from stabilize.results.schema import SCHEMA
from stabilize.storage import RECORDS

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = sorted(FIXTURES.glob("format-*/*.stabilize"))
each_saved = pytest.mark.parametrize("path", SAVED, ids=lambda p: f"{p.parent.name}-{p.stem}")


def assert_shows(result, shown):
    tables = shown["tables"]
    if isinstance(result, stabilize.Stability):
        assert result.finding[0] == shown["finding"][0]
        assert result.prediction_strength == pytest.approx(
            np.nan if shown["prediction_strength"] is None else shown["prediction_strength"],
            nan_ok=True,
        )
    elif not isinstance(result, stabilize.Comparison):
        assert result.finding == shown["finding"]
    else:
        as_saved = json.loads(json.dumps([result.best, result.choices.tolist()]))
        assert as_saved == [shown["best"], shown["choices"]]
        assert result.best_reason == shown["best_reason"]
        for key, candidate in zip(result, shown["candidates"], strict=True):
            assert_shows(result[key], candidate)
    for name, expected in tables.items():
        table = result.indices.to_frame().T if name == "indices" else getattr(result, name)
        table = table[expected["columns"]]
        cells = json.loads(table.astype(object).to_json(orient="values", double_precision=12))
        assert len(cells) == len(expected["data"])
        for found, saved in zip(cells, expected["data"], strict=True):
            close = [pytest.approx(v, abs=1e-9) if isinstance(v, float) else v for v in saved]
            assert found == close, name


@each_saved
def test_a_saved_result_shows_what_it_showed(path):
    assert_shows(stabilize.load(path), json.loads(path.with_suffix(".json").read_text()))


@each_saved
def test_other_rules_change_nothing_that_was_saved(path, monkeypatch, assess, blobs):
    before = stabilize.load(path)
    stricter = {"doubtful": 0.9, "reproducible": 0.99, "highly_stable": 0.999, "separated": 50.0}
    other = replace(rules.RULES, **stricter, recovered=0.2, strength=0.1, fewest_rows=35)
    monkeypatch.setattr(rules, "RULES", other)
    monkeypatch.setattr(ranking, "_LEAST_POINTS", -9)
    assert not assess(KMeans(3), blobs, n_resamples=2, n_splits=1).clusters["confirmed"].any()
    after = stabilize.load(path)
    assert (str(after), after.methods(), after.rules) == (
        str(before),
        before.methods(),
        before.rules,
    )
    assert_shows(after, json.loads(path.with_suffix(".json").read_text()))


@each_saved
def test_saving_again_loses_nothing_and_loading_does_not_judge(path, tmp_path, monkeypatch):
    first = stabilize.load(path)
    first.save(tmp_path / "again")
    monkeypatch.setattr(clustering, "judge", lambda *_: pytest.fail("it judged"))
    monkeypatch.setattr("stabilize.storage.format_1.judge", lambda *_: pytest.fail("it judged"))
    second = stabilize.load(tmp_path / "again")
    assert second.wording == first.wording and second.rules == first.rules
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(second.tables[name], table, check_exact=True)


def test_a_report_draws_the_thresholds_that_judged_the_result(assess, blobs, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(rules, "RULES", replace(rules.RULES, reproducible=0.77))
        assess(KMeans(3), blobs).save(tmp_path / "result")
    page = stabilize.write_report(stabilize.load(tmp_path / "result"), tmp_path / "page.html")
    assert "dashed line (0.77)" in page.read_text("utf-8")


def test_the_schema_names_every_field_of_every_record():
    assert SCHEMA.keys() == RECORDS.keys()
    for name, record in RECORDS.items():
        own = [field.name for field in fields(record)] if is_dataclass(record) else record._fields
        assert set(own) == set(SCHEMA[name]), name


def test_an_unknown_type_is_an_error_on_saving(assess, blobs, tmp_path):
    result = assess(KMeans(3), blobs, n_splits=0)
    odd = pd.DataFrame({"model": [KMeans()]})
    for changed, named in (
        (replace(result, tables=result.tables | {"odd": odd}), "cannot hold a KMeans"),
        (replace(result, run_notes=[result.clusters]), "run_notes cannot be a DataFrame"),
    ):
        with pytest.raises(InputError, match=named):
            changed.save(tmp_path / "result")
    assert not list(tmp_path.iterdir())


def first_runs(record):
    return record["runs"]["dict"][0][1]["fields"]


DAMAGE = {
    "short codes": lambda r: r.update(codes=r["codes"][:-1]),
    "flat runs": lambda r: first_runs(r).update(labels=first_runs(r)["labels"].ravel()),
    "narrow runs": lambda r: first_runs(r).update(labels=first_runs(r)["labels"][:, :5]),
    "float codes": lambda r: r.update(codes=r["codes"] + 0.5),
    "unknown cluster": lambda r: r.update(codes=r["codes"] + 9),
    "labels below noise": lambda r: first_runs(r).update(labels=first_runs(r)["labels"] - 5),
    "sample out of range": lambda r: r.update(sample=r["sample"] + 10**6),
    "huge index": lambda r: r.update(
        index={"index": "range", "parts": [0, 10**12, 1], "names": [None]}
    ),
    "text for a number": lambda r: r["splits"]["fields"].update(n_splits="many"),
    "no model": lambda r: r.update(model=None),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_arrays_of_the_wrong_shape_are_refused_on_loading(tmp_path, version, damage):
    content = read_archive(FIXTURES / version / "groups.stabilize")
    DAMAGE[damage](content["result"]["fields"])
    write_archive(tmp_path / "result", content)
    with pytest.raises(InputError, match="damaged"):
        stabilize.load(tmp_path / "result")


def test_an_array_that_claims_to_be_huge_is_refused(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with (
        zipfile.ZipFile(FIXTURES / "format-1" / "groups.stabilize") as sound,
        zipfile.ZipFile(tmp_path / "result", "w") as changed,
    ):
        for name in sound.namelist():
            changed.writestr(name, header.getvalue() if name == "0.npy" else sound.read(name))
    with pytest.raises(InputError, match="values that it claims"):
        stabilize.load(tmp_path / "result")


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_the_map_reveals_what_the_manual_says(assess, blobs, n_columns):
    X = blobs[:, :n_columns]
    points, centred = assess(KMeans(2), X, n_splits=0).geometry.map, X - X.mean(axis=0)
    plane = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    expected = X if n_columns == 2 else plane
    np.testing.assert_allclose(np.abs(points[:, :n_columns]), np.abs(expected), atol=1e-4)
    manual = " ".join((FIXTURES.parents[1] / "docs" / "results.md").read_text("utf-8").split())
    assert "With one clustered column, the map is that column less its mean" in manual
