"""The exhibits of a sweep or a comparison."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from stabilize.grids import Grid, GridColumn, estimates, figures, words
from stabilize.report.exhibits.clustering import INDICES
from stabilize.report.exhibits.robustness import ROBUSTNESS
from stabilize.report.facts import MOST_LISTED, analysed, steps_of
from stabilize.report.outline import (
    MOST_ROWS,
    Chapter,
    Exhibit,
    Facts,
    Outline,
    Reportable,
    page_table,
)
from stabilize.report.spreadsheets import with_identifiers
from stabilize.text import bare_name, listing
from stabilize.words.featured import described_key, described_name
from stabilize.words.units import MIXTURE_FIT, RULES_OF_CHOICE

if TYPE_CHECKING:
    import pandas as pd

    from stabilize.results.comparison import Comparison

_MOST_RECURRING_ROWS, _MOST_FINDERS = 20, 3


def _title(result: Comparison) -> str:
    return f"Cluster stability: {'a parameter sweep' if result.grid else 'methods compared'}"


def _facts(result: Comparison) -> Facts:
    if result.grid is None:
        shown = [key for key in result.best_of_each.values() if key in result.results]
        methods = {"Methods": [f"{result.label(key)}: {steps_of(result[key])}" for key in shown]}
    else:
        varied = [
            f"{bare_name(name)} over {listing(values, MOST_LISTED)}"
            for name, values in result.grid.items()
        ]
        methods = {"Top-ranked": [steps_of(result[described_key(result)])], "Varied": varied}
    return analysed(result, list(result.results.values()), methods)


def _described(result: Comparison) -> dict[str, Reportable]:
    return {described_name(result): result[described_key(result)]}


def _unconfirmed(result: Comparison) -> pd.DataFrame | None:
    """Says, in the folder itself, that its tables of clusters are not those of a winner."""
    import pandas as pd

    if result.best_params is not None:
        return None
    return pd.DataFrame({"described": [described_name(result)], "why": [result.best_reason]})


def _mixture_fit(result: Comparison) -> Grid:
    table, names, best = _candidate_rows(result)
    if len(rows := table.filter(list(MIXTURE_FIT)).notna().any(axis=1).to_numpy().nonzero()[0]):
        names, table = names._replace(cells=[names.cells[row] for row in rows]), table.iloc[rows]
        best = rows.tolist().index(best) if best in rows else None
    columns = (figures(own.header, table.get(n, []), own.style) for n, own in MIXTURE_FIT.items())
    return page_table(names, *columns, marked_row=best)


def _candidate_rows(result: Comparison) -> tuple[pd.DataFrame, GridColumn, int | None]:
    """The table, its first column and the best row. A long one is ranked, to keep the best in."""
    table = result.table.assign(label=list(map(result.label, result.table_keys)))
    if len(table) > MOST_ROWS:
        table = table.sort_values("rank", kind="stable")
    ranks = table["rank"].fillna(0).tolist()
    best = None if result.best_params is None else ranks.index(1)
    marks = [
        " (failed)" if not rank else " (best)" if row == best else " (tied)" if is_tied else ""
        for row, (rank, is_tied) in enumerate(zip(ranks, table["tied"], strict=True))
    ]
    return table, words("Candidate", table["label"] + marks), best


def _candidates(result: Comparison) -> Grid:
    table, names, best = _candidate_rows(result)
    has_winner = result.ranking.best is not None  # or else the order does not follow the score
    return page_table(
        names,
        figures("Clusters", table["n_clusters"], ","),
        figures("Noise", table["noise_share"] if table["noise_share"].any() else [], ".0%"),
        figures("Reproducible", table["n_reproducible"], ","),
        figures("Confirmed", table["n_confirmed"], ","),
        figures("Rows confirmed", table["confirmed_share"], ".0%"),
        figures("Score", table.get("score", []) if has_winner else [], "z.1f"),
        estimates("Jaccard", table["jaccard"], table["jaccard_se"]),
        figures("Wins", table["wins"] if has_winner else [], ".0%"),
        marked_row=best,
    )


def _candidate_indices(result: Comparison) -> Grid:
    table, names, best = _candidate_rows(result)
    shown = ("prediction_strength", "pac", "silhouette", "calinski_harabasz", "davies_bouldin")
    return page_table(
        names,
        estimates("ARI between runs", table["pairwise_ari"], table["pairwise_ari_se"]),
        *(figures(INDICES[name][0], table[name], "z,.2f") for name in shown),
        figures("ARI with classes", table.get("ari", [])),
        figures("Outcome gain", table.get("downstream_gain", [])),
        marked_row=best,
    )


def _choices(result: Comparison) -> Grid:
    def pick(key: Hashable) -> str:
        if key is None:
            return "none"
        return result.label(key) if key in result.candidates else "one cluster"

    names = (RULES_OF_CHOICE.get(rule, rule) for rule in result.choices.index)
    rules = (name if name == "stabilize" else name[:1].upper() + name[1:] for name in names)
    return page_table(words("Rule", rules), words("Picks", map(pick, result.choices)))


def _recurring(result: Comparison) -> Grid:
    several = result.recurring[result.recurring.iloc[:, 1] > 1]
    shown = several.iloc[:_MOST_RECURRING_ROWS]

    def called(line: pd.Series) -> str:
        names = [f"{label} in {finder}" for finder, label in line.dropna().items()]
        return "; ".join(names[:_MOST_FINDERS] + ["…"] * (len(names) > _MOST_FINDERS))

    columns = [
        figures("Rows", shown.iloc[:, 0], ","),
        figures("Found by", shown.iloc[:, 1], ","),
        words(
            "As cluster", (called(own) for _, own in shown.astype(object).iloc[:, 2:].iterrows())
        ),
    ]
    return Grid(columns, len(several) - len(shown))


def _all_clusters(result: Comparison) -> pd.DataFrame:
    import pandas as pd

    # As objects, so that one candidate's missing values do not turn another's counts into floats.
    clusters = [result[key].clusters.astype(object) for key in result]
    return pd.concat(clusters, keys=list(map(result.label, result)), names=["candidate"])


def _all_labels(result: Comparison) -> pd.DataFrame:
    import pandas as pd

    labels = [result[key].labels for key in result]
    table = pd.DataFrame(dict(enumerate(own.array for own in labels)), labels[0].index)
    return with_identifiers(table.set_axis(list(map(result.label, result)), axis=1))


def _is_comparison(result: Comparison) -> bool:
    return result.grid is None


_EXHIBITS: list[Exhibit[Comparison]] = [
    Exhibit(
        "candidates",
        "The candidates",
        "A confirmed cluster is reproducible, and set apart from its neighbours by a gap. Jaccard "
        "is the mean over clusters, weighted by size; se is its Monte Carlo error. If there is a "
        "winner, Wins is how often a candidate comes first when the runs are resampled. The "
        "methods give the rule for ranking.",
        table=_candidates,
        csv=lambda result: result.table,
    ),
    Exhibit(
        "sweep",
        "Stability across the grid",
        "Higher is more stable, and bars are two Monte Carlo errors. These curves can be high "
        "without any clusters, so the choice rests on each cluster's verdict and separation. The "
        "counts along the top sum those up.",
        is_figure=True,
    ),
    Exhibit(
        "cluster_tree",
        "How clusters split and merge across the grid",
        "Each circle is a cluster, larger with more rows and coloured by its verdict. A thicker "
        "line carries more of the smaller cluster's rows. Clean branches suggest nested "
        "structure, and clusters with several parents arbitrary cuts.",
        is_figure=True,
    ),
    Exhibit(
        "ranking",
        "The candidates in rank order",
        "The methods give the rule for ranking. Lines through the dots are two Monte Carlo errors.",
        is_figure=True,
        applies=_is_comparison,
    ),
    Exhibit(
        "differences",
        "Paired differences from the top-ranked candidate",
        "All candidates saw the same draws. Right of zero, the top-ranked one is the more stable. "
        "Lines are 95% Monte Carlo intervals. There is no p-value, because more reruns would buy "
        "any.",
        is_figure=True,
        applies=_is_comparison,
    ),
    ROBUSTNESS,
    Exhibit("differences", csv=lambda result: result.differences),
    Exhibit(
        "recurring",
        "Clusters that several candidates find",
        "Each line is one cluster, under the name that the leading candidates give it. Two "
        "clusters count as the same at a Jaccard above {rules.recovered}.",
        table=_recurring,
        applies=lambda result: _is_comparison(result) and (result.recurring.iloc[:, 1] > 1).any(),
    ),
    Exhibit("recurring", csv=lambda result: result.recurring),
    Exhibit(
        "candidate_indices",
        "Other indices of the candidates",
        "These do not decide the ranking. Lower is better for PAC (the share of ambiguous pairs) "
        "and Davies-Bouldin, and higher for the rest. Silhouette, Calinski-Harabasz and "
        "Davies-Bouldin are internal indices: they favour round clusters of like size, and do not "
        "measure stability.",
        table=_candidate_indices,
    ),
    Exhibit(
        "mixture_fit",
        "The fit of the mixtures",
        "Lower is better for BIC and AIC, and higher for the mean log-likelihood of a held-out "
        "row; they compare only fits to the same prepared columns. Entropy is 1 if every row's "
        "class is certain. A mixture also adds components to fit one skewed or discrete "
        "population, so none of these confirms a cluster.",
        table=_mixture_fit,
        applies=lambda result: "entropy" in result.table,
    ),
    Exhibit(
        "consensus_cdf",
        "The distribution of consensus",
        "If pairs of rows are always or never together, a curve is flat across the shaded range. "
        "PAC is its rise there. It falls with more clusters even in data that have none.",
        is_figure=True,
    ),
    Exhibit(
        "delta_area",
        "The change in the area under those curves",
        "The first point is the area itself. Where the change levels off is often taken for the "
        "number of clusters, but it levels off in data without any too.",
        is_figure=True,
    ),
    Exhibit("unconfirmed", csv=_unconfirmed),
    Exhibit(
        "choices",
        "What other rules would pick",
        "Most of these rules pick something even in data without clusters.",
        table=_choices,
        csv=lambda result: result.choices.to_frame(),
    ),
    Exhibit("by_algorithm", csv=lambda result: result.by_algorithm if result.algorithms else None),
    Exhibit("all_clusters", csv=_all_clusters),
    Exhibit("all_labels", csv=_all_labels),
]
OUTLINE = Outline(_title, _facts, [Chapter("The candidates", _EXHIBITS)], featured=_described)
