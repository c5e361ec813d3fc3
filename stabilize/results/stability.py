"""The result for one clustering."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stabilize.errors import InputError
from stabilize.lazy import lazy
from stabilize.metrics.agreement import Agreement, Metric, mean_agreement, pairwise_matrices
from stabilize.metrics.indices import cluster_sizes
from stabilize.metrics.jaccard import Matches, cluster_flow, match_clusters
from stabilize.metrics.separation import evidence
from stabilize.metrics.summary import mean_of_known
from stabilize.results import display, findings, methods, references, tables, verdicts
from stabilize.results.annotate import annotate
from stabilize.results.consensus import Consensus
from stabilize.results.context import Downstream, Geometry, Model, Origin, Settings, Truth
from stabilize.runs import NOISE, Runs, Splits
from stabilize.text import listing


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How one clustering fares when the analysis is run again. Print it for the finding.

    Attributes
    ----------
    runs : dict of Runs
        The labels of every run, by perturbation.
    settings : Settings
        The data's shape, the perturbations, the seed and the library versions.
    downstream : Downstream or None
        With `outcome=`, what the clusters add to predicting it.
    """

    index: pd.Index
    codes: np.ndarray  # the reference clustering, numbered from 0
    names: pd.Index
    runs: dict[str, Runs]
    splits: Splits
    settings: Settings
    model: Model
    sample: np.ndarray  # the rows for whatever is quadratic: all of them, unless there are many
    geometry: Geometry | None = None
    truth: Truth | None = None
    group_support: np.ndarray | None = None
    downstream: Downstream | None = None
    origin: Origin | None = None
    run_notes: list[str] = field(default_factory=list)

    @lazy
    def labels(self) -> pd.Series:
        """The reference clustering, on the input's index. -1 is noise."""
        return pd.Series(verdicts.named(self.codes, self.names, NOISE), self.index, name="cluster")

    @lazy
    def clusters(self) -> pd.DataFrame:
        """One row for each cluster: its size, Jaccard, verdict, fate and separation."""
        return pd.DataFrame(self.cluster_figures, self.names.rename("cluster"))

    @lazy
    def agreement(self) -> pd.DataFrame:
        """One row for each perturbation: ARI and AMI between its runs, with Monte Carlo errors."""
        return tables.agreement_table(self)

    @lazy
    def prediction_strength(self) -> float:
        """Tibshirani and Walther's figure, averaged over the half splits; NaN without them."""
        return float(mean_of_known(self.splits.values("strength")))

    @lazy
    def samples(self) -> pd.DataFrame:
        """One row for each row of the data: its cluster, stability and likeliest alternative."""
        return tables.sample_table(self)

    @lazy
    def indices(self) -> pd.Series:
        """The internal, external, held-out and consensus figures."""
        return pd.Series(self.index_values, dtype=float, name="value")

    @lazy
    def contingency(self) -> pd.DataFrame | None:
        """With `truth=`: clusters x known classes, counting rows."""
        return None if self.truth is None else tables.contingency_table(self, self.truth)

    @lazy
    def flow(self) -> pd.DataFrame:
        """Where each cluster's rows go in the runs: shares by destination, with -1 for noise."""
        shares = cluster_flow(self.codes, self.main_runs.labels, self.matches.owner)
        columns = pd.Index([*self.names, NOISE], name="to")
        return pd.DataFrame(np.roll(shares, -1, axis=1), self.names.rename("cluster"), columns)

    @lazy
    def notes(self) -> list[str]:
        """What the user must know: failed fits, suspect columns, settings that were adapted."""
        return [
            *(self.origin.notes if self.origin else []),
            *self.run_notes,
            *findings.cautions(self),
        ]

    @property
    def finding(self) -> list[str]:
        """The result in plain sentences."""
        return findings.stability_finding(self)

    def jaccard(self, name: str | None = None) -> pd.DataFrame:
        """Runs x clusters of Jaccard coefficients, by default for the deciding perturbation."""
        runs = self._runs_of(name)
        matches = self.matches if name is None else match_clusters(self.codes, runs.labels)
        return pd.DataFrame(
            matches.jaccard,
            pd.Index(runs.numbers, name="run"),
            self.names.rename("cluster"),
            copy=True,
        )

    def pairwise(self, metric: Metric = "ari", name: str | None = None) -> np.ndarray:
        """Runs x runs of agreement, each on the rows that both runs drew.

        Parameters
        ----------
        metric
            "rand", "ari", "nmi", "ami", "homogeneity", "completeness", "v_measure",
            "fowlkes_mallows", "variation_of_information", "element_centric", or a function of
            two label arrays.
        name
            The perturbation; by default the deciding one.
        """
        return pairwise_matrices(self._runs_of(name).labels, [metric])[0]

    def consensus(self, name: str | None = None) -> Consensus:
        """Consensus clustering from the runs of a perturbation, by default the deciding one."""
        if name is None:
            return self._main_consensus
        return Consensus(
            self._runs_of(name).labels, self.codes, self.names, self.index, self.sample
        )

    def annotate(self, adata: Any, key: str = "stabilize") -> None:
        """Write each cell's cluster, verdict and stability to `adata.obs`, and the table to `uns`.

        Cells are matched by name. The columns start with `key`.
        """
        annotate(self, adata, key)

    def methods(self) -> str:
        """A paragraph for a paper that describes this very analysis, with citations."""
        return methods.stability_methods(self)

    def bibtex(self) -> str:
        """BibTeX for the works that `methods` cites."""
        return references.bibtex(self.methods())

    def save(self, path: str | Path) -> None:
        """Write one file, without pickle, that `stabilize.load` opens."""
        from stabilize.results.storage import save

        save(self, path)

    def __repr__(self) -> str:
        return display.as_text(display.stability_blocks(self))

    def _repr_html_(self) -> str:
        return display.as_html(display.stability_blocks(self))

    # What follows is shared by the tables, the selection rules and the figures.

    @property
    def main_name(self) -> str:
        """The deciding perturbation or, where there is none, the first that was run."""
        with_runs = (name for name, runs in self.runs.items() if len(runs))
        return self.settings.deciding or next(with_runs, next(iter(self.runs)))

    @property
    def main_runs(self) -> Runs:
        return self.runs[self.main_name]

    @lazy
    def sizes(self) -> np.ndarray:
        return cluster_sizes(self.codes)

    @lazy
    def matches(self) -> Matches:
        return match_clusters(self.codes, self.main_runs.labels)

    @lazy
    def unjudged(self) -> list[str | None]:
        """For each cluster, the reason that it has no verdict, or None."""
        means, resampled = mean_of_known(self.matches.jaccard), self.settings.deciding is not None
        return verdicts.reasons_not_to_judge(self.sizes, self.group_support, means, resampled)

    @lazy
    def judged(self) -> np.ndarray:
        return np.array([reason is None for reason in self.unjudged], bool)

    @lazy
    def gap_evidence(self) -> evidence.Evidence | None:
        records = self.splits.records
        return evidence.gather(records["gaps"], records["recovered"]) if "gaps" in records else None

    @lazy
    def agreements(self) -> dict[str, Agreement]:
        return {name: mean_agreement(runs.labels, self.codes) for name, runs in self.runs.items()}

    @lazy
    def cluster_figures(self) -> dict[str, Any]:
        return tables.cluster_figures(self)

    @lazy
    def index_values(self) -> dict[str, float]:
        return tables.index_values(self)

    @lazy
    def _main_consensus(self) -> Consensus:
        return self.consensus(self.main_name)

    def _runs_of(self, name: str | None) -> Runs:
        if name is not None and name not in self.runs:
            raise InputError(
                f"There is no perturbation {name!r}, only {listing(map(repr, self.runs))}."
            )
        return self.runs[name or self.main_name]
