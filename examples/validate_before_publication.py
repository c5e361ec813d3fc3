"""Which penguin clusters can be published? Writes a table, figures and a methods paragraph."""

from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabilize

penguins = stabilize.read_table(Path(__file__).parent / "data" / "penguins.csv")
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]].dropna()

# In a pipeline, the scaler is refitted on every draw, as it would be on new data.
clusterer = make_pipeline(StandardScaler(), KMeans(3, n_init=10))
result = stabilize.assess(clusterer, X, truth=penguins["species"], random_state=0)

print(result, result.methods(), sep="\n\n")
stabilize.write_folder(result, "penguin-clusters", force=True)
