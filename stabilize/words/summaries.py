"""The tables and figures that a terminal or a notebook shows under the finding."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from stabilize.grids import (
    Block,
    Grid,
    GridColumn,
    against_threshold,
    cell,
    estimates,
    figures,
    p_values,
    words,
)
from stabilize.results.comparison import Lineup
from stabilize.results.observations import Observations
from stabilize.results.rules import Rules
from stabilize.runs import Columns
from stabilize.text import bare_name, count, listing
from stabilize.words.featured import described_key, described_name
from stabilize.words.units import MIXTURE_FIT, RULES_OF_CHOICE

_MOST_ROWS, _MOST_CANDIDATES = 60, 8


def stability_summary(
    seen: Observations,
    rules: Rules,
    clusters: Columns,
    tables: dict[str, pd.DataFrame],
    indices: dict[str, float],
    strength: float,
) -> list[Block]:
    blocks: list[Block] = []
    if len(seen.names) > _MOST_ROWS:
        rows = np.argsort(-seen.sizes, kind="stable")[:_MOST_ROWS]
        largest = {name: column[rows] for name, column in clusters.items()}
        blocks.append(_cluster_grid(seen.names[rows], largest, rules))
        blocks.append([f"These are the {_MOST_ROWS} largest of {len(seen.names):,} clusters."])
    elif len(seen.names):
        blocks.append(_cluster_grid(seen.names, clusters, rules))
    lines = []
    if not np.isnan(strength):
        lines.append(
            f"Prediction strength: {strength:.2f} over {count(seen.splits.n_splits, 'half split')} "
            f"(above {rules.strength} is good)."
        )
    if seen.truth is not None:
        lines.append(
            f"Against the known classes: ARI {cell(indices['ari'])}, AMI {cell(indices['ami'])}, "
            f"homogeneity {cell(indices['homogeneity'])}, completeness "
            f"{cell(indices['completeness'])}."
        )
    if seen.downstream is not None:
        lines.append(repr(seen.downstream))
    return [*blocks, _agreement_grid(seen, tables["agreement"]), lines]


def _separation_column(table: Columns, rules: Rules) -> GridColumn:
    gaps = [against_threshold(gap, rules.separated, 1) for gap in table["separation"]]
    if "separation_p" not in table:
        return GridColumn("separation", gaps)
    cells = zip(gaps, p_values("p", table["separation_p"]).cells, strict=True)
    return GridColumn("separation (p)", [gap if p == gap else f"{gap} ({p})" for gap, p in cells])


def _cluster_grid(names: pd.Index, table: Columns, rules: Rules) -> Grid:
    columns = [
        words("cluster", names),
        figures("size", table["size"], ","),
        estimates("Jaccard", table["jaccard"], table["jaccard_se"], rules.reproducible),
        *([figures("null", table["null_jaccard"])] if "null_jaccard" in table else []),
        words("verdict", table["verdict"]),
        _separation_column(table, rules),
        figures("confirmed", table["confirmed"], "?"),
        figures("strength", table["prediction_strength"]),
    ]
    return Grid(columns)


def _agreement_grid(seen: Observations, agreement: pd.DataFrame) -> Grid:
    table = dict(zip(agreement.columns, agreement.to_numpy().T, strict=True))
    columns = [
        words("perturbation", seen.runs),
        GridColumn("runs", [f"{len(r):,}" if r.n_planned else "n/a" for r in seen.runs.values()]),
        estimates("rerun ARI", table["ari"], table["ari_se"]),
        estimates("rerun AMI", table["ami"], table["ami_se"]),
        figures("clusters", table["n_clusters"], ".1f"),
        figures("noise", table["noise_share"], ".0%"),
    ]
    return Grid(columns)


def comparison_summary(comparison: Lineup, table: pd.DataFrame, choices: pd.Series) -> list[Block]:
    keys, lines = comparison.table_keys, []
    if comparison.algorithms and len(keys) > _MOST_CANDIDATES:
        shown = list(comparison.best_of_each.values())
        lines.append(f"These are the best of each algorithm, of {len(keys):,} candidates.")
        keys, table = shown, table.iloc[list(map(keys.index, shown))]
    best = [] if comparison.ranking.best is None else [comparison.best]
    names = [("* " if key in best else "  ") + _short_name(comparison, key) for key in keys]
    counts = zip(keys, table["n_clusters"], strict=True)
    columns = [
        GridColumn(", ".join(map(bare_name, comparison.grid or ["candidate"])), names, True),
        GridColumn(
            "clusters", ["failed" if k in comparison.failures else f"{n:,}" for k, n in counts]
        ),
        *([figures("noise", table["noise_share"], ".0%")] if table["noise_share"].any() else []),
        figures("reprod.", table["n_reproducible"], ","),
        figures("confirmed", table["n_confirmed"], ","),
        estimates("Jaccard", table["jaccard"], table["jaccard_se"]),
        figures("rerun ARI", table["pairwise_ari"]),
        figures("strength", table["prediction_strength"]),
    ]
    lines.append("Rerun ARI is between runs.")
    if "ari" in table:
        columns.append(figures("truth ARI", table["ari"]))
        lines[-1] += " Truth ARI is against the known classes."
    if "downstream_gain" in table:
        columns.append(figures("outcome gain", table["downstream_gain"]))
    rules_of: dict[str, list[str]] = {}
    for rule, key in choices.drop("stabilize").items():
        rules_of.setdefault("none" if key is None else comparison.label(key), []).append(
            RULES_OF_CHOICE[str(rule)]
        )
    picks = (f"{name} by {listing(rules, 12)}" for name, rules in rules_of.items())
    lines.append(f"Other rules would pick {'; '.join(picks)}.")
    fit = _mixture_grid(columns[0], table) if len(keys) == len(comparison.candidates) else []
    return [Grid(columns), lines, *fit, *_description(comparison)]


def _mixture_grid(names: GridColumn, table: pd.DataFrame) -> list[Grid]:
    if (
        "entropy" not in table
        or not (has_fit := table.filter(list(MIXTURE_FIT)).notna().any(axis=1)).any()
    ):
        return []
    cells = [name for name, is_shown in zip(names.cells, has_fit, strict=True) if is_shown]
    names, table = names._replace(cells=cells), table[has_fit.to_numpy()]
    columns = [
        figures(own.header, table[n], own.style) for n, own in MIXTURE_FIT.items() if n in table
    ]
    return [Grid([names, *columns])]


def _description(comparison: Lineup) -> list[Block]:
    result = comparison[described_key(comparison)]
    if not result.further_finding:
        return []
    table = [block for block in result.wording.summary[:1] if len(result.names) <= _MOST_ROWS]
    return [[f"The clusters of {described_name(comparison)}:"], *table, result.further_finding]


def _short_name(comparison: Lineup, key: Hashable) -> str:
    """In a sweep, the heading names the parameters."""
    if key in comparison.algorithms:
        return comparison.label(key)
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
