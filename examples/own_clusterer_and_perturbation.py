"""A clusterer is any function that returns labels. A perturbation is one small method."""

import numpy as np
from scipy.cluster.vq import kmeans2
from sklearn.datasets import make_blobs

import stabilize
from stabilize.perturbations import Draw, Perturbation


def scipy_kmeans(X, random_state):
    return kmeans2(X, 3, minit="++", seed=random_state)[1]


class DropBlock(Perturbation):
    """Leave out a fifth of the rows in one piece, as if a stretch of recording were lost."""

    def draw(self, population, rng, run):
        rows = np.arange(population.n_rows)
        return Draw(rows=np.roll(rows >= len(rows) // 5, rng.integers(len(rows))))

    def describe(self):
        return "copies without a consecutive fifth of the rows"


X, _ = make_blobs(300, random_state=1)
print(stabilize.assess(scipy_kmeans, X, perturbations=[DropBlock(), "seed"], random_state=0))
