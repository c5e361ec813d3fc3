"""How much memory one fit takes, where that grows with the square of the rows."""

from typing import Any

from sklearn import cluster

from stabilize.clusterers.parameters import expected_input, final_step, is_medoid_model


def quadratic_bytes(clusterer: Any, n_rows: int, *, is_sparse: bool = False) -> float:
    """An estimate from the number of rows x rows float64 arrays that a fit holds at once."""
    model = final_step(clusterer)
    matrices = 0.0
    if isinstance(model, cluster.AgglomerativeClustering) and model.connectivity is None:
        is_spanning_tree = model.linkage == "single" and model.metric not in (
            "cosine",
            "correlation",
        )
        matrices = 0 if is_spanning_tree else 1.1
    elif isinstance(model, cluster.AffinityPropagation):
        matrices = 5
    elif isinstance(model, cluster.SpectralClustering):
        matrices = 0 if "nearest_neighbors" in str(model.affinity) else 4
    elif isinstance(model, cluster.HDBSCAN):
        is_brute = model.algorithm == "brute" or model.metric in ("cosine", "correlation")
        matrices = 2 if is_brute or is_sparse else 0
    elif is_medoid_model(model):
        matrices = 1.1
    if expected_input(model) != "features":
        matrices = 0 if is_sparse else matrices + 2  # the draw's slice, and the fit's own copy
    return matrices * 8 * n_rows**2
