"""How figures are written. A report's outline imports this, so it imports nothing slow."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from stabilize.grids import NOTHING, is_missing, p_values

if TYPE_CHECKING:
    import pandas as pd


class Heading(NamedTuple):
    """A column's header, and the format of its figures."""

    header: str
    style: str


MIXTURE_FIT = {
    "bic": Heading("BIC", ",.1f"),
    "aic": Heading("AIC", ",.1f"),
    "entropy": Heading("Entropy", "z.2f"),
    "smallest_class": Heading("Smallest class", ".1%"),
    "log_likelihood": Heading("Held-out log-lik.", ",.3f"),
}


def in_units(value: float, scale: float | None = None) -> str:
    """To three digits of `scale`, by default of itself, but never coarser than whole numbers."""
    if is_missing(value):
        return NOTHING
    size = abs(value if scale is None else scale)
    if not size or not math.isfinite(size):
        return f"{value:g}"
    if not 1e-4 <= size < 1e9:
        return f"{value:.2e}"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(size)))}f}"


def p_value(p: float, symbol: str) -> str:
    """'p = 0.031' or 'p < 0.001', rounded as in a table."""
    (text,) = p_values(symbol, [p]).cells
    return f"{symbol} < {text[1:]}" if text.startswith("<") else f"{symbol} = {text}"


def term_names(table: pd.DataFrame) -> list[str]:
    """For the rows of a table of profiles: 'mass', 'sex: female' or 'column 3'."""
    names = (name if isinstance(name, str) else f"column {name}" for name in table["column"])
    pairs = zip(names, table["level"], strict=True)
    return [name if is_missing(level) else f"{name}: {level}" for name, level in pairs]


RULES_OF_CHOICE = {
    "stabilize": "stabilize",
    "prediction_strength": "prediction strength",
    "ari_1se": "the ARI's one-standard-error rule",
    "pac": "PAC",
    "silhouette": "silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
    "bic": "BIC",
}
