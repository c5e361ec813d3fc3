"""The rules that turn figures into verdicts. Every result keeps those that judged it."""

from dataclasses import dataclass

from stabilize.version import __version__

NOT_JUDGED = "not judged"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Thresholds, and the rules that are more than a threshold in words for the methods.

    Attributes
    ----------
    doubtful, reproducible, highly_stable
        The mean Jaccard at which each of Hennig's bands starts.
    dissolved, recovered
        A run dissolves a cluster at or below the first Jaccard, and recovers it above the second.
    separated
        The least separation of a confirmed cluster.
    strength
        The prediction strength above which it is called good.
    fewest_rows, fewest_groups
        A cluster with fewer is not judged.
    supported
        The least AU of a supported branch.
    replicated
        The least Jaccard of a cluster in a new cohort. It is below `reproducible`, since
        the two clusterings share no rows and each has errors of its own.
    depleted
        A cluster that does not replicate is absent from a cohort in which its share of the rows
        has fallen below this fraction of what it was.
    least_confirmed
        A candidate with a smaller share of its rows in confirmed clusters cannot win if the
        evidence is against the division of its other rows.
    decisive_p
        A winner needs a confirmed cluster with at most this p-value. `explore` lowers it.
    most_undivided
        If a larger share of the runs puts all rows in one cluster, a high Jaccard is not judged.
    compares_by_share
        Whether `compare` ranked by the share of rows in confirmed clusters, and not by the score.
    version
        The version of stabilize that these rules belong to.
    """

    doubtful: float
    reproducible: float
    highly_stable: float
    dissolved: float
    recovered: float
    separated: float
    strength: float
    fewest_rows: int
    fewest_groups: int
    separation_test: str
    sweep_score: str
    version: str
    supported: float = 0.95
    replicated: float = 0.7
    depleted: float = 1 / 3
    least_confirmed: float = 0.0
    decisive_p: float = 1.0
    most_undivided: float = 1.0
    compares_by_share: bool = True

    @property
    def bands(self) -> dict[str, float]:
        """Each verdict, with the mean Jaccard at which it starts."""
        return {
            "unstable": 0.0,
            "doubtful": self.doubtful,
            "stable": self.reproducible,
            "highly stable": self.highly_stable,
        }


RULES = Rules(
    doubtful=0.6,
    reproducible=0.75,
    highly_stable=0.85,
    dissolved=0.5,
    recovered=0.75,
    separated=1.0,  # where p is 0.05: see docs/separation.md
    strength=0.8,
    fewest_rows=5,
    fewest_groups=3,
    separation_test=(
        "On the same splits, stabilize's own, unpublished separation test counted held-out rows "
        "between and within neighbouring clusters, after repeated values had been redrawn and "
        "copied rows removed. Each pair's mean z-score for a drop in density was given a p-value, "
        "calibrated by simulation on flat densities and adjusted over the pairs by Benjamini and "
        "Hochberg's method. A reproducible cluster was called confirmed at p <= 0.05 (a separation "
        "of {rules.separated} or more) towards every neighbour, save those that were not "
        "clearly reproducible and had at most a fifth of its rows, or were unstable and had a "
        "separation of 0.5 or more."
    ),
    sweep_score=(
        "by a score to which each cluster added 1 if confirmed, or else twice its unadjusted "
        "separation (from -2 to 0.75, with such gains counting a quarter beyond a total of 1.5), "
        "less the amount by which its mean Jaccard fell short of 1; a cluster that could not be "
        "judged added -0.5"
    ),
    least_confirmed=0.25,
    most_undivided=0.5,
    compares_by_share=False,
    version=__version__,
)
