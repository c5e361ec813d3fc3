"""Which of an existing set of cell clusters survive, and what do the rest merge with?

Needs the `singlecell` extra. The cells are generated, and saved as cells.h5ad.
"""

import anndata
import numpy as np
import pandas as pd

import stabilize

rng = np.random.default_rng(0)
kind, donor = rng.integers(3, size=900), rng.integers(8, size=900)
pcs = (
    rng.normal(0, 3, (3, 20))[kind]
    + rng.normal(0, 0.2, (8, 20))[donor]
    + rng.normal(size=(900, 20))
)
# The annotation splits the T cells in two, where the data has no boundary.
cell_type = np.array(["B", "NK", "T"], object)[kind]
cell_type[(kind == 2) & (pcs[:, 0] > np.quantile(pcs[kind == 2, 0], 0.7))] = "T memory"
obs = pd.DataFrame({"cell_type": cell_type, "donor": donor}, [f"cell{i}" for i in range(900)])
adata = anndata.AnnData(obs=obs, obsm={"X_pca": pcs})

leiden = stabilize.Leiden(resolution=0.5)
result = stabilize.assess(
    leiden, adata, labels="cell_type", groups="donor", n_resamples=30, n_splits=15, random_state=0
)
print(result)

result.annotate(adata)
adata.write_h5ad("cells.h5ad")
