"""The result for several candidates that saw the same draws."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from stabilize.errors import AnalysisError
from stabilize.lazy import lazy
from stabilize.results import (
    comparison_findings,
    comparison_tables,
    display,
    methods,
    references,
    selection,
)
from stabilize.results.context import Origin, Settings
from stabilize.results.stability import Stability
from stabilize.text import bare_name


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `sweep` and `compare` return. Print it for the finding; `[key]` gives a `Stability`.

    Attributes
    ----------
    results : dict of Stability
        The candidates that finished, by key.
    failures : dict of str
        Why each of the others did not.
    grid : dict or None
        For a sweep, the values of each parameter.
    """

    candidates: list[Hashable]
    results: dict[Any, Stability]
    failures: dict[Any, str]
    grid: dict[str, list[Any]] | None = None
    parameters: dict[Any, dict[str, Any]] = field(default_factory=dict)
    run_notes: list[str] = field(default_factory=list)
    origin: Origin | None = None

    @lazy
    def table(self) -> pd.DataFrame:
        """One row for each candidate: a sweep's in the order of its grid, otherwise ranked."""
        return comparison_tables.candidate_table(self)

    @property
    def best(self) -> Any:
        """The key of the winner, or None when no candidate shows clusters."""
        return None if self.ranking.best is None else list(self.results)[self.ranking.best]

    @property
    def best_params(self) -> dict[str, Any] | None:
        """The winner's parameters: for a sweep, those that were varied, ready for `set_params`."""
        return None if self.ranking.best is None else dict(self.parameters[self.best])

    @property
    def best_reason(self) -> str:
        """Why the winner won, or why there is none."""
        return comparison_findings.best_reason(self)

    @lazy
    def choices(self) -> pd.Series:
        """The key that each selection rule would pick, or None."""
        return comparison_tables.choice_table(self)

    @lazy
    def differences(self) -> pd.DataFrame:
        """Paired differences in size-weighted Jaccard, with 95% Monte Carlo intervals."""
        return comparison_tables.difference_table(self)

    @lazy
    def recurring(self) -> pd.DataFrame:
        """Each distinct cluster, and what every candidate that also finds it calls it."""
        return comparison_tables.recurrence_table(self)

    @lazy
    def notes(self) -> list[str]:
        """What the user must know, about the analysis as a whole and about each candidate."""
        return comparison_findings.comparison_notes(self)

    @property
    def finding(self) -> list[str]:
        """The result in plain sentences."""
        return comparison_findings.comparison_finding(self)

    @property
    def settings(self) -> Settings:
        """The data's shape, the perturbations, the seed and the library versions."""
        return next(iter(self.results.values())).settings

    def label(self, key: Hashable) -> str:
        """How sentences and figures name a candidate, such as "n_clusters=3"."""
        if self.grid is None:
            return str(key)
        values = key if len(self.grid) > 1 and isinstance(key, tuple) else (key,)
        names = (bare_name(name) for name in self.grid)
        return ", ".join(f"{name}={value}" for name, value in zip(names, values, strict=True))

    def methods(self) -> str:
        """A paragraph for a paper that describes this very analysis, with citations."""
        return methods.comparison_methods(self)

    def bibtex(self) -> str:
        """BibTeX for the works that `methods` cites."""
        return references.bibtex(self.methods())

    def save(self, path: str | Path) -> None:
        """Write one file, without pickle, that `stabilize.load` opens."""
        from stabilize.results.storage import save

        save(self, path)

    @lazy
    def ranking(self) -> selection.Ranking:
        return selection.rank(list(self.results.values()), is_sweep=self.grid is not None)

    @lazy
    def table_keys(self) -> list[Any]:
        """The key of each row of `table`, as given: an index may turn None into NaN."""
        finished = list(self.results)
        ranked = [*(finished[i] for i in self.ranking.order), *self.failures]
        return ranked if self.grid is None else self.candidates

    def __getitem__(self, key: Any) -> Stability:
        if key in self.failures:
            raise AnalysisError(f"{self.label(key)} has no result. {self.failures[key]}")
        if key not in self.results:
            raise KeyError(f"{key!r} is not among the candidates {self.candidates}")
        return self.results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return display.as_text(display.comparison_blocks(self))

    def _repr_html_(self) -> str:
        return display.as_html(display.comparison_blocks(self))
