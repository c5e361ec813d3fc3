"""Four algorithms on identical draws of three long, slanted clusters."""

from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture

import stabilize

X, classes = make_blobs(600, random_state=170)
X = X @ [[0.6, -0.6], [-0.4, 0.8]]
estimators = {
    "kmeans": KMeans(3, n_init=10),
    "ward": AgglomerativeClustering(3),
    "mixture": GaussianMixture(3),
    "hdbscan": HDBSCAN(min_cluster_size=20, copy=True),
}
ranking = stabilize.compare(
    estimators, X, truth=classes, n_resamples=30, n_splits=15, random_state=0
)

print(ranking, ranking.differences.round(3), ranking.recurring, sep="\n\n")
