"""How many clusters do the 178 wines form? They come from three cultivars."""

from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import stabilize

X = scale(load_wine().data)
choice = stabilize.sweep(KMeans(n_init=10), X, {"n_clusters": range(2, 9)}, random_state=0)

print(choice)
if choice.best is not None:
    print(f"\n{choice[choice.best]}")
