"""The title of each table and figure, with a line on how to read it."""

from stabilize.metrics.jaccard import DISSOLVED, RECOVERED
from stabilize.metrics.separation.evidence import SEPARATED
from stabilize.results.verdicts import REPRODUCIBLE, STRENGTH_THRESHOLD

_ROUND = "favour round clusters of like size, and do not measure stability"

TABLES = {
    "verdicts": (
        "Verdicts, least stable cluster first",
        "Jaccard is the overlap between a cluster and its best match in a rerun, from 0 to 1; se "
        f"is its Monte Carlo error. A mean of at least {REPRODUCIBLE} is reproducible, and * marks "
        "one within two errors of that. Separation is the evidence in held-out rows for the "
        "weakest gap to a neighbour. A reproducible cluster is confirmed at "
        f"{SEPARATED} or more.",
    ),
    "fates": (
        "What becomes of each cluster",
        f"A run recovers a cluster at a Jaccard above {RECOVERED}, and dissolves it at {DISSOLVED} "
        "or below. The fate is how it most often fails.",
    ),
    "agreement": (
        "Agreement between reruns",
        "The adjusted Rand index (ARI) and adjusted mutual information (AMI) are means over pairs "
        "of runs: 0 is chance and 1 is identical. The reference is the clustering that is being "
        "judged. Clusters and noise are means over runs. A perturbation that cannot affect the "
        "method is marked n/a.",
    ),
    "indices": (
        "Other indices",
        f"Prediction strength above {STRENGTH_THRESHOLD} is usually taken as good. Internal "
        f"indices {_ROUND}. An sd is the spread over runs, held-out halves or folds.",
    ),
    "candidates": (
        "The candidates",
        "A confirmed cluster is reproducible, and set apart from its neighbours by a gap. Jaccard "
        "is the mean over clusters, weighted by size; se is its Monte Carlo error. Wins is how "
        "often a candidate comes first when the runs are resampled. The methods give the rule "
        "for ranking.",
    ),
    "candidate_indices": (
        "Other indices of the candidates",
        "These do not decide the ranking. Lower is better for PAC (the share of ambiguous pairs) "
        "and Davies-Bouldin, and higher for the rest. Silhouette, Calinski-Harabasz and "
        f"Davies-Bouldin are internal indices: they {_ROUND}.",
    ),
    "choices": (
        "What other rules would pick",
        "Most of these rules pick something even in data without clusters.",
    ),
    "recurring": (
        "Clusters that several candidates find",
        "Each line is one cluster, under the name that the leading candidates give it. Two "
        f"clusters count as the same at a Jaccard above {RECOVERED}.",
    ),
}

FIGURES = {
    "jaccard": (
        "How well each cluster comes back",
        "Each dot is one rerun, and the larger mark is the mean. Clusters whose mean reaches the "
        f"dashed line ({REPRODUCIBLE}) are reproducible. A black mean is confirmed: held-out rows "
        "also show a gap to every neighbour.",
    ),
    "flow": (
        "Where each cluster's rows go",
        "Read along a line. The diagonal is the share of rows that stay; elsewhere they join a "
        "rerun's version of another cluster. A cluster that only splits stays on the diagonal.",
    ),
    "consensus": (
        "How often two rows cluster together",
        "Stable clusters are dark, solid squares. Shading between squares shows clusters that "
        "merge or trade rows, and blocks within a square a cluster that splits. Pairs that were "
        "never drawn together are grey, and names are given where they fit.",
    ),
    "cluster_map": (
        "The clusters in two dimensions",
        "Each dot is a row. A flat map can hide gaps that exist in more dimensions, and an "
        "embedding can show gaps that do not. No verdict rests on it.",
    ),
    "stability_map": (
        "The stability of each row",
        "On the same map, a row scores 1 if it keeps exactly the same companions in every rerun. "
        "Darker rows change cluster, or lie in clusters that merge or split. Grey rows have no "
        "score.",
    ),
    "agreement": (
        "Agreement under each perturbation",
        "Bars are two Monte Carlo errors, and may be smaller than their marks. Low agreement when "
        "rows are resampled points to the data; under new seeds or starts, to the algorithm.",
    ),
    "contingency": (
        "Clusters against the known classes",
        "Shading is the share of a cluster's rows in each class; numbers, where they fit, count "
        "rows. The classes were used only to score the clusters.",
    ),
    "sweep": (
        "Stability across the grid",
        "Higher is more stable, and bars are two Monte Carlo errors. These curves can be high "
        "without any clusters, so the choice rests on each cluster's verdict and separation. The "
        "counts along the top sum those up.",
    ),
    "cluster_tree": (
        "How clusters split and merge across the grid",
        "Each circle is a cluster, larger with more rows and coloured by its verdict. A thicker "
        "line carries more of the smaller cluster's rows. Clean branches suggest nested "
        "structure, and clusters with several parents arbitrary cuts.",
    ),
    "ranking": (
        "The candidates in rank order",
        "The bars decide the ranking, and Jaccard breaks ties. Lines through the dots are two "
        "Monte Carlo errors.",
    ),
    "differences": (
        "Paired differences from the top-ranked candidate",
        "All candidates saw the same draws. Right of zero, the top-ranked one is the more stable. "
        "Lines are 95% Monte Carlo intervals. There is no p-value, because more reruns would "
        "buy any.",
    ),
}

# Each index in words, and how to read it.
INDICES = {
    "prediction_strength": ("Prediction strength", "Held-out rows kept together; higher is better"),
    "pac": ("PAC", "Share of ambiguous pairs of rows; lower is better"),
    "silhouette": ("Silhouette", "Internal; higher is better"),
    "calinski_harabasz": ("Calinski-Harabasz", "Internal; higher is better"),
    "davies_bouldin": ("Davies-Bouldin", "Internal; lower is better"),
    "ari": ("ARI", "Against the known classes; 0 is chance, 1 is identical"),
    "ami": ("AMI", "Against the known classes; 0 is chance, 1 is identical"),
    "homogeneity": ("Homogeneity", "1 if each cluster holds one known class"),
    "completeness": ("Completeness", "1 if each known class lies in one cluster"),
    "reconstruction_error": ("Reconstruction error", "On held-out rows; lower is better"),
    "reduction_error": ("Reduction error", "On held-out rows; lower is better"),
    "log_likelihood": ("Log-likelihood", "On held-out rows; higher is better"),
    "downstream_gain": ("Gain in predicting the outcome", "Cross-validated; 0 is no gain"),
}
RULES = {"stabilize": "stabilize", "ari_1se": "Most clusters within one error of the best ARI"}
