"""k-means cuts one Gaussian into the same slices every time. Only separation tells."""

import numpy as np
from sklearn.cluster import KMeans

import stabilize

X = np.random.default_rng(0).normal(size=(1000, 2)) * [4, 1]

print(stabilize.assess(KMeans(3, n_init=10), X, random_state=0), end="\n\n")
print(stabilize.sweep(KMeans(n_init=10), X, {"n_clusters": range(2, 7)}, random_state=0))
