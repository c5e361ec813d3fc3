"""The report's tables, as cells of text."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from stabilize.plot.clusters import worst_first
from stabilize.report.captions import INDICES, RULES
from stabilize.results.comparison import Comparison
from stabilize.results.display import cell, separation_cell, with_error
from stabilize.results.stability import Stability
from stabilize.results.verdicts import REPRODUCIBLE

MOST_ROWS = 100
_MOST_RECURRING_ROWS, _MOST_RECURRING_COLUMNS = 20, 8
_NOTHING = cell(None)


class Column(NamedTuple):
    """Words are set flush left, and figures flush right."""

    header: str
    cells: list[str]
    is_words: bool = False


class Table(NamedTuple):
    """The first column names the rows."""

    columns: list[Column]
    n_left_out: int = 0
    marked_row: int | None = None


def _table(columns: Sequence[Column], marked_row: int | None = None) -> Table:
    """Without the columns that say nothing, and the rows past what anyone would read."""
    kept = [columns[0], *(c for c in columns[1:] if set(c.cells) - {_NOTHING, ""})]
    shown = [column._replace(cells=column.cells[:MOST_ROWS]) for column in kept]
    return Table(shown, max(len(columns[0].cells) - MOST_ROWS, 0), marked_row)


def _words(header: str, values: Iterable[Any]) -> Column:
    return Column(header, [_NOTHING if pd.isna(v) is True else str(v) for v in values], True)


def _figures(header: str, values: Iterable[Any], style: str = "z.2f") -> Column:
    return Column(header, [cell(value, style) for value in values])


def _estimates(header: str, table: pd.DataFrame, name: str, *threshold: float) -> Column:
    pairs = zip(table[name], table[f"{name}_se"], strict=True)
    return Column(f"{header} (se)", [with_error(*pair, *threshold) for pair in pairs])


def verdicts(result: Stability) -> Table:
    table = result.clusters.iloc[worst_first(result)]
    words = table["verdict"].where(~table["borderline"].fillna(False), table["verdict"] + "*")
    return _table(
        [
            _words("Cluster", table.index),
            _figures("Rows", table["size"], ","),
            _figures("Groups", table.get("n_groups", []), ","),
            _estimates("Jaccard", table, "jaccard", REPRODUCIBLE),
            _words("Verdict", words),
            Column("Separation", list(map(separation_cell, table["separation"]))),
            _figures("Confirmed", table["confirmed"], "?"),
            _figures("Prediction strength", table["prediction_strength"]),
        ]
    )


def fates(result: Stability) -> Table:
    table = result.clusters.iloc[worst_first(result)]
    return _table(
        [
            _words("Cluster", table.index),
            _figures("Recovered", table["recovered"], ".0%"),
            _figures("Dissolved", table["dissolved"], ".0%"),
            _words("Fate", table["fate"]),
            _words("Main class", table.get("majority_class", [])),
            _figures("Purity", table.get("purity", []), ".0%"),
        ]
    )


def agreement(result: Stability) -> Table:
    table = result.agreement
    was_run = table["n_runs"] + table["n_failed"] > 0
    runs = [f"{n:,}" if ran else "n/a" for n, ran in zip(table["n_runs"], was_run, strict=True)]
    return _table(
        [
            _words("Perturbation", table.index),
            Column("Runs", runs),
            _figures("Failed", (n or None for n in table["n_failed"]), ","),
            _estimates("ARI", table, "ari"),
            _estimates("AMI", table, "ami"),
            _figures("ARI with reference", table["ari_reference"]),
            _figures("Clusters", table["n_clusters"], "z.1f"),
            _figures("Noise", table["noise_share"], ".0%"),
        ]
    )


def indices(result: Stability) -> Table:
    values = {"prediction_strength": result.prediction_strength, **result.index_values}
    names = [name for name in INDICES if pd.notna(values.get(name))]
    return _table(
        [
            _words("Index", (INDICES[name][0] for name in names)),
            _figures("Value", (values[name] for name in names), "z,.2f"),
            _figures("sd", (values.get(f"{name}_sd") for name in names), "z,.2f"),
            _words("Reading", (INDICES[name][1] for name in names)),
        ]
    )


def _candidate_rows(result: Comparison) -> tuple[pd.DataFrame, Column, int | None]:
    """The table, its first column and the best row. A long one is ranked, to keep the best in."""
    table = result.table.assign(label=list(map(result.label, _keys(result))))
    if len(table) > MOST_ROWS:
        table = table.sort_values("rank", kind="stable")
    ranks = table["rank"].fillna(0).tolist()
    best = None if result.best_params is None else ranks.index(1)
    marks = [
        " (failed)" if not rank else " (best)" if row == best else " (tied)" if is_tied else ""
        for row, (rank, is_tied) in enumerate(zip(ranks, table["tied"], strict=True))
    ]
    return table, _words("Candidate", table["label"] + marks), best


def _keys(result: Comparison) -> list[Any]:
    return result.candidates if result.grid else list(result.table.index)


def candidates(result: Comparison) -> Table:
    table, names, best = _candidate_rows(result)
    return _table(
        [
            names,
            _figures("Clusters", table["n_clusters"], ","),
            _figures(
                "Noise",
                table["noise_share"] if table["noise_share"].any() else [],
                ".0%",
            ),
            _figures("Reproducible", table["n_reproducible"], ","),
            _figures("Confirmed", table["n_confirmed"], ","),
            _figures("Rows confirmed", table["confirmed_share"], ".0%"),
            _figures("Score", table.get("score", []), "z.1f"),
            _estimates("Jaccard", table, "jaccard"),
            _figures("Wins", table["wins"] if table["wins"].any() else [], ".0%"),
        ],
        best,
    )


def candidate_indices(result: Comparison) -> Table:
    table, names, best = _candidate_rows(result)
    shown = ("prediction_strength", "pac", "silhouette", "calinski_harabasz", "davies_bouldin")
    return _table(
        [
            names,
            _estimates("ARI between runs", table, "pairwise_ari"),
            *(_figures(INDICES[name][0], table[name], "z,.2f") for name in shown),
            _figures("ARI with classes", table.get("ari", [])),
            _figures("Outcome gain", table.get("downstream_gain", [])),
        ],
        best,
    )


def choices(result: Comparison) -> Table:
    def pick(key: Any) -> str:
        if key is None:
            return "none"
        return result.label(key) if key in result.candidates else "one cluster"

    rules = (RULES.get(rule) or INDICES.get(rule, [rule])[0] for rule in result.choices.index)
    return _table([_words("Rule", rules), _words("Picks", map(pick, result.choices))])


def recurring(result: Comparison) -> Table:
    table = result.recurring
    shown = table.iloc[:_MOST_RECURRING_ROWS, : 2 + _MOST_RECURRING_COLUMNS]
    columns = [
        _figures("Rows", shown.iloc[:, 0], ","),
        _figures("Found by", shown.iloc[:, 1], ","),
        *(
            _words(str(name), own)._replace(is_words=False)
            for name, own in shown.iloc[:, 2:].items()
        ),
    ]
    return Table(columns, len(table) - len(shown))
