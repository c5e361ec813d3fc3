"""The summary that a terminal or a notebook shows: paragraphs and small tables."""

import html
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from stabilize.metrics.separation.evidence import SEPARATED
from stabilize.results.context import Origin
from stabilize.results.findings import against_threshold
from stabilize.results.verdicts import REPRODUCIBLE, STRENGTH_THRESHOLD
from stabilize.text import bare_name, count, listing, printable

if TYPE_CHECKING:
    from stabilize.results.comparison import Comparison
    from stabilize.results.stability import Stability

WIDTH = 80
_MOST_ROWS = 60


class Table(NamedTuple):
    """Cells that are already text. The first column names the rows."""

    header: list[str]
    rows: list[list[str]]


# A table, or sentences that each start a line.
Block = Table | list[str]


def cell(value: Any, style: str = "z.2f") -> str:
    """A figure, or a dash where there is none."""
    if pd.isna(value):
        return "-"
    if style == "?":
        return "yes" if value else "no"
    return format(value, style)


def with_error(value: float, error: float, threshold: float = float("inf")) -> str:
    """'0.91 (0.004)'."""
    if pd.isna(value):
        return "-"
    return against_threshold(value, threshold) + ("" if pd.isna(error) else f" ({error:.3f})")


def separation_cell(separation: float) -> str:
    """To one decimal, and never rounded up onto the threshold."""
    return "-" if pd.isna(separation) else against_threshold(separation, SEPARATED, 1)


def _account(origin: Origin | None) -> list[str]:
    return [] if origin is None else [origin.used, *origin.left_out]


def stability_blocks(result: "Stability") -> list[Block]:
    blocks: list[Block] = [_account(result.origin), result.finding]
    if len(clusters := result.clusters):
        blocks.append(
            _cluster_table(
                clusters if len(clusters) <= _MOST_ROWS else clusters.nlargest(_MOST_ROWS, "size")
            )
        )
    if len(clusters) > _MOST_ROWS:
        blocks.append([f"These are the {_MOST_ROWS} largest of {len(clusters):,} clusters."])
    blocks.append(_agreement_table(result.agreement))
    figures = []
    if pd.notna(result.prediction_strength):
        figures.append(
            f"Prediction strength: {result.prediction_strength:.2f} over "
            f"{count(result.splits.n_splits, 'half split')} (above {STRENGTH_THRESHOLD} is good)."
        )
    if result.truth is not None:
        values = result.index_values
        figures.append(
            f"Against the known classes: ARI {cell(values['ari'])}, AMI {cell(values['ami'])}, "
            f"homogeneity {cell(values['homogeneity'])}, completeness "
            f"{cell(values['completeness'])}."
        )
    if result.downstream is not None:
        figures.append(repr(result.downstream))
    return [*blocks, figures, [f"Note: {note}" for note in result.notes]]


def _cluster_table(clusters: pd.DataFrame) -> Table:
    rows = [
        [
            str(row.Index),
            f"{row.size:,}",
            with_error(row.jaccard, row.jaccard_se, REPRODUCIBLE),
            row.verdict,
            separation_cell(row.separation),
            cell(row.confirmed, "?"),
            cell(row.prediction_strength),
        ]
        for row in clusters.itertuples()
    ]
    header = ["cluster", "size", "Jaccard (se)", "verdict", "separation", "confirmed", "strength"]
    return Table(header, rows)


def _agreement_table(agreement: pd.DataFrame) -> Table:
    rows = [
        [
            str(row.Index),
            f"{row.n_runs:,}" if row.n_runs or row.n_failed else "n/a",
            with_error(row.ari, row.ari_se),
            with_error(row.ami, row.ami_se),
            cell(row.n_clusters, ".1f"),
            cell(row.noise_share, ".0%"),
        ]
        for row in agreement.itertuples()
    ]
    return Table(["perturbation", "runs", "ARI (se)", "AMI (se)", "clusters", "noise"], rows)


def comparison_blocks(comparison: "Comparison") -> list[Block]:
    table = comparison.table
    keys = comparison.table_keys
    rows = [
        [
            ("* " if key == comparison.best and comparison.best_params is not None else "  ")
            + (", ".join(map(str, key)) if isinstance(key, tuple) else str(key)),
            "failed" if key in comparison.failures else cell(row.n_clusters, ","),
            cell(row.noise_share, ".0%"),
            cell(row.n_reproducible, ","),
            cell(row.n_confirmed, ","),
            with_error(row.jaccard, row.jaccard_se),
            cell(row.pairwise_ari),
            cell(row.prediction_strength),
        ]
        for key, row in zip(keys, table.itertuples(), strict=True)
    ]
    first = ", ".join(bare_name(name) for name in comparison.grid or ["candidate"])
    header = [first, "clusters", "noise", "reprod.", "confirmed", "Jaccard (se)", "ARI", "strength"]
    choices = comparison.choices.drop("stabilize")
    picks = listing(f"{rule} {'none' if key is None else key}" for rule, key in choices.items())
    figures = [f"Other rules would pick: {picks}."]
    for name, words in (
        ("ari", "ARI against the known classes"),
        ("downstream_gain", "Gain in predicting the outcome"),
    ):
        if name in table:
            values = (
                f"{cell(value)} for {key}" for key, value in zip(keys, table[name], strict=True)
            )
            figures.append(f"{words}: {listing(values, 20)}.")
    notes = [f"Note: {note}" for note in comparison.notes]
    return [_account(comparison.origin), comparison.finding, Table(header, rows), figures, notes]


def as_text(blocks: list[Block]) -> str:
    """Plain text that fits 80 columns."""
    parts = [
        _table_text(block) if isinstance(block, Table) else _wrapped(block) for block in blocks
    ]
    return "\n\n".join(filter(None, parts))


def _wrapped(sentences: list[str]) -> str:
    return "\n".join(
        textwrap.fill(printable(sentence), WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for sentence in sentences
    )


def _table_text(table: Table) -> str:
    rows = [[printable(text) for text in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], max(WIDTH - sum(widths[1:]) - 2 * len(widths[1:]), 1))
    lines = []
    for name, *figures in rows:
        if len(name) > widths[0]:  # cutting it short could make two names look the same
            lines += textwrap.wrap(name, WIDTH)
            name = ""
        cells = (text.rjust(width) for text, width in zip(figures, widths[1:], strict=True))
        lines.append("  ".join([name.ljust(widths[0]), *cells]))
    return "\n".join(lines)


def as_html(blocks: list[Block]) -> str:
    """A fragment for a notebook."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(
                pd.DataFrame(block.rows, columns=block.header).to_html(index=False, border=0)
            )
        elif block:
            parts.append(f"<p>{'<br>'.join(map(html.escape, block))}</p>")
    # These classes keep Jupyter from typesetting a name with dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
